/**
 * Tracepoints and control, for C99, C++11 and later. There is nothing to initialise first.
 *
 *     WTR_ENTRY(shop, checkout, "cart=%p lines=%d", cart, lines);
 *     WTR_EVENT(net, packet, "bytes=%*ph", (int)size, data);
 *     WTR_EXIT(shop, checkout, "rc=%d", rc);
 *
 * Component and name are bare words and are never macro-expanded. The template is a printf string
 * literal with up to 16 conversions; `%*ph` records a blob from an int size and a pointer.
 * `%p` takes any pointer. In C++, `%s` also takes whatever has data() and size(), such as a
 * std::string, and an integer conversion takes any enum. -Wformat checks the template.
 * Arguments are evaluated once, and only while the tracepoint is enabled.
 * Define WTR_DISABLE to compile every tracepoint out.
 *
 * A tracepoint may be hit on any thread and in a signal handler. It keeps errno, never calls
 * malloc and is no cancellation point. It blocks only while its ring is full of records that a
 * subscriber has not read, and then for at most the `wait=` option per buffer.
 */
#ifndef WRAPTRACE_WRAPTRACE_H
#define WRAPTRACE_WRAPTRACE_H

#include <stddef.h>
#include <wraptrace/site.h>
#include <wraptrace/types.h>

/* clang-format off */

#if defined(WTR_DISABLE)
#ifdef __cplusplus
#include <wraptrace/site_check_cxx.h>
#else
#include <wraptrace/site_check_c.h>
#endif
/* The arguments are still checked and count as used. */
#define WTR_POINT_(kind, level, text, origin, condition, task, ...) \
    do { (void)(0 && (condition)); WTR_CHECK_(__VA_ARGS__); } while (0)
#define WTR_RESULT_(label, text, ...) do { WTR_CHECK_(__VA_ARGS__); } while (0)
#define WTR_SCOPE_DECLARE_(label, level, text, origin) (void)0
#define WTR_RESULT_SCOPE_DECLARE_(label, level, text, origin) (void)0
#define WTR_DECLARE_NAME_(label) (void)0
#elif defined(__cplusplus)
#include <wraptrace/site_cxx.h>
#else
#include <wraptrace/site_c.h>
#endif

/** These are level 1 and in no group. */
#define WTR_EVENT(component, name, ...) \
    WTR_TRACE_(WTR_KIND_EVENT, 1, "", #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_ENTRY(component, name, ...) \
    WTR_TRACE_(WTR_KIND_ENTRY, 1, "", #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_EXIT(component, name, ...) \
    WTR_TRACE_(WTR_KIND_EXIT, 1, "", #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_EXCEPTION(component, name, ...) \
    WTR_TRACE_(WTR_KIND_EXCEPTION, 1, "", #component, #name, #__VA_ARGS__, __VA_ARGS__)

/** The current value of a quantity: WTR_COUNTER(pool, queue, "depth=%d", depth). */
#define WTR_COUNTER(component, name, ...) \
    WTR_TRACE_(WTR_KIND_COUNTER, 1, "", #component, #name, #__VA_ARGS__, __VA_ARGS__)

/**
 * Records if `condition` is false, and aborts only under the `fatalassert` option. The condition is
 * evaluated only while the tracepoint is enabled.
 */
#define WTR_ASSERT(component, name, condition, ...) \
    WTR_POINT_(WTR_KIND_ASSERTION, 1, \
               WTR_TEXT_(#component, #name, "", #condition, #__VA_ARGS__), WTR_NULL_, \
               !(condition), WTR_NULL_, __VA_ARGS__)

/**
 * An entry now, and an exit when the block is left, by any way but longjmp. The exit repeats the
 * argument that has WTR_TASK, if any. It declares a variable, so it cannot be the body of an `if`.
 */
#define WTR_SCOPE(component, name, ...) \
    WTR_ENTER_(WTR_SCOPE_, __COUNTER__, 1, "", #component, #name, WTR_NULL_, \
               #__VA_ARGS__, __VA_ARGS__)

/**
 * A scope that is named for the enclosing function, in C++ as `shop::Cart::total`. A template may
 * follow the component: WTR_FUNCTION(shop) or WTR_FUNCTION(shop, "lines=%d", lines).
 */
#define WTR_FUNCTION(...) \
    WTR_ENTER_FUNCTION_(WTR_SCOPE_, __COUNTER__, 1, "", #__VA_ARGS__, __VA_ARGS__)

/**
 * Scopes whose exit can have a result. The label is a word by which WTR_RESULT finds the scope.
 *
 *     WTR_SCOPE_AS(call, shop, checkout, "lines=%d", lines);
 *     ...
 *     WTR_RESULT(call, "status=%d", status);
 *
 * WTR_RESULT records nothing itself. It copies its arguments into 512 bytes on the scope's stack,
 * and shortens strings and blobs to fit. The exit has those of the latest WTR_RESULT, if any ran.
 */
#define WTR_SCOPE_AS(label, component, name, ...) \
    WTR_ENTER_(WTR_RESULT_SCOPE_, label, 1, "", #component, #name, WTR_NULL_, \
               #__VA_ARGS__, __VA_ARGS__)
#define WTR_FUNCTION_AS(label, ...) \
    WTR_ENTER_FUNCTION_(WTR_RESULT_SCOPE_, label, 1, "", #__VA_ARGS__, __VA_ARGS__)
#define WTR_RESULT(label, ...) WTR_SET_RESULT_(label, #__VA_ARGS__, __VA_ARGS__)

/** The _AT forms first take a constant level (0 to 255; higher is more detailed) and groups, a
 * literal such as "io,slow" or "": WTR_EVENT_AT(3, "io", disk, read, "size=%zu", size).
 */
#define WTR_EVENT_AT(level, groups, component, name, ...) \
    WTR_TRACE_(WTR_KIND_EVENT, level, groups, #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_ENTRY_AT(level, groups, component, name, ...) \
    WTR_TRACE_(WTR_KIND_ENTRY, level, groups, #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_EXIT_AT(level, groups, component, name, ...) \
    WTR_TRACE_(WTR_KIND_EXIT, level, groups, #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_EXCEPTION_AT(level, groups, component, name, ...) \
    WTR_TRACE_(WTR_KIND_EXCEPTION, level, groups, #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_COUNTER_AT(level, groups, component, name, ...) \
    WTR_TRACE_(WTR_KIND_COUNTER, level, groups, #component, #name, #__VA_ARGS__, __VA_ARGS__)
#define WTR_ASSERT_AT(level, groups, component, name, condition, ...) \
    WTR_POINT_(WTR_KIND_ASSERTION, level, \
               WTR_TEXT_(#component, #name, groups, #condition, #__VA_ARGS__), WTR_NULL_, \
               !(condition), WTR_NULL_, __VA_ARGS__)
#define WTR_SCOPE_AT(level, groups, component, name, ...) \
    WTR_ENTER_(WTR_SCOPE_, __COUNTER__, level, groups, #component, #name, WTR_NULL_, \
               #__VA_ARGS__, __VA_ARGS__)
#define WTR_FUNCTION_AT(level, groups, ...) \
    WTR_ENTER_FUNCTION_(WTR_SCOPE_, __COUNTER__, level, groups, #__VA_ARGS__, __VA_ARGS__)
#define WTR_SCOPE_AS_AT(level, groups, label, component, name, ...) \
    WTR_ENTER_(WTR_RESULT_SCOPE_, label, level, groups, #component, #name, WTR_NULL_, \
               #__VA_ARGS__, __VA_ARGS__)
#define WTR_FUNCTION_AS_AT(level, groups, label, ...) \
    WTR_ENTER_FUNCTION_(WTR_RESULT_SCOPE_, label, level, groups, #__VA_ARGS__, __VA_ARGS__)

/**
 * These go into a template, right after a conversion, and do not show in the text. The first gives
 * a blob its media type: "photo=%*ph" WTR_MEDIA_TYPE("image/png"). The second marks an integer or
 * pointer as the id of a task, such as a fiber: "fiber=%p" WTR_TASK. Entries and exits with the
 * same non-zero task pair with each other, on whichever threads they were recorded. Both must
 * have the argument.
 */
#define WTR_MEDIA_TYPE(type) WTR_NOTE_("media=" type)
#define WTR_TASK WTR_NOTE_("task=")

/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Applies options in the syntax of $WRAPTRACE, on top of those in force: all of them or none.
 * Any thread; not signal-safe; may block, create files and start threads.
 * Returns 0, -EINVAL for a wrong option, -EBUSY for one that can no longer change, or the negative
 * errno of a file that could not be opened.
 */
WTR_API int wtr_configure(const char *options);

/**
 * Returns once every subscriber, `output=` included, has had all records made before the call,
 * and the snaps of triggers that have fired are written.
 * From a subscriber's callback it only asks for that. Any thread; signal-safe; blocks.
 * Returns 0, the negative errno that keeps `output=` from writing, or -ETIMEDOUT if a subscriber
 * or a snap made no progress for 5 seconds (never under `wait=forever`).
 */
WTR_API int wtr_flush(void);

/**
 * Writes what all rings hold to a trace file, without stopping any writer.
 * Any thread; signal-safe; blocks on file I/O only; never calls malloc.
 * Returns 0 or a negative errno. If a live process is writing that file, the snap goes to PATH.PID,
 * and both standard error and wtr_error_message say so.
 */
WTR_API int wtr_snap(const char *path);

/**
 * Describes the engine as a JSON object: the options in force, memory in use, records written and
 * lost per thread and subscriber, and the totals of `count=`. Like snprintf, it returns the full
 * length and stores at most `size` bytes. Any thread; not signal-safe; allocates; may block.
 */
WTR_API size_t wtr_status(char *out, size_t size);

/**
 * Runs on the thread that hit the tracepoint, so in a signal handler if the tracepoint was in one.
 * For `stuck` it runs on a thread of the library's, with 256 KiB of stack and all signals blocked.
 * It may trace; that fires no triggers. The strings are valid for the life of the process.
 */
typedef void (*wtr_action_fn)(const char *component, const char *name, void *user);

/**
 * Adds an action for `trigger=`, for the life of the process, so `fn` must never be unloaded.
 * Any thread; signal-safe; does not allocate. Returns 0, -EINVAL, -EEXIST or -ENOSPC.
 */
WTR_API int wtr_register_action(const char *name, wtr_action_fn fn, void *user);

/**
 * One line on why this thread's latest failed call into libwraptrace failed, or "". It is valid
 * until the thread's next failure. Any thread; signal-safe; never blocks or allocates.
 */
WTR_API const char *wtr_error_message(void);

/**
 * The WTR_VERSION of the library that is running, which may be later than that of the headers. It
 * is valid for the life of the process. Any thread; signal-safe; never blocks or allocates.
 */
WTR_API const char *wtr_version(void);

#ifdef __cplusplus
}
#endif

#endif
