#include "spans/stats.h"

#include <errno.h>
#include <stdlib.h>

/* The functions that return a bool return false if out of memory. */

/* What the `user` of a tracepoint's info points to, so that a record costs no look-up. */
struct tally {
    uint64_t count, bytes;
    struct wtri_span_row *span; /* NULL until it is needed, and with `by` */
    bool has_indexes;
    struct wtri_by_indexes indexes;
};

static struct wtri_thread_row *get_overflow_row(struct wtri_stats *stats)
{
    static const struct wtri_traced_process no_process;
    struct wtri_thread_row *const row =
        wtri_table_find_or_add(&stats->threads.table, "", 1, sizeof *row);
    if (row && !row->name)
        *row = (struct wtri_thread_row){.process = &no_process, .name = strdup("(other threads)")};
    return row && row->name ? row : NULL;
}

/* Points the stream's `user` to its row, and gives that the stream's name. */
static bool name_thread(struct wtri_stats *stats, struct wtri_track *stream)
{
    struct wtri_table *const table = &stats->threads.table;
    const uint64_t key[] = {(uintptr_t)stream->process, stream->id};
    struct wtri_thread_row *row = wtri_table_find(table, key, sizeof key);
    if (!row && table->count >= WTRI_THREAD_ROWS_MAX)
        return (stream->user.pointer = get_overflow_row(stats)) != NULL;
    if (!row && !(row = wtri_table_add(table, key, sizeof key, sizeof *row)))
        return false;
    free(row->name);
    *row = (struct wtri_thread_row){stream->process, stream->thread->tid, stream->id,
                                    strdup(stream->name), row->counts};
    stream->user.pointer = row;
    return row->name != NULL;
}

static inline void count_time(struct wtri_stats *stats, int64_t time)
{
    if (WTRI_UNLIKELY(time < stats->start))
        stats->start = time;
    stats->end = time > stats->end ? time : stats->end;
}

static void count_loss(struct wtri_counts *counts, const wtr_record *record)
{
    if (record->tracepoint == &wtri_lost_buffers_tracepoint)
        counts->lost_buffers += record->lost;
    else
        counts->lost += record->lost;
}

WTRI_INLINE void count_record(struct wtri_stats *stats, struct wtri_thread_row *thread,
                              const struct wtri_tracepoint_info *info, const wtr_record *record)
{
    struct tally *const tally = info->user;
    tally->count++;
    tally->bytes += wtri_record_size(record);
    thread->counts.records++;
    count_time(stats, record->time);
}

static struct wtri_span_row *get_plain_row(struct wtri_stats *stats,
                                           const struct wtri_display_name *display)
{
    struct wtri_span_row *const row =
        wtri_table_find_or_add(&stats->spans.table, &display, sizeof(void *), sizeof *row);
    if (row)
        row->display = display;
    return row;
}

static void take_values(struct wtri_stats *stats, struct wtri_group *group,
                        const struct wtri_tracepoint_info *info, const wtr_record *record)
{
    struct tally *const tally = info->user;
    if (!tally->has_indexes)
        tally->indexes = wtri_by_find(&stats->by, info->tracepoint);
    tally->has_indexes = true;
    wtri_group_take(group, &stats->by, &tally->indexes, record);
}

/* `span` is NULL for an exit without an entry. */
static struct wtri_span_row *get_group_row(struct wtri_stats *stats, const struct wtri_span *span,
                                           const struct wtri_step *step)
{
    const struct wtri_display_name *const display = (span ? span->info : step->info)->display;
    struct wtri_group group;
    memset(group.has, 0, sizeof group.has);
    if (span)
        take_values(stats, &group, span->info, &span->entry);
    if (step->record)
        take_values(stats, &group, step->info, step->record);
    uint8_t key[8 + WTRI_GROUP_KEY_MAX];
    const size_t size =
        (size_t)(wtri_group_key(&group, &stats->by, wtri_store(key, display->number, 8)) - key);
    struct wtri_table *const table = &stats->spans.table;
    struct wtri_span_row *row = wtri_table_find(table, key, size);
    if (WTRI_LIKELY(row))
        return row;
    if (table->count >= WTRI_GROUPS_MAX || stats->slowest_size > WTRI_GROUPS_SIZE_MAX) {
        stats->has_further_groups = true;
        return get_plain_row(stats, display);
    }
    const size_t group_size = offsetof(struct wtri_group, values[stats->by.count]);
    if (!(row = wtri_table_add(table, key, size, sizeof *row + sizeof group)))
        return NULL;
    row->display = display;
    row->group = memcpy(row + 1, &group, group_size);
    wtri_group_move(row->group, &stats->by, wtri_table_key(row).at + 8);
    return row;
}

static inline struct wtri_span_row *
get_span_row(struct wtri_stats *stats, const struct wtri_span *span, const struct wtri_step *step)
{
    const struct wtri_tracepoint_info *const info = span ? span->info : step->info;
    struct tally *const tally = info->user;
    if (WTRI_LIKELY(tally->span))
        return tally->span;
    if (stats->by.count > 0)
        return get_group_row(stats, span, step);
    return tally->span = get_plain_row(stats, info->display);
}

static bool keep_slowest(struct wtri_stats *stats, struct wtri_span_row *row,
                         const struct wtri_step *step)
{
    stats->slowest_size -= row->slowest.capacity;
    const bool is_copied = wtri_span_copy(&row->slowest, step) != NULL;
    stats->slowest_size += row->slowest.capacity;
    return is_copied;
}

/* The functions for steps return 0 or -ENOMEM. `thread` is NULL if no record is to be counted. */

/* An entry is counted only now that its span is known to be kept. */
__attribute__((noinline)) static int
count_span(struct wtri_stats *stats, const struct wtri_step *step, struct wtri_thread_row *thread)
{
    const struct wtri_span *const span = step->track->innermost;
    if (span->user.pointer)
        count_record(stats, span->user.pointer, span->info, &span->entry);
    if (thread)
        count_record(stats, thread, step->info, step->record);
    struct wtri_span_row *const row = get_span_row(stats, span, step);
    if (WTRI_UNLIKELY(!row))
        return -ENOMEM;
    if (WTRI_UNLIKELY(step->kind == WTRI_STEP_CUT)) {
        row->unmatched_entries++;
        return 0;
    }
    if (WTRI_UNLIKELY(step->duration > row->durations.max || row->durations.count == 0) &&
        !keep_slowest(stats, row, step))
        return -ENOMEM;
    row->self_time += step->self_time;
    for (size_t i = 0; WTRI_UNLIKELY(span->has_waited) && i < WTRI_WAIT_KINDS; i++)
        row->waited[i] += span->waited[i];
    return wtri_histogram_add(&row->durations, step->duration) ? 0 : -ENOMEM;
}

__attribute__((noinline)) static int
count_other(struct wtri_stats *stats, const struct wtri_step *step, struct wtri_thread_row *thread)
{
    if (step->kind == WTRI_STEP_RENAME)
        return name_thread(stats, step->track) ? 0 : -ENOMEM;
    if (!thread || step->kind == WTRI_STEP_DROP)
        return 0;
    if (step->kind == WTRI_STEP_LOSS) {
        count_loss(&thread->counts, step->record);
        count_loss(&stats->counts, step->record);
        count_time(stats, step->time);
        return 0;
    }
    count_record(stats, thread, step->info, step->record);
    if (step->kind == WTRI_STEP_UNMATCHED_EXIT) {
        struct wtri_span_row *const row = get_span_row(stats, NULL, step);
        if (!row)
            return -ENOMEM;
        row->unmatched_exits++;
    }
    const bool is_sample = step->info->role == WTRI_ROLE_SAMPLE && !stats->skips_functions;
    return !is_sample || wtri_profile_add(&stats->profile, &stats->functions.table,
                                          step->info->display, step->record)
               ? 0
               : -ENOMEM;
}

WTRI_INLINE int count_step(struct wtri_stats *stats, const struct wtri_step *step,
                           struct wtri_thread_row *thread)
{
    if (step->kind == WTRI_STEP_BEGIN) {
        step->track->innermost->user.pointer = thread;
        return 0;
    }
    if (step->kind == WTRI_STEP_END || step->kind == WTRI_STEP_CUT)
        return count_span(stats, step, thread);
    return count_other(stats, step, thread);
}

__attribute__((noinline)) static int count_first_step(struct wtri_stats *stats,
                                                      const struct wtri_step *step)
{
    return name_thread(stats, step->stream) ? count_step(stats, step, step->stream->user.pointer)
                                            : -ENOMEM;
}

static int handle_step(const struct wtri_step *step, void *stats)
{
    if (WTRI_UNLIKELY(!step->record || step->is_outside))
        return count_step(stats, step, NULL);
    struct wtri_thread_row *const thread = step->stream->user.pointer;
    return WTRI_LIKELY(thread) ? count_step(stats, step, thread) : count_first_step(stats, step);
}

void wtri_stats_open(struct wtri_stats *stats, const wtr_reader *reader, const struct wtri_by *by)
{
    *stats = (struct wtri_stats){.pairing = {.listener = handle_step,
                                             .user = stats,
                                             .infos.user_size = sizeof(struct tally)},
                                 .by = *by,
                                 .start = INT64_MAX,
                                 .end = INT64_MIN,
                                 .profile.symbols.reader = reader};
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_tracepoints(const void *first, const void *second)
{
    const struct wtri_tracepoint_row *const a = *(const void *const *)first;
    const struct wtri_tracepoint_row *const b = *(const void *const *)second;
    int order = descending(a->count, b->count);
    if (order == 0)
        order = strcmp(a->display->title, b->display->title);
    return order != 0 ? order : a->kind - b->kind;
}

static int compare_spans(const void *first, const void *second)
{
    const struct wtri_span_row *const a = *(const void *const *)first;
    const struct wtri_span_row *const b = *(const void *const *)second;
    int order = descending(a->durations.total, b->durations.total);
    if (order == 0)
        order = strcmp(a->display->title, b->display->title);
    if (order != 0)
        return order;
    const struct wtri_cursor a_key = wtri_table_key(a);
    const struct wtri_cursor b_key = wtri_table_key(b);
    return a_key.left != b_key.left ? descending(a_key.left, b_key.left)
                                    : memcmp(a_key.at, b_key.at, a_key.left);
}

static int compare_threads(const void *first, const void *second)
{
    const struct wtri_thread_row *const a = *(const void *const *)first;
    const struct wtri_thread_row *const b = *(const void *const *)second;
    int order = descending(a->counts.records, b->counts.records);
    if (order == 0)
        order = descending(b->process->pid, a->process->pid);
    return order != 0 ? order : descending(b->stream, a->stream);
}

static int compare_functions(const void *first, const void *second)
{
    const struct wtri_function_row *const a = *(const void *const *)first;
    const struct wtri_function_row *const b = *(const void *const *)second;
    int order = strcmp(a->display->title, b->display->title);
    if (order == 0)
        order = descending(a->period, b->period);
    if (order == 0)
        order = descending(a->total_period, b->total_period);
    if (order == 0)
        order = strcmp(a->module, b->module);
    return order != 0 ? order
                      : strcmp(a->function ? a->function : "", b->function ? b->function : "");
}

/* A filter can leave a thread's row empty, by dropping the spans that it was added for. */
static bool has_counts(const void *thread)
{
    const struct wtri_counts *const counts = &((const struct wtri_thread_row *)thread)->counts;
    return counts->records > 0 || counts->lost > 0 || counts->lost_buffers > 0;
}

/* `is_shown` may be NULL. */
static bool sort(struct wtri_rows *rows, int (*compare)(const void *, const void *),
                 bool (*is_shown)(const void *row))
{
    if (!(rows->sorted = calloc(rows->table.count + 1, sizeof(void *))))
        return false;
    const void **at = rows->sorted;
    for (const void *row = wtri_table_first(&rows->table); row; row = wtri_table_next(row))
        if (!is_shown || is_shown(row))
            *at++ = row;
    qsort(rows->sorted, (size_t)(at - rows->sorted), sizeof(void *), compare);
    return true;
}

static bool add_up_tallies(struct wtri_stats *stats)
{
    for (const struct wtri_tracepoint_info *info =
             wtri_table_first(&stats->pairing.infos.by_tracepoint);
         info; info = wtri_table_next(info)) {
        const struct tally *const tally = info->user;
        if (tally->count == 0)
            continue;
        const uint8_t kind = info->tracepoint->definition.kind;
        const struct wtri_display_name *const display = info->base->display;
        const uint64_t key = (uint64_t)display->number << 8 | kind;
        struct wtri_tracepoint_row *const row =
            wtri_table_find_or_add(&stats->tracepoints.table, &key, sizeof key, sizeof *row);
        if (!row)
            return false;
        *row = (struct wtri_tracepoint_row){display, kind, row->count + tally->count,
                                            row->bytes + tally->bytes};
        stats->counts.records += tally->count;
        stats->bytes += tally->bytes;
    }
    return true;
}

int wtri_stats_finish(struct wtri_stats *stats)
{
    const bool is_whole = stats->pairing.error == 0 && add_up_tallies(stats) &&
                          sort(&stats->tracepoints, compare_tracepoints, NULL) &&
                          sort(&stats->spans, compare_spans, NULL) &&
                          sort(&stats->threads, compare_threads, has_counts) &&
                          sort(&stats->functions, compare_functions, NULL);
    return is_whole ? 0 : -ENOMEM;
}

static void free_rows(struct wtri_rows *rows)
{
    wtri_table_free(&rows->table);
    free(rows->sorted);
}

void wtri_stats_free(struct wtri_stats *stats)
{
    for (struct wtri_span_row *row = wtri_table_first(&stats->spans.table); row;
         row = wtri_table_next(row)) {
        wtri_histogram_free(&row->durations);
        wtri_buffer_free(&row->slowest, &wtri_libc_allocator);
    }
    for (struct wtri_thread_row *row = wtri_table_first(&stats->threads.table); row;
         row = wtri_table_next(row))
        free(row->name);
    free_rows(&stats->tracepoints);
    free_rows(&stats->spans);
    free_rows(&stats->threads);
    free_rows(&stats->functions);
    wtri_profile_free(&stats->profile);
    wtri_spans_free(&stats->pairing);
}
