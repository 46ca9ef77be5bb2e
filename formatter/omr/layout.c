#include "omr/layout.h"

enum {
    VERSION = 5,
    TAG_SIZE = 16,
    BYTE_ORDER_MARK = 0x12345678,
    BUFFER_MIN = 1000,
    BUFFER_MAX = 1 << 30,
    HEADER_MAX = 16 << 20,
    MILLION = 1000000
};

const char *wtri_omr_header_begin(const void *bytes, size_t size, struct wtri_omr_header *out)
{
    if (size >= 4 && memcmp(bytes, WTRI_OMR_EBCDIC_MAGIC, 4) == 0)
        return "it is an OMR trace in EBCDIC, which wraptrace does not read";
    if (size < 4 || memcmp(bytes, WTRI_OMR_MAGIC, 4) != 0)
        return "it does not begin as an OMR trace does";
    if (size < WTRI_OMR_HEADER_START)
        return "the OMR trace is cut short inside its header";
    const uint32_t mark = (uint32_t)wtri_load((const uint8_t *)bytes + 20, 4);
    const bool is_swapped = mark != BYTE_ORDER_MARK;
    struct wtri_cursor fields = wtri_cursor_over(bytes, size);
    wtri_take(&fields, 4);
    *out = (struct wtri_omr_header){.is_swapped = is_swapped};
    out->size = (uint32_t)wtri_omr_take(&fields, 4, is_swapped);
    const uint64_t version = wtri_omr_take(&fields, 4, is_swapped);
    wtri_take(&fields, 4);
    out->buffer_size = (uint32_t)wtri_omr_take(&fields, 4, is_swapped);
    if (is_swapped && __builtin_bswap32(mark) != BYTE_ORDER_MARK)
        return "the OMR header is damaged at offset 20: it gives no byte order";
    if (version != VERSION)
        return "the OMR trace is not of version 5, the only one that wraptrace reads";
    if (out->size < WTRI_OMR_HEADER_START || out->size > HEADER_MAX)
        return "the OMR header is damaged at offset 4: its size is impossible";
    if (out->buffer_size < BUFFER_MIN || out->buffer_size > BUFFER_MAX)
        return "the OMR header is damaged at offset 16: the buffer size is impossible";
    return NULL;
}

/*
 * The content of the section whose offset is stored at `place`. Empty if it is absent or damaged.
 */
static struct wtri_cursor open_section(const uint8_t *bytes, struct wtri_omr_header *header,
                                       size_t place, const char *name)
{
    struct wtri_cursor field = wtri_cursor_over(bytes + place, 4);
    const size_t offset = wtri_omr_take(&field, 4, header->is_swapped);
    struct wtri_cursor section = wtri_cursor_over(bytes, header->size);
    wtri_take_bytes(&section, offset);
    const uint8_t *const tag = wtri_take_bytes(&section, 4);
    const size_t size = wtri_omr_take(&section, 4, header->is_swapped) - TAG_SIZE;
    wtri_take(&section, 8);
    const uint8_t *const content = wtri_take_bytes(&section, size);
    if (!section.failed && memcmp(tag, name, 4) == 0)
        return wtri_cursor_over(content, size);
    header->is_damaged |= offset != 0;
    return wtri_cursor_over(bytes, 0);
}

static uint32_t take_field(struct wtri_cursor *section, const struct wtri_omr_header *header)
{
    return (uint32_t)wtri_omr_take(section, 4, header->is_swapped);
}

void wtri_omr_header_finish(const void *bytes, struct wtri_omr_header *header)
{
    struct wtri_cursor trace = open_section(bytes, header, 24, "UTTS");
    header->start_ticks = wtri_omr_take(&trace, 8, header->is_swapped);
    header->start_millis = wtri_omr_take(&trace, 8, header->is_swapped);
    header->is_circular = take_field(&trace, header) == 0;
    header->generations = take_field(&trace, header);
    header->pointer_size = take_field(&trace, header);
    if (header->pointer_size != 4 && header->pointer_size != 8) {
        header->is_damaged = true;
        header->pointer_size = 8;
    }
    header->version = open_section(bytes, header, 28, "UTSS");
    header->startup_options = open_section(bytes, header, 32, "UTSO");
    header->trace_options = open_section(bytes, header, 36, "UTTA");

    struct wtri_cursor processor = open_section(bytes, header, 40, "UTPR");
    wtri_take_bytes(&processor, TAG_SIZE);
    header->architecture = take_field(&processor, header);
    header->is_big_endian = take_field(&processor, header) != 0;
    header->word_bits = take_field(&processor, header);
    header->cpus = take_field(&processor, header);
    wtri_take_bytes(&processor, TAG_SIZE);
    header->subtype = take_field(&processor, header);
    header->clock = take_field(&processor, header);
    if (processor.failed)
        header->clock = WTRI_OMR_CLOCK_J9;
}

bool wtri_omr_buffer_decode(const struct wtri_omr_header *header, const void *bytes, size_t size,
                            struct wtri_omr_buffer *out)
{
    struct wtri_cursor fields = wtri_cursor_over(bytes, wtri_min(size, WTRI_OMR_BUFFER_HEADER_MAX));
    out->latest = wtri_omr_take(&fields, 8, header->is_swapped);
    out->started = wtri_omr_take(&fields, 8, header->is_swapped);
    out->written = wtri_omr_take(&fields, 8, header->is_swapped);
    out->written_millis = wtri_omr_take(&fields, 8, header->is_swapped);
    out->thread = wtri_omr_take(&fields, 8, header->is_swapped);
    wtri_take_bytes(&fields, 16);
    out->data_offset = take_field(&fields, header);
    const uint32_t last_byte = take_field(&fields, header);
    out->end_offset = last_byte == header->buffer_size ? last_byte : last_byte + 1;
    out->size = header->buffer_size;
    out->name = wtri_take_string(&fields);
    return !fields.failed && out->data_offset > WTRI_OMR_NAME_OFFSET + strlen(out->name) &&
           out->data_offset <= WTRI_OMR_BUFFER_HEADER_MAX &&
           out->end_offset <= header->buffer_size &&
           (out->end_offset == 0 || out->end_offset > out->data_offset);
}

void wtri_omr_rate_update(struct wtri_omr_rate *rate, const struct wtri_omr_header *header,
                          const struct wtri_omr_buffer *buffer)
{
    rate->latest_ticks =
        wtri_max(wtri_max(rate->latest_ticks, header->start_ticks), buffer->written);
    rate->latest_millis =
        wtri_max(wtri_max(rate->latest_millis, header->start_millis), buffer->written_millis);
    rate->per_milli = (rate->latest_ticks - header->start_ticks) /
                      wtri_max(rate->latest_millis - header->start_millis, 1);
}

int64_t wtri_omr_time(const struct wtri_omr_header *header, const struct wtri_omr_rate *rate,
                      uint64_t ticks)
{
    const uint64_t seconds_from_1900 = 2208988800;
    if (header->clock == WTRI_OMR_CLOCK_AIX)
        return (int64_t)((ticks >> 32) * 1000 * MILLION + (uint32_t)ticks);
    if (header->clock == WTRI_OMR_CLOCK_STCK)
        return (int64_t)(((ticks >> 12) - seconds_from_1900 * MILLION) * 1000);
    const uint64_t per_milli = rate->per_milli ? rate->per_milli : MILLION;
    const bool is_early = ticks < header->start_ticks;
    const uint64_t distance = is_early ? header->start_ticks - ticks : ticks - header->start_ticks;
    /* One division is enough until the product overflows, after five hours at 1 GHz. */
    const uint64_t elapsed =
        WTRI_LIKELY(distance <= UINT64_MAX / MILLION)
            ? distance * MILLION / per_milli
            : distance / per_milli * MILLION + distance % per_milli * MILLION / per_milli;
    return (int64_t)(header->start_millis * MILLION + (is_early ? 0 - elapsed : elapsed));
}

uint64_t wtri_omr_tick_time(const struct wtri_omr_header *header, const struct wtri_omr_rate *rate)
{
    if (header->clock == WTRI_OMR_CLOCK_STCK)
        return 1000;
    return header->clock == WTRI_OMR_CLOCK_AIX || rate->per_milli == 0
               ? 1
               : MILLION / rate->per_milli + 1;
}
