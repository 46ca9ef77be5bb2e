/* Escapes recorded bytes for a line of text or a JSON string. */
#ifndef WTRI_ESCAPE_H
#define WTRI_ESCAPE_H

#include "common/util/text.h"

/* How many bytes at the start are whole characters of valid UTF-8. */
size_t wtri_valid_utf8_size(const void *bytes, size_t size);

static inline bool wtri_is_utf8(const void *bytes, size_t size)
{
    return wtri_valid_utf8_size(bytes, size) == size;
}

/* Subtracting ' ' or adding 1 sets the top bit of a byte outside ' '..'~'. */
static inline uint64_t wtri_unprintable_bits(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 255;
    return (word | (word - ' ' * ones) | (word + ones)) & 0x80 * ones;
}

/* A quick test for bytes that need no escaping in a line. */
static inline bool wtri_is_printable_ascii(const void *bytes, size_t size)
{
    const uint8_t *const at = bytes;
    uint64_t outside = 0;
    if (size >= 8) {
        for (size_t done = 0; done + 8 < size; done += 8)
            outside |= wtri_unprintable_bits(wtri_load(at + done, 8));
        return (outside | wtri_unprintable_bits(wtri_load(at + size - 8, 8))) == 0;
    }
    if (size >= 4)
        return wtri_unprintable_bits(wtri_load(at, 4) << 32 | wtri_load(at + size - 4, 4)) == 0;
    for (size_t i = 0; i < size; i++)
        outside |= at[i] < ' ' || at[i] > '~';
    return outside == 0;
}

/* Appends the bytes. Control characters and invalid UTF-8 become \n, \r, \t or \xNN. */
void wtri_escape_line(struct wtri_text *out, const void *bytes, size_t size);

/* Stores that text and a NUL in at least 4 bytes. If it does not fit, it is cut and ends in "...".
 */
void wtri_escape_cut(char *out, size_t capacity, const void *bytes, size_t size);

/* Appends the bytes as a quoted JSON string. Invalid UTF-8 becomes U+FFFD. */
void wtri_escape_json(struct wtri_text *out, const void *bytes, size_t size);

#endif
