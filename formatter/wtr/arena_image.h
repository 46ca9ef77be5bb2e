/*
 * Turns an arena that is laid out as a ring file into the blocks of a trace, as the engine's own
 * snap would. Nothing in the arena is trusted, and it may still be growing.
 */
#ifndef WTRI_ARENA_IMAGE_H
#define WTRI_ARENA_IMAGE_H

#include "common/format/encoder.h"
#include "common/format/ring_reader.h"
#include "common/util/memory.h"
#include "input/source.h"

struct wtri_image_ring {
    struct wtri_ring_view view;
    struct wtri_position position; /* how far it has been copied */
    uint64_t offset;
};

struct wtri_arena_image {
    /* The owner sets these, and the rest starts as zeros. */
    struct wtri_arena *arena; /* a mapping, which wtri_arena_image_free unmaps, or NULL */
    size_t size;
    const struct wtri_source *source; /* is told of damage; may be NULL */
    uint64_t end_wall;                /* the wall time at which the trace ends, or 0 if unknown */

    struct wtri_encoder *encoder;
    uint64_t catalog_offset, rings_offset; /* checked copies */
    uint64_t next_ring;                    /* the offset of the first that is not in `rings` */
    struct wtri_queue rings;
    struct wtri_position unrecorded;
    struct wtri_buffer block;
};

bool wtri_arena_offsets_are_valid(const struct wtri_arena *arena);

/* Whether the header's geometry is possible, and fits in `room` bytes. */
bool wtri_ring_is_valid(const struct wtri_ring *ring, uint64_t room);

/* The offsets must be valid. The blocks will go to `encoder`, whose header must be set. */
void wtri_arena_image_init(struct wtri_arena_image *image, struct wtri_encoder *encoder);

struct wtri_image_ring *wtri_arena_image_ring(const struct wtri_arena_image *image, size_t index);

/* The arena's latest sync point, carried forward to `end_wall` if that is later. */
struct wtri_sync wtri_arena_image_end(const struct wtri_arena_image *image);

/* The functions below return 0, -ENOMEM, or the error of the encoder's sink. */

/* Adds the rings that are new since the last call. */
int wtri_arena_image_find_rings(struct wtri_arena_image *image);

/* Sends the catalog entries, records and losses that are new since the last call. */
int wtri_arena_image_copy(struct wtri_arena_image *image);

/* Sends a checkpoint or an end block, with the sync point of wtri_arena_image_end. */
int wtri_arena_image_checkpoint(struct wtri_arena_image *image, enum wtri_block_kind kind,
                                uint64_t watermark);

void wtri_arena_image_free(struct wtri_arena_image *image);

#endif
