/*
 * All that a report shows of its inputs, in bounded memory. docs/report.md describes it.
 *
 * It makes the two passes of `explain`, with more listeners on each. The first adds the statistics.
 * These tell the second pass the range of each chart, and which spans and tracepoints matter.
 *
 * Listeners of one engine must not share a `user`. In the first pass the statistics have all. In
 * the second, the breakdown has those of spans and processes, the view of threads that of streams,
 * and overview.c that of tracepoints.
 */
#ifndef WTRI_REPORT_OVERVIEW_H
#define WTRI_REPORT_OVERVIEW_H

#include "explain/breakdown.h"
#include "report/counters.h"
#include "report/details.h"
#include "report/ending.h"
#include "report/flame.h"
#include "report/ring_load.h"

struct wtri_overview {
    struct wtri_stats stats;
    struct wtri_time_axis axis;
    uint64_t records[WTRI_TIME_COLUMNS], lost[WTRI_TIME_COLUMNS];
    struct wtri_ending ending;
    struct wtri_span_details details;
    struct wtri_flame flame;
    struct wtri_counters counters;
    struct wtri_ring_loads ring_loads;

    /* The listeners, and what their results point into. */
    struct wtri_slice *slice;
    wtri_step_fn count_step; /* of the statistics */
    struct wtri_study study;
    struct wtri_breakdown breakdown;
    struct wtri_excerpts excerpts;
    struct wtri_threads threads;
    bool follows_threads;
    struct wtri_spans second_pass;
};

/*
 * The query must have been opened as repeated, and may filter only by time and thread. Returns 0,
 * or a negative errno with the reader's message set. Either way, free `*out` before the reader is
 * closed.
 */
int wtri_overview_create(struct wtri_query *query, struct wtri_overview **out);

/* Accepts NULL. */
void wtri_overview_free(struct wtri_overview *overview);

#endif
