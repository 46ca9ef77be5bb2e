#include "perf/deferred.h"

#include "common/util/hash_table.h"

/* The frames follow it. */
struct chain {
    uint64_t cookie;
    uint32_t tid, depth;
};

void wtri_perf_deferred_add(struct wtri_perf_deferred *deferred,
                            const struct wtri_perf_event *event)
{
    const struct chain chain = {event->cookie, event->tid, (uint32_t)(event->chain.left / 8)};
    wtri_spill_write(&deferred->spill, deferred->size, &chain, sizeof chain);
    wtri_spill_write(&deferred->spill, deferred->size + sizeof chain, event->chain.at,
                     event->chain.left);
    deferred->size += sizeof chain + event->chain.left;
    deferred->count++;
}

/*
 * Returns the offset of the chain's slot, or of the empty one where it belongs. A slot holds the
 * offset of a chain's frames, or 0. The table is never more than half full.
 */
static uint64_t find_slot(struct wtri_perf_deferred *deferred, struct chain *wanted,
                          uint64_t *frames)
{
    const uint64_t slots = 2 * deferred->count + 1;
    const uint64_t hash =
        wtri_table_mix(wtri_table_mix((uintptr_t)deferred, wanted->cookie), wanted->tid);
    for (uint64_t index = hash % slots;; index = (index + 1) % slots) {
        const uint64_t slot = deferred->size + index * sizeof *frames;
        struct chain chain;
        wtri_spill_read(&deferred->spill, slot, frames, sizeof *frames);
        if (*frames == 0)
            return slot;
        wtri_spill_read(&deferred->spill, *frames - sizeof chain, &chain, sizeof chain);
        if (chain.cookie == wanted->cookie && chain.tid == wanted->tid) {
            wanted->depth = chain.depth;
            return slot;
        }
    }
}

void wtri_perf_deferred_index(struct wtri_perf_deferred *deferred)
{
    for (uint64_t offset = 0; offset < deferred->size && !deferred->spill.error;) {
        struct chain chain;
        uint64_t replaced;
        wtri_spill_read(&deferred->spill, offset, &chain, sizeof chain);
        const uint64_t frames = offset + sizeof chain;
        offset = frames + chain.depth * sizeof(uint64_t);
        wtri_spill_write(&deferred->spill, find_slot(deferred, &chain, &replaced), &frames,
                         sizeof frames);
    }
}

size_t wtri_perf_deferred_find(struct wtri_perf_deferred *deferred, uint32_t tid, uint64_t cookie,
                               uint64_t *frames, size_t room)
{
    struct chain chain = {cookie, tid, 0};
    uint64_t offset;
    find_slot(deferred, &chain, &offset);
    const size_t depth = wtri_min(chain.depth, room);
    wtri_spill_read(&deferred->spill, offset, frames, depth * sizeof *frames);
    return depth;
}
