/*
 * Under leader sampling (`{a,b}:S`, simpleperf's --add-counter), only a group's leader takes
 * samples, and each has the values of all the group's counters. As in perf, that stands for a
 * sample of each event that has counted since the last one, with the increase as its period.
 *
 * The scan works out the increases, so that reading can begin anywhere and run either way.
 */
#ifndef WTRI_PERF_COUNTERS_H
#define WTRI_PERF_COUNTERS_H

#include "perf/file.h"
#include "util/spill.h"

struct wtri_perf_increase {
    uint64_t attr;   /* its index */
    uint64_t period; /* 0 if there is no sample */
};

/* All zeros is empty. */
struct wtri_perf_counters {
    struct wtri_table states;    /* by id and thread */
    struct wtri_spill increases; /* one for each value of each sample, in the order of the scan */
    uint64_t count;              /* of those */
};

/* How many values a record has. 0 if it is an ordinary sample, or none. */
size_t wtri_perf_counter_count(const struct wtri_perf_attr *attr,
                               const struct wtri_perf_event *event);

/* Adds an increase for each of those values. Returns false if out of memory. */
bool wtri_perf_counters_add(struct wtri_perf_counters *counters, const struct wtri_perf_file *file,
                            const struct wtri_perf_attr *leader,
                            const struct wtri_perf_event *event);

struct wtri_perf_increase wtri_perf_increase_at(struct wtri_perf_counters *counters,
                                                uint64_t index);

void wtri_perf_counters_free(struct wtri_perf_counters *counters);

#endif
