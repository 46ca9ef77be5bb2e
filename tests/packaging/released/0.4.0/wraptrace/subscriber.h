/**
 * Live delivery of records, of spans, or of the buffers that hold records.
 *
 * Each subscription has its own thread, on which all signals are blocked, and its own position in
 * every ring. Up to 16 can exist at once. They do not continue in the child of a fork.
 *
 * A callback may trace, flush, snap and unsubscribe. So that callbacks cannot feed each other
 * forever, a subscription whose callback has traced gets no records made by callbacks; all others
 * do. At exit, callbacks get the records that remain.
 */
#ifndef WRAPTRACE_SUBSCRIBER_H
#define WRAPTRACE_SUBSCRIBER_H

#include <wraptrace/reassembler.h>
#include <wraptrace/record.h>
#include <wraptrace/wraptrace.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_subscription wtr_subscription;

/**
 * Receives one block: a thread's buffer, or metadata. Written one after another, the blocks are a
 * trace file; a wtr_reassembler decodes them in memory. The bytes are valid until the callback
 * returns. A non-zero result ends the delivery.
 */
typedef int (*wtr_buffer_fn)(const void *block, size_t size, void *user);

/**
 * Told once, on the subscription's thread, why delivery ended early. `error` is what the callback
 * returned, or a negative errno. `reason` is valid until the alarm returns.
 */
typedef void (*wtr_alarm_fn)(int error, const char *reason, void *user);

/** Called periodically between the other callbacks, also while nothing is recorded. */
typedef int (*wtr_tick_fn)(void *user);

/**
 * Told once that a stream has ended, after its last record or span: its thread has exited or
 * detached. `stream` is what wtr_record_stream gave.
 */
typedef int (*wtr_stream_end_fn)(uint64_t stream, void *user);

typedef enum wtr_start {
    WTR_START_OLDEST = 0, /**< all that the rings hold, after a notice of what they overwrote */
    WTR_START_NOW = 1     /**< only records made from now on */
} wtr_start;

/**
 * Zero it and set `size` to its sizeof. Set either `on_buffer`, or one or both of `on_record` and
 * `on_span`. A non-zero result of any callback ends the delivery.
 */
typedef struct wtr_subscriber {
    size_t size;
    wtr_record_fn on_record;
    wtr_buffer_fn on_buffer;
    wtr_alarm_fn on_alarm; /**< optional */
    void *user;
    const char *select; /**< optional, not for `on_buffer`: a spec such as "shop,net{level3}" */
    wtr_start start;
    uint32_t reserved; /**< 0 */

    /**
     * Gets the spans of which either end is selected. All threads are then merged by time, for
     * `on_record` too, which is where losses are told. Pairing allocates with malloc.
     */
    wtr_span_fn on_span;

    /* The rest is optional. */
    wtr_stream_end_fn on_stream_end;
    wtr_tick_fn on_tick;
    const char *tick; /**< its period, such as "250ms"; by default "1s" */
    const char *wait; /**< this subscription's `wait=`, such as "0", "10ms" or "forever" */
} wtr_subscriber;

/**
 * Delivers whole records to `fn`, in order within each stream, beginning with the oldest one held.
 * Every gap is delivered as a record of kind WTR_KIND_LOST. `*out` is set before the first
 * callback runs. Any thread; not signal-safe; allocates and starts a thread.
 * Returns 0, -EINVAL, -ENOMEM, or -EAGAIN if there are too many subscriptions or threads.
 */
WTR_API int wtr_subscribe(wtr_record_fn fn, void *user, wtr_subscription **out);

/** The longer form of wtr_subscribe. Nothing of `subscriber` is referred to after the call. */
WTR_API int wtr_subscribe_with(const wtr_subscriber *subscriber, wtr_subscription **out);

/**
 * Makes a buffer subscription begin anew, for a receiver that has lost what came before. The next
 * blocks are a header, which counts the earlier records, and the catalog. Records go on from the
 * start of one. The block that the callback was given counts as not delivered, so its records come
 * again. Call it from the subscription's `on_buffer` or `on_tick`. Signal-safe; never blocks.
 * Returns 0, or -EINVAL on any other thread or for another kind of subscription.
 */
WTR_API int wtr_subscription_restart(wtr_subscription *subscription);

/**
 * Delivers the records made so far, then ends and frees the subscription. From its own callback it
 * ends delivery at once. No callback starts after it returns. Call it exactly once, also after
 * delivery has ended. Any thread; not signal-safe; blocks until the callback has returned.
 * Returns 0, -EINVAL for NULL, or -EDEADLK, with the subscription left as it was, if its callback
 * is itself waiting to unsubscribe the caller.
 */
WTR_API int wtr_unsubscribe(wtr_subscription *subscription);

#ifdef __cplusplus
}
#endif

#endif
