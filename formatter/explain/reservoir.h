/*
 * A bounded sample of a stream of instances, taken in one pass.
 *
 * Where the slowest 1% begins is known only at the end, and a few extreme instances may hold most
 * of its time. So the very slowest are all kept, and the others are sampled uniformly within narrow
 * ranges of duration, the strata. Each kept instance has a weight: how many it stands for.
 */
#ifndef WTRI_EXPLAIN_RESERVOIR_H
#define WTRI_EXPLAIN_RESERVOIR_H

#include "explain/instance.h"

enum {
    WTRI_SLOWEST_KEPT = 2048,
    WTRI_STRATUM_KEPT = 256,
    WTRI_STRATA_PER_OCTAVE = 4,
    WTRI_STRATA = WTRI_OCTAVE_COUNT * WTRI_STRATA_PER_OCTAVE
};

/* The duration is repeated here, so that ordering the heap touches no instance. */
struct wtri_slow_instance {
    uint64_t duration;
    struct wtri_instance *instance;
};

/* It starts as zeros. */
struct wtri_reservoir {
    uint64_t count;
    struct wtri_buffer slowest; /* a min-heap of wtri_slow_instance */
    uint64_t floor;             /* the duration at its top once it is full; until then 0 */
    struct wtri_stratum {
        uint64_t count;
        struct wtri_instance **kept;
    } * strata; /* NULL until one is needed */
    uint64_t random;
    size_t kept;
    size_t size;      /* of what it holds, in bytes */
    size_t shrunk_to; /* or 0; see wtri_reservoir_shrink */
};

struct wtri_weighted {
    struct wtri_instance *instance;
    double weight;
};

/* Counts the span of an END step, and perhaps keeps it. Returns false if out of memory. */
bool wtri_reservoir_add(struct wtri_reservoir *reservoir, const struct wtri_step *end);

/* From now on, only the `count` slowest are kept. They cannot form cohorts, and `kept` and `size`
 * are void. */
void wtri_reservoir_shrink(struct wtri_reservoir *reservoir, size_t count);

/* Fills `out` with up to `most` of the very slowest, the slowest first. Returns how many. */
size_t wtri_reservoir_slowest(const struct wtri_reservoir *reservoir, struct wtri_instance **out,
                              size_t most);

/* Fills `out` with all that are kept, slowest first. */
void wtri_reservoir_list(const struct wtri_reservoir *reservoir, struct wtri_weighted *out);

void wtri_reservoir_free(struct wtri_reservoir *reservoir);

#endif
