#include "top/ring_follower.h"

#include <errno.h>

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

struct ring {
    struct wtri_thread thread; /* of its latest chunk */
    uint64_t look, bytes;      /* the latest look that found something, and how much */
};

struct ended_stream {
    struct wtri_thread thread;
    uint64_t look; /* in which another had its ring */
};

/*
 * A ring that goes on to another stream shows that the first has ended. Its last exits may have
 * been overwritten, and the notice of that names no thread.
 */
static int note_chunk(struct wtri_ring_follower *follower, const struct wtri_chunk *chunk)
{
    struct wtri_ring_traffic *const traffic = follower->traffic;
    if (chunk->ring >= follower->image.rings.count) {
        traffic->lost += chunk->lost;
        return 0;
    }
    struct ring *const ring =
        wtri_map_find_or_add(&follower->rings, chunk->ring, sizeof *ring, heap);
    if (!ring)
        return -ENOMEM;
    if (ring->thread.stream != 0 && ring->thread.stream != chunk->thread.stream &&
        !wtri_queue_push(&follower->ended, &(struct ended_stream){ring->thread, follower->looks},
                         sizeof(struct ended_stream), heap))
        return -ENOMEM;
    *ring = (struct ring){chunk->thread, follower->looks,
                          chunk->size + (ring->look == follower->looks ? ring->bytes : 0)};
    if (follower->looks == 0 && !follower->is_new)
        return 0;
    const struct wtri_ring_view *const view =
        &wtri_arena_image_ring(&follower->image, chunk->ring)->view;
    const double fill =
        chunk->lost > 0 ? 1 : (double)ring->bytes / view->buffer_size / view->buffer_count;
    traffic->records += chunk->count;
    traffic->missed += chunk->lost;
    traffic->fill = fill > traffic->fill ? fill : traffic->fill;
    return 0;
}

static int take_block(const void *bytes, size_t size, void *user)
{
    struct wtri_ring_follower *const follower = user;
    struct wtri_block block;
    struct wtri_chunk chunk;
    const bool is_data = wtri_block_open(bytes, size, false, &block) == 0 &&
                         block.kind == WTRI_BLOCK_DATA && wtri_chunk_decode(&block, &chunk);
    const int error = is_data ? note_chunk(follower, &chunk) : 0;
    return error ? error : wtri_block_merge_add(&follower->merge, bytes, size);
}

static int start(struct wtri_ring_follower *follower)
{
    const struct wtri_arena *const arena = follower->image.arena;
    struct wtri_encoder *const encoder = &follower->encoder;
    if (wtri_header_decode(arena->header, sizeof arena->header, &encoder->header) != 0)
        return -EBADMSG;
    const int error = wtri_reassembler_open(heap, NULL, &follower->merge.reassembler);
    if (error)
        return error;
    follower->merge.reassembler->no_checksums = encoder->no_checksums = true;
    follower->origin.header = encoder->header;
    follower->origin.timeline = &follower->merge.reassembler->timeline;
    encoder->sink = take_block;
    encoder->user = follower;
    wtri_arena_image_init(&follower->image, encoder);
    return 0;
}

static int pair_records(const wtr_record *records, size_t count, void *user)
{
    struct wtri_ring_follower *const follower = user;
    return wtri_spans_add(follower->engine, &follower->origin, records, count);
}

/* The engine looks for a stream in the input that gave the latest record. */
static int give_records(struct wtri_ring_follower *follower, uint64_t ticks)
{
    int error = wtri_block_merge_run(&follower->merge, ticks, pair_records, follower);
    while (!error && follower->ended.count > 0 && follower->engine->origin == &follower->origin) {
        const struct ended_stream *const ended = wtri_queue_at(&follower->ended, 0, sizeof *ended);
        if (ended->look == follower->looks)
            break;
        error = wtri_spans_end_stream(follower->engine, &ended->thread);
        wtri_queue_pop(&follower->ended);
    }
    return error;
}

int wtri_ring_follower_look(struct wtri_ring_follower *follower, struct wtri_ring_traffic *traffic)
{
    const uint64_t high = follower->encoder.totals.high;
    int error = follower->looks == 0 ? start(follower) : 0;
    follower->traffic = traffic;
    if (!error)
        error = wtri_arena_image_find_rings(&follower->image);
    if (!error)
        error = wtri_arena_image_copy(&follower->image);
    if (!error)
        error = wtri_arena_image_checkpoint(&follower->image, WTRI_BLOCK_CHECKPOINT, 0);
    if (!error && follower->looks > 0)
        error = give_records(follower, high);
    follower->looks++;
    return error;
}

int wtri_ring_follower_finish(struct wtri_ring_follower *follower)
{
    return give_records(follower, UINT64_MAX);
}

void wtri_ring_follower_free(struct wtri_ring_follower *follower)
{
    wtri_block_merge_free(&follower->merge);
    wtr_reassembler_close(follower->merge.reassembler);
    wtri_arena_image_free(&follower->image);
    wtri_map_free(&follower->rings, heap);
    wtri_buffer_free(&follower->ended.items, heap);
}
