/*
 * One pass over the data of a perf.data file. perf writes each CPU's ring in turn, so the records
 * are not in the order of time. The index cuts them into segments and knows the times that each
 * spans; a merge then needs only the segments that overlap. It knows the names of threads too.
 */
#ifndef WTRI_PERF_INDEX_H
#define WTRI_PERF_INDEX_H

#include "perf/file.h"

/* A record's place in the total order. */
struct wtri_perf_key {
    uint64_t time, offset;
};

static inline int wtri_perf_key_compare(const void *first, const void *second)
{
    const struct wtri_perf_key *const a = first;
    const struct wtri_perf_key *const b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Whole records in a row, each as long as its header says. */
struct wtri_perf_segment {
    struct wtri_perf_key first, last;
    uint64_t offset;
    uint32_t size;
};

/* It starts as zeros, but for the file's source. */
struct wtri_perf_index {
    struct wtri_perf_file file;
    struct wtri_buffer segments;
    struct wtri_buffer names;       /* the changes of names, by thread and time */
    uint64_t first_time, last_time; /* but for the 0 of records that perf made up */
    uint32_t pid;                   /* of the first exec, or 0 */
    char program[16];
};

/* Returns 0, or a negative errno with the message set. Damage is reported and left out. */
int wtri_perf_index_build(struct wtri_perf_index *index);

/* What the event is shown as, or NULL if it is not. */
const struct wtri_tracepoint *wtri_perf_index_tracepoint(const struct wtri_perf_index *index,
                                                         const struct wtri_perf_attr *attr,
                                                         const struct wtri_perf_event *event);

struct wtri_thread wtri_perf_index_thread(const struct wtri_perf_index *index,
                                          const struct wtri_perf_event *event,
                                          struct wtri_perf_key key);

void wtri_perf_index_free(struct wtri_perf_index *index);

#endif
