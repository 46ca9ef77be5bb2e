#include "spans/query.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PROGRESS_INTERVAL = 64 /* in batches */
};

int wtri_query_open(struct wtri_query *query, wtr_reader *reader, bool is_repeated)
{
    *query = (struct wtri_query){.reader = reader};
    if (is_repeated)
        wtri_reader_keep_inputs(reader);
    return wtri_reader_lift_slice(reader, &query->slice, &query->skip, &query->limit);
}

bool wtri_query_has_filter(const struct wtri_query *query)
{
    return query->slice || query->tasks || query->skip > 0 || query->limit < UINT64_MAX ||
           query->has_foresight;
}

static void set_match(struct wtri_query *query, uint64_t number)
{
    uint8_t bits;
    wtri_spill_read(&query->matches, number / 8, &bits, 1);
    bits |= (uint8_t)(1U << number % 8);
    wtri_spill_write(&query->matches, number / 8, &bits, 1);
}

void wtri_query_pick(struct wtri_query *query, uint64_t number)
{
    set_match(query, number);
    query->has_foresight = true;
}

static bool is_picked(struct wtri_query *query, uint64_t number)
{
    uint8_t bits;
    wtri_spill_read(&query->matches, number / 8, &bits, 1);
    return bits >> number % 8 & 1;
}

bool wtri_span_meets(struct wtri_where *where, const struct wtri_step *step)
{
    return wtri_where_holds_for_span(where, &step->track->innermost->entry, step->record,
                                     step->kind == WTRI_STEP_END ? &step->duration : NULL);
}

static bool is_window_past(const struct wtri_query *query)
{
    return query->position >= query->skip && query->position - query->skip >= query->limit;
}

static bool is_in_window(const struct wtri_query *query)
{
    return query->position >= query->skip && !is_window_past(query);
}

static bool overlaps(const struct wtri_query *query, int64_t start, int64_t end)
{
    return !query->slice || (start <= query->slice->until && end >= query->slice->since);
}

static bool has_task(const struct wtri_query *query, const struct wtri_track *track)
{
    return !query->tasks ||
           (track->is_task && wtri_id_list_has(query->tasks, track->id, track->name));
}

static bool has_thread(const struct wtri_query *query, const struct wtri_thread *thread)
{
    return !query->slice || !query->slice->threads ||
           wtri_slice_has_thread_cached(query->slice, thread);
}

static struct wtri_where *condition_of(const struct wtri_query *query)
{
    return query->slice ? query->slice->where : NULL;
}

/* Tests all but the condition and the window. */
static inline bool has_record(const struct wtri_query *query, const struct wtri_step *step)
{
    return (step->info->is_selected || step->kind == WTRI_STEP_LOSS) &&
           overlaps(query, step->time, step->time) && has_thread(query, step->record->thread);
}

static bool is_in_match(const struct wtri_query *query, const struct wtri_track *track)
{
    const struct wtri_span *span = query->has_foresight ? track->innermost : NULL;
    while (span && !span->is_match)
        span = span->outer;
    return span != NULL;
}

static bool is_content(const struct wtri_query *query, const struct wtri_span *outer)
{
    return query->keeps_contents && query->has_foresight && outer && outer->is_kept;
}

/* Counts a record that has passed the other tests, and says whether it is in the window. */
static bool count(struct wtri_query *query)
{
    const bool is_inside = is_in_window(query);
    query->position++;
    return is_inside;
}

static bool keep_begin(struct wtri_query *query, struct wtri_step *step)
{
    struct wtri_span *const span = step->track->innermost;
    struct wtri_where *const where = condition_of(query);
    const bool may_match = !is_window_past(query) && overlaps(query, step->time, INT64_MAX);
    span->is_match = query->has_foresight ? is_picked(query, span->number) : may_match;
    span->is_kept = span->is_match || is_content(query, span->outer);
    query->open += span->is_kept;
    /* Under a condition, which is on spans, the window counts those that match. */
    step->is_outside = !has_record(query, step) || !(where ? is_in_window(query) : count(query));
    return span->is_kept;
}

static inline bool matches(const struct wtri_query *query, const struct wtri_step *step)
{
    const struct wtri_span *const span = step->track->innermost;
    const wtr_record *const entry = &span->entry;
    struct wtri_where *const where = condition_of(query);
    return (span->info->is_selected || (step->record && step->info->is_selected)) &&
           overlaps(query, entry->time, step->time) && has_task(query, step->track) &&
           (has_thread(query, entry->thread) ||
            (step->stream && has_thread(query, &step->stream->identity->thread))) &&
           (!where || wtri_span_meets(where, step));
}

static bool keep_end(struct wtri_query *query, struct wtri_step *step)
{
    struct wtri_span *const span = step->track->innermost;
    const bool has_condition = condition_of(query) != NULL;
    const bool is_inside = step->record && has_record(query, step);
    bool is_match;
    if (has_condition) {
        is_match = matches(query, step) && count(query) && span->is_match;
        step->is_outside = !is_inside;
    } else {
        step->is_outside = !is_inside || !count(query);
        const bool is_skipped = query->skip > 0 && query->position <= query->skip;
        is_match = span->is_match && !is_skipped && matches(query, step);
    }
    if (!span->is_kept)
        return false;
    query->open--;
    if (!query->has_foresight && !is_match)
        step->kind = WTRI_STEP_DROP;
    else if (!query->has_foresight && query->is_learning)
        set_match(query, span->number);
    return true;
}

static bool keep_wait(const struct wtri_query *query, const struct wtri_step *step)
{
    const struct wtri_wait *const wait = step->wait;
    if (is_content(query, step->track->innermost))
        return true;
    if (!overlaps(query, wait->start, step->time))
        return false;
    if (!wait->cause)
        return step->track->innermost->is_kept;
    const struct wtri_span *const own = step->stream->innermost;
    if (query->has_foresight && own && wtri_span_is_off_cpu(own) && own->is_match)
        return true;
    return (is_in_match(query, step->track) || (!condition_of(query) && is_in_window(query))) &&
           has_thread(query, &step->stream->identity->thread) && has_task(query, step->track) &&
           wait->cause->is_selected;
}

static bool keep_record(struct wtri_query *query, struct wtri_step *step)
{
    struct wtri_where *const where = step->kind == WTRI_STEP_LOSS ? NULL : condition_of(query);
    if (!has_record(query, step) || !has_task(query, step->track))
        step->is_outside = true;
    else if (!where || wtri_where_holds(where, step->record))
        step->is_outside = !count(query);
    else
        step->is_outside =
            !(wtri_is_kernel_role(step->info->role) && is_in_match(query, step->track));
    return !step->is_outside || is_content(query, step->track->innermost);
}

static int filter_step(const struct wtri_step *given, void *user)
{
    struct wtri_query *const query = user;
    struct wtri_step step = *given;
    bool is_kept = true;
    if (step.kind == WTRI_STEP_BEGIN)
        is_kept = keep_begin(query, &step);
    else if (step.kind == WTRI_STEP_END || step.kind == WTRI_STEP_CUT)
        is_kept = keep_end(query, &step);
    else if (step.kind == WTRI_STEP_WAIT)
        is_kept = keep_wait(query, &step);
    else if (step.record)
        is_kept = keep_record(query, &step);
    return is_kept ? query->listener(&step, query->user) : 0;
}

static bool is_done(const struct wtri_query *query, int64_t time)
{
    return query->open == 0 &&
           (is_window_past(query) || (query->slice && time > query->slice->until));
}

int wtri_query_read(struct wtri_query *query, struct wtri_spans *spans)
{
    const wtr_record *records;
    const int count = wtri_reader_next_batch(query->reader, &records);
    if (count <= 0)
        return count;
    return wtri_spans_add(spans, wtri_reader_origin(query->reader), records, (size_t)count) == 0 &&
           !is_done(query, records[count - 1].time);
}

int wtri_query_begin(struct wtri_query *query, struct wtri_spans *spans)
{
    if (wtri_query_has_filter(query)) {
        query->listener = spans->listener;
        query->user = spans->user;
        query->position = query->open = 0;
        spans->infos.select = query->slice ? query->slice->select : NULL;
        spans->listener = filter_step;
        spans->user = query;
    }
    return query->passes++ > 0 ? wtri_reader_rewind(query->reader) : 0;
}

int wtri_query_feed(struct wtri_query *query, struct wtri_spans *spans)
{
    int error = wtri_query_begin(query, spans);
    if (!error)
        for (unsigned batches = 1; (error = wtri_query_read(query, spans)) > 0; batches++)
            if (batches % PROGRESS_INTERVAL == 0)
                wtri_reader_show_progress(query->reader);
    return error;
}

int wtri_query_run(struct wtri_query *query, struct wtri_spans *spans)
{
    int error = wtri_query_feed(query, spans);
    wtri_spans_finish(spans);
    if (!error && query->passes == 1 && !spans->error)
        wtri_reader_note_unknown_name(query->reader);
    if (!error && query->matches.error)
        error = wtri_source_fail(NULL, query->matches.error, "cannot write to $TMPDIR: %s",
                                 strerror(-query->matches.error));
    return error;
}

static int ignore_step(const struct wtri_step *step, void *user)
{
    (void)step, (void)user;
    return 0;
}

int wtri_query_foresee(struct wtri_query *query)
{
    int error = 0;
    if (wtri_query_has_filter(query) && !(query->is_learning && query->passes > 0)) {
        struct wtri_spans spans = {.listener = ignore_step};
        query->is_learning = true;
        wtri_reader_keep_inputs(query->reader);
        error = wtri_query_run(query, &spans);
        if (!error && spans.error)
            error = wtri_source_errno(NULL, spans.error);
        wtri_spans_free(&spans);
    }
    query->has_foresight = wtri_query_has_filter(query);
    return error;
}

void wtri_query_free(struct wtri_query *query)
{
    free(query->tasks);
    wtri_spill_free(&query->matches);
}
