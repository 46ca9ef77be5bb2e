#include "consumer/delivery.h"

#include "base/heap.h"
#include "base/host_tsan.h"
#include "base/process.h"
#include "base/report.h"
#include "common/spans/public_span.h"

#include <errno.h>
#include <pthread.h>

static bool is_cancelled(const wtr_subscription *self)
{
    return WTRI_GET(self->drain->phase) == WTRI_DRAIN_CANCELLED;
}

static inline int after_callback(wtr_subscription *self, int result)
{
    /* If the callback forked and this is the child, it has no rings to read. */
    if (self->epoch != WTRI_GET(wtri_process.epoch))
        pthread_exit(NULL);
    wtri_drain_note_progress(self->drain);
    self->callback_result = result;
    return result;
}

static inline int deliver_record(const wtr_record *record, void *user)
{
    wtr_subscription *const self = user;
    if (is_cancelled(self))
        return -ECANCELED;
    return after_callback(self, self->subscriber.on_record(record, self->subscriber.user));
}

static bool is_wanted(const wtr_subscription *self, const struct wtri_step *end)
{
    const struct wtri_span *const span = end->track->innermost;
    if (wtri_span_is_off_cpu(span) && !wtri_selection_lists_off_cpu(self->subscriber.select))
        return false;
    return !span->entry.tracepoint->excluded || (end->record && !end->record->tracepoint->excluded);
}

static int deliver_step(const struct wtri_step *step, void *user)
{
    wtr_subscription *const self = user;
    const bool has_record =
        self->subscriber.on_record && step->record && !step->record->tracepoint->excluded;
    const int result = has_record ? deliver_record(step->record, self) : 0;
    if (result != 0 || step->kind != WTRI_STEP_END || !is_wanted(self, step))
        return result;
    if (is_cancelled(self))
        return -ECANCELED;
    return after_callback(self, self->subscriber.on_span(&(wtr_span){step}, self->subscriber.user));
}

/* Ticks keep their phase, and those that a slow callback has missed are not made up for. */
static int tick_if_due(wtr_subscription *self)
{
    if (!self->subscriber.on_tick)
        return 0;
    const uint64_t now = wtri_monotonic();
    if (now < self->next_tick)
        return 0;
    if (is_cancelled(self))
        return -ECANCELED;
    self->next_tick = now + self->tick_period - (now - self->next_tick) % self->tick_period;
    return after_callback(self, self->subscriber.on_tick(self->subscriber.user));
}

static bool follows_streams(const wtr_subscription *self)
{
    return self->subscriber.on_stream_end || self->spans;
}

static bool note_stream(wtr_subscription *self, const void *bytes, size_t size)
{
    struct wtri_block block;
    struct wtri_chunk chunk;
    if (wtri_block_open(bytes, size, false, &block) != 0 || block.kind != WTRI_BLOCK_DATA ||
        !wtri_chunk_decode(&block, &chunk))
        return true;
    return wtri_stream_ends_add_chunk(&self->ends, &chunk);
}

/* A restart refuses the block, whether it was asked for before the callback or by it. */
static int deliver_buffer(wtr_subscription *self, const void *block, size_t size)
{
    const bool *const wants_restart = &self->drain->memory->wants_restart;
    const int result =
        *wants_restart
            ? 0
            : after_callback(self, self->subscriber.on_buffer(block, size, self->subscriber.user));
    return result == 0 && *wants_restart ? -ERESTART : result;
}

static int deliver(wtr_subscription *self, const void *block, size_t size)
{
    int error = tick_if_due(self);
    if (error || is_cancelled(self))
        return error ? error : -ECANCELED;
    if (follows_streams(self) && !note_stream(self, block, size))
        return -ENOMEM;
    if (self->subscriber.on_buffer)
        return deliver_buffer(self, block, size);
    if (self->spans)
        return wtri_block_merge_add(&self->merge, block, size);
    error = wtr_reassembler_feed(self->reassembler, block, size);
    return error ? error
                 : wtri_reassembler_walk(self->reassembler, WTR_OLDEST_FIRST, deliver_record, self);
}

static int deliver_block(const void *block, size_t size, void *user)
{
    wtr_subscription *const self = user;
    wtri_tsan_acquire(&wtri_process); /* writers release it before each record */
    const int result = deliver(self, block, size);
    wtri_tsan_release(self->drain); /* flushers acquire it */
    return result;
}

static int deliver_stream_ends(wtr_subscription *self, uint64_t ticks)
{
    const wtr_stream_end_fn fn = self->subscriber.on_stream_end;
    int error = wtri_stream_ends_end_pass(&self->ends) ? 0 : -ENOMEM;
    for (struct wtri_thread thread; !error && wtri_stream_ends_take(&self->ends, ticks, &thread);) {
        if (self->spans)
            error = wtri_spans_end_stream(self->spans, &thread);
        if (!error && fn)
            error = is_cancelled(self)
                        ? -ECANCELED
                        : after_callback(self, fn(thread.stream, self->subscriber.user));
    }
    return error;
}

static int begin_pass(void *user)
{
    wtr_subscription *const self = user;
    return follows_streams(self) && !wtri_stream_ends_begin_pass(&self->ends) ? -ENOMEM : 0;
}

static int pair_records(const wtr_record *records, size_t count, void *user)
{
    wtr_subscription *const self = user;
    return wtri_spans_add(self->spans, &self->origin, records, count);
}

static int end_pass(void *user, uint64_t ticks)
{
    wtr_subscription *const self = user;
    int error = self->spans ? wtri_block_merge_run(&self->merge, ticks, pair_records, self) : 0;
    if (!error && follows_streams(self))
        error = deliver_stream_ends(self, ticks);
    if (!error)
        error = tick_if_due(self);
    wtri_tsan_release(self->drain);
    self->drain->memory->wake_time =
        wtri_min(self->next_tick,
                 self->ends.is_pending ? wtri_monotonic() + WTRI_POLL_INTERVAL : WTRI_FOREVER);
    return error;
}

static bool open_decoding(wtr_subscription *self)
{
    if (wtri_reassembler_open(wtri_heap(), NULL, &self->reassembler) != 0)
        return false;
    self->reassembler->catalog.select = self->subscriber.select;
    self->reassembler->no_checksums = self->drain->memory->encoder.no_checksums = true;
    if (!self->subscriber.on_span)
        return true;
    if (!(self->spans = wtri_allocate_zeroed(wtri_heap(), sizeof *self->spans)))
        return false;
    self->merge.reassembler = self->reassembler;
    self->spans->listener = deliver_step;
    self->spans->user = self;
    return true;
}

int wtri_delivery_open(wtr_subscription *self)
{
    static const struct wtri_pass_hooks hooks = {begin_pass, end_pass};
    const wtr_subscriber *const subscriber = &self->subscriber;
    const int error = wtri_drain_claim(&self->drain, deliver_block, NULL, self);
    if (error)
        return error;
    self->drain->kind = subscriber->on_buffer ? "buffers"
                        : subscriber->on_span ? "spans"
                                              : "records";
    self->drain->memory->hooks = &hooks;
    self->next_tick = subscriber->on_tick
                          ? wtri_monotonic() + wtri_min(self->tick_period, INT64_MAX)
                          : WTRI_FOREVER;
    if (!subscriber->on_buffer && !open_decoding(self))
        return wtri_fail(-ENOMEM, "no memory for a subscription");
    return 0;
}

void wtri_delivery_raise_alarm(const wtr_subscription *self, int error)
{
    if (is_cancelled(self))
        return;
    char reason[128] = "";
    struct wtri_text text = {reason, 0, sizeof reason};
    if (self->callback_result != 0)
        wtri_text_printf(&text, "the callback returned %d", error);
    else
        wtri_text_printf(&text, "delivery failed: %s", wtri_strerror(error));
    if (self->subscriber.on_alarm)
        self->subscriber.on_alarm(error, reason, self->subscriber.user);
    else if (self->callback_result == 0)
        wtri_report("a subscriber gets no more records: %s", reason);
}

void wtri_delivery_close(wtr_subscription *self)
{
    wtri_block_merge_free(&self->merge);
    if (self->spans)
        wtri_spans_abandon(self->spans);
    wtri_heap()->release(self->spans);
    wtri_stream_ends_free(&self->ends);
    wtr_reassembler_close(self->reassembler);
}
