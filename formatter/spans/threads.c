#include "spans/threads.h"

#include "common/format/perf_records.h"
#include "reader/input_set.h"
#include "util/clock.h"
#include "wtr/arena_image.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LONG_ARGS = 4096, /* beyond this, a record's strings and blobs are cut to SHORT_SIZE */
    SHORT_SIZE = WTRI_SIZE_LONG - 1
};

static void free_view(struct wtri_thread_view *view)
{
    for (size_t i = 0; i < view->last_capacity; i++)
        free(view->last[i].args);
    if (view->crash)
        free(view->crash->args);
    free(view->crash);
    free(view->last);
    free(view->long_name);
    wtri_buffer_free(&view->open.items, &wtri_libc_allocator);
}

static void charge(struct wtri_threads *threads, struct wtri_thread_view *view, size_t size)
{
    view->size += size;
    threads->size += size;
}

static bool is_over(const struct wtri_threads *threads, size_t quarters)
{
    return threads->size > WTRI_THREADS_SIZE_MAX / 4 * quarters &&
           threads->threads.count > WTRI_THREADS_ALWAYS_KEPT / 4 * quarters;
}

/* Each round spares fewer, and none spares the latest. It frees a quarter, so as to be rare. */
static void trim(struct wtri_threads *threads)
{
    for (int round = 0; round < 3; round++) {
        struct wtri_thread_view *next = wtri_table_first(&threads->threads);
        while (next != threads->latest && is_over(threads, 3)) {
            struct wtri_thread_view *const view = next;
            next = wtri_table_next(view);
            if (round < (view->crash ? 2 : view->is_in_span))
                continue;
            threads->forgotten++;
            threads->size -= view->size;
            free_view(view);
            wtri_table_remove(&threads->threads, view);
        }
    }
}

static struct wtri_process_view *get_process(struct wtri_threads *threads,
                                             const struct wtri_traced_process *process)
{
    if (WTRI_LIKELY(threads->latest && threads->latest->process->process == process))
        return threads->latest->process;
    const size_t number = threads->processes.count;
    struct wtri_process_view *const view =
        wtri_table_find_or_add(&threads->processes, &process, sizeof(void *), sizeof *view);
    if (view && !view->process)
        *view = (struct wtri_process_view){process, .number = number};
    return view;
}

static bool set_thread(struct wtri_thread_view *view, const struct wtri_thread *thread)
{
    if (thread->long_name &&
        (!view->long_name || strcmp(view->long_name, thread->long_name) != 0)) {
        free(view->long_name);
        view->long_name = strdup(thread->long_name);
    }
    view->thread = *thread;
    view->thread.long_name = thread->long_name ? view->long_name : NULL;
    return !thread->long_name || view->long_name;
}

/* Finds or adds the view, and makes it the latest. NULL if out of memory. */
static struct wtri_thread_view *get_view(struct wtri_threads *threads,
                                         struct wtri_process_view *process,
                                         const struct wtri_thread *thread)
{
    struct wtri_thread_view *view = threads->latest;
    if (view && view->process == process && view->thread.tid == thread->tid)
        return view;
    const uint64_t key[] = {process->number, thread->tid};
    if (!(view = wtri_table_find_or_add(&threads->threads, key, sizeof key, sizeof *view)))
        return NULL;
    wtri_table_touch(&threads->threads, view);
    threads->latest = view;
    if (view->process)
        return view;
    view->process = process;
    charge(threads, view, sizeof *view);
    return set_thread(view, thread) ? view : NULL;
}

/* Copies the arguments to `out`, up to the first that is malformed. */
static wtr_record shorten(const wtr_record *record, uint8_t *out)
{
    wtr_record shortened = *record;
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    uint8_t *at = out;
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++) {
        const uint8_t *const start = args.at;
        struct wtri_value value;
        if (!wtri_take_arg(record, i, &args, &value))
            break;
        if (value.bytes && value.size >= WTRI_SIZE_LONG) {
            at = wtri_store_bytes(at, start, (size_t)(value.bytes - start) - WTRI_SIZE_PREFIX_MAX);
            at = wtri_store_bytes(wtri_store(at, SHORT_SIZE, 1), value.bytes, SHORT_SIZE);
        } else {
            at = wtri_store_bytes(at, start, (size_t)(args.at - start));
        }
    }
    shortened.args = out;
    shortened.args_size = (size_t)(at - out);
    shortened.cut = true;
    return shortened;
}

static bool keep(struct wtri_threads *threads, struct wtri_thread_view *view,
                 struct wtri_kept_record *kept, const wtr_record *record)
{
    uint8_t short_args[WTRI_ARGS_MAX * (SHORT_SIZE + 16)]; /* with sizes and `*` operands */
    wtr_record shortened;
    if (WTRI_UNLIKELY(record->args_size > LONG_ARGS) && record->tracepoint->pieces) {
        shortened = shorten(record, short_args);
        record = &shortened;
    }
    if (record->args_size > kept->capacity) {
        uint8_t *const args = realloc(kept->args, record->args_size);
        if (!args)
            return false;
        charge(threads, view, record->args_size - kept->capacity);
        kept->args = args;
        kept->capacity = record->args_size;
    }
    wtri_store_bytes(kept->args, record->args, record->args_size);
    kept->record = *record;
    kept->record.args = kept->args;
    kept->record.thread = &view->thread;
    kept->stream = record->thread->stream;
    kept->file = wtri_reader_file(threads->reader);
    return true;
}

static bool keep_as_last(struct wtri_threads *threads, struct wtri_thread_view *view,
                         const wtr_record *record)
{
    if (threads->records == 0)
        return true;
    if (view->last_count == threads->records) {
        struct wtri_kept_record *const oldest = &view->last[view->last_next++];
        view->last_next = view->last_next < view->last_count ? view->last_next : 0;
        return keep(threads, view, oldest, record);
    }
    if (view->last_count == view->last_capacity) {
        const size_t more = wtri_min(view->last_count + 2, threads->records - view->last_count);
        struct wtri_kept_record *const last =
            reallocarray(view->last, view->last_count + more, sizeof *last);
        if (!last)
            return false;
        memset(last + view->last_count, 0, more * sizeof *last);
        charge(threads, view, more * sizeof *last);
        view->last = last;
        view->last_capacity += more;
    }
    return keep(threads, view, &view->last[view->last_count++], record);
}

/* A signal that follows at once, such as a handler's abort, is a result of the first. */
static bool keep_crash(struct wtri_threads *threads, struct wtri_thread_view *view,
                       const wtr_record *record)
{
    if (view->crash && !view->went_on)
        return true;
    view->went_on = false;
    return (view->crash || (view->crash = calloc(1, sizeof *view->crash))) &&
           keep(threads, view, view->crash, record);
}

/*
 * A stream's losses wait in its `user` for a record that shows what kind of stream it is. Those of
 * exceptions and samples hide no entry.
 */
static void take_losses(struct wtri_thread_view *view, const struct wtri_step *step)
{
    if (step->stream->user.number == 0)
        return;
    view->lost += step->stream->user.number;
    view->whole_since = step->time;
    step->stream->user.number = 0;
}

static bool add_own_record(struct wtri_threads *threads, struct wtri_thread_view *view,
                           const struct wtri_step *step, bool is_crash)
{
    const struct wtri_definition *const definition = &step->record->tracepoint->definition;
    if (!view->has_own_records) {
        view->last_count = view->last_next = 0;
        if (wtri_reader_origin(threads->reader)->header.earlier > 0)
            view->whole_since = step->time;
    }
    view->has_own_records = true;
    view->has_ended = false;
    if (definition->kind != WTR_KIND_EXCEPTION && definition->kind != WTR_KIND_ASSERTION)
        take_losses(view, step);
    view->is_in_span = step->track->depth > (step->kind == WTRI_STEP_END) ||
                       (step->track != step->stream && step->stream->depth > 0);
    if (is_crash && !keep_crash(threads, view, step->record))
        return false;
    /* A snap's own records come after the crash, and its counts would push out all else. */
    const bool is_builtin =
        *definition->component == 'w' && strcmp(definition->component, "wtr") == 0;
    view->went_on |= view->crash && !is_builtin;
    return (is_builtin && strcmp(definition->name, "count") == 0) ||
           keep_as_last(threads, view, step->record);
}

int wtri_threads_add(const struct wtri_step *step, void *user)
{
    struct wtri_threads *const threads = user;
    const wtr_record *const record = step->record;
    if (!record)
        return 0;
    struct wtri_process_view *const process = get_process(threads, step->stream->process);
    if (!process)
        return -ENOMEM;
    if (!process->file || !wtri_reader_origin(threads->reader)->is_perf_data) {
        process->file = wtri_reader_file(threads->reader);
        process->ticks = record->ticks;
    }
    process->time = record->time > process->time ? record->time : process->time;
    const bool is_exit = record->tracepoint->meaning == WTRI_MEANS_EXIT;
    if (step->kind == WTRI_STEP_LOSS) {
        step->stream->user.number += record->lost;
        if (step->stream != step->stream->thread->stream)
            return 0;
    } else if (step->info->role == WTRI_ROLE_NOTE && !is_exit) {
        return 0;
    }
    struct wtri_thread_view *const view = get_view(threads, process, record->thread);
    if (!view)
        return -ENOMEM;
    const bool is_crash = wtri_is_crash(&record->tracepoint->definition);
    bool is_kept = true;
    view->time = record->time;
    if (step->kind == WTRI_STEP_LOSS)
        take_losses(view, step);
    else if (is_exit)
        view->has_ended = true;
    else if (is_crash || !wtri_is_kernel_role(step->info->role))
        is_kept = set_thread(view, record->thread) && add_own_record(threads, view, step, is_crash);
    else if (!view->has_own_records)
        is_kept = set_thread(view, record->thread) && keep_as_last(threads, view, record);
    if (is_over(threads, 4))
        trim(threads);
    return is_kept ? 0 : -ENOMEM;
}

/* A task that no thread runs is shown with the one that began its innermost span. */
static bool add_track(struct wtri_threads *threads, const struct wtri_track *track)
{
    const bool is_running = track->is_task && track->peer && track->peer->thread->stream &&
                            wtri_thread_track(track->peer->thread) == track;
    const struct wtri_stream_identity *const owner =
        is_running ? track->peer->identity : track->innermost->identity;
    struct wtri_process_view *const process = get_process(threads, track->process);
    struct wtri_thread_view *const view =
        process ? get_view(threads, process, &owner->thread) : NULL;
    if (!view)
        return false;
    const struct wtri_span *outermost = track->innermost;
    while (outermost->outer)
        outermost = outermost->outer;
    uint32_t depth = track->depth;
    for (const struct wtri_span *span = track->innermost; span; span = span->outer) {
        const struct wtri_open_span open = {
            span,
            track,
            outermost->number,
            --depth,
            is_running,
            .is_uncertain = track->is_task && track->losses != track->process->losses};
        if (wtri_span_is_off_cpu(span))
            view->off_cpu = span;
        else if (!wtri_queue_push(&view->open, &open, sizeof open, &wtri_libc_allocator))
            return false;
        else if (!view->oldest || span->number < view->oldest->number)
            view->oldest = span;
    }
    return true;
}

static bool add_tracks(struct wtri_threads *threads, const struct wtri_track_set *set)
{
    for (const struct wtri_track *track = wtri_table_first(&set->tracks); track;
         track = wtri_table_next(track))
        if (track->innermost && !add_track(threads, track))
            return false;
    return true;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_open(const void *first, const void *second)
{
    const struct wtri_open_span *const a = first;
    const struct wtri_open_span *const b = second;
    int order = ORDER(a->track->is_task, b->track->is_task);
    order = order ? order : ORDER(b->is_running, a->is_running);
    order = order ? order : ORDER(a->track_number, b->track_number);
    return order ? order : ORDER(a->depth, b->depth);
}

static uint64_t oldest_number(const struct wtri_thread_view *view)
{
    return view->oldest && !view->has_ended ? view->oldest->number : UINT64_MAX;
}

static int64_t crash_time(const struct wtri_thread_view *view)
{
    return !view->crash ? INT64_MAX : view->went_on ? INT64_MAX - 1 : view->crash->record.time;
}

static int compare_views(const void *first, const void *second)
{
    const struct wtri_thread_view *const a = *(struct wtri_thread_view *const *)first;
    const struct wtri_thread_view *const b = *(struct wtri_thread_view *const *)second;
    int order = ORDER(b->process->has_crash, a->process->has_crash);
    order = order ? order : ORDER(a->process->number, b->process->number);
    order = order ? order : ORDER(crash_time(a), crash_time(b));
    order = order ? order : ORDER(a->has_ended, b->has_ended);
    order = order ? order : ORDER(oldest_number(a), oldest_number(b));
    order = order ? order : ORDER(b->time, a->time);
    return order ? order : ORDER(a->thread.tid, b->thread.tid);
}

/* The sync points of OMR's traces and of perf.data are made up from their records. */
static void set_moment(struct wtri_process_view *process, int64_t until)
{
    const struct wtri_origin *const origin = &process->file->input->origin;
    const struct wtri_sync end = origin->timeline->latest;
    const bool knows_end = !origin->omr && !origin->is_perf_data && end.ticks >= process->ticks &&
                           end.wall <= INT64_MAX;
    int64_t time = process->time;
    if (process->crash_time && knows_end) {
        process->moment = WTRI_MOMENT_CRASH;
        time = process->crash_time;
    } else if (wtri_source_last_file(&process->file->source)->had_writer) {
        process->moment = WTRI_MOMENT_NOW;
        time = (int64_t)wtri_clock_ns(CLOCK_REALTIME);
    } else if (knows_end && (int64_t)end.wall > time && end.ticks > process->ticks) {
        process->moment = WTRI_MOMENT_END;
        time = (int64_t)end.wall;
    }
    process->moment = until < time ? WTRI_MOMENT_UNTIL : process->moment;
    process->time = until < time ? until : time;
}

int wtri_threads_finish(struct wtri_threads *threads, const struct wtri_spans *spans, int64_t until)
{
    if (!add_tracks(threads, &spans->streams) || !add_tracks(threads, &spans->tasks) ||
        !(threads->sorted = calloc(threads->threads.count + 1, sizeof(void *))))
        return -ENOMEM;
    for (struct wtri_thread_view *view = wtri_table_first(&threads->threads); view;
         view = wtri_table_next(view)) {
        struct wtri_process_view *const process = view->process;
        if (view->open.count > 1)
            qsort(view->open.items.bytes, view->open.count, sizeof(struct wtri_open_span),
                  compare_open);
        process->has_crash |= view->crash != NULL;
        if (view->crash && !view->went_on &&
            (!process->crash_time || view->crash->record.time < process->crash_time))
            process->crash_time = view->crash->record.time;
        threads->sorted[threads->count++] = view;
    }
    for (struct wtri_process_view *process = wtri_table_first(&threads->processes); process;
         process = wtri_table_next(process))
        set_moment(process, until);
    for (size_t i = 0; i < threads->count; i++) {
        struct wtri_thread_view *const view = threads->sorted[i];
        if (view->off_cpu && view->off_cpu->entry.time > view->process->time)
            view->off_cpu = NULL; /* only since the crash */
    }
    qsort(threads->sorted, threads->count, sizeof(void *), compare_views);
    return 0;
}

void wtri_threads_free(struct wtri_threads *threads)
{
    for (struct wtri_thread_view *view = wtri_table_first(&threads->threads); view;
         view = wtri_table_next(view))
        free_view(view);
    wtri_table_free(&threads->threads);
    wtri_table_free(&threads->processes);
    free(threads->sorted);
}
