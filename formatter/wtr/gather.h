/*
 * Gathers the parts of an arena from their addresses, in a core file or in a live process, into one
 * image that is laid out like a ring file.
 */
#ifndef WTRI_GATHER_H
#define WTRI_GATHER_H

#include "common/format/arena.h"

/* The memory of another process. The functions return 0 or a negative errno. */
struct wtri_remote_memory {
    /* Leaves as they are the bytes that are not mapped. */
    int (*read)(const struct wtri_remote_memory *memory, uint64_t address, void *out,
                uint64_t size);

    /* As `read`, for the bytes of one ring. `out` holds zeros, or what an earlier call left. */
    int (*read_ring)(const struct wtri_remote_memory *memory, uint64_t address, void *out,
                     uint64_t size);
};

/* An arena that was found. */
struct wtri_remote_arena {
    struct wtri_arena header;
    uint64_t address;
};

/*
 * Maps an image of `size` bytes, which is at least the header's `rings_offset`, and fills it. The
 * header's offsets must be valid. A broken link leaves the rest empty, which the image's reader
 * reports as damage. Returns 0, or a negative errno with nothing mapped.
 */
int wtri_arena_gather(const struct wtri_remote_memory *memory,
                      const struct wtri_remote_arena *arena, size_t size, struct wtri_arena **out);

/*
 * Brings an image up to date with a newer header of the same arena. After an error it is of no
 * further use.
 */
int wtri_arena_gather_again(const struct wtri_remote_memory *memory,
                            const struct wtri_remote_arena *arena, size_t size,
                            struct wtri_arena *image);

#endif
