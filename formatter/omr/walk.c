#include "omr/walk.h"

#include "common/util/escape.h"

enum {
    NAME_MAX_SIZE = 255,
    MARKER_SIZE = 4,
    TIMER_WRAP_ID = 0,
    LOST_ID = 0x100,
    DETACH_ID = 262,
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static uint32_t upper_of(uint64_t ticks)
{
    return (uint32_t)(ticks >> 32);
}

bool wtri_omr_carry_keep(struct wtri_omr_carry *carry, const struct wtri_omr_buffer *buffer,
                         const uint8_t *bytes)
{
    const size_t start = buffer->end_offset ? buffer->end_offset : buffer->data_offset;
    if (buffer->end_offset) {
        carry->bytes.size = 0;
        carry->ticks = buffer->latest;
        carry->is_set = true;
    }
    /* A record's upper ticks are those of the buffer that gets the last byte of its id. */
    if (carry->bytes.size < WTRI_OMR_ID_SIZE)
        carry->upper = upper_of(buffer->latest);
    const size_t size =
        wtri_min(buffer->size - start, carry->is_set ? WTRI_OMR_CARRY_MAX - carry->bytes.size : 0);
    return wtri_buffer_append(&carry->bytes, bytes + start, size, heap);
}

/* The backward walk over a run's bytes. */
struct walk {
    struct wtri_omr_run *run;
    bool is_swapped;
    size_t own;     /* where the buffer's own bytes begin, after the carry */
    bool is_joined; /* the carry is known, even if it is empty */
    uint32_t upper, carry_upper;
    uint64_t newer;              /* the ticks of the previous item of the walk */
    size_t after_wraps;          /* how many items are newer than every timer wrap */
    uint32_t newest_wrap;        /* 1 + the upper ticks in the newest timer wrap, or 0 */
    struct wtri_omr_item *items; /* where the next one goes */
};

static inline bool is_record(const uint8_t *record, size_t length, bool is_swapped)
{
    if (length == WTRI_OMR_SPECIAL_SIZE)
        return wtri_omr_id_at(record) == TIMER_WRAP_ID || wtri_omr_id_at(record) == LOST_ID;
    if (length <= WTRI_OMR_OVERHEAD || record[0] != 0 ||
        (wtri_omr_id_at(record) & WTRI_OMR_NUMBER_MASK) < WTRI_OMR_FIRST_ID)
        return false;
    const size_t name_size = wtri_omr_word_at(record + WTRI_OMR_ID_SIZE + 4, is_swapped);
    return name_size > 0 && name_size <= wtri_min(length - WTRI_OMR_OVERHEAD, NAME_MAX_SIZE) &&
           wtri_is_printable_ascii(record + WTRI_OMR_MODULE_OFFSET, name_size);
}

/* Adds a record or a loss notice to the run, or applies a timer wrap. The run has room for it. */
static inline void add_item(struct walk *walk, const uint8_t *record, size_t start, size_t length)
{
    const uint32_t word = wtri_omr_word_at(record + WTRI_OMR_ID_SIZE, walk->is_swapped);
    if (WTRI_UNLIKELY(wtri_omr_id_at(record) == TIMER_WRAP_ID)) {
        if (walk->newest_wrap == 0 &&
            start > 0) /* a wrap at the very start is the previous buffer's */
            walk->newest_wrap = word + 1;
        walk->upper = word;
        return;
    }
    if (WTRI_LIKELY(length != WTRI_OMR_SPECIAL_SIZE))
        walk->newer =
            (uint64_t)(start + WTRI_OMR_ID_SIZE <= walk->own ? walk->carry_upper : walk->upper)
                << 32 |
            word;
    *walk->items++ = (struct wtri_omr_item){walk->newer, (uint32_t)start, (uint16_t)length, false};
    walk->after_wraps += walk->newest_wrap == 0 && start + WTRI_OMR_ID_SIZE > walk->own;
}

/* Leaves `*end` before the oldest item, and returns why it stopped there. */
static inline enum wtri_omr_start walk_back(struct walk *walk, size_t *end)
{
    const uint8_t *const bytes = walk->run->bytes.bytes;
    const enum wtri_omr_start too_long =
        walk->is_joined ? WTRI_OMR_START_DAMAGED : WTRI_OMR_START_CUT;
    while (*end > walk->own) {
        size_t length = bytes[*end - 1];
        size_t span = length;
        if (WTRI_UNLIKELY(length == 0))
            return *end == walk->own + 1 ? WTRI_OMR_START_FRESH : WTRI_OMR_START_DAMAGED;
        if (WTRI_UNLIKELY(length == MARKER_SIZE)) {
            if (*end <= MARKER_SIZE)
                return too_long;
            const uint8_t *const marker = bytes + *end - MARKER_SIZE;
            length = (size_t)wtri_omr_id_at(marker) << 8 | marker[-1];
            span = length + MARKER_SIZE;
            if (length <= UINT8_MAX || length > UINT16_MAX)
                return WTRI_OMR_START_DAMAGED;
        }
        if (WTRI_UNLIKELY(span > *end))
            return too_long;
        const size_t start = *end - span;
        if (WTRI_UNLIKELY((start < walk->own && start != 0) ||
                          !is_record(bytes + start, length, walk->is_swapped)))
            return WTRI_OMR_START_DAMAGED;
        add_item(walk, bytes + start, start, length);
        *end = start;
    }
    return *end == 0 ? WTRI_OMR_START_JOINED : WTRI_OMR_START_DAMAGED;
}

static bool fill(struct wtri_omr_run *run, const uint8_t *first, size_t first_size,
                 const struct wtri_omr_buffer *buffer, const uint8_t *bytes)
{
    const size_t own_size = buffer->end_offset - buffer->data_offset;
    const size_t most_items = (first_size + own_size) / WTRI_OMR_SPECIAL_SIZE + 1;
    return wtri_buffer_reserve(&run->bytes, first_size + own_size, heap) &&
           wtri_buffer_reserve(&run->items, most_items * sizeof(struct wtri_omr_item), heap) &&
           wtri_buffer_append(&run->bytes, first, first_size, heap) &&
           wtri_buffer_append(&run->bytes, bytes + buffer->data_offset, own_size, heap);
}

static void walk_run(struct walk *given)
{
    struct walk walk = *given; /* so that it stays in registers */
    struct wtri_omr_run *const run = walk.run;
    size_t end = run->bytes.size;
    walk.items = (struct wtri_omr_item *)run->items.bytes;
    run->start = walk_back(&walk, &end);
    run->unread = (uint32_t)end;
    run->items.size = (size_t)((uint8_t *)walk.items - run->items.bytes);
    *given = walk;
}

bool wtri_omr_needs_next(const struct wtri_omr_buffer *buffer)
{
    return buffer->size - buffer->end_offset < WTRI_OMR_SPECIAL_SIZE &&
           upper_of(buffer->latest) != upper_of(buffer->started);
}

/*
 * The writer sets the buffer's latest time from a tracepoint before it writes that tracepoint's
 * timer wrap. If the wrap does not fit, the buffer's newest records are older than its header says,
 * and this corrects their ticks.
 */
static void date_before_wrap(struct walk *walk, const struct wtri_omr_buffer *buffer,
                             const uint8_t *tail, size_t tail_size, const uint8_t *next)
{
    struct wtri_omr_item *const items = (struct wtri_omr_item *)walk->run->items.bytes;
    uint8_t wrap[2 * WTRI_OMR_SPECIAL_SIZE] = {0};
    wtri_store_bytes(wtri_store_bytes(wrap, tail, tail_size), next,
                     next ? WTRI_OMR_SPECIAL_SIZE : 0);
    if (walk->after_wraps == 0 || wtri_omr_id_at(wrap) != TIMER_WRAP_ID)
        return;
    uint32_t upper = wtri_omr_word_at(wrap + WTRI_OMR_ID_SIZE, walk->is_swapped);
    if (!next) {
        /* Only a clock that has twice jumped by seconds within the buffer makes this too low. */
        const bool has_wrapped = tail_size >= WTRI_OMR_ID_SIZE || walk->newest_wrap == 0
                                     ? items[0].ticks != buffer->latest
                                     : items[0].ticks > buffer->latest;
        upper = has_wrapped ? (uint32_t)wtri_max(walk->newest_wrap, upper_of(buffer->started))
                            : UINT32_MAX;
    } else if (wrap[WTRI_OMR_SPECIAL_SIZE - 1] != WTRI_OMR_SPECIAL_SIZE) {
        return;
    }
    for (size_t i = 0; upper < upper_of(buffer->latest) && i < walk->after_wraps; i++)
        items[i].ticks = (uint64_t)upper << 32 | (uint32_t)items[i].ticks;
}

/* Marks the items that are stamped before the one ahead of them, or the oldest before `begun`. */
static void mark_early(struct wtri_omr_run *run, uint64_t begun)
{
    struct wtri_omr_item *const items = (struct wtri_omr_item *)run->items.bytes;
    for (size_t i = wtri_omr_run_count(run); i-- > 0; begun = wtri_omr_item_order(&items[i]))
        items[i].is_early = items[i].ticks + WTRI_OMR_TICKS_EARLY == begun;
}

bool wtri_omr_run_streamed(struct wtri_omr_run *run, const struct wtri_omr_header *header,
                           const struct wtri_omr_buffer *buffer, const uint8_t *bytes,
                           const struct wtri_omr_carry *carry, const uint8_t *next)
{
    run->bytes.size = run->items.size = run->unread = 0;
    run->start = WTRI_OMR_START_JOINED;
    if (buffer->end_offset == 0)
        return true;
    struct walk walk = {.run = run,
                        .is_swapped = header->is_swapped,
                        .own = carry->is_set ? carry->bytes.size : 0,
                        .is_joined = carry->is_set,
                        .upper = upper_of(buffer->latest),
                        .carry_upper = carry->upper,
                        .newer = buffer->started};
    if (!fill(run, carry->bytes.bytes, walk.own, buffer, bytes))
        return false;
    walk_run(&walk);
    if (wtri_omr_needs_next(buffer))
        date_before_wrap(&walk, buffer, bytes + buffer->end_offset,
                         buffer->size - buffer->end_offset, next);
    mark_early(run, carry->is_set ? carry->ticks : 0);
    return true;
}

bool wtri_omr_run_circular(struct wtri_omr_run *run, const struct wtri_omr_header *header,
                           const struct wtri_omr_buffer *buffer, const uint8_t *bytes)
{
    run->bytes.size = run->items.size = 0;
    run->unread = buffer->size - buffer->data_offset;
    run->start = WTRI_OMR_START_CUT;
    if (buffer->end_offset == 0)
        return true;
    const size_t older = buffer->size - buffer->end_offset;
    struct walk walk = {.run = run,
                        .is_swapped = header->is_swapped,
                        .upper = upper_of(buffer->latest),
                        .newer = buffer->latest};
    if (!fill(run, bytes + buffer->end_offset, older, buffer, bytes))
        return false;
    walk_run(&walk);
    mark_early(run, 0);
    if (run->unread == older + 1 && run->bytes.bytes[older] == 0)
        run->start = WTRI_OMR_START_FRESH; /* the buffer never wrapped */
    else if (run->unread <= wtri_min(older, UINT8_MAX))
        run->start = WTRI_OMR_START_CUT; /* the newest may have overwritten the oldest */

    return true;
}

void wtri_omr_run_free(struct wtri_omr_run *run)
{
    wtri_buffer_free(&run->bytes, heap);
    wtri_buffer_free(&run->items, heap);
}

bool wtri_omr_ends_thread(const struct wtri_omr_buffer *buffer, const uint8_t *bytes)
{
    /*
     * The record may have begun in the previous buffer, so only the part that is here is compared.
     */
    static const char ending[] = WTRI_OMR_INTERNAL "\x22";
    const size_t length = WTRI_OMR_OVERHEAD + strlen(WTRI_OMR_INTERNAL);
    const size_t own = buffer->end_offset ? buffer->end_offset - buffer->data_offset : 0;
    const size_t size = wtri_min(own, strlen(ending));
    const uint8_t *const end = bytes + buffer->end_offset;
    return own > 0 && memcmp(end - size, ending + strlen(ending) - size, size) == 0 &&
           (own < length || wtri_omr_id_at(end - length) == DETACH_ID);
}

bool wtri_omr_seems_full(const struct wtri_omr_header *header, const struct wtri_omr_buffer *buffer,
                         const uint8_t *bytes)
{
    const size_t rest = buffer->size - buffer->end_offset;
    if (buffer->end_offset == 0 || rest < WTRI_OMR_ID_SIZE + 4)
        return true;
    /* After a flush, what follows the last record is stale, and has older ticks. */
    const uint8_t *const ticks = bytes + buffer->end_offset + WTRI_OMR_ID_SIZE;
    return rest <= UINT8_MAX &&
           wtri_omr_word_at(ticks, header->is_swapped) == (uint32_t)buffer->latest;
}
