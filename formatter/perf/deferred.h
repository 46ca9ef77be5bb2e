/*
 * With `--call-graph fp,defer`, a sample has a cookie in place of its user frames. They follow in a
 * record of their own when the thread next leaves the kernel, which may be much later and in
 * another CPU's ring. There is one for nearly every sample, so they are kept in a temporary file.
 */
#ifndef WTRI_PERF_DEFERRED_H
#define WTRI_PERF_DEFERRED_H

#include "common/format/perf_event.h"
#include "util/spill.h"

/* All zeros is empty. Errors stay in the spill. */
struct wtri_perf_deferred {
    struct wtri_spill spill; /* the chains, and then a hash table of their offsets */
    uint64_t size, count;    /* of the chains */
};

void wtri_perf_deferred_add(struct wtri_perf_deferred *deferred,
                            const struct wtri_perf_event *event);

/* Call it once, between adding and looking up. */
void wtri_perf_deferred_index(struct wtri_perf_deferred *deferred);

/* Copies up to `room` frames, and returns how many. 0 if the chain is not there. */
size_t wtri_perf_deferred_find(struct wtri_perf_deferred *deferred, uint32_t tid, uint64_t cookie,
                               uint64_t *frames, size_t room);

#endif
