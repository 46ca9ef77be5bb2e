/**
 * Records and spans, as subscriber callbacks and the reader see them.
 *
 * A record or span, and all that is borrowed from it, stay valid until the callback returns, or
 * until the next call on the reader that produced it. Unless a function says otherwise it may be
 * called on any thread, is signal-safe, and never blocks or allocates.
 *
 * libwraptrace and libwraptrace-reader both provide these functions. A program that links both
 * must take them from the same release.
 */
#ifndef WRAPTRACE_RECORD_H
#define WRAPTRACE_RECORD_H

#include <stddef.h>
#include <stdint.h>
#include <wraptrace/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_record wtr_record;

/** Receives one record. A non-zero result ends the delivery or the walk. */
typedef int (*wtr_record_fn)(const wtr_record *record, void *user);

typedef enum wtr_order {
    WTR_OLDEST_FIRST = 0,
    WTR_NEWEST_FIRST = 1
} wtr_order;

/** An argument's type, from the template or the kernel's format. Later releases may add types. */
typedef enum wtr_arg_type {
    WTR_ARG_NONE = 0,      /**< there is no such argument */
    WTR_ARG_INT = 1,       /**< %d %i %c */
    WTR_ARG_UINT = 2,      /**< %u %o %x %X %b %B */
    WTR_ARG_DOUBLE = 3,    /**< %f %e %g %a and their capitals */
    WTR_ARG_POINTER = 4,   /**< %p */
    WTR_ARG_STRING = 5,    /**< %s, and %ls as UTF-8 */
    WTR_ARG_BLOB = 6,      /**< %*ph */
    WTR_ARG_INT_ARRAY = 7, /**< a kernel event's array of signed integers */
    WTR_ARG_UINT_ARRAY = 8 /**< a kernel event's array of unsigned integers, or a call chain */
} wtr_arg_type;

WTR_API wtr_kind wtr_record_kind(const wtr_record *record);

/** The tracepoint's component and name. Both are "" for a loss notice. */
WTR_API const char *wtr_record_component(const wtr_record *record);
WTR_API const char *wtr_record_name(const wtr_record *record);

/**
 * The tracepoint as the command shows it: "component.name", or "system:event" for a kernel event,
 * or "module.number" for a record of an OMR trace.
 */
WTR_API const char *wtr_record_tracepoint(const wtr_record *record);

/**
 * The tracepoint's number in its component. It is stable across runs only if the program set it.
 */
WTR_API uint32_t wtr_record_number(const wtr_record *record);

/** Where the tracepoint is in the source: "" and 0 if that is not known. */
WTR_API const char *wtr_record_file(const wtr_record *record);
WTR_API uint32_t wtr_record_line(const wtr_record *record);

/** The tracepoint's level, from 0 to 9. */
WTR_API uint32_t wtr_record_level(const wtr_record *record);

/** The tracepoint's printf template. It is "" for a kernel event, a sample or a loss notice. */
WTR_API const char *wtr_record_template(const wtr_record *record);

/** The CPU on which a kernel event or a sample was taken. Other records have none, and give -1. */
WTR_API int32_t wtr_record_cpu(const wtr_record *record);

/** The value of the argument that is marked as the task, or 0. */
WTR_API uint64_t wtr_record_task(const wtr_record *record);

/** The raw reading of the writer's clock. It never decreases within a stream. */
WTR_API uint64_t wtr_record_ticks(const wtr_record *record);

/** Wall time, in nanoseconds since 1970-01-01 UTC. */
WTR_API int64_t wtr_record_time(const wtr_record *record);

WTR_API uint32_t wtr_record_pid(const wtr_record *record);
WTR_API uint64_t wtr_record_tid(const wtr_record *record);

/** The thread's name. */
WTR_API const char *wtr_record_thread(const wtr_record *record);

/**
 * Identifies the writer within its process; unlike a thread id it is never reused. Stream 0 holds
 * only notices of losses that can no longer be charged to a thread. In a trace that merges several
 * processes with one pid, bits 44 and up number those processes from 0.
 */
WTR_API uint64_t wtr_record_stream(const wtr_record *record);

/**
 * For WTR_KIND_LOST, the exact number of records that are missing here, or of buffers in an OMR
 * trace. Otherwise 0.
 */
WTR_API uint64_t wtr_record_lost(const wtr_record *record);

/** Non-zero if strings or blobs were shortened to fit a limit. */
WTR_API int wtr_record_is_cut(const wtr_record *record);

/**
 * Renders the template as printf would, except that %p is always 0x and hex, and a blob is hex.
 * Like snprintf, it returns the full length and stores at most `size` bytes, the NUL included.
 * Floating conversions go through libc, so with those it is not signal-safe and may allocate.
 */
WTR_API size_t wtr_record_text(const wtr_record *record, char *out, size_t size);

/** The number of recorded arguments. The operand of a `*` is not one. */
WTR_API size_t wtr_record_arg_count(const wtr_record *record);

/** The argument's name, or NULL if there is no such argument. */
WTR_API const char *wtr_record_arg_name(const wtr_record *record, size_t index);

/**
 * The index of the argument with that name, or SIZE_MAX, which the functions here take for an
 * argument that is not there: wtr_record_arg_int(record, wtr_record_arg_index(record, "id"), &id).
 */
WTR_API size_t wtr_record_arg_index(const wtr_record *record, const char *name);

WTR_API wtr_arg_type wtr_record_arg_type(const wtr_record *record, size_t index);

/** The media type that a blob was given, such as "image/png", or NULL. */
WTR_API const char *wtr_record_arg_media_type(const wtr_record *record, size_t index);

/**
 * Each fetches argument `index`; a long double is rounded to double. They return 0, -ERANGE if
 * there is no such argument, -EINVAL if it has another type, or -EBADMSG if it is malformed.
 */
WTR_API int wtr_record_arg_int(const wtr_record *record, size_t index, int64_t *value);
WTR_API int wtr_record_arg_uint(const wtr_record *record, size_t index, uint64_t *value);
WTR_API int wtr_record_arg_double(const wtr_record *record, size_t index, double *value);
WTR_API int wtr_record_arg_pointer(const wtr_record *record, size_t index, uint64_t *address);

/**
 * Each borrows the bytes of argument `index` without a copy, and returns what wtr_record_arg_int
 * does. The bytes are neither NUL-terminated nor aligned. A recorded NULL gives NULL and size 0.
 */
WTR_API int wtr_record_arg_string(const wtr_record *record, size_t index, const char **text,
                                  size_t *size);
WTR_API int wtr_record_arg_blob(const wtr_record *record, size_t index, const void **data,
                                size_t *size);

/**
 * Copies up to `room` elements of an array of either type, and sets `count` to its full length.
 * Signed elements are sign-extended, to be cast to int64_t. Returns what wtr_record_arg_int does.
 */
WTR_API int wtr_record_arg_array(const wtr_record *record, size_t index, uint64_t *values,
                                 size_t room, size_t *count);

/** An entry and the exit that ended it. A span that a loss or the trace's end has cut is none. */
typedef struct wtr_span wtr_span;

/** Receives a span as it ends, so inner ones come first. A non-zero result ends the delivery. */
typedef int (*wtr_span_fn)(const wtr_span *span, void *user);

/** The entry has the span's name, its start and its thread. */
WTR_API const wtr_record *wtr_span_entry(const wtr_span *span);

/** NULL if the span was ended by wtr_unwind. */
WTR_API const wtr_record *wtr_span_exit(const wtr_span *span);

/** In nanoseconds: the whole span, and the part of it that is in no inner span. */
WTR_API uint64_t wtr_span_duration(const wtr_span *span);
WTR_API uint64_t wtr_span_self_time(const wtr_span *span);

/** The task that the span is on, by an argument or by wtr_task_switch; or 0. */
WTR_API uint64_t wtr_span_task(const wtr_span *span);

#ifdef __cplusplus
}
#endif

#endif
