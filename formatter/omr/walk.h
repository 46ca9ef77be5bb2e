/*
 * From an OMR buffer to its records. A record is
 *
 *     u24 id, big-endian | u32 low ticks | u32 n | n bytes of module name | arguments | u8 length
 *
 * and if it is over 255 bytes, a marker with the length's upper byte follows. A timer wrap and a
 * notice of lost buffers are 8 bytes each. Records fill a buffer to its last byte and go on in the
 * thread's next one; the part in the earlier buffers is the carry.
 */
#ifndef WTRI_OMR_WALK_H
#define WTRI_OMR_WALK_H

#include "common/util/memory.h"
#include "omr/layout.h"

/*
 * The module name in the engine's own records. They are module dg, and their ids are their numbers,
 * without WTRI_OMR_FIRST_ID added.
 */
#define WTRI_OMR_INTERNAL "INTERNALTRACECOMPONENT"

enum {
    WTRI_OMR_ID_SIZE = 3,
    WTRI_OMR_MODULE_OFFSET = 11,
    WTRI_OMR_OVERHEAD = WTRI_OMR_MODULE_OFFSET + 1,
    WTRI_OMR_FIRST_ID = 257,
    WTRI_OMR_NUMBER_MASK = 0x3FFF, /* a failed assertion has the next bit set */
    WTRI_OMR_SPECIAL_SIZE = 8,
    WTRI_OMR_CARRY_MAX = 1 << 16,
};

static inline uint32_t wtri_omr_id_at(const uint8_t *record)
{
    return __builtin_bswap32((uint32_t)wtri_load(record, 4)) >> 8;
}

static inline uint32_t wtri_omr_word_at(const uint8_t *bytes, bool is_swapped)
{
    const uint32_t word = (uint32_t)wtri_load(bytes, 4);
    return is_swapped ? __builtin_bswap32(word) : word;
}

struct wtri_omr_carry {
    struct wtri_buffer bytes;
    uint64_t ticks; /* the writer's clock reading for the record that they begin */
    uint32_t upper; /* the upper 32 bits of that record's ticks */
    bool is_set;    /* false while the start of that record is unknown */
};

/* Adds the incomplete record at the end of `buffer` to the carry. False if out of memory. */
bool wtri_omr_carry_keep(struct wtri_omr_carry *carry, const struct wtri_omr_buffer *buffer,
                         const uint8_t *bytes);

struct wtri_omr_item {
    uint64_t ticks;
    uint32_t start;  /* in the run's bytes */
    uint16_t length; /* without a marker */
    bool is_early;   /* see WTRI_OMR_TICKS_EARLY */
};

/* The ticks by which an item is merged. Unlike its own, they do not step back within a thread. */
static inline uint64_t wtri_omr_item_order(const struct wtri_omr_item *item)
{
    return item->ticks + (item->is_early ? WTRI_OMR_TICKS_EARLY : 0);
}

enum wtri_omr_start {
    WTRI_OMR_START_FRESH,  /* the buffer is a thread's first, or follows a flush or a loss */
    WTRI_OMR_START_JOINED, /* its first record is whole */
    WTRI_OMR_START_CUT,    /* its first record lacks a carry, or was overwritten */
    WTRI_OMR_START_DAMAGED,
};

/* The records that end in one buffer. */
struct wtri_omr_run {
    struct wtri_buffer bytes;
    struct wtri_buffer items; /* newest first */
    enum wtri_omr_start start;
    uint32_t unread; /* bytes before the oldest item, the carry included */
};

static inline size_t wtri_omr_run_count(const struct wtri_omr_run *run)
{
    return run->items.size / sizeof(struct wtri_omr_item);
}

static inline const struct wtri_omr_item *wtri_omr_run_item(const struct wtri_omr_run *run,
                                                            size_t from_newest)
{
    return (const struct wtri_omr_item *)run->items.bytes + from_newest;
}

/* Whether the times in `buffer` depend on a timer wrap that may end in the next one. */
bool wtri_omr_needs_next(const struct wtri_omr_buffer *buffer);

/*
 * These find a buffer's records, copying what they need of its `bytes`, and return false if out of
 * memory. `next` is the first 8 bytes of the next buffer's data. If it is NULL, a timer wrap that
 * is cut off by the end of the buffer is inferred.
 */
bool wtri_omr_run_streamed(struct wtri_omr_run *run, const struct wtri_omr_header *header,
                           const struct wtri_omr_buffer *buffer, const uint8_t *bytes,
                           const struct wtri_omr_carry *carry, const uint8_t *next);
bool wtri_omr_run_circular(struct wtri_omr_run *run, const struct wtri_omr_header *header,
                           const struct wtri_omr_buffer *buffer, const uint8_t *bytes);

void wtri_omr_run_free(struct wtri_omr_run *run);

/* The fields of one record. */
struct wtri_omr_record {
    const char *name; /* "module" or "module(container)"; not NUL-terminated; NULL for a loss */
    size_t name_size;
    uint32_t number; /* of the tracepoint, or of the buffers lost */
    const uint8_t *args;
    size_t args_size;
};

/* Splits an item into its fields. Their sizes were checked when the run was made. */
static inline struct wtri_omr_record wtri_omr_run_record(const struct wtri_omr_run *run,
                                                         const struct wtri_omr_item *item,
                                                         bool is_swapped)
{
    const uint8_t *const record = run->bytes.bytes + item->start;
    if (WTRI_UNLIKELY(item->length == WTRI_OMR_SPECIAL_SIZE))
        return (struct wtri_omr_record){
            .number = wtri_omr_word_at(record + WTRI_OMR_ID_SIZE, is_swapped)};
    const uint8_t *const name = record + WTRI_OMR_MODULE_OFFSET;
    const size_t size = wtri_omr_word_at(name - 4, is_swapped);
    const uint32_t id = wtri_omr_id_at(record) & WTRI_OMR_NUMBER_MASK;
    const size_t args_size = item->length - WTRI_OMR_OVERHEAD - size;
    if (WTRI_UNLIKELY(size == strlen(WTRI_OMR_INTERNAL) &&
                      memcmp(name, WTRI_OMR_INTERNAL, size) == 0))
        return (struct wtri_omr_record){"dg", strlen("dg"), id, name + size, args_size};
    return (struct wtri_omr_record){(const char *)name, size, id - WTRI_OMR_FIRST_ID, name + size,
                                    args_size};
}

/* Whether the buffer's last record is that of a thread that detaches. */
bool wtri_omr_ends_thread(const struct wtri_omr_buffer *buffer, const uint8_t *bytes);

/*
 * Whether a record seems to go on beyond the buffer's end. OpenJ9 can also flush a buffer while its
 * thread is writing a record, which looks the same if that is near the end.
 */
bool wtri_omr_seems_full(const struct wtri_omr_header *header, const struct wtri_omr_buffer *buffer,
                         const uint8_t *bytes);

#endif
