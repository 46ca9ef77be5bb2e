#include "explain/reservoir.h"

#include "explain/ranking.h"

#include <stdlib.h>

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
    reservoir->kept += instance != NULL;
    return instance;
}

static void discard(struct wtri_reservoir *reservoir, struct wtri_instance *instance)
{
    reservoir->size -= instance ? instance->size : 0;
    reservoir->kept -= instance != NULL;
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
static inline bool draw_slot(struct wtri_reservoir *reservoir, uint64_t duration,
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
    int64_t index = (int64_t)stratum->count++;
    if (index >= WTRI_STRATUM_KEPT)
        index = (int64_t)((double)(int64_t)(next_random(&reservoir->random) >> 11) * 0x1p-53 *
                          (double)(index + 1));
    *slot = index < WTRI_STRATUM_KEPT ? &stratum->kept[index] : NULL;
    return true;
}

static struct wtri_slow_instance *heap_of(const struct wtri_reservoir *reservoir)
{
    return (struct wtri_slow_instance *)reservoir->slowest.bytes;
}

static size_t heap_count(const struct wtri_reservoir *reservoir)
{
    return reservoir->slowest.size / sizeof(struct wtri_slow_instance);
}

static bool has_room(const struct wtri_reservoir *reservoir)
{
    return heap_count(reservoir) <
           (reservoir->shrunk_to > 0 ? reservoir->shrunk_to : WTRI_SLOWEST_KEPT);
}

static int compare_fastest_first(const void *first, const void *second)
{
    const struct wtri_slow_instance *const a = first;
    const struct wtri_slow_instance *const b = second;
    if (a->duration != b->duration)
        return a->duration < b->duration ? -1 : 1;
    return (a->instance->number < b->instance->number) -
           (a->instance->number > b->instance->number);
}

/* A sorted array is a heap. It need not be one until it is full. */
static void sort_heap(struct wtri_reservoir *reservoir)
{
    qsort(heap_of(reservoir), heap_count(reservoir), sizeof(struct wtri_slow_instance),
          compare_fastest_first);
    reservoir->floor = heap_of(reservoir)->duration;
}

static void replace_top(struct wtri_reservoir *reservoir, struct wtri_slow_instance item)
{
    struct wtri_slow_instance *const heap = heap_of(reservoir);
    const size_t count = heap_count(reservoir);
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count)
            child += heap[child + 1].duration < heap[child].duration;
        if (heap[child].duration >= item.duration)
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
    reservoir->floor = heap->duration;
}

/* The instance takes the place of the fastest of the slowest, which moves to its stratum. */
static __attribute__((noinline)) bool add_to_slowest(struct wtri_reservoir *reservoir,
                                                     const struct wtri_step *end)
{
    const struct wtri_slow_instance item = {end->duration, create(reservoir, end)};
    if (!item.instance)
        return false;
    if (has_room(reservoir)) {
        if (!wtri_buffer_append(&reservoir->slowest, &item, sizeof item, &wtri_libc_allocator)) {
            discard(reservoir, item.instance);
            return false;
        }
        if (!has_room(reservoir))
            sort_heap(reservoir);
        return true;
    }
    const struct wtri_slow_instance displaced = *heap_of(reservoir);
    replace_top(reservoir, item);
    struct wtri_instance **slot;
    const bool has_memory = draw_slot(reservoir, displaced.duration, &slot);
    discard(reservoir, slot ? *slot : displaced.instance);
    if (slot)
        *slot = displaced.instance;
    return has_memory;
}

bool wtri_reservoir_add(struct wtri_reservoir *reservoir, const struct wtri_step *end)
{
    reservoir->count++;
    if (WTRI_UNLIKELY(end->duration > reservoir->floor || has_room(reservoir)))
        return add_to_slowest(reservoir, end);
    struct wtri_instance **slot;
    if (!draw_slot(reservoir, end->duration, &slot))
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

static void free_strata(struct wtri_reservoir *reservoir)
{
    for (size_t i = 0; reservoir->strata && i < WTRI_STRATA; i++) {
        for (size_t j = 0; j < kept_in(&reservoir->strata[i]); j++)
            wtri_instance_free(reservoir->strata[i].kept[j]);
        free(reservoir->strata[i].kept);
    }
    free(reservoir->strata);
    reservoir->strata = NULL;
}

void wtri_reservoir_shrink(struct wtri_reservoir *reservoir, size_t count)
{
    struct wtri_slow_instance *const heap = heap_of(reservoir);
    free_strata(reservoir);
    reservoir->shrunk_to = count;
    if (heap_count(reservoir) < count)
        return;
    const size_t surplus = heap_count(reservoir) - count;
    sort_heap(reservoir);
    for (size_t i = 0; i < surplus; i++)
        wtri_instance_free(heap[i].instance);
    reservoir->slowest.size = count * sizeof *heap;
    memmove(heap, heap + surplus, reservoir->slowest.size);
    reservoir->floor = heap->duration;
}

static int compare_ranks(const void *first, const void *second)
{
    struct wtri_instance *const a = *(struct wtri_instance *const *)first;
    struct wtri_instance *const b = *(struct wtri_instance *const *)second;
    return compare_fastest_first(&(struct wtri_slow_instance){b->duration, b},
                                 &(struct wtri_slow_instance){a->duration, a});
}

size_t wtri_reservoir_slowest(const struct wtri_reservoir *reservoir, struct wtri_instance **out,
                              size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < heap_count(reservoir); i++)
        wtri_ranking_insert(out, &count, most, &heap_of(reservoir)[i].instance, sizeof(void *),
                            compare_ranks);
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
    for (size_t i = 0; i < heap_count(reservoir); i++)
        *at++ = (struct wtri_weighted){heap_of(reservoir)[i].instance, 1};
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
    free_strata(reservoir);
    for (size_t i = 0; i < heap_count(reservoir); i++)
        wtri_instance_free(heap_of(reservoir)[i].instance);
    wtri_buffer_free(&reservoir->slowest, &wtri_libc_allocator);
}
