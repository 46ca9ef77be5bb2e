/*
 * Support for the code that `wraptrace gen` writes. Generated code depends on it, so it is stable,
 * but nothing here is for direct use. It needs only C99 or C++11.
 */
#ifndef WRAPTRACE_TDF_H
#define WRAPTRACE_TDF_H

#include <wraptrace/site.h>

#if defined(WTR_DISABLE)
#undef UT_TRACE_OVERHEAD
#define UT_TRACE_OVERHEAD (-1)
#define WTR_TDF_REGISTER_(function, is_loaded, interface) ((void)(interface))
#else
#ifndef UT_TRACE_OVERHEAD
#define UT_TRACE_OVERHEAD 1
#endif
#define WTR_TDF_REGISTER_(function, is_loaded, interface) ((void)(interface), function(is_loaded))
#endif

/* clang-format off */

/* A module's sites are off until it is loaded, except for its assertions of level 1. */
#define WTR_TDF_SITE_(kind, level, line, module, symbol, groups, file, format, origin, types) \
    {(kind) == WTR_KIND_ASSERTION && (level) <= 1 ? WTR_SITE_NEW_ : WTR_SITE_OFF_, kind, level, 0, \
     line, module "\0" symbol "\0" groups "\0" file "\0\0\0" format WTR_NOTE_("omr=" origin), \
     types, WTR_NULL_, 0}

/* As with OMR's varargs, integers and pointers of any type are interchangeable. */
#define WTR_TDF_WORD_(x) wtr_put_word_(wtr_words_, &wtr_count_, (uintptr_t)(x))
#define WTR_TDF_DOUBLE_(x) wtr_put_double_(wtr_words_, &wtr_count_, (double)(x))
#define WTR_TDF_STRING_(x) \
    wtr_tdf_put_string_(wtr_words_, &wtr_count_, (uintptr_t)WTR_TDF_C_STRING_(x))
#define WTR_TDF_COUNTED_(size, x) \
    wtr_tdf_put_counted_(wtr_words_, &wtr_count_, (uintptr_t)(size), (uintptr_t)(x))

/* Evaluating and sending are one full expression, so temporaries in the arguments outlive it. */
#define WTR_TDF_SEND_(site, count, operands) \
    { \
        uint64_t wtr_words_[(count) + 4]; \
        size_t wtr_count_ = 0; \
        (operands, wtr_send_(site, wtr_words_, wtr_count_)); \
    }

#define WTR_TDF_HIT_(site, count, operands) \
    do { if (wtr_enabled_(site)) WTR_TDF_SEND_(site, count, operands) } while (0)

#define WTR_TDF_ASSERT_(site, env, condition) \
    do { \
        if (wtr_enabled_(site) && !condition) \
            WTR_TDF_SEND_(site, 3, (WTR_TDF_WORD_(__FILE__), WTR_TDF_WORD_(__LINE__), \
                                    WTR_TDF_WORD_(#condition), (void)(env))) \
    } while (0)

/* clang-format on */

/* In C++, %s also takes what has c_str(). A .tdf file fixes its sites' types, so a view cannot do.
 */
#ifdef __cplusplus
extern "C++" {
template <class T>
WTR_INLINE_ auto wtr_tdf_c_string_(const T &string, int) -> decltype(string.c_str())
{
    return string.c_str();
}

template <class T> WTR_INLINE_ T wtr_tdf_c_string_(T value, long)
{
    return value;
}
}
#define WTR_TDF_C_STRING_(x) wtr_tdf_c_string_((x), 0)
#else
#define WTR_TDF_C_STRING_(x) (x)
#endif

/* A submodule that is not linked in has nothing to register. */
#ifdef __cplusplus
#define WTR_TDF_SUBMODULE_ extern "C" __attribute__((weak))
#else
#define WTR_TDF_SUBMODULE_ __attribute__((weak))
#endif

WTR_INLINE_ void wtr_tdf_put_string_(uint64_t *words, size_t *count, uintptr_t string)
{
    wtr_put_word_(words, count, string ? string : (uintptr_t) "[Null Pointer]");
}

WTR_INLINE_ void wtr_tdf_put_counted_(uint64_t *words, size_t *count, uintptr_t size,
                                      uintptr_t bytes)
{
    wtr_put_word_(words, count, bytes ? size : 0);
    wtr_put_word_(words, count, bytes ? bytes : (uintptr_t) "");
}

/* Unloads the sites one at a time, since an unloaded module has only some assertions loaded. */
WTR_INLINE_ void wtr_tdf_forget_(wtr_site *sites, size_t count)
{
    size_t i;
    for (i = 0; i < count; i++)
        wtr_sites_unload(sites + i, sites + i + 1);
}

WTR_INLINE_ void wtr_tdf_register_(wtr_site *sites, size_t count, int is_loaded)
{
    size_t i;
    if (!is_loaded)
        wtr_tdf_forget_(sites, count);
    for (i = 0; i < count; i++)
        __atomic_store_n(&sites[i].state, is_loaded ? WTR_SITE_NEW_ : WTR_SITE_OFF_,
                         __ATOMIC_RELEASE);
    if (is_loaded)
        wtr_sites_load(sites, sites + count);
}

WTR_INLINE_ void wtr_tdf_register_submodule_(void (*function)(int), int is_loaded)
{
    if (function)
        function(is_loaded);
}

#endif
