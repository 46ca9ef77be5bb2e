#include "wtr/gather.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    TRIES = 100
};

/* An arena of release 0.3 has no addresses: its parts lie at their offsets. */
static int gather_rings(const struct wtri_remote_memory *memory,
                        const struct wtri_remote_arena *arena, uint8_t *image, uint64_t size)
{
    const bool is_linked = arena->header.catalog_address != 0;
    uint64_t offset = arena->header.rings_offset;
    uint64_t address = is_linked ? arena->header.first_ring_address : arena->address + offset;
    int error = 0;
    size = wtri_min(size, offset + wtri_min(arena->header.rings_size, INT64_MAX));
    while (!error && address != 0 && offset < size) {
        struct wtri_ring ring = {0};
        error = memory->read(memory, address, &ring, sizeof ring);
        const bool is_broken = ring.size == 0 || ring.size % WTRI_ARENA_ALIGNMENT != 0;
        if (error || (is_broken && is_linked))
            break;
        const uint64_t part = wtri_min(is_broken ? WTRI_ARENA_ALIGNMENT : ring.size, size - offset);
        error = memory->read_ring(memory, address, image + offset, part);
        offset += part;
        address = is_linked ? ring.next_address : address + part;
    }
    return error;
}

/*
 * Copies the entries after the first `known` bytes. A writer may move the catalog to grow it, and
 * stores the new address only afterwards.
 */
static int gather_catalog(const struct wtri_remote_memory *memory,
                          const struct wtri_remote_arena *arena, struct wtri_arena *image,
                          uint64_t known)
{
    const uint64_t offset = arena->header.catalog_offset;
    uint8_t *const entries = (uint8_t *)image + offset + known;
    struct wtri_arena now = arena->header;
    for (int tries = 1;; tries++) {
        int error = memory->read(memory, arena->address, &now, sizeof now);
        const uint64_t address = now.catalog_address;
        const uint64_t end = wtri_min(now.catalog_size, arena->header.rings_offset - offset);
        const uint64_t size = end - wtri_min(known, end);
        if (!error)
            error = memory->read(memory, (address ? address : arena->address + offset) + known,
                                 entries, size);
        if (!error)
            error = memory->read(memory, arena->address, &now, sizeof now);
        const bool is_stable =
            now.catalog_address == address && wtri_definitions_fit(entries, size, size) == size;
        image->catalog_size = known + size;
        if (error || is_stable || tries == TRIES)
            return error;
        sched_yield();
    }
}

/* The sync point is whole if the count was the same before and after it was copied. */
static int gather_header(const struct wtri_remote_memory *memory,
                         const struct wtri_remote_arena *arena, struct wtri_arena *image)
{
    const uint64_t size = wtri_min(sizeof(struct wtri_arena_page), arena->header.catalog_offset);
    const uint64_t count_address = arena->address + offsetof(struct wtri_arena, sync_count);
    uint64_t before = 0;
    uint64_t after = 1;
    int error = 0;
    for (int tries = 0; !error && before != after && tries < TRIES; tries++)
        if ((error = memory->read(memory, count_address, &before, sizeof before)) == 0 &&
            (error = memory->read(memory, arena->address, image, size)) == 0)
            error = memory->read(memory, count_address, &after, sizeof after);
    image->catalog_offset = arena->header.catalog_offset;
    image->rings_offset = arena->header.rings_offset;
    image->rings_size = arena->header.rings_size;
    return error;
}

/* The rings come first, so that the sync point and the catalog serve all of their records. */
int wtri_arena_gather_again(const struct wtri_remote_memory *memory,
                            const struct wtri_remote_arena *arena, size_t size,
                            struct wtri_arena *image)
{
    const uint64_t known = image->catalog_size;
    int error = gather_rings(memory, arena, (uint8_t *)image, size);
    if (!error)
        error = gather_header(memory, arena, image);
    return error ? error : gather_catalog(memory, arena, image, known);
}

int wtri_arena_gather(const struct wtri_remote_memory *memory,
                      const struct wtri_remote_arena *arena, size_t size, struct wtri_arena **out)
{
    struct wtri_arena *const image = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED)
        return -errno;
    const int error = wtri_arena_gather_again(memory, arena, size, image);
    if (error)
        munmap(image, size);
    else
        *out = image;
    return error;
}
