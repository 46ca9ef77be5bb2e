#include "top/model.h"

#include "common/decode/instance.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SHARES_MAX = 1 << 17 /* in one interval, and as many threads; further ones get no estimate */
};

/* One stream in the current interval. */
struct wtri_top_thread {
    const struct wtri_traced_process *process;
    uint64_t stream;
    uint64_t records;
    double missing;
};

/* The exits of one kind of span on one stream, in the current interval. */
struct wtri_top_share {
    const struct wtri_top_thread *thread;
    struct wtri_top_history *row;
    uint64_t exits;
};

/* A damaged trace may hold any time, so this saturates. */
static int64_t difference(int64_t later, int64_t earlier)
{
    const int64_t limit = INT64_MAX / 4;
    int64_t result;
    if (__builtin_sub_overflow(later, earlier, &result) || result > limit || result < -limit)
        return later > earlier ? limit : -limit;
    return result;
}

int64_t wtri_top_interval_at(const struct wtri_top_model *model, int64_t time)
{
    const int64_t elapsed = difference(time, model->epoch);
    const int64_t length = (int64_t)model->interval;
    return elapsed / length - (elapsed % length < 0);
}

static bool is_kept(const struct wtri_top_model *model, int64_t interval)
{
    return model->newest - interval < WTRI_TOP_HISTORY;
}

static void drop_durations(struct wtri_top_cell *cell)
{
    if (!cell->durations)
        return;
    cell->p99 = wtri_histogram_percentile(cell->durations, 99);
    wtri_histogram_free(cell->durations);
    free(cell->durations);
    cell->durations = NULL;
}

void wtri_top_model_settle(struct wtri_top_model *model)
{
    for (const struct wtri_top_share *share = wtri_table_first(&model->shares); share;
         share = wtri_table_next(share)) {
        if (is_kept(model, model->current))
            share->row->cells[wtri_top_slot(model->current)].exits +=
                (double)share->exits * share->thread->missing / (double)share->thread->records;
        share->row->share = NULL;
    }
    wtri_table_free(&model->shares);
    wtri_table_free(&model->threads);
    model->thread = NULL;
}

/* Makes room for the intervals up to `newest`. */
static void extend(struct wtri_top_model *model, int64_t newest)
{
    const int64_t end =
        model->newest + (int64_t)wtri_min((uint64_t)(newest - model->newest), WTRI_TOP_HISTORY);
    for (int64_t interval = model->newest + 1; interval <= end; interval++) {
        model->intervals[wtri_top_slot(interval)] = (struct wtri_top_interval){0};
        for (struct wtri_top_history *row = wtri_table_first(&model->rows); row;
             row = wtri_table_next(row)) {
            drop_durations(&row->cells[wtri_top_slot(interval - WTRI_TOP_WINDOW - 1)]);
            row->cells[wtri_top_slot(interval)] = (struct wtri_top_cell){0};
        }
    }
    model->newest = newest;
}

static void move_to(struct wtri_top_model *model, int64_t time)
{
    if (!model->has_epoch)
        model->time = model->epoch = model->start = model->current_start = time;
    model->has_epoch = true;
    model->start = time < model->start ? time : model->start;
    const int64_t interval = wtri_top_interval_at(model, time);
    if (interval == model->current)
        return;
    wtri_top_model_settle(model);
    if (interval > model->newest)
        extend(model, interval);
    model->current = interval;
    model->current_start = (int64_t)((uint64_t)model->epoch + (uint64_t)interval * model->interval);
}

void wtri_top_model_advance(struct wtri_top_model *model, int64_t time)
{
    if (model->has_epoch && time <= model->time)
        return;
    if (!model->has_epoch || wtri_top_interval_at(model, time) > model->current)
        move_to(model, time);
    model->time = time;
}

/* From the interval of `start` up to the current one. */
static void mark_partial(struct wtri_top_model *model, int64_t start)
{
    const int64_t first = wtri_top_interval_at(model, start);
    for (int64_t interval = model->current; is_kept(model, interval); interval--) {
        model->intervals[wtri_top_slot(interval)].is_partial = true;
        if (interval <= first)
            break;
    }
}

void wtri_top_model_skip(struct wtri_top_model *model, int64_t start, int64_t end)
{
    wtri_top_model_advance(model, end);
    mark_partial(model, start);
}

void wtri_top_model_set_back(struct wtri_top_model *model, int64_t time)
{
    const uint64_t step = (uint64_t)model->time - (uint64_t)time;
    model->epoch = (int64_t)((uint64_t)model->epoch - step);
    model->start = (int64_t)((uint64_t)model->start - step);
    model->current_start = (int64_t)((uint64_t)model->current_start - step);
    model->time = time;
    model->whole_until = INT64_MIN;
}

/* Returns NULL if there are too many, or for want of memory. */
static struct wtri_top_thread *get_thread(struct wtri_top_model *model,
                                          const struct wtri_track *stream)
{
    struct wtri_top_thread *thread = model->thread;
    if (WTRI_LIKELY(thread && thread->stream == stream->id && thread->process == stream->process))
        return thread;
    const uint64_t key[] = {(uintptr_t)stream->process, stream->id};
    if (!(thread = wtri_table_find(&model->threads, key, sizeof key)) &&
        model->threads.count < SHARES_MAX &&
        (thread = wtri_table_add(&model->threads, key, sizeof key, sizeof *thread)))
        *thread = (struct wtri_top_thread){.process = stream->process, .stream = stream->id};
    return model->thread = thread;
}

static void count_share(struct wtri_top_model *model, struct wtri_top_history *row,
                        const struct wtri_top_thread *thread)
{
    struct wtri_top_share *share = row->share;
    if (WTRI_UNLIKELY(!share || share->thread != thread)) {
        const void *const key[] = {thread, row};
        if (!(share = wtri_table_find(&model->shares, key, sizeof key)) &&
            (model->shares.count == SHARES_MAX ||
             !(share = wtri_table_add(&model->shares, key, sizeof key, sizeof *share))))
            return;
        share->thread = thread;
        share->row = row;
        row->share = share;
    }
    share->exits++;
}

/* Rows go by title, so that they outlive the tracepoints. Returns NULL if out of memory. */
static struct wtri_top_history *get_row(struct wtri_top_model *model,
                                        const struct wtri_tracepoint_info *info)
{
    static const char others[] = "(other spans)";
    struct wtri_top_history **const known = info->user;
    if (WTRI_LIKELY(*known))
        return *known;
    const char *title = info->display->title;
    if (model->rows.count >= WTRI_TOP_ROWS_MAX &&
        !wtri_table_find(&model->rows, title, strlen(title) + 1))
        title = others;
    return *known = wtri_table_find_or_add(&model->rows, title, strlen(title) + 1, sizeof **known);
}

/* An exit whose entry is missing has no duration, but it does count towards the rate. */
static int count_exit(struct wtri_top_model *model, const struct wtri_step *step,
                      const struct wtri_top_thread *thread)
{
    const bool is_whole = step->kind == WTRI_STEP_END;
    struct wtri_top_history *const row =
        get_row(model, is_whole ? step->track->innermost->info : step->info);
    if (WTRI_UNLIKELY(!row))
        return -ENOMEM;
    row->count += is_whole;
    if (WTRI_UNLIKELY(!is_kept(model, model->current)))
        return 0;
    struct wtri_top_cell *const cell = &row->cells[wtri_top_slot(model->current)];
    cell->exits++;
    if (WTRI_LIKELY(thread))
        count_share(model, row, thread);
    if (WTRI_UNLIKELY(!is_whole || model->newest - model->current > WTRI_TOP_WINDOW))
        return 0;
    if (WTRI_UNLIKELY(!cell->durations) && !(cell->durations = calloc(1, sizeof *cell->durations)))
        return -ENOMEM;
    return wtri_histogram_add(cell->durations, step->duration) ? 0 : -ENOMEM;
}

/*
 * A gap lies between the stream's previous record and the notice. One that is longer than an
 * interval is spread evenly, and one with no known start cannot be spread at all.
 */
static void count_loss(struct wtri_top_model *model, const struct wtri_step *step,
                       struct wtri_top_thread *thread)
{
    const int64_t previous = step->stream->user.number ? step->stream->time : INT64_MIN;
    const int64_t start = previous > model->whole_until ? previous : model->whole_until;
    const int64_t length = difference(step->time, start);
    double missing = start == INT64_MIN || length < 0 ? 0 : (double)step->record->lost;
    if (length > (int64_t)model->interval)
        missing *= (double)difference(step->time, model->current_start) / (double)length;
    model->lost += step->record->lost;
    if (wtri_local_stream(step->record->thread) == 0)
        model->stray_loss = step->time;
    if (thread)
        thread->missing += missing;
    if (step->time <= model->start || !is_kept(model, model->current))
        return; /* it is before all that is shown */
    model->intervals[wtri_top_slot(model->current)].missing += missing;
    mark_partial(model, start);
}

/* A stream's `user` says that it has had a record. */
static int handle_step(const struct wtri_step *step, void *user)
{
    struct wtri_top_model *const model = user;
    if (WTRI_UNLIKELY(step->kind > WTRI_STEP_OTHER))
        return 0;
    if (WTRI_UNLIKELY((uint64_t)step->time - (uint64_t)model->current_start >= model->interval ||
                      !model->has_epoch))
        move_to(model, step->time);
    struct wtri_top_thread *const thread = get_thread(model, step->stream);
    if (WTRI_UNLIKELY(step->kind == WTRI_STEP_LOSS)) {
        count_loss(model, step, thread);
    } else {
        if (WTRI_LIKELY(is_kept(model, model->current)))
            model->intervals[wtri_top_slot(model->current)].records++;
        if (WTRI_LIKELY(thread))
            thread->records++;
    }
    step->stream->user.number = 1;
    return step->kind == WTRI_STEP_END || step->kind == WTRI_STEP_UNMATCHED_EXIT
               ? count_exit(model, step, thread)
               : 0;
}

static void start_engine(struct wtri_top_model *model)
{
    model->engine = (struct wtri_spans){
        .listener = handle_step, .user = model, .infos.user_size = sizeof(void *)};
}

void wtri_top_model_init(struct wtri_top_model *model, uint64_t interval)
{
    *model = (struct wtri_top_model){
        .interval = interval, .stray_loss = INT64_MIN, .whole_until = INT64_MIN};
    start_engine(model);
}

void wtri_top_model_restart(struct wtri_top_model *model)
{
    wtri_top_model_settle(model);
    wtri_spans_abandon(&model->engine);
    start_engine(model);
}

void wtri_top_model_free(struct wtri_top_model *model)
{
    wtri_top_model_restart(model);
    for (struct wtri_top_history *row = wtri_table_first(&model->rows); row;
         row = wtri_table_next(row))
        for (size_t i = 0; i < WTRI_TOP_HISTORY; i++)
            drop_durations(&row->cells[i]);
    wtri_table_free(&model->rows);
}
