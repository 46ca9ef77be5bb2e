/* Little-endian loads and stores at any alignment, and the cursor for untrusted bytes. */
#ifndef WTRI_BYTES_H
#define WTRI_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WTRI_LIKELY(x) __builtin_expect(!!(x), 1)
#define WTRI_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define WTRI_INLINE static inline __attribute__((always_inline))
#define WTRI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WTRI_PRINTF(string, first) __attribute__((format(printf, string, first)))

static inline uint64_t wtri_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t wtri_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* 0 if `end` is not later. It does not overflow, whatever times a damaged trace holds. */
static inline uint64_t wtri_time_between(int64_t start, int64_t end)
{
    return end > start ? (uint64_t)end - (uint64_t)start : 0;
}

static inline uint64_t wtri_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* The host is little-endian (<wraptrace/site.h> insists), so these are plain copies. */
static inline uint64_t wtri_load(const void *from, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, from, size);
    return value;
}

/* Returns the address after the value. */
static inline uint8_t *wtri_store(uint8_t *to, uint64_t value, size_t size)
{
    memcpy(to, &value, size);
    return to + size;
}

static inline uint8_t *wtri_store_bytes(uint8_t *to, const void *from, size_t size)
{
    if (size == 0) /* either pointer may then be NULL */
        return to;
    memcpy(to, from, size);
    return to + size;
}

/* Whether the bytes from offset `known` to `size` are all zero. False if there are over 256. */
static inline bool wtri_ends_in_zeros(const void *bytes, size_t known, size_t size)
{
    static const uint8_t zeros[256];
    return size - known <= sizeof zeros &&
           memcmp((const uint8_t *)bytes + known, zeros, size - known) == 0;
}

/*
 * A bounds-checked reader of bytes. A read past the end yields zero or NULL and sets `failed`, so a
 * parser checks only once, at its end.
 */
struct wtri_cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct wtri_cursor wtri_cursor_over(const void *bytes, size_t size)
{
    return (struct wtri_cursor){bytes, size, false};
}

static inline const uint8_t *wtri_take_bytes(struct wtri_cursor *cursor, size_t size)
{
    if (WTRI_UNLIKELY(size > cursor->left)) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *const bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

/* Takes bytes to be parsed on their own. If `cursor` has failed, so has the result. */
static inline struct wtri_cursor wtri_take_part(struct wtri_cursor *cursor, size_t size)
{
    const uint8_t *const bytes = wtri_take_bytes(cursor, size);
    return cursor->failed ? (struct wtri_cursor){cursor->at, 0, true}
                          : wtri_cursor_over(bytes, size);
}

static inline uint64_t wtri_take(struct wtri_cursor *cursor, size_t size)
{
    const uint8_t *const bytes = wtri_take_bytes(cursor, size);
    return bytes ? wtri_load(bytes, size) : 0;
}

static inline uint32_t wtri_take32(struct wtri_cursor *cursor)
{
    return (uint32_t)wtri_take(cursor, 4);
}

/* Takes a NUL-terminated string; "" if the NUL is missing. */
static inline const char *wtri_take_string(struct wtri_cursor *cursor)
{
    const size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const uint8_t *const bytes = wtri_take_bytes(cursor, length + 1);
    return bytes ? (const char *)bytes : "";
}

/* The whole characters among the first `most` bytes of a string, which may be NULL. */
static inline struct wtri_cursor wtri_utf8_prefix(const char *text, size_t most)
{
    size_t size = text ? strnlen(text, most) : 0;
    while (size > 0 && (text[size] & 0xC0) == 0x80)
        size--;
    return wtri_cursor_over(text, size);
}

#endif
