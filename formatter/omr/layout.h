/* The headers of an OMR or OpenJ9 trace and of its buffers, in either byte order. */
#ifndef WTRI_OMR_LAYOUT_H
#define WTRI_OMR_LAYOUT_H

#include "common/util/bytes.h"

#define WTRI_OMR_MAGIC "UTTH"
#define WTRI_OMR_EBCDIC_MAGIC "\xE4\xE3\xE3\xC8"

enum {
    WTRI_OMR_HEADER_START = 44, /* enough to learn the header's size */
    WTRI_OMR_NAME_OFFSET = 64,
    WTRI_OMR_BUFFER_HEADER_MAX = WTRI_OMR_NAME_OFFSET + 512 + 1,
};

/* The kinds of clock that need special handling. Any other counts at a rate to be estimated. */
enum wtri_omr_clock {
    WTRI_OMR_CLOCK_SEQUENCE = 0,
    WTRI_OMR_CLOCK_SPECIAL = 1,
    WTRI_OMR_CLOCK_AIX = 3,
    WTRI_OMR_CLOCK_STCK = 6,
    WTRI_OMR_CLOCK_J9 = 7,
};

struct wtri_omr_header {
    uint32_t size, buffer_size;
    bool is_swapped; /* big-endian */
    bool is_damaged; /* a section is damaged, and its fields have defaults */
    bool is_circular;
    uint32_t generations, pointer_size;
    uint64_t start_ticks, start_millis;
    uint32_t architecture, subtype, clock, word_bits, cpus;
    bool is_big_endian; /* of the processor, as the header describes it */

    /* NUL-separated strings, borrowed from the header's bytes. */
    struct wtri_cursor version, startup_options, trace_options;
};

struct wtri_omr_buffer {
    uint64_t latest;  /* the ticks of the latest tracepoint that began here */
    uint64_t started; /* ticks; for a circular buffer, when it last wrapped */
    uint64_t written, written_millis;
    uint64_t thread;
    const char *name;
    uint32_t size; /* below the header's `buffer_size` only if the file ends inside it */
    uint32_t data_offset;
    uint32_t end_offset; /* after the last record that ends here; 0 if none does */
};

/*
 * A buffer's `started` is the sum of the halves of two clock readings, and so can be a tick less
 * than an earlier reading. A record whose id is split between buffers gets that time.
 */
enum {
    WTRI_OMR_TICKS_EARLY = 1
};

/*
 * Whether a buffer does not continue the one that its thread handed over at `written`. Both engines
 * take a buffer's start time first. OMR hands the full one over with that same time, and OpenJ9
 * with a later one.
 */
static inline bool wtri_omr_is_gap(uint64_t written, uint64_t started)
{
    return started > written;
}

static inline uint64_t wtri_omr_take(struct wtri_cursor *cursor, size_t size, bool is_swapped)
{
    const uint64_t value = wtri_take(cursor, size);
    return is_swapped ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/*
 * Decodes the header's size, the buffer size and the byte order. Returns NULL, or why the trace
 * cannot be read.
 */
const char *wtri_omr_header_begin(const void *bytes, size_t size, struct wtri_omr_header *out);

/* Decodes the rest of the header. `bytes` must have all `header->size` bytes. */
void wtri_omr_header_finish(const void *bytes, struct wtri_omr_header *header);

/*
 * Decodes a buffer's header, which is all that `bytes` needs to have. Returns false if its fields
 * contradict each other.
 */
bool wtri_omr_buffer_decode(const struct wtri_omr_header *header, const void *bytes, size_t size,
                            struct wtri_omr_buffer *out);

/*
 * A trace stores no clock frequency. Like the Java formatter, we estimate it from the header and
 * the latest buffer.
 */
struct wtri_omr_rate {
    uint64_t latest_ticks, latest_millis;
    uint64_t per_milli; /* ticks per millisecond; 0 before the first update */
};

void wtri_omr_rate_update(struct wtri_omr_rate *rate, const struct wtri_omr_header *header,
                          const struct wtri_omr_buffer *buffer);

/* Converts ticks to nanoseconds since 1970. */
int64_t wtri_omr_time(const struct wtri_omr_header *header, const struct wtri_omr_rate *rate,
                      uint64_t ticks);

/* The most nanoseconds by which the times of consecutive ticks differ. */
uint64_t wtri_omr_tick_time(const struct wtri_omr_header *header, const struct wtri_omr_rate *rate);

#endif
