/*
 * How C checks a template as it compiles. Part of <wraptrace/wraptrace.h>; nothing here is for
 * direct use.
 */
#ifndef WRAPTRACE_SITE_CHECK_C_H
#define WRAPTRACE_SITE_CHECK_C_H

#include <wraptrace/site_macros.h>

static inline __attribute__((format(printf, 1, 2), unused)) int wtr_check_(const char *format, ...)
{
    return *format;
}

/* Never runs. With __extension__, %p takes any pointer even under -Wpedantic. */
#define WTR_CHECK_(...) (void)(0 && __extension__ WTR_AS_PRINTF_(wtr_check_, __VA_ARGS__))

#endif
