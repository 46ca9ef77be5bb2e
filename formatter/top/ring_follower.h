/*
 * Turns what is new in one arena into records for the model, look after look, all in memory.
 *
 * A look gives the records up to the latest that the look before it saw. That is a time before it
 * began, as decode/block_merge.h asks, and it needs no reading of the process's clock.
 */
#ifndef WTRI_TOP_RING_FOLLOWER_H
#define WTRI_TOP_RING_FOLLOWER_H

#include "common/decode/block_merge.h"
#include "common/spans/spans.h"
#include "wtr/arena_image.h"

/* What one look found. */
struct wtri_ring_traffic {
    uint64_t records;
    uint64_t missed; /* overwritten since the look before */
    uint64_t lost;   /* they reached no ring */
    double fill;     /* how much of the busiest ring was new, from 0 to 1 */
};

struct wtri_ring_follower {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_arena_image image; /* its `arena` and `size` */
    struct wtri_spans *engine;
    struct wtri_origin origin; /* its `index` */
    bool is_new;               /* the arena began while its process was being watched */

    struct wtri_block_merge merge;
    struct wtri_map rings;   /* what is known of each, by its id */
    struct wtri_queue ended; /* streams that the engine has yet to forget */
    uint64_t looks;
    struct wtri_ring_traffic *traffic;
    struct wtri_encoder encoder;
};

/* These return 0, -EBADMSG for a damaged header, or another negative errno. */

/* Adds what it finds to `traffic`. What was overwritten before the watch is not missed. */
int wtri_ring_follower_look(struct wtri_ring_follower *follower, struct wtri_ring_traffic *traffic);

/* Gives the records that it still holds. */
int wtri_ring_follower_finish(struct wtri_ring_follower *follower);

/* The engine points into it, and must have been abandoned. */
void wtri_ring_follower_free(struct wtri_ring_follower *follower);

#endif
