/*
 * Support for the code that `wraptrace gen` writes. Generated code depends on it, so it is stable,
 * but only wtr_tdf_interface is for direct use. It needs only C99 or C++11.
 */
#ifndef WRAPTRACE_TDF_H
#define WRAPTRACE_TDF_H

#include <wraptrace/site.h>

/* Code written for OMR's tracegen gets these types from its module's header. */
#if __has_include("ute_module.h")
#include "ute_module.h"
#else
typedef struct UtModuleInterface UtModuleInterface;

typedef struct UtInterface {
    struct UtServerInterface *server;
    struct UtClientInterface *client_unused;
    UtModuleInterface *module;
} UtInterface;

typedef struct UtTraceVersionInfo {
    int32_t traceVersion;
} UtTraceVersionInfo;

typedef struct UtModuleInfo {
    char *name;
    int32_t namelength, count, moduleId;
    unsigned char *active;
    UtModuleInterface *intf; /* NULL while the module is not loaded */
    char *properties;
    UtTraceVersionInfo *traceVersionInfo;
    char *formatStringsFileName;
    unsigned char *levels;
    struct UtGroupDetails *groupDetails;
    struct UtModuleInfo *next, *containerModule;
    uint32_t referenceCount;
    int32_t isAuxiliary;
} UtModuleInfo;

struct UtModuleInterface {
    void (*Trace)(void *, UtModuleInfo *, uint32_t, const char *, ...);
    void (*TraceMem)(void *, UtModuleInfo *, uint32_t, uintptr_t, void *);
    void (*TraceState)(void *, UtModuleInfo *, uint32_t, const char *, ...);
    void (*TraceInit)(void *, UtModuleInfo *);
    void (*TraceTerm)(void *, UtModuleInfo *);
};
#endif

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

/* What the traceVersionInfo of a generated module points to. */
typedef struct wtr_tdf_module_ {
    UtTraceVersionInfo version;
    void (*register_module)(int is_loaded);
} wtr_tdf_module_;

/* Its count of 0 leaves OMR's own engine nothing to turn on, should that be given the module. */
/* clang-format off */
#define WTR_TDF_MODULE_INFO_(name, module) \
    {name, sizeof(name) - 1, 0, 0, WTR_NULL_, WTR_NULL_, WTR_NULL_, &(module).version, name, \
     WTR_NULL_, WTR_NULL_, WTR_NULL_, WTR_NULL_, 0, 0}
/* clang-format on */

WTR_INLINE_ void wtr_tdf_register_info_(UtModuleInfo *info, int is_loaded)
{
    wtr_tdf_module_ module;
    __builtin_memcpy(&module, info->traceVersionInfo, sizeof module);
    module.register_module(is_loaded);
}

static inline WTR_UNTRACED_ void wtr_tdf_init_(void *env, UtModuleInfo *info)
{
    (void)env;
    if (!info->intf)
        wtr_tdf_register_info_(info, 1);
}

static inline WTR_UNTRACED_ void wtr_tdf_term_(void *env, UtModuleInfo *info)
{
    (void)env;
    wtr_tdf_register_info_(info, 0);
}

/**
 * Stands in for the interface of OMR's trace engine, in code that passes one around. It has only
 * TraceInit and TraceTerm, which load and unload a module that `wraptrace gen` made. The result is
 * valid while the calling library is loaded. Any thread; signal-safe.
 */
WTR_INLINE_ UtInterface *wtr_tdf_interface(void)
{
    static UtModuleInterface module = {WTR_NULL_, WTR_NULL_, WTR_NULL_, wtr_tdf_init_,
                                       wtr_tdf_term_};
    static UtInterface whole = {WTR_NULL_, WTR_NULL_, &module};
    return &whole;
}

/*
 * UT_MODULE_INFO. OMR's port library loads its module only by passing this to TraceInit. If that is
 * still OMR's own, it knows nothing of our sites, so naming the module loads it.
 */
WTR_INLINE_ UtModuleInfo *wtr_tdf_loaded_(UtModuleInfo *info)
{
    wtr_tdf_init_(WTR_NULL_, info);
    return info;
}

#endif
