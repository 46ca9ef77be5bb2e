/* Sums up each numeric argument of each counter of each process by columns of time. */
#ifndef WTRI_REPORT_COUNTERS_H
#define WTRI_REPORT_COUNTERS_H

#include "common/spans/spans.h"
#include "report/time_axis.h"

enum {
    WTRI_COUNTERS_MAX = 200
};

struct wtri_counter {
    const struct wtri_traced_process *process;
    const char *title, *argument;
    struct wtri_counter_column {
        uint64_t count;
        double min, max, last;
    } columns[WTRI_TIME_COLUMNS];
};

/* It starts as zeros. */
struct wtri_counters {
    struct wtri_table counters; /* in the order of their first values */
    uint64_t left_out;          /* values */
};

/* For the step of a counter's record. Returns 0 or -ENOMEM. Names point into the engine. */
int wtri_counters_add(struct wtri_counters *counters, const struct wtri_step *step, size_t column);

#endif
