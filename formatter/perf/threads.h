/* Which thread had a tid at each time of a perf.data, and what it was called then. */
#ifndef WTRI_PERF_THREADS_H
#define WTRI_PERF_THREADS_H

#include "common/format/perf_event.h"
#include "common/format/thread.h"
#include "common/util/hash_table.h"
#include "common/util/memory.h"
#include "perf/key.h"

/* All zeros is empty. Functions that return bool fail if out of memory. */
struct wtri_perf_threads {
    struct wtri_buffer changes; /* by thread and time, once they are resolved */
    struct wtri_table texts;    /* each name once */
};

/* Takes a record of a new name or a fork, in any order. */
bool wtri_perf_threads_add(struct wtri_perf_threads *threads, const struct wtri_perf_event *event,
                           struct wtri_perf_key key);

/* Call it between adding and looking up. */
bool wtri_perf_threads_resolve(struct wtri_perf_threads *threads);

/* The thread of a record. It may borrow from `threads`. */
struct wtri_thread wtri_perf_thread_of(const struct wtri_perf_threads *threads,
                                       const struct wtri_perf_event *event,
                                       struct wtri_perf_key key);

void wtri_perf_threads_free(struct wtri_perf_threads *threads);

#endif
