#include "explain/reservoir.h"

#include <stdlib.h>

static bool is_faster(const void *a, const void *b)
{
    return ((const struct wtri_instance *)a)->duration <
           ((const struct wtri_instance *)b)->duration;
}

/* SplitMix64. The seed is fixed, so the same trace always gets the same answer. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static void *allocate(struct wtri_reservoir *reservoir, size_t count, size_t size)
{
    reservoir->size += count * size;
    return calloc(count, size);
}

static struct wtri_instance *create(struct wtri_reservoir *reservoir, const struct wtri_step *end)
{
    struct wtri_instance *const instance = wtri_instance_create(end);
    reservoir->size += instance ? instance->size : 0;
    return instance;
}

static void discard(struct wtri_reservoir *reservoir, struct wtri_instance *instance)
{
    reservoir->size -= instance ? instance->size : 0;
    wtri_instance_free(instance);
}

static size_t stratum_of(uint64_t duration)
{
    const size_t octave = wtri_octave_of(duration);
    return octave * WTRI_STRATA_PER_OCTAVE + (octave >= 3 ? duration >> (octave - 3) & 3 : 0);
}

/*
 * Counts one more in its stratum, and sets `*slot` to where it is to be kept, or to NULL. This is
 * Vitter's algorithm R. Returns false if out of memory.
 */
static bool draw_slot(struct wtri_reservoir *reservoir, uint64_t duration,
                      struct wtri_instance ***slot)
{
    *slot = NULL;
    if (reservoir->shrunk_to > 0)
        return true;
    if (!reservoir->strata &&
        !(reservoir->strata = allocate(reservoir, WTRI_STRATA, sizeof *reservoir->strata)))
        return false;
    struct wtri_stratum *const stratum = &reservoir->strata[stratum_of(duration)];
    if (!stratum->kept && !(stratum->kept = allocate(reservoir, WTRI_STRATUM_KEPT, sizeof(void *))))
        return false;
    uint64_t index = stratum->count++;
    if (index >= WTRI_STRATUM_KEPT)
        index = (uint64_t)((double)(next_random(&reservoir->random) >> 11) * 0x1p-53 *
                           (double)stratum->count);
    *slot = index < WTRI_STRATUM_KEPT ? &stratum->kept[index] : NULL;
    return true;
}

static bool has_room(const struct wtri_reservoir *reservoir)
{
    return reservoir->slowest.count <
           (reservoir->shrunk_to > 0 ? reservoir->shrunk_to : WTRI_SLOWEST_KEPT);
}

/* The instance takes the place of the fastest of the slowest, which moves to its stratum. */
static bool add_to_slowest(struct wtri_reservoir *reservoir, struct wtri_instance *instance)
{
    struct wtri_min_heap *const heap = &reservoir->slowest;
    if (has_room(reservoir)) {
        if (wtri_min_heap_push(heap, instance, is_faster))
            return true;
        discard(reservoir, instance);
        return false;
    }
    struct wtri_instance *const displaced = wtri_min_heap_top(heap);
    wtri_min_heap_items(heap)[0] = instance;
    wtri_min_heap_sink(heap, is_faster);
    struct wtri_instance **slot;
    const bool has_memory = draw_slot(reservoir, displaced->duration, &slot);
    discard(reservoir, slot ? *slot : displaced);
    if (slot)
        *slot = displaced;
    return has_memory;
}

bool wtri_reservoir_add(struct wtri_reservoir *reservoir, const struct wtri_step *end)
{
    const uint64_t duration = end->duration;
    const struct wtri_instance *const least = wtri_min_heap_top(&reservoir->slowest);
    reservoir->count++;
    if (!least || duration > least->duration || has_room(reservoir)) {
        struct wtri_instance *const instance = create(reservoir, end);
        return instance && add_to_slowest(reservoir, instance);
    }
    struct wtri_instance **slot;
    if (!draw_slot(reservoir, duration, &slot))
        return false;
    if (WTRI_LIKELY(!slot))
        return true;
    discard(reservoir, *slot);
    return (*slot = create(reservoir, end)) != NULL;
}

static size_t kept_in(const struct wtri_stratum *stratum)
{
    return wtri_min(stratum->count, WTRI_STRATUM_KEPT);
}

void wtri_reservoir_shrink(struct wtri_reservoir *reservoir, size_t count)
{
    struct wtri_min_heap *const heap = &reservoir->slowest;
    for (size_t i = 0; reservoir->strata && i < WTRI_STRATA; i++) {
        for (size_t j = 0; j < kept_in(&reservoir->strata[i]); j++)
            wtri_instance_free(reservoir->strata[i].kept[j]);
        free(reservoir->strata[i].kept);
    }
    free(reservoir->strata);
    while (heap->count > count) {
        struct wtri_instance *const fastest = wtri_min_heap_top(heap);
        wtri_min_heap_pop(heap, is_faster);
        wtri_instance_free(fastest);
    }
    *reservoir = (struct wtri_reservoir){reservoir->count, *heap, .shrunk_to = count};
    for (size_t i = 0; i < heap->count; i++)
        reservoir->size += ((const struct wtri_instance *)wtri_min_heap_items(heap)[i])->size;
}

size_t wtri_reservoir_kept(const struct wtri_reservoir *reservoir)
{
    size_t count = reservoir->slowest.count;
    for (size_t i = 0; reservoir->strata && i < WTRI_STRATA; i++)
        count += kept_in(&reservoir->strata[i]);
    return count;
}

/* Among equal durations the order must not follow time, or a cut through them would. */
static int compare_slowest_first(const void *first, const void *second)
{
    const struct wtri_weighted *const a = first;
    const struct wtri_weighted *const b = second;
    if (a->instance->duration != b->instance->duration)
        return a->instance->duration > b->instance->duration ? -1 : 1;
    uint64_t a_state = (uint64_t)a->instance->start + a->instance->tid;
    uint64_t b_state = (uint64_t)b->instance->start + b->instance->tid;
    const uint64_t a_lot = next_random(&a_state);
    const uint64_t b_lot = next_random(&b_state);
    return (a_lot > b_lot) - (a_lot < b_lot);
}

void wtri_reservoir_list(const struct wtri_reservoir *reservoir, struct wtri_weighted *out)
{
    struct wtri_weighted *at = out;
    for (size_t i = 0; i < reservoir->slowest.count; i++)
        *at++ = (struct wtri_weighted){wtri_min_heap_items(&reservoir->slowest)[i], 1};
    for (size_t i = 0; reservoir->strata && i < WTRI_STRATA; i++) {
        const struct wtri_stratum *const stratum = &reservoir->strata[i];
        const size_t kept = kept_in(stratum);
        for (size_t j = 0; j < kept; j++)
            *at++ = (struct wtri_weighted){stratum->kept[j], (double)stratum->count / (double)kept};
    }
    qsort(out, (size_t)(at - out), sizeof *out, compare_slowest_first);
}

void wtri_reservoir_free(struct wtri_reservoir *reservoir)
{
    wtri_reservoir_shrink(reservoir, 0);
    wtri_buffer_free(&reservoir->slowest.storage, &wtri_libc_allocator);
}
