/* The model's figures at one moment. A table owns all that it holds, so it can be kept on screen.
 */
#ifndef WTRI_TOP_TABLE_H
#define WTRI_TOP_TABLE_H

#include "top/feed.h"

enum {
    WTRI_TOP_TREND = WTRI_TOP_HISTORY - 4, /* the model may be ahead of its time by the rest */
    WTRI_TOP_OPEN_MAX = 1024,              /* the oldest are listed */
    WTRI_TOP_TEXT_SIZE = 256
};

/* In the order of the columns. */
enum wtri_top_sort {
    WTRI_SORT_RATE,
    WTRI_SORT_P50,
    WTRI_SORT_P99,
    WTRI_SORT_MAX,
    WTRI_SORT_TIME,
    WTRI_SORT_COUNT,
    WTRI_SORT_NAME,
    WTRI_SORTS
};

/* Texts are as they were recorded: not escaped, and cut at any byte. */

struct wtri_top_row {
    char name[WTRI_TOP_TEXT_SIZE];
    bool has_durations;                                 /* in the window */
    double figures[WTRI_SORT_NAME];                     /* by the sort that uses each */
    double rates[WTRI_TOP_TREND], p99s[WTRI_TOP_TREND]; /* of each interval, the latest first */
};

struct wtri_top_open_span {
    uint64_t age, tid;
    int depth;
    bool is_in_between; /* neither the outermost nor the innermost on its track */
    bool is_uncertain;  /* its exit may have been lost */
    char thread[WTRI_TOP_TEXT_SIZE], name[WTRI_TOP_TEXT_SIZE], arguments[WTRI_TOP_TEXT_SIZE];
    size_t arguments_size; /* they may hold a NUL */
};

struct wtri_top_table {
    struct wtri_feed_status status;
    uint64_t interval;
    int64_t number; /* of the interval that is not over yet */
    bool has_time;
    int64_t time;

    /* Of the period that the rates are for: the latest whole interval, and the rest of an input. */
    bool has_rates, is_partial;
    double records_rate, missing_share;

    uint64_t window; /* how far back the durations go */
    bool is_window_partial;

    struct wtri_top_row *rows;
    size_t row_count;
    struct wtri_top_open_span *open; /* the oldest first */
    size_t open_count, open_total;
};

/* Replaces the table, which starts as zeros. Returns 0 or -ENOMEM. */
int wtri_top_table_take(struct wtri_top_table *table, const struct wtri_feed *feed);

/* Figures go from the largest down, and names from A. */
void wtri_top_table_sort(struct wtri_top_table *table, enum wtri_top_sort sort, bool is_reversed);

void wtri_top_table_free(struct wtri_top_table *table);

#endif
