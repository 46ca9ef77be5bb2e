/* What the span engine does with each record: it finds the track, and begins or ends spans. */
#include "common/spans/engine.h"

#include "common/decode/instance.h"

/* Compares the thread and its name only once in a batch. */
__attribute__((noinline)) static struct wtri_track *verify_stream(struct wtri_spans *spans,
                                                                  struct wtri_track *stream,
                                                                  size_t input,
                                                                  const wtr_record *record)
{
    if (!stream || stream->identity->input != input ||
        !wtri_thread_equals(&stream->identity->thread, record->thread))
        stream = wtri_stream_get(spans, record);
    if (stream) {
        stream->identity->seen = record->thread;
        stream->identity->seen_in = spans->batches;
    }
    return stream;
}

static inline struct wtri_track *get_stream(struct wtri_spans *spans, size_t input,
                                            const wtr_record *record)
{
    struct wtri_track *const stream = *wtri_recent_stream(spans, input, record->thread);
    if (WTRI_LIKELY(stream && stream->identity->seen == record->thread &&
                    stream->identity->seen_in == spans->batches))
        return stream;
    return verify_stream(spans, stream, input, record);
}

/* An entry or exit that names its task shows that the thread works on it, unless switches say. */
static struct wtri_track *get_named_task(struct wtri_spans *spans, const struct wtri_step *step,
                                         uint64_t id)
{
    struct wtri_track *const stream = step->stream;
    struct wtri_track *const task = wtri_task_get(spans, stream->process, id, step->time);
    if (!task || (step->info->role != WTRI_ROLE_ENTRY && step->info->role != WTRI_ROLE_EXIT))
        return task;
    wtri_waits_wake_task(spans, task, step->time);
    if (!stream->process->has_task_switches && stream->peer != task) {
        wtri_track_unlink(stream, step->time);
        wtri_track_unlink(task, step->time);
        stream->peer = task;
        task->peer = stream;
    }
    return task;
}

static struct wtri_track *get_running_task(struct wtri_spans *spans, const struct wtri_step *step)
{
    struct wtri_track *const task = step->stream->peer;
    if (WTRI_UNLIKELY(task->losses != task->process->losses || step->time < task->time))
        return wtri_task_get(spans, task->process, task->id, step->time);
    return task;
}

/* The track of a record that the program made. NULL if out of memory. */
static inline struct wtri_track *get_track(struct wtri_spans *spans, const struct wtri_step *step)
{
    const uint64_t id = step->info->has_task ? wtri_task_of(step->info, step->record) : 0;
    return id                          ? get_named_task(spans, step, id)
           : step->stream->is_switched ? get_running_task(spans, step)
                                       : step->stream;
}

static void begin_span(struct wtri_spans *spans, struct wtri_step *step)
{
    struct wtri_track *const track = step->track;
    /* Cut all: otherwise the exits of the cut spans would close outer ones of the same name. */
    if (WTRI_UNLIKELY(track->depth == WTRI_DEPTH_MAX))
        wtri_track_cut(spans, track, NULL, WTRI_CUT_LIMIT, track->time);
    step->kind = WTRI_STEP_BEGIN;
    if (wtri_track_push(spans, step, track->is_task))
        wtri_spans_notify(spans, step);
}

WTRI_INLINE void end_innermost(struct wtri_spans *spans, struct wtri_step *step, bool is_task)
{
    const struct wtri_span *const span = step->track->innermost;
    step->kind = WTRI_STEP_END;
    step->duration = (uint64_t)step->time - (uint64_t)span->entry.time;
    step->self_time = step->duration - span->inner_time;
    wtri_spans_notify(spans, step);
    wtri_track_pop(spans, step->track, step->duration, is_task);
}

static inline const struct wtri_span *find_entry(const struct wtri_track *track,
                                                 const struct wtri_tracepoint_info *exit)
{
    for (size_t i = 0; i < WTRI_MATCH_RULES; i++) {
        const struct wtri_match_group *const group = exit->groups[i];
        if (!group || (i == WTRI_MATCH_NAME && group->open == 0))
            continue;
        for (const struct wtri_span *span = track->innermost; span; span = span->outer)
            if (span->info->groups[i] == group || span->info->groups[WTRI_MATCH_NAME] == group)
                return span;
    }
    return NULL;
}

static void end_span(struct wtri_spans *spans, struct wtri_step *step)
{
    const struct wtri_span *span = find_entry(step->track, step->info);
    if (WTRI_UNLIKELY(!span) && step->track->is_task && wtr_record_task(step->record) == 0 &&
        (span = find_entry(step->stream, step->info)))
        step->track = step->stream;
    if (WTRI_UNLIKELY(!span)) {
        step->kind = WTRI_STEP_UNMATCHED_EXIT;
        wtri_spans_notify(spans, step);
        return;
    }
    if (WTRI_UNLIKELY(span != step->track->innermost))
        wtri_track_cut(spans, step->track, span, WTRI_CUT_OUTER_EXIT, step->time);
    end_innermost(spans, step, step->track->is_task);
}

/* An argument of a built-in record. It is zero if the record is too short. */
static struct wtri_value value_at(const wtr_record *record, size_t index)
{
    struct wtri_value value;
    return wtri_record_value(record, index, &value) ? value : (struct wtri_value){0};
}

static bool is_text(const struct wtri_value *value, const char *string)
{
    return value->bytes && strlen(string) == value->size &&
           memcmp(value->bytes, string, value->size) == 0;
}

static void unwind(struct wtri_spans *spans, const struct wtri_step *step)
{
    const struct wtri_value component = value_at(step->record, 0);
    const struct wtri_value name = value_at(step->record, 1);
    uint64_t skip = value_at(step->record, 2).word;
    const struct wtri_span *kept = step->track->innermost;
    for (; kept; kept = kept->outer) {
        const struct wtri_definition *const definition = &kept->entry.tracepoint->definition;
        if (is_text(&name, definition->name) && is_text(&component, definition->component) &&
            skip-- == 0)
            break;
    }
    while (step->track->innermost != kept)
        end_innermost(
            spans,
            &(struct wtri_step){.time = step->time, .track = step->track, .stream = step->stream},
            step->track->is_task);
}

/* Returns the track that the thread is on afterwards, or NULL if out of memory. */
static struct wtri_track *switch_task(struct wtri_spans *spans, const struct wtri_step *step)
{
    struct wtri_track *const stream = step->stream;
    struct wtri_track *const previous = stream->peer;
    const uint64_t id = value_at(step->record, 0).word;
    if (stream->may_run_task)
        wtri_track_cut(spans, stream, NULL, WTRI_CUT_LOSS, step->time);
    stream->may_run_task = false;
    stream->process->has_task_switches = true;
    if (previous && stream->is_switched && previous->id == id)
        return get_running_task(spans, step);
    if (previous && !stream->is_switched)
        previous->peer = stream->peer = NULL;
    wtri_track_unlink(stream, step->time);
    if (previous)
        wtri_task_release(spans, previous);
    if (id == 0)
        return stream;
    struct wtri_track *const task = wtri_task_get(spans, stream->process, id, step->time);
    if (!task)
        return NULL;
    task->is_switched = true;
    wtri_waits_wake_task(spans, task, step->time);
    wtri_track_unlink(task, step->time); /* a task runs on one thread at a time */
    task->peer = stream;
    stream->peer = task;
    stream->is_switched = true;
    return task;
}

static struct wtri_track *name_task(struct wtri_spans *spans, const struct wtri_step *step)
{
    const uint64_t id = value_at(step->record, 0).word;
    const struct wtri_value name = value_at(step->record, 1);
    if (id == 0 || !name.bytes)
        return step->stream;
    struct wtri_track *const task = wtri_task_get(spans, step->stream->process, id, step->time);
    if (task)
        wtri_track_rename(spans, task, (const char *)name.bytes, name.size, step->time);
    return task;
}

static void handle_loss(struct wtri_spans *spans, struct wtri_step *step)
{
    struct wtri_track *const stream = step->stream;
    wtri_track_cut(spans, stream, NULL, WTRI_CUT_LOSS, stream->time);
    wtri_track_unlink(stream, step->time);
    stream->may_run_task = true;
    stream->process->losses += !spans->origin->is_perf_data;
    stream->process->stray_losses += wtri_local_stream(step->record->thread) == 0;
    step->kind = WTRI_STEP_LOSS;
    wtri_spans_notify(spans, step);
}

/* A sample or a kernel event is not on the track that it falls on, and leaves its time alone. */
static void handle_kernel_record(struct wtri_spans *spans, const struct wtri_step *step)
{
    struct wtri_step placed = *step;
    struct wtri_track *const track = wtri_thread_track(step->stream->thread);
    if (track && (!track->innermost || track->innermost->entry.time <= step->time))
        placed.track = track;
    wtri_spans_notify(spans, &placed);
}

/* Handles all but the program's entries, exits and events. It sets the track to NULL on failure. */
static void handle_special(struct wtri_spans *spans, struct wtri_step *step)
{
    switch (step->info->role) {
    case WTRI_ROLE_LOSS:
        handle_loss(spans, step);
        return;
    case WTRI_ROLE_OFF_CPU:
        begin_span(spans, step);
        return;
    case WTRI_ROLE_ON_CPU:
        end_span(spans, step);
        return;
    case WTRI_ROLE_TASK_SWITCH:
        step->stream->thread->stream = step->stream;
        step->track = switch_task(spans, step);
        break;
    case WTRI_ROLE_TASK_NAME:
        step->track = name_task(spans, step);
        break;
    case WTRI_ROLE_UNWIND:
        if ((step->track = get_track(spans, step)))
            unwind(spans, step);
        break;
    case WTRI_ROLE_NOTE:
        break;
    default:
        handle_kernel_record(spans, step);
        return;
    }
    if (step->track)
        wtri_spans_notify(spans, step);
}

__attribute__((noinline)) static void handle_record(struct wtri_spans *spans,
                                                    struct wtri_track *stream,
                                                    const struct wtri_tracepoint_info *info,
                                                    const wtr_record *record)
{
    wtr_record delayed;
    if (WTRI_UNLIKELY(record->time < stream->time) &&
        (uint64_t)stream->time - (uint64_t)record->time <= spans->origin->step_back) {
        delayed = *record;
        delayed.time = stream->time;
        record = &delayed;
    }
    struct wtri_step step = {.kind = WTRI_STEP_OTHER,
                             .time = record->time,
                             .track = stream,
                             .stream = stream,
                             .record = record,
                             .info = info};
    const enum wtri_record_role role = info->role;
    if (WTRI_UNLIKELY(stream->thread->is_off_cpu || role >= WTRI_ROLE_LOSS))
        wtri_waits_follow(spans, &step);
    if (WTRI_UNLIKELY(record->time < stream->time))
        wtri_track_cut(spans, stream, NULL, WTRI_CUT_CLOCK, stream->time);
    if (WTRI_UNLIKELY(role > WTRI_ROLE_EVENT)) {
        handle_special(spans, &step);
    } else if (WTRI_UNLIKELY(!(step.track = get_track(spans, &step)))) {
        return;
    } else if (role == WTRI_ROLE_EVENT) {
        wtri_spans_notify(spans, &step);
    } else {
        stream->thread->stream = stream;
        if (role == WTRI_ROLE_ENTRY)
            begin_span(spans, &step);
        else
            end_span(spans, &step);
    }
    stream->time = record->time;
    if (step.track && step.track->is_task) {
        step.track->time = record->time;
        if (!step.track->innermost)
            wtri_task_release(spans, step.track);
    }
}

/*
 * The fast path of handle_record, for the events and the well-nested spans of a thread that is on
 * its CPU and in no task. Returns false, having done nothing, for any other record. The step's
 * `track` and `stream` are set, and what the fast path never sets is zero.
 */
WTRI_INLINE bool handle_plain_record(struct wtri_spans *spans, struct wtri_step *step,
                                     const struct wtri_tracepoint_info *info,
                                     const wtr_record *record)
{
    struct wtri_track *const stream = step->stream;
    const int64_t time = record->time;
    if (info->has_task || stream->is_switched || stream->thread->is_off_cpu || time < stream->time)
        return false;
    step->time = time;
    step->record = record;
    step->info = info;
    if (info->role == WTRI_ROLE_EXIT) {
        const struct wtri_span *const span = stream->innermost;
        if (!span || span->info->groups[WTRI_MATCH_NAME] != info->groups[WTRI_MATCH_NAME])
            return false;
        stream->thread->stream = stream;
        end_innermost(spans, step, false);
        step->duration = step->self_time = 0;
    } else if (info->role == WTRI_ROLE_ENTRY && stream->depth < WTRI_DEPTH_MAX) {
        stream->thread->stream = stream;
        step->kind = WTRI_STEP_BEGIN;
        if (wtri_track_push(spans, step, false))
            wtri_spans_notify(spans, step);
    } else if (info->role == WTRI_ROLE_EVENT) {
        step->kind = WTRI_STEP_OTHER;
        wtri_spans_notify(spans, step);
    } else {
        return false;
    }
    stream->time = time;
    return true;
}

static inline bool is_full(const struct wtri_track_set *set)
{
    return set->tracks.count > WTRI_TRACKS_MAX || set->open_size > WTRI_OPEN_SIZE_MAX;
}

int wtri_spans_add(struct wtri_spans *spans, const struct wtri_origin *origin,
                   const wtr_record *records, size_t count)
{
    const size_t input = origin->index;
    const struct wtri_thread *thread = records->thread;
    struct wtri_step step = {0};
    spans->origin = origin;
    if (spans->batches++ == 0)
        spans->start = spans->end = records->time;
    if (!(step.track = step.stream = get_stream(spans, input, records)))
        return spans->error;
    for (const wtr_record *record = records, *end = records + count; record < end; record++) {
        if (WTRI_LIKELY(record->time >= spans->end))
            spans->end = record->time;
        else if (record->time < spans->start)
            spans->start = record->time;
        if (record->thread != thread) {
            thread = record->thread;
            if (WTRI_UNLIKELY(!(step.track = step.stream = get_stream(spans, input, record))))
                break;
        }
        const struct wtri_tracepoint_info *const info =
            wtri_tracepoint_info_of(&spans->infos, record);
        if (WTRI_UNLIKELY(!info))
            wtri_spans_fail(spans);
        else if (!handle_plain_record(spans, &step, info, record))
            handle_record(spans, step.stream, info, record);
    }
    if (WTRI_UNLIKELY(is_full(&spans->streams)))
        wtri_track_set_trim(spans, &spans->streams);
    if (WTRI_UNLIKELY(is_full(&spans->tasks)))
        wtri_track_set_trim(spans, &spans->tasks);
    return spans->error;
}
