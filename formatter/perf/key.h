/* The order of the records of a perf.data. */
#ifndef WTRI_PERF_KEY_H
#define WTRI_PERF_KEY_H

#include <stdint.h>

/* By time, then by position: 1 + the size of the records that were scanned before this one. */
struct wtri_perf_key {
    uint64_t time, position;
};

static inline int wtri_perf_key_compare(const void *first, const void *second)
{
    const struct wtri_perf_key *const a = first;
    const struct wtri_perf_key *const b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

#endif
