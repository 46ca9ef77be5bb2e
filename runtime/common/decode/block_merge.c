#include "common/decode/block_merge.h"

#include <errno.h>

struct held_block {
    struct wtri_run run;
    struct wtri_walk walk;
    uint64_t number; /* which keeps a ring's blocks in order when their ticks are equal */
    uint8_t bytes[];
};

static bool block_less(const void *first, const void *second)
{
    const struct held_block *const a = first;
    const struct held_block *const b = second;
    return a->walk.ticks != b->walk.ticks ? a->walk.ticks < b->walk.ticks : a->number < b->number;
}

static void free_block(const struct wtri_block_merge *merge, struct held_block *held)
{
    wtri_run_free(&held->run, merge->reassembler->allocator);
    merge->reassembler->allocator->release(held);
}

int wtri_block_merge_add(struct wtri_block_merge *merge, const void *block, size_t size)
{
    wtr_reassembler *const reassembler = merge->reassembler;
    struct held_block *const held = reassembler->allocator->resize(NULL, sizeof *held + size);
    if (!held)
        return -ENOMEM;
    memcpy(held->bytes, block, size);
    int error = wtr_reassembler_feed(reassembler, held->bytes, size);
    held->run = reassembler->run; /* it points into the copy, and its buffers go with it */
    reassembler->run = (struct wtri_run){0};
    held->walk = wtri_walk_start(&held->run, false);
    held->number = merge->blocks++;
    if (!error && held->walk.left > 0) {
        if (wtri_min_heap_push(&merge->held, held, block_less))
            return 0;
        error = -ENOMEM;
    }
    free_block(merge, held);
    return error;
}

/* The ticks before which the top block stays on top. */
static uint64_t top_limit(const struct wtri_min_heap *heap, uint64_t limit)
{
    for (size_t i = 1; i < wtri_min(heap->count, 3); i++)
        limit =
            wtri_min(limit, ((const struct held_block *)wtri_min_heap_items(heap)[i])->walk.ticks);
    return limit;
}

int wtri_block_merge_run(struct wtri_block_merge *merge, uint64_t ticks, wtri_records_fn fn,
                         void *user)
{
    wtr_reassembler *const reassembler = merge->reassembler;
    int result = 0;
    for (struct held_block *top;
         result == 0 && (top = wtri_min_heap_top(&merge->held)) && top->walk.ticks <= ticks;) {
        const struct wtri_decode_context context = {&reassembler->catalog, &reassembler->timeline,
                                                    top_limit(&merge->held, ticks)};
        wtr_record records[32];
        const size_t count =
            wtri_walk_next(&top->walk, &top->run, &context, records, WTRI_COUNT(records));
        for (size_t i = 0; i < count; i++)
            records[i].time = wtri_hide_jitter(records[i].time, merge->time_floor);
        result = fn(records, count, user);
        merge->time_floor = records[count - 1].time;
        if (top->walk.left > 0) {
            wtri_min_heap_sink(&merge->held, block_less);
        } else {
            wtri_min_heap_pop(&merge->held, block_less);
            free_block(merge, top);
        }
    }
    return result;
}

void wtri_block_merge_free(struct wtri_block_merge *merge)
{
    for (size_t i = 0; i < merge->held.count; i++)
        free_block(merge, wtri_min_heap_items(&merge->held)[i]);
    wtri_buffer_free(&merge->held.storage, &wtri_libc_allocator);
}
