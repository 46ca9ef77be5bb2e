#include "top/table.h"

#include "common/util/min_heap.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    NEST_END = 16 /* so many spans are taken from each end of a deep nest */
};

/* The intervals that the rates are for. */
struct period {
    int64_t first, last;
    double seconds;
};

/* The last interval of an input may be very short, so it is taken with the one before. */
static struct period choose_period(const struct wtri_top_table *table,
                                   const struct wtri_top_model *model)
{
    const int64_t number = table->number;
    if (table->status.state != WTRI_FEED_ENDED)
        return (struct period){number - 1, number - 1, (double)model->interval / 1e9};
    const uint64_t rest = wtri_time_between(model->epoch, model->time) % model->interval;
    return (struct period){number - (number > 0), number,
                           (double)(rest + (number > 0 ? model->interval : 0)) / 1e9};
}

static void sum_up_intervals(struct wtri_top_table *table, const struct wtri_top_model *model,
                             struct period period)
{
    double records = 0;
    double missing = 0;
    for (int64_t number = period.first; number <= period.last; number++) {
        const struct wtri_top_interval *const interval = &model->intervals[wtri_top_slot(number)];
        records += (double)interval->records;
        missing += interval->missing;
        table->is_partial |= interval->is_partial;
    }
    /* Before the epoch, a file has nothing, and rings that have wrapped may have any part. */
    table->has_rates = period.seconds > 0 &&
                       (period.first >= 0 || (table->status.reads_rings && !table->is_partial));
    table->records_rate = table->has_rates ? (records + missing) / period.seconds : 0;
    table->missing_share = missing > 0 ? missing / (records + missing) : 0;
    for (int64_t age = 0; age <= WTRI_TOP_WINDOW && age <= model->newest; age++)
        table->is_window_partial |= model->intervals[wtri_top_slot(model->newest - age)].is_partial;
    table->window =
        wtri_min(WTRI_TOP_WINDOW * model->interval, wtri_time_between(model->start, model->time));
}

/* Returns false if out of memory. */
static bool add_histogram(struct wtri_histogram *sum, const struct wtri_histogram *part)
{
    for (size_t i = 0; i < WTRI_OCTAVE_COUNT; i++) {
        const struct wtri_octave *const octave = part->octaves[i];
        if (!octave)
            continue;
        if (!sum->octaves[i] && !(sum->octaves[i] = calloc(1, sizeof *octave)))
            return false;
        sum->octaves[i]->count += octave->count;
        for (size_t bin = 0; bin < WTRI_COUNT(octave->bins); bin++)
            sum->octaves[i]->bins[bin] += octave->bins[bin];
    }
    sum->min = sum->count > 0 ? wtri_min(sum->min, part->min) : part->min;
    sum->max = wtri_max(sum->max, part->max);
    sum->count += part->count;
    sum->total += part->total;
    return true;
}

static bool take_durations(struct wtri_top_row *row, const struct wtri_top_history *history)
{
    struct wtri_histogram sum = {0};
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < WTRI_TOP_HISTORY; i++)
        is_whole = !history->cells[i].durations || add_histogram(&sum, history->cells[i].durations);
    if (is_whole && sum.count > 0) {
        row->has_durations = true;
        row->figures[WTRI_SORT_P50] = (double)wtri_histogram_percentile(&sum, 50);
        row->figures[WTRI_SORT_P99] = (double)wtri_histogram_percentile(&sum, 99);
        row->figures[WTRI_SORT_MAX] = (double)sum.max;
        row->figures[WTRI_SORT_TIME] = (double)sum.total;
    }
    wtri_histogram_free(&sum);
    return is_whole;
}

static void take_trend(struct wtri_top_row *row, const struct wtri_top_history *history,
                       const struct wtri_top_model *model, struct period period)
{
    for (int64_t age = 0; age < WTRI_TOP_TREND; age++) {
        const int64_t number = period.first - age;
        const struct wtri_top_cell *const cell = &history->cells[wtri_top_slot(number)];
        if (model->newest - number >= WTRI_TOP_HISTORY ||
            (number < 0 && model->intervals[wtri_top_slot(number)].is_partial))
            break;
        row->rates[age] = cell->exits;
        row->p99s[age] =
            (double)(cell->durations ? wtri_histogram_percentile(cell->durations, 99) : cell->p99);
    }
}

static bool take_rows(struct wtri_top_table *table, const struct wtri_top_model *model,
                      struct period period)
{
    if (!(table->rows = calloc(model->rows.count + 1, sizeof *table->rows)))
        return false;
    for (const struct wtri_top_history *history = wtri_table_first(&model->rows); history;
         history = wtri_table_next(history)) {
        struct wtri_top_row *const row = &table->rows[table->row_count++];
        (void)snprintf(row->name, sizeof row->name, "%s", (const char *)wtri_table_key(history).at);
        row->figures[WTRI_SORT_COUNT] = (double)history->count;
        for (int64_t number = period.first; table->has_rates && number <= period.last; number++)
            row->figures[WTRI_SORT_RATE] +=
                history->cells[wtri_top_slot(number)].exits / period.seconds;
        take_trend(row, history, model, period);
        if (!take_durations(row, history))
            return false;
    }
    return true;
}

struct candidate {
    const struct wtri_span *span;
    const struct wtri_track *track;
    uint32_t depth;
};

static bool is_older(const void *first, const void *second)
{
    const struct wtri_span *const a = ((const struct candidate *)first)->span;
    const struct wtri_span *const b = ((const struct candidate *)second)->span;
    return a->entry.time != b->entry.time ? a->entry.time < b->entry.time : a->number < b->number;
}

/* The oldest open spans so far. The youngest of them is on top of the heap. */
struct selection {
    struct wtri_min_heap heap;
    struct candidate candidates[WTRI_TOP_OPEN_MAX];
    size_t total;
};

static bool consider(struct selection *selection, struct candidate candidate)
{
    struct wtri_min_heap *const heap = &selection->heap;
    selection->total++;
    if (candidate.depth >= NEST_END && candidate.track->depth - candidate.depth > NEST_END)
        return true;
    if (heap->count < WTRI_TOP_OPEN_MAX) {
        selection->candidates[heap->count] = candidate;
        return wtri_min_heap_push(heap, &selection->candidates[heap->count], is_older);
    }
    struct candidate *const youngest = wtri_min_heap_top(heap);
    if (is_older(&candidate, youngest)) {
        *youngest = candidate;
        wtri_min_heap_sink(heap, is_older);
    }
    return true;
}

/* The engine cuts a task's spans only at its first record after a loss, which may never come. */
static bool consider_tracks(struct selection *selection, const struct wtri_track_set *set)
{
    for (const struct wtri_track *track = wtri_table_first(&set->tracks); track;
         track = wtri_table_next(track)) {
        if (track->is_task && track->losses != track->process->losses)
            continue;
        uint32_t depth = track->depth - 1;
        for (const struct wtri_span *span = track->innermost; span; span = span->outer, depth--)
            if (!wtri_span_is_off_cpu(span) &&
                !consider(selection, (struct candidate){span, track, depth}))
                return false;
    }
    return true;
}

/*
 * A loss that names no thread may hold the last exits of any that has been silent since. A feed of
 * rings knows which threads those are, and has made the engine forget them.
 */
static void copy_open_span(struct wtri_top_open_span *open, const struct candidate *candidate,
                           const struct wtri_top_table *table, const struct wtri_top_model *model)
{
    const struct wtri_span *const span = candidate->span;
    open->age = wtri_time_between(span->entry.time, table->time);
    open->is_uncertain = !table->status.reads_rings && model->stray_loss > candidate->track->time;
    open->depth = (int)candidate->depth;
    open->is_in_between = span->outer && span != candidate->track->innermost;
    open->tid = span->entry.thread->tid;
    (void)snprintf(open->thread, sizeof open->thread, "%s", wtri_thread_name(span->entry.thread));
    (void)snprintf(open->name, sizeof open->name, "%s", span->info->display->title);
    struct wtri_text text = {open->arguments, 0, sizeof open->arguments};
    wtri_record_render(&span->entry, &text);
    open->arguments_size = wtri_min(wtri_text_end(&text), sizeof open->arguments - 1);
}

static bool take_open_spans(struct wtri_top_table *table, const struct wtri_top_model *model)
{
    struct selection selection = {.heap.reversed = true};
    struct wtri_min_heap *const heap = &selection.heap;
    const bool is_whole = consider_tracks(&selection, &model->engine.streams) &&
                          consider_tracks(&selection, &model->engine.tasks) &&
                          (table->open = calloc(heap->count + 1, sizeof *table->open)) != NULL;
    table->open_total = selection.total;
    for (table->open_count = is_whole ? heap->count : 0; is_whole && heap->count > 0;) {
        copy_open_span(&table->open[heap->count - 1], wtri_min_heap_top(heap), table, model);
        wtri_min_heap_pop(heap, is_older);
    }
    wtri_buffer_free(&heap->storage, &wtri_libc_allocator);
    return is_whole;
}

int wtri_top_table_take(struct wtri_top_table *table, const struct wtri_feed *feed)
{
    struct wtri_top_model *const model = feed->model;
    const struct wtri_feed_status *const status = &feed->status;
    wtri_top_table_free(table);
    *table = (struct wtri_top_table){.status = *status,
                                     .interval = model->interval,
                                     .number = wtri_top_interval_at(model, model->time),
                                     .has_time = model->has_epoch,
                                     .time = status->end > model->time ? status->end : model->time};
    if (status->state == WTRI_FEED_ENDED)
        wtri_top_model_settle(model);
    const struct period period = choose_period(table, model);
    sum_up_intervals(table, model, period);
    return take_rows(table, model, period) && take_open_spans(table, model) ? 0 : -ENOMEM;
}

struct order {
    enum wtri_top_sort sort;
    bool is_reversed;
};

static int compare_by(const struct wtri_top_row *a, const struct wtri_top_row *b,
                      enum wtri_top_sort sort)
{
    if (sort == WTRI_SORT_NAME)
        return strcmp(a->name, b->name);
    return (a->figures[sort] < b->figures[sort]) - (a->figures[sort] > b->figures[sort]);
}

static int compare_rows(const void *a, const void *b, void *user)
{
    const struct order *const order = user;
    int result = compare_by(a, b, order->sort);
    result = result ? result : compare_by(a, b, WTRI_SORT_TIME);
    result = result ? result : compare_by(a, b, WTRI_SORT_NAME);
    return order->is_reversed ? -result : result;
}

void wtri_top_table_sort(struct wtri_top_table *table, enum wtri_top_sort sort, bool is_reversed)
{
    if (table->row_count > 1)
        qsort_r(table->rows, table->row_count, sizeof *table->rows, compare_rows,
                &(struct order){sort, is_reversed});
}

void wtri_top_table_free(struct wtri_top_table *table)
{
    free(table->rows);
    free(table->open);
    *table = (struct wtri_top_table){0};
}
