/*
 * The `format` files of tracefs, and the records that they describe. Signal-safe.
 *
 * Such a record's arguments are the kernel's raw bytes, a call chain of u64 addresses, the u16
 * count of those addresses, and the u16 number of the CPU. Samples have the same layout, with a
 * format of our own.
 */
#ifndef WTRI_EVENT_FORMAT_H
#define WTRI_EVENT_FORMAT_H

#include "common/format/template.h"

enum {
    WTRI_FIELDS_MAX = 128,
    WTRI_EVENT_END_SIZE = 4,
    WTRI_NO_CPU = 0xFFFF
};

enum wtri_placement {
    WTRI_PLACED_FIXED,
    WTRI_PLACED_TAIL,     /* from its offset to the end of the raw bytes */
    WTRI_PLACED_DATA_LOC, /* a u32 has the length in its upper half, the offset in its lower */
    WTRI_PLACED_REL_LOC,  /* like DATA_LOC, but the offset counts from the end of that u32 */
    WTRI_PLACED_CHAIN
};

/* Where the text in a char array ends. */
enum wtri_string_end {
    WTRI_ENDS_AT_FIRST_NUL,
    WTRI_ENDS_AT_FINAL_NUL,
    WTRI_ENDS_WITH_FIELD
};

struct wtri_event_field {
    char name[64];
    uint32_t offset, size;
    struct wtri_conversion conversion; /* for an array, `bits` and `letter` are an element's */
    uint8_t placement;                 /* enum wtri_placement */
    uint8_t ending;                    /* enum wtri_string_end */
};

/* The fields that are arguments: all but the common_ ones. */
struct wtri_event_format {
    size_t count;
    const struct wtri_event_field *fields;
};

/*
 * Returns NULL, or why the text is refused. `fields` is NULL to count only; otherwise it has room
 * for that count. With `has_chain` the last field is the call chain. No two fields get the same
 * name.
 */
const char *wtri_event_format_parse(const char *text, bool has_chain,
                                    struct wtri_event_field *fields, size_t *count);

/* Whether there is a field of this name, the common ones included. */
bool wtri_event_format_has(const char *text, const char *name, size_t name_size);

/* What follows `key`, such as "ID:", on the first line that begins with it. NULL if none does. */
const char *wtri_event_format_line(const char *text, const char *key);

/* The event's id in the kernel that the text is from. False if it has none. */
bool wtri_event_format_id(const char *text, uint32_t *id);

/*
 * How many bytes of the text to keep in a catalog entry: all if they fit, else those before the
 * print format.
 */
size_t wtri_event_format_fit(const char *text);

struct wtri_event_parts {
    struct wtri_cursor raw, chain; /* `raw` has failed if the record is malformed */
    uint32_t cpu;
};

struct wtri_event_parts wtri_event_split(const uint8_t *args, size_t size);

/* The field's bytes, without a string's NUL. The cursor has failed if they are not all there. */
struct wtri_cursor wtri_event_field_bytes(const struct wtri_event_field *field,
                                          const struct wtri_event_parts *parts);

#endif
