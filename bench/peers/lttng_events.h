/* LTTng includes this several times, each time with other meanings for its macros. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(BENCH_LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, ints, LTTNG_UST_TP_ARGS(int, n, int, m),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, n, n) lttng_ust_field_integer(int, m, m)))
LTTNG_UST_TRACEPOINT_EVENT(bench, text, LTTNG_UST_TP_ARGS(int64_t, n, const char *, s),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int64_t, n, n) lttng_ust_field_string(s, s)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
