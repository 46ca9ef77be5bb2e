/* Text that grows in a fixed buffer, as with snprintf: what does not fit is only counted. */
#ifndef WTRI_TEXT_H
#define WTRI_TEXT_H

#include "core/bytes.h"

#include <stdarg.h>

struct wtri_text {
    char *bytes;
    size_t size; /* may exceed the capacity */
    size_t capacity;
};

static inline size_t wtri_text_room(const struct wtri_text *text)
{
    return text->size < text->capacity ? text->capacity - text->size : 0;
}

/* memcpy for sizes that are mostly small: two overlapping moves cost less than the call. */
static inline void wtri_copy(void *restrict to, const void *restrict from, size_t size)
{
    uint8_t *const out = to;
    const uint8_t *const in = from;
    if (size >= 16) {
        if (size > 32) {
            memcpy(out, in, size);
            return;
        }
        memcpy(out, in, 16);
        memcpy(out + size - 16, in + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, in, 8);
        memcpy(out + size - 8, in + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, in, 4);
        memcpy(out + size - 4, in + size - 4, 4);
    } else if (size > 0) {
        out[0] = in[0];
        out[size / 2] = in[size / 2];
        out[size - 1] = in[size - 1];
    }
}

static inline void wtri_text_add(struct wtri_text *text, const void *bytes, size_t size)
{
    const size_t fits = wtri_min(size, wtri_text_room(text));
    if (fits > 0)
        wtri_copy(text->bytes + text->size, bytes, fits);
    text->size += size;
}

static inline void wtri_text_string(struct wtri_text *text, const char *string)
{
    wtri_text_add(text, string, strlen(string));
}

static inline void wtri_text_char(struct wtri_text *text, char character)
{
    if (text->size < text->capacity)
        text->bytes[text->size] = character;
    text->size++;
}

/* Ends the text with a NUL, in place of its last byte if need be. Returns its full length. */
static inline size_t wtri_text_end(struct wtri_text *text)
{
    if (text->capacity > 0)
        text->bytes[wtri_min(text->size, text->capacity - 1)] = '\0';
    return text->size;
}

void wtri_text_repeat(struct wtri_text *text, char character, size_t count);
void wtri_text_unsigned(struct wtri_text *text, uint64_t value);
void wtri_text_signed(struct wtri_text *text, int64_t value);
void wtri_text_hex(struct wtri_text *text, const uint8_t *bytes, size_t size);

/* These go through vsnprintf, and leave room for its NUL: a text that fills exactly did not fit. */
void wtri_text_vprintf(struct wtri_text *text, const char *format, va_list arguments)
    WTRI_PRINTF(2, 0);
void wtri_text_printf(struct wtri_text *text, const char *format, ...) WTRI_PRINTF(2, 3);

/* Writes the last `count` decimal digits of `value`. */
void wtri_put_digits(char *out, uint64_t value, size_t count);

/* Writes "YYYY-MM-DDTHH:MM:SS" in UTC. Unlike gmtime_r it takes no lock. */
enum {
    WTRI_DATE_SIZE = 19
};
void wtri_put_date(char out[WTRI_DATE_SIZE], int64_t seconds);

/* Writes a code point, or U+FFFD if it is none, and returns the size. */
size_t wtri_put_utf8(uint8_t out[4], uint32_t code);

#endif
