/*
 * What `top` knows of a process: a listener to the span engine that counts each kind of span by
 * intervals of time. A feed (feed.h) fills it, and a table (table.h) is a copy of it to look at.
 *
 * Intervals are of the records' own time, so the figures do not depend on when they were read. They
 * are numbered from `epoch`, and what the rings held before that has negative numbers.
 *
 * A loss says how many records of a thread are missing, but not which. They are taken to be like
 * those that the thread left in the same interval, and the interval is marked as partial.
 */
#ifndef WTRI_TOP_MODEL_H
#define WTRI_TOP_MODEL_H

#include "common/spans/spans.h"
#include "spans/histogram.h"

enum {
    WTRI_TOP_HISTORY = 64,   /* intervals that are kept */
    WTRI_TOP_WINDOW = 10,    /* whole intervals whose durations are kept */
    WTRI_TOP_ROWS_MAX = 4096 /* further kinds of span share one row */
};

/* One kind of span in one interval. */
struct wtri_top_cell {
    double exits;                     /* with the estimate for those that were lost */
    struct wtri_histogram *durations; /* NULL if it is empty, or older than the window */
    uint64_t p99;                     /* set when `durations` is freed */
};

/* Its key in the table of rows is its title, with the NUL. */
struct wtri_top_history {
    uint64_t count; /* of all spans that were seen whole */
    struct wtri_top_cell cells[WTRI_TOP_HISTORY];
    struct wtri_top_share *share; /* the one that was used last, or NULL */
};

struct wtri_top_interval {
    uint64_t records;
    double missing;
    bool is_partial;
};

struct wtri_top_model {
    uint64_t interval; /* in nanoseconds */
    struct wtri_spans engine;
    struct wtri_table rows; /* of wtri_top_history */
    struct wtri_top_interval intervals[WTRI_TOP_HISTORY];
    uint64_t lost;      /* the sum of all loss notices */
    int64_t stray_loss; /* the time of the latest that names no thread */

    bool has_epoch;
    int64_t epoch;
    int64_t start;       /* the earliest time that it knows of */
    int64_t time;        /* records are complete up to here */
    int64_t whole_until; /* a feed may set it: no later loss notice is of records before this */
    int64_t newest;      /* the number of the latest interval that is kept */

    /* The interval that records are going to. */
    int64_t current, current_start;
    struct wtri_table threads, shares;
    struct wtri_top_thread *thread; /* of the latest record */
};

/* `model` must stay at its address afterwards. */
void wtri_top_model_init(struct wtri_top_model *model, uint64_t interval);

/* Says that all records up to `time` have been given. The first call or record sets the epoch. */
void wtri_top_model_advance(struct wtri_top_model *model, int64_t time);

/* The wall clock was set back to `time`. The intervals go on from there. */
void wtri_top_model_set_back(struct wtri_top_model *model, int64_t time);

/* As wtri_top_model_advance, over a gap in which an unknown number of records are missing. */
void wtri_top_model_skip(struct wtri_top_model *model, int64_t start, int64_t end);

/* Adds the estimates for the current interval. No record of it should follow. */
void wtri_top_model_settle(struct wtri_top_model *model);

/* Forgets the open spans and all tracepoints, which may then be freed. The figures stay. */
void wtri_top_model_restart(struct wtri_top_model *model);

void wtri_top_model_free(struct wtri_top_model *model);

/* The number of the interval that `time` is in. */
int64_t wtri_top_interval_at(const struct wtri_top_model *model, int64_t time);

/* An interval's index in `intervals` and `cells`. */
static inline size_t wtri_top_slot(int64_t interval)
{
    return (uint64_t)interval % WTRI_TOP_HISTORY;
}

#endif
