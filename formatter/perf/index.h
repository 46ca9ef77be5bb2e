/*
 * An index of a perf.data file, made in one pass. perf writes each CPU's ring in turn, so the
 * records are not in order of time. The index cuts them into segments and keeps the time range of
 * each, so that a merge needs only the overlapping segments in memory. It also keeps whatever a
 * record needs from others: its thread's name, its counters' increases and its call chain's parts.
 */
#ifndef WTRI_PERF_INDEX_H
#define WTRI_PERF_INDEX_H

#include "perf/chains.h"
#include "perf/counters.h"
#include "perf/scan.h"
#include "perf/threads.h"

/* Consecutive records of the kernel, each as long as its header says. */
struct wtri_perf_segment {
    struct wtri_perf_key first, last;
    struct wtri_source *source; /* NULL if it only stands for the index's `late_loss` */
    uint64_t offset, size;
    uint64_t position; /* as in a key */
    uint64_t increase; /* the index of its first */
};

/* The owner sets `file.source`; the rest starts as zeros. */
struct wtri_perf_index {
    struct wtri_perf_file file;
    struct wtri_perf_storage storage;
    struct wtri_buffer segments;
    struct wtri_perf_threads threads;
    struct wtri_perf_counters counters;
    struct wtri_perf_chains chains;
    uint64_t first_time, last_time; /* ignoring the records that perf synthesised */
    uint64_t late_loss;             /* the lost records that only perf's closing sums tell of */
    uint32_t pid;                   /* of the first exec, or 0 */
    char program[16];
};

/* Returns 0, or a negative errno with the message set. Damage is reported and left out. */
int wtri_perf_index_build(struct wtri_perf_index *index);

/* Returns 0, or with the message set the error of one of its temporary files. */
int wtri_perf_index_error(const struct wtri_perf_index *index);

/* The tracepoint that the event is shown as, or NULL if it is not shown. */
const struct wtri_tracepoint *wtri_perf_index_tracepoint(const struct wtri_perf_index *index,
                                                         const struct wtri_perf_attr *attr,
                                                         const struct wtri_perf_event *event);

void wtri_perf_index_free(struct wtri_perf_index *index);

#endif
