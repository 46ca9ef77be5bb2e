/*
 * A bounded sample of a stream of instances, taken in one pass.
 *
 * Where the slowest 1% begins is known only at the end, and a few extreme instances may hold most
 * of its time. So the very slowest are all kept, and the others are sampled uniformly within narrow
 * ranges of duration, the strata. Each kept instance has a weight: how many it stands for.
 */
#ifndef WTRI_EXPLAIN_RESERVOIR_H
#define WTRI_EXPLAIN_RESERVOIR_H

#include "common/util/min_heap.h"
#include "explain/instance.h"

enum {
    WTRI_SLOWEST_KEPT = 2048,
    WTRI_STRATUM_KEPT = 256,
    WTRI_STRATA_PER_OCTAVE = 4,
    WTRI_STRATA = WTRI_OCTAVE_COUNT * WTRI_STRATA_PER_OCTAVE
};

/* It starts as zeros. */
struct wtri_reservoir {
    uint64_t count;
    struct wtri_min_heap slowest;
    struct wtri_stratum {
        uint64_t count;
        struct wtri_instance **kept;
    } * strata; /* NULL until one is needed */
    uint64_t random;
    size_t size;      /* of what it holds, in bytes */
    size_t shrunk_to; /* or 0; see wtri_reservoir_shrink */
};

struct wtri_weighted {
    struct wtri_instance *instance;
    double weight;
};

/* Counts the span of an END step, and perhaps keeps it. Returns false if out of memory. */
bool wtri_reservoir_add(struct wtri_reservoir *reservoir, const struct wtri_step *end);

/* From now on, only the `count` slowest are kept. They are no sample, and cannot form cohorts. */
void wtri_reservoir_shrink(struct wtri_reservoir *reservoir, size_t count);

size_t wtri_reservoir_kept(const struct wtri_reservoir *reservoir);

/* Fills `out` with all that are kept, slowest first. */
void wtri_reservoir_list(const struct wtri_reservoir *reservoir, struct wtri_weighted *out);

void wtri_reservoir_free(struct wtri_reservoir *reservoir);

#endif
