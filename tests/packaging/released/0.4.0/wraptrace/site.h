/*
 * What the tracepoint macros expand to. Compiled programs depend on the layout and the functions
 * here, so they are stable, but nothing here is for direct use.
 *
 * A site tests one byte, and widens each operand to a 64-bit word. It then either packs the record
 * itself, as site_pack.h describes, or has the library pack the words as the template says.
 */
#ifndef WRAPTRACE_SITE_H
#define WRAPTRACE_SITE_H

#include <stddef.h>
#include <stdint.h>
#include <wraptrace/types.h>

#if !defined(__LP64__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "wraptrace needs a 64-bit little-endian target"
#endif

#define WTR_HIDDEN_ __attribute__((visibility("hidden")))

/* Under -finstrument-functions, a site's own code must not show as calls of the program. */
#define WTR_UNTRACED_ __attribute__((no_instrument_function))
#define WTR_INLINE_ static inline __attribute__((always_inline, unused)) WTR_UNTRACED_

#if __has_attribute(noplt)
#define WTR_NOPLT_ __attribute__((noplt))
#else
#define WTR_NOPLT_
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Values of wtr_site.state. */
#define WTR_SITE_OFF_ 0
#define WTR_SITE_ON_ 1
#define WTR_SITE_NEW_ 2

/* The C type of an operand, for the check against the template at registration. */
#define WTR_TYPE_INT_ 'i'
#define WTR_TYPE_LONG_ 'l'
#define WTR_TYPE_DOUBLE_ 'd'
#define WTR_TYPE_LONG_DOUBLE_ 'D'
#define WTR_TYPE_STRING_ 's'
#define WTR_TYPE_VIEW_ 'S' /* the word is the address of a wtr_view */
#define WTR_TYPE_WIDE_ 'w'
#define WTR_TYPE_VOID_ 'v'
#define WTR_TYPE_POINTER_ 'p'
#define WTR_TYPE_OTHER_ '?'
#define WTR_TYPE_INTEGER_(size) \
    ((size) <= 4 ? WTR_TYPE_INT_ : (size) == 8 ? WTR_TYPE_LONG_ : WTR_TYPE_OTHER_)

/* A C++ string. It need not end with a NUL, and may hold some. */
typedef struct wtr_view {
    const char *data;
    size_t size;
} wtr_view;

typedef struct wtr_site {
    uint8_t state;
    uint8_t kind;
    uint8_t level;
    uint8_t version; /* 0, or the WTR_CURSOR_VERSION_ of the wtr_packing_site around it */
    uint32_t line;
    const char *text;  /* WTR_TEXT_, then the template: one string costs one relocation */
    const char *types; /* a WTR_TYPE_ for each operand */
    void *point;       /* this and `slot` belong to the library */
    uint64_t slot;
} wtr_site;

#define WTR_SITE_VALUE_(kind, level, text, types)                          \
    {                                                                      \
        WTR_SITE_NEW_, kind, level, 0, __LINE__, text, types, WTR_NULL_, 0 \
    }

#ifdef __cplusplus
#define WTR_NULL_ nullptr
#else
#define WTR_NULL_ NULL
#endif

#define WTR_TEXT_(component, name, groups, condition, expressions) \
    component "\0" name "\0" groups "\0" __FILE__ "\0" condition "\0" expressions "\0"

/* A note in a template, for the library to take out: media=TYPE, task= or omr=TYPE,NUMBER. */
#define WTR_NOTE_(text) "\037" text "\037"

/* Enters an array of sites into the catalog, and forgets their addresses before they unmap. */
WTR_API void wtr_sites_load(wtr_site *first, wtr_site *end);
WTR_API void wtr_sites_unload(wtr_site *first, wtr_site *end);

/* Loads a site that is hit before its constructor ran. Returns whether it is enabled. */
WTR_API int wtr_site_resolve(wtr_site *site);

/* Record one hit. A long double takes two words. */
WTR_API WTR_NOPLT_ void wtr_site_emit(const wtr_site *site, const uint64_t *words);
WTR_API WTR_NOPLT_ void wtr_site_emit2(const wtr_site *site, uint64_t a, uint64_t b);
WTR_API WTR_NOPLT_ void wtr_site_emit4(const wtr_site *site, uint64_t a, uint64_t b, uint64_t c,
                                       uint64_t d);

/*
 * Fills `kept` with the words for the exit of a scope: the task if it has one, and then `words`.
 * Their strings and blobs are copied into what room is left.
 */
#define WTR_RESULT_WORDS_ 64
WTR_API WTR_NOPLT_ void wtr_site_keep(const wtr_site *site, uint64_t task, const uint64_t *words,
                                      uint64_t kept[WTR_RESULT_WORDS_]);

#ifdef __cplusplus
}
#endif

/* `flag` is the site's state, or the library's copy of it. */
WTR_INLINE_ int wtr_is_on_(const uint8_t *flag, wtr_site *site)
{
    const uint8_t state = __atomic_load_n(flag, __ATOMIC_ACQUIRE);
    if (__builtin_expect(state == WTR_SITE_OFF_, 1))
        return 0;
    return __builtin_expect(state == WTR_SITE_ON_, 1) || wtr_site_resolve(site);
}

WTR_INLINE_ int wtr_enabled_(wtr_site *site)
{
    return wtr_is_on_(&site->state, site);
}

WTR_INLINE_ void wtr_put_word_(uint64_t *words, size_t *count, uint64_t value)
{
    words[(*count)++] = value;
}

WTR_INLINE_ void wtr_put_double_(uint64_t *words, size_t *count, double value)
{
    __builtin_memcpy(&words[(*count)++], &value, sizeof value);
}

WTR_INLINE_ void wtr_put_long_double_(uint64_t *words, size_t *count, long double value)
{
    __builtin_memcpy(&words[*count], &value, sizeof value);
    *count += 2;
}

/* `count` is a constant after inlining, so up to four words never leave their registers. */
WTR_INLINE_ void wtr_send_(const wtr_site *site, const uint64_t *words, size_t count)
{
    if (count > 4)
        wtr_site_emit(site, words);
    else if (count > 2)
        wtr_site_emit4(site, words[0], words[1], words[2], count > 3 ? words[3] : 0);
    else
        wtr_site_emit2(site, count > 0 ? words[0] : 0, count > 1 ? words[1] : 0);
}

#endif
