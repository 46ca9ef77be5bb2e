/*
 * The second pass: for the instances that are compared, it finds out what their time was spent on,
 * and which spans were open elsewhere meanwhile.
 */
#ifndef WTRI_EXPLAIN_BREAKDOWN_H
#define WTRI_EXPLAIN_BREAKDOWN_H

#include "explain/waterfall.h"

enum {
    WTRI_WATCHED_MAX = 256 /* overlaps are measured for the types with the most time */
};

struct wtri_breakdown {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_span_types *types;
    struct wtri_places *places;
    const struct wtri_tracepoint *timing; /* the event whose samples count, or NULL */
    struct wtri_instance **wanted;        /* by rising number; they get parts and overlaps */
    size_t wanted_count;
    struct wtri_span_type *watched[WTRI_WATCHED_MAX];
    size_t watched_count;
    struct wtri_waterfall *waterfall; /* or NULL; its instance must be wanted */

    size_t begun, ended; /* of the wanted */
    uint64_t clock;      /* the time so far, which does not go back when the wall clock does */
    int64_t time;
    struct frame *frames, *spare_frames; /* lists of all, and of those not in use */
    struct wtri_table pauses;            /* by process, for those that have had one */
};

/* A wtri_step_fn. It stops the engine after the last wanted instance. */
int wtri_breakdown_step(const struct wtri_step *step, void *breakdown);

/* After the pass: returns 0 if it has met all that are wanted, or an error with the message set. */
int wtri_breakdown_check(const struct wtri_breakdown *breakdown);

void wtri_breakdown_free(struct wtri_breakdown *breakdown);

#endif
