/* Moves records from the kernel's rings to ours, oldest first, and turns their times into ticks. */
#include "base/report.h"
#include "options/in_force.h"
#include "perf/mappings.h"
#include "perf/session.h"
#include "ring/arena.h"
#include "ring/clock_sync.h"

/* The kernel dates a record before it writes it. One that takes longer than this is dated later. */
#define WRITE_MARGIN (2 * wtri_clock.millisecond)

/* A thread may be preempted or may block between a sample and its signal. */
#define STACK_TIMEOUT (100 * WTRI_MILLISECOND)

void wtri_session_describe(struct wtri_session *session, uint64_t since)
{
    session->must_describe = false;
    bool samples_kernel = false;
    for (size_t i = 0; i < session->event_count; i++) {
        const struct perf_event_attr *const attr = &session->events[i].attr;
        if (i < session->sampled_count)
            wtri_sampling_record(&session->events[i]);
        if (i < session->sampled_count || attr->sample_type & PERF_SAMPLE_CALLCHAIN)
            samples_kernel |= !attr->exclude_kernel && !attr->exclude_callchain_kernel;
    }
    if (samples_kernel)
        wtri_kernel_record();
    if (session->has_addresses)
        wtri_mappings_record_all(since);
    if (session->dwarf_chain)
        wtri_code_map_add_all(&session->dwarf_chain->code, wtri_monotonic());
    if (session->host_stacks)
        wtri_host_chain_add_all_modules(&session->host_chain);
    if (session->host_stacks && session->has_rotated)
        wtri_host_functions_record_again(wtri_host_stacks_functions(session->host_stacks),
                                         session->now);
    session->has_rotated = false;
}

static uint64_t ticks_of(const struct wtri_session *session, uint64_t time)
{
    const struct wtri_sync *const earlier = &session->earlier;
    const struct wtri_sync *const later = &session->later;
    const double rate = (double)(later->ticks - wtri_min(earlier->ticks, later->ticks)) /
                        (double)wtri_max(later->monotonic - earlier->monotonic, 1);
    const double age = (double)(session->now - time) * rate;
    const uint64_t oldest = later->ticks - wtri_min(session->watermark, later->ticks);
    return wtri_max(later->ticks - (age < (double)oldest ? (uint64_t)age : oldest),
                    session->watermark);
}

/* What was lost may have been a mapping, or a thread's return to its CPU. */
static void count_lost(struct wtri_session *session, uint64_t in_all)
{
    if (in_all <= session->lost)
        return;
    wtri_count_unrecorded(in_all - session->lost);
    session->lost = in_all;
    wtri_thread_table_note_loss(&session->threads);
    session->must_describe = true;
}

static void handle_fork(struct wtri_session *session, const struct wtri_perf_thread *parent,
                        const struct wtri_perf_event *fork)
{
    const struct wtri_perf_thread *const known =
        wtri_thread_table_find(&session->threads, fork->child_tid);
    if (fork->child_pid != wtri_process.pid || fork->child_tid == parent->tid ||
        (known && known->attach_time >= fork->time))
        return;
    wtri_thread_table_remove(&session->threads, fork->child_tid);
    struct wtri_perf_thread *const child =
        wtri_thread_table_add(&session->threads, fork->child_tid, parent->name);
    if (child)
        child->first_id = parent->first_id;
}

static void write_side_band(struct wtri_session *session, struct wtri_perf_thread *thread,
                            const struct wtri_perf_event *event)
{
    const uint64_t ticks = ticks_of(session, event->time);
    const size_t size = wtri_perf_pack_other(event, ticks, session->args);
    wtri_perf_thread_write(thread, session->ids[wtri_perf_event_meaning(event)], ticks,
                           wtri_cursor_over(session->args, size));
}

static void hold_watermark(struct wtri_session *session, uint64_t time)
{
    session->next_watermark = wtri_min(session->next_watermark, ticks_of(session, time));
}

/* The module's record is dated now, so a live reader must not get the samples in it before that. */
static void handle_module(struct wtri_session *session, const struct wtri_perf_event *mapping)
{
    wtri_mapping_record(mapping, ticks_of(session, mapping->time));
    hold_watermark(session, mapping->time);
    if (session->host_stacks)
        wtri_host_chain_add_module(&session->host_chain, mapping->address, mapping->size);
}

/* A switch back onto a CPU is recorded exactly if the switch off it was. */
static void handle_side_band(struct wtri_session *session, struct wtri_perf_thread *thread,
                             const struct wtri_perf_event *event, bool is_wanted)
{
    switch (wtri_perf_event_meaning(event)) {
    case WTRI_MEANS_MAP:
        if (session->dwarf_chain)
            wtri_code_map_add(&session->dwarf_chain->code, event);
        if (wtri_mapping_is_module(event->name))
            handle_module(session, event);
        else if (is_wanted)
            write_side_band(session, thread, event);
        break;
    case WTRI_MEANS_COMM:
        wtri_perf_thread_rename(thread, event->name);
        break;
    case WTRI_MEANS_FORK:
        handle_fork(session, thread, event);
        break;
    case WTRI_MEANS_EXIT:
        wtri_thread_table_remove(&session->threads, thread->tid);
        break;
    case WTRI_MEANS_OFF_CPU:
        if (is_wanted)
            write_side_band(session, thread, event);
        thread->is_off_cpu = is_wanted;
        break;
    case WTRI_MEANS_ON_CPU:
        if (thread->is_off_cpu)
            write_side_band(session, thread, event);
        thread->is_off_cpu = false;
        break;
    default:
        break;
    }
}

/* Returns the first address of a call chain, or 0. Higher values only mark whose frames follow. */
static uint64_t innermost_frame(struct wtri_cursor chain)
{
    while (chain.left > 0) {
        const uint64_t address = wtri_take(&chain, 8);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            return address;
    }
    return 0;
}

static void handle_sample(struct wtri_session *session, struct wtri_perf_thread *thread,
                          const struct perf_event_attr *attr, uint32_t id,
                          struct wtri_perf_event *sample)
{
    const uint64_t ticks = ticks_of(session, sample->time);
    if (!attr->freq)
        sample->period = attr->sample_period;
    /* The address of a switch is always the scheduler's. The place that called the kernel is not.
     */
    if (attr->exclude_callchain_kernel && !attr->exclude_kernel)
        sample->ip = innermost_frame(sample->chain);
    const size_t size =
        wtri_perf_pack_sample(sample, attr->type == PERF_TYPE_TRACEPOINT, session->args);
    wtri_perf_thread_write(thread, id, ticks, wtri_cursor_over(session->args, size));
}

/* Returns false if the sample should wait for its stack. A new function is like a new module. */
static bool add_host_frames(struct wtri_session *session, struct wtri_perf_thread *thread,
                            struct wtri_perf_event *sample)
{
    const struct wtri_host_stack *const stack =
        wtri_host_stacks_next(session->host_stacks, thread->tid, sample->time);
    if (!stack)
        return !session->may_wait || session->now - sample->time > STACK_TIMEOUT;
    wtri_perf_thread_set_host_name(thread, stack->thread_name);
    if (wtri_host_chain_join(&session->host_chain, wtri_host_stacks_functions(session->host_stacks),
                             stack, sample))
        hold_watermark(session, sample->time);
    return true;
}

/* Keeps the record for the next pass if it is a sample without its stack, or must follow one. */
static bool postpone(struct wtri_session *session, struct wtri_perf_thread *thread,
                     struct wtri_cursor record, struct wtri_perf_event *event, bool needs_stack)
{
    const enum wtri_meaning meaning = wtri_perf_event_meaning(event);
    const bool must_follow = thread->waits_in_pass == session->passes &&
                             meaning != WTRI_MEANS_FORK &&
                             !(meaning == WTRI_MEANS_MAP && wtri_mapping_is_module(event->name));
    if (!must_follow && (!needs_stack || add_host_frames(session, thread, event)))
        return false;
    if (!wtri_buffer_append(&session->waiting, record.at, record.left, &wtri_page_allocator))
        return false;
    thread->waits_in_pass = session->passes;
    hold_watermark(session, event->time);
    return true;
}

static void handle_record(struct wtri_session *session, struct wtri_cursor record)
{
    struct wtri_perf_layout shape = {WTRI_SAMPLE_TYPE, .has_sample_id = true};
    const struct wtri_event *const source =
        wtri_session_event(session, wtri_perf_event_id(&shape, record));
    struct wtri_perf_event event;
    shape.sample_type = source ? source->attr.sample_type : shape.sample_type;
    if (!source || !wtri_perf_event_decode(&shape, record, &event))
        return;
    if (event.type == PERF_RECORD_LOST)
        count_lost(session, session->lost_told += event.lost);
    else if (event.type == PERF_RECORD_LOST_SAMPLES)
        wtri_count_unrecorded(event.lost);
    if (event.type == PERF_RECORD_THROTTLE && !session->has_reported_throttling) {
        session->has_reported_throttling = true;
        wtri_report("the kernel throttles %s, and takes fewer samples than were asked for; lower "
                    "the rate, or raise kernel.perf_event_max_sample_rate",
                    source->name);
    }
    if (event.pid != wtri_process.pid || event.lost > 0)
        return;
    struct wtri_perf_thread *thread = wtri_thread_table_find(&session->threads, event.tid);
    if (!thread && !(thread = wtri_thread_table_add(&session->threads, event.tid, ""))) {
        wtri_count_unrecorded(1);
        return;
    }
    const bool is_wanted = !thread->is_own && !WTRI_GET(wtri_limits.suspended);
    const bool is_sample = event.type == PERF_RECORD_SAMPLE;
    if (event.id < thread->first_id)
        return;
    if (is_sample && is_wanted && shape.sample_type & PERF_SAMPLE_STACK_USER)
        wtri_dwarf_chain_complete(session->dwarf_chain, &event);
    if (postpone(session, thread, record, &event, is_sample && is_wanted && source->has_signal))
        return;
    if (!is_sample)
        handle_side_band(session, thread, &event, is_wanted);
    else if (is_wanted)
        handle_sample(session, thread, &source->attr, source->id, &event);
}

static void handle_waiting(struct wtri_session *session)
{
    struct wtri_buffer waiting = session->waiting;
    session->waiting = (struct wtri_buffer){0};
    for (size_t offset = 0, size; offset < waiting.size; offset += size) {
        size = wtri_load(waiting.bytes + offset, 8) >> 48;
        handle_record(session, wtri_cursor_over(waiting.bytes + offset, size));
    }
    wtri_buffer_free(&waiting, &wtri_page_allocator);
}

void wtri_session_transfer(struct wtri_session *session, bool is_flush)
{
    const struct wtri_steady_time time = wtri_sync_clocks((struct wtri_clock_hint){0});
    session->earlier = session->later;
    session->later = time.sync;
    session->now = time.sync.monotonic - time.monotonic_offset;
    session->next_watermark = session->later.ticks - wtri_min(session->later.ticks, WRITE_MARGIN);
    const bool is_tight = wtri_cpu_rings_scan(&session->rings);
    session->passes++;
    session->may_wait = !is_flush;
    if (session->host_stacks)
        wtri_host_stacks_scan(session->host_stacks);
    handle_waiting(session);
    bool has_records = false;
    for (struct wtri_cursor record;
         (record = wtri_cpu_rings_pop(&session->rings, session->now)).left > 0; has_records = true)
        handle_record(session, record);
    if (session->host_stacks)
        wtri_host_stacks_release(session->host_stacks, session->now);
    if (session->dwarf_chain)
        wtri_code_map_end_pass(&session->dwarf_chain->code);
    /*
     * The kernel tells of a loss only with the ring's next record, which may never come. A ring can
     * also fill up while a pass waits for a subscriber, so the next pass asks again.
     */
    if (is_tight || session->may_have_lost)
        count_lost(session, wtri_session_count_lost(session));
    session->may_have_lost = is_tight;
    if (has_records && session->must_describe)
        wtri_session_describe(session, session->later.ticks);
    session->watermark = wtri_max(session->watermark, session->next_watermark);
}
