#include "wtr/arena_image.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <time.h>

enum {
    PAGE_MAX = 64 << 10
};

bool wtri_arena_offsets_are_valid(const struct wtri_arena *arena)
{
    return arena->catalog_offset >= sizeof *arena && arena->catalog_offset <= PAGE_MAX &&
           arena->rings_offset % WTRI_ARENA_ALIGNMENT == 0 &&
           arena->rings_offset >= arena->catalog_offset &&
           arena->rings_offset <= PAGE_MAX + WTRI_CATALOG_MAX;
}

void wtri_arena_image_init(struct wtri_arena_image *image, struct wtri_encoder *encoder)
{
    image->encoder = encoder;
    image->catalog_offset = image->arena->catalog_offset;
    image->next_ring = image->rings_offset = image->arena->rings_offset;
}

struct wtri_image_ring *wtri_arena_image_ring(const struct wtri_arena_image *image, size_t index)
{
    return wtri_queue_at(&image->rings, index, sizeof(struct wtri_image_ring));
}

bool wtri_ring_is_valid(const struct wtri_ring *ring, uint64_t room)
{
    const uint64_t least = wtri_ring_size(ring->buffer_size, ring->buffer_count);
    return ring->buffer_size >= WTRI_BUFFER_MIN && ring->buffer_size <= WTRI_BUFFER_MAX &&
           ring->buffer_count >= 2 && ring->buffer_count <= WTRI_RING_BUFFERS_MAX &&
           ring->size % WTRI_ARENA_ALIGNMENT == 0 && ring->size >= least &&
           ring->size - least < PAGE_MAX && ring->size <= room;
}

static void report_skipped(const struct wtri_arena_image *image, uint64_t start, uint64_t end)
{
    if (image->source && end > start)
        wtri_source_notice(image->source, WTR_DAMAGE,
                           "damaged or cut short at offset %" PRIu64 ": %" PRIu64 " bytes skipped",
                           start, end - start);
}

int wtri_arena_image_find_rings(struct wtri_arena_image *image)
{
    const uint64_t claimed =
        image->rings_offset + wtri_min(WTRI_ACQUIRE(image->arena->rings_size), INT64_MAX);
    const uint64_t end = wtri_min(claimed, image->size);
    uint64_t offset = image->next_ring;
    while (offset + WTRI_ARENA_ALIGNMENT <= end && image->rings.count < WTRI_RINGS_MAX) {
        struct wtri_ring *const shared = (struct wtri_ring *)((uint8_t *)image->arena + offset);
        const struct wtri_ring header = {.size = shared->size,
                                         .buffer_size = shared->buffer_size,
                                         .buffer_count = shared->buffer_count};
        if (!wtri_ring_is_valid(&header, end - offset)) {
            offset += WTRI_ARENA_ALIGNMENT;
            continue;
        }
        const struct wtri_image_ring ring = {
            .view = {shared, header.buffer_size, header.buffer_count, (uint32_t)image->rings.count,
                     image->encoder->header.pid},
            .offset = offset};
        if (!wtri_queue_push(&image->rings, &ring, sizeof ring, &wtri_libc_allocator))
            return -ENOMEM;
        report_skipped(image, image->next_ring, offset);
        image->next_ring = offset += header.size;
    }
    report_skipped(image, image->next_ring, claimed);
    image->next_ring = wtri_max(image->next_ring, wtri_round_up(claimed, WTRI_ARENA_ALIGNMENT));
    return 0;
}

static int send_catalog(struct wtri_arena_image *image)
{
    const uint64_t end = wtri_min(image->rings_offset, image->size);
    const uint64_t start = wtri_min(image->catalog_offset, end);
    return wtri_encode_catalog(image->encoder, (const uint8_t *)image->arena + start,
                               wtri_min(WTRI_ACQUIRE(image->arena->catalog_size), end - start));
}

static struct wtri_sync latest_sync(const struct wtri_arena *arena)
{
    struct wtri_sync sync;
    uint64_t count;
    do {
        count = WTRI_ACQUIRE(arena->sync_count);
        sync = wtri_sync_load(arena->syncs[count % 2]);
    } while (count != WTRI_GET(arena->sync_count));
    return sync;
}

/*
 * The process's ticks cannot be read from outside: it may have an offset, a clock of its own or a
 * time namespace. But wall time is the same for all. So this goes on at the rate since the origin,
 * as a reader would, and the records keep their times.
 */
struct wtri_sync wtri_arena_image_end(const struct wtri_arena_image *image)
{
    const struct wtri_sync origin = image->encoder->header.origin;
    const struct wtri_sync sync = latest_sync(image->arena);
    if (image->end_wall <= sync.wall || sync.ticks <= origin.ticks ||
        sync.monotonic <= origin.monotonic)
        return sync;
    const double tick =
        (double)(sync.monotonic - origin.monotonic) / (double)(sync.ticks - origin.ticks);
    const double ticks = (double)(image->end_wall - sync.wall) / tick;
    if (ticks >= 0x1p62)
        return sync;
    const uint64_t elapsed = (uint64_t)((double)(uint64_t)ticks * tick);
    return (struct wtri_sync){sync.ticks + (uint64_t)ticks, sync.monotonic + elapsed,
                              sync.wall + elapsed};
}

int wtri_arena_image_checkpoint(struct wtri_arena_image *image, enum wtri_block_kind kind,
                                uint64_t watermark)
{
    const struct wtri_sync latest = latest_sync(image->arena);
    const bool has_gap_table =
        wtri_min(image->catalog_offset, image->size) >= sizeof(struct wtri_arena_page);
    int error = has_gap_table
                    ? wtri_encode_gaps(image->encoder, wtri_arena_gaps(image->arena), UINT64_MAX)
                    : 0;
    if (!error && image->end_wall)
        error = wtri_encode_checkpoint(image->encoder, WTRI_BLOCK_CHECKPOINT, latest,
                                       image->encoder->totals.watermark);
    const struct wtri_sync sync = image->end_wall ? wtri_arena_image_end(image) : latest;
    return error ? error : wtri_encode_checkpoint(image->encoder, kind, sync, watermark);
}

static uint8_t *payload_room(struct wtri_arena_image *image, size_t size)
{
    const bool reserved = wtri_buffer_reserve(
        &image->block, WTRI_CHUNK_HEADROOM + size + WTRI_FRAME_END, &wtri_libc_allocator);
    return reserved ? image->block.bytes + WTRI_CHUNK_HEADROOM : NULL;
}

static int copy_ring(struct wtri_arena_image *image, struct wtri_image_ring *ring)
{
    uint8_t *const payload = payload_room(image, ring->view.buffer_size);
    if (!payload)
        return -ENOMEM;
    const struct wtri_goal goal = wtri_ring_goal(&ring->view);
    if (image->source && goal.is_damaged)
        wtri_source_notice(image->source, WTR_DAMAGE,
                           "the ring at offset %" PRIu64 " has lost its newest buffer",
                           ring->offset);
    int error = 0;
    while (!error && !wtri_goal_reached(&ring->position, goal)) {
        struct wtri_chunk chunk;
        const enum wtri_read_result result =
            wtri_ring_read(&ring->view, &ring->position, &chunk, payload);
        if (result == WTRI_READ_NOTHING)
            break;
        if (result == WTRI_READ_DAMAGE) {
            const uint8_t *const buffer =
                wtri_ring_buffer(&ring->view, ring->position.sequence - 1);
            const uint64_t offset = (uint64_t)(buffer - (const uint8_t *)image->arena);
            report_skipped(image, offset, offset + ring->view.buffer_size);
        } else if (!(error = send_catalog(image))) {
            error = wtri_encode_chunk(image->encoder, &chunk, payload);
        }
    }
    return error;
}

int wtri_arena_image_copy(struct wtri_arena_image *image)
{
    int error = send_catalog(image);
    for (size_t i = 0; !error && i < image->rings.count; i++)
        error = copy_ring(image, wtri_arena_image_ring(image, i));
    struct wtri_chunk chunk;
    uint8_t block[WTRI_CHUNK_HEADROOM + WTRI_FRAME_END];
    const struct wtri_header *const header = &image->encoder->header;
    const uint64_t ticks = wtri_max(image->encoder->totals.high, header->origin.ticks);
    if (!error && wtri_unrecorded_read(image->arena->unrecorded, header->pid, ticks,
                                       &image->unrecorded, &chunk))
        error = wtri_encode_chunk(image->encoder, &chunk, block + WTRI_CHUNK_HEADROOM);
    return error;
}

void wtri_arena_image_free(struct wtri_arena_image *image)
{
    if (image->arena)
        munmap(image->arena, image->size);
    wtri_buffer_free(&image->rings.items, &wtri_libc_allocator);
    wtri_buffer_free(&image->block, &wtri_libc_allocator);
}
