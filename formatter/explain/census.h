/* The first pass: counts all spans, and keeps a sample of each target's instances. */
#ifndef WTRI_EXPLAIN_CENSUS_H
#define WTRI_EXPLAIN_CENSUS_H

#include "explain/reservoir.h"
#include "input/slice.h"

enum {
    /* Beyond this, the targets with the most bytes for their time keep only their very slowest. */
    WTRI_CENSUS_SIZE_MAX = 32 << 20,
    WTRI_SLOWEST_ALWAYS_KEPT = 10
};

/* What is kept of one target. */
struct wtri_population {
    const struct wtri_span_type *type;
    struct wtri_reservoir picked, unpicked;
    uint64_t unfinished; /* instances that have no exit */
};

struct wtri_census {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_span_types *types;
    struct wtri_slice *slice; /* or NULL. Its times and threads exclude; its condition picks. */
    const char *tasks;        /* or NULL: a list as for wtri_id_list_has */

    struct wtri_table instances;          /* by type */
    size_t size;                          /* of the samples, without those that have been shrunk */
    const struct wtri_tracepoint *timing; /* the sampled event that best measures time, or NULL */
};

/* A wtri_step_fn, with the wtri_census as `user`. */
int wtri_census_step(const struct wtri_step *step, void *user);

/* Whether the span of an END or CUT step is within the times, threads and tasks. */
bool wtri_census_includes(const struct wtri_census *census, const struct wtri_step *step);

void wtri_census_free(struct wtri_census *census);

#endif
