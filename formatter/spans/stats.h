/* Sums up a trace by tracepoint, by span, by thread and by sampled function. */
#ifndef WTRI_STATS_H
#define WTRI_STATS_H

#include "spans/groups.h"
#include "spans/histogram.h"
#include "spans/profile.h"
#include "spans/span_copy.h"

enum {
    WTRI_THREAD_ROWS_MAX = 1 << 18, /* further threads share one row */

    /* Beyond either of these, the further groups of each span share one row. */
    WTRI_GROUPS_MAX = 1 << 14,
    WTRI_GROUPS_SIZE_MAX = 32 << 20 /* bytes in the copies of the slowest spans */
};

struct wtri_tracepoint_row {
    const struct wtri_display_name *display;
    uint8_t kind;
    uint64_t count, bytes;
};

struct wtri_counts {
    uint64_t records, lost, lost_buffers;
};

/* The counts of one stream. */
struct wtri_thread_row {
    const struct wtri_traced_process *process;
    uint64_t tid, stream;
    char *name; /* the thread's latest name */
    struct wtri_counts counts;
};

struct wtri_span_row {
    const struct wtri_display_name *display;
    struct wtri_group *group; /* NULL without `by`, and for the row of the further groups */
    struct wtri_histogram durations;
    uint64_t self_time, waited[WTRI_WAIT_KINDS];
    uint64_t unmatched_entries, unmatched_exits;
    struct wtri_buffer slowest;
};

/* The row must have a duration. */
static inline const struct wtri_span_copy *wtri_span_row_slowest(const struct wtri_span_row *row)
{
    return (const struct wtri_span_copy *)row->slowest.bytes;
}

struct wtri_rows {
    struct wtri_table table;
    const void **sorted; /* after wtri_stats_finish: the rows, largest first, then NULL */
};

struct wtri_stats {
    struct wtri_spans pairing; /* pass this to wtri_query_run */
    struct wtri_by by;
    int64_t start, end; /* of the records that were counted */
    struct wtri_counts counts;
    uint64_t bytes;
    struct wtri_rows tracepoints, spans, threads, functions;
    struct wtri_profile profile;
    bool skips_functions;    /* the owner may set it, to save naming the samples */
    size_t slowest_size;     /* of all rows' copies */
    bool has_further_groups; /* a limit on groups was reached */
};

/* What a record takes of a ring, if it follows the one before within 2^32 ticks. */
static inline uint64_t wtri_record_size(const wtr_record *record)
{
    uint8_t trailer[WTRI_LONG_TRAILER];
    return record->args_size + wtri_trailer_encode(trailer, 0, 0, record->args_size, record->cut);
}

/* `stats` must stay at its address afterwards. */
void wtri_stats_open(struct wtri_stats *stats, const wtr_reader *reader, const struct wtri_by *by);

/* Sorts the rows, which point into the reader. Returns 0 or -ENOMEM. */
int wtri_stats_finish(struct wtri_stats *stats);

void wtri_stats_free(struct wtri_stats *stats);

/* Whether any record or loss was counted. */
static inline bool wtri_stats_has_times(const struct wtri_stats *stats)
{
    return stats->start <= stats->end;
}

static inline uint64_t wtri_stats_duration(const struct wtri_stats *stats)
{
    return wtri_stats_has_times(stats) ? (uint64_t)stats->end - (uint64_t)stats->start : 0;
}

/* Returns `count` per second of the whole trace, whose duration must not be 0. */
static inline double wtri_stats_rate(const struct wtri_stats *stats, uint64_t count)
{
    return (double)count * 1e9 / (double)wtri_stats_duration(stats);
}

#endif
