/*
 * How OMR's own code loads a module, for the code that `wraptrace gen` writes. Like tdf.h it is
 * stable, and needs only C99 or C++11. Only wtr_tdf_interface is for direct use.
 */
#ifndef WRAPTRACE_TDF_MODULE_H
#define WRAPTRACE_TDF_MODULE_H

#include <wraptrace/tdf.h>

/* A generated header includes OMR's ute_module.h if it can. These types have the same layout. */
#ifndef WTR_TDF_HAS_OMR_TYPES_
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
