/* wtr_reader_record_table and wtr_reader_span_table: which rows and columns they have. */
#include "common/format/names.h"
#include "common/spans/public_span.h"
#include "reader/tracepoints.h"
#include "spans/span_reader.h"
#include "table/arrow_batch.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LOSSES "wtr.lost"

enum fixed_column {
    TIME,
    PID,
    TID,
    THREAD,
    TASK,
    EXTRA /* then come those that depend on the kind of table, and then the arguments */
};

/* What the table makes of a tracepoint. */
struct recent {
    const struct wtri_tracepoint *tracepoint;
    const int32_t *columns; /* NULL if its records are no rows */
};

struct table {
    wtr_reader *reader;
    char *label; /* NULL for all records */
    bool is_of_spans, is_of_losses, has_kinds;
    struct wtri_layout layout;
    struct wtri_span_reader spans;
    struct recent recent[256]; /* a direct-mapped cache, by a record's id */

    struct wtri_arrow_batch batch;
    struct wtri_queue full; /* of struct ArrowArray; one step of the span engine may fill several */
    int result;             /* of the latest step: 1, 0 at the end, or a negative errno */
    char message[512];

    struct wtri_omissions omissions;
    uint64_t shortened, unplaced; /* records, and arguments without a column */
};

static int fail_for_memory(void)
{
    return wtri_source_errno(NULL, -ENOMEM);
}

static bool seal_batch(struct table *table)
{
    struct ArrowArray array;
    if (!wtri_arrow_batch_export(&table->batch, &array))
        return false;
    if (wtri_queue_push(&table->full, &array, sizeof array, &wtri_libc_allocator))
        return true;
    array.release(&array);
    return false;
}

WTRI_INLINE bool begin_row(struct table *table, const wtr_record *record, uint64_t task)
{
    struct wtri_arrow_batch *const batch = &table->batch;
    if (WTRI_UNLIKELY(!batch->columns) && !wtri_arrow_batch_open(batch))
        return false;
    const char *const thread = wtri_thread_name(record->thread);
    wtri_arrow_set_word(batch, TIME, (uint64_t)record->time);
    wtri_arrow_set_word(batch, PID, record->thread->pid);
    wtri_arrow_set_word(batch, TID, record->thread->tid);
    wtri_arrow_set_string(batch, THREAD, thread, strlen(thread));
    if (task != 0)
        wtri_arrow_set_word(batch, TASK, task);
    return true;
}

static inline bool end_row(struct table *table)
{
    table->batch.rows++;
    return WTRI_LIKELY(!wtri_arrow_batch_is_full(&table->batch)) || seal_batch(table);
}

/* The fast path for an integer or a short string. False, having done nothing, for any other. */
WTRI_INLINE bool set_plain_arg(struct wtri_arrow_batch *batch, size_t column,
                               const struct wtri_piece *piece, struct wtri_cursor *args)
{
    const uint8_t *const at = args->at;
    size_t size;
    if (piece->shortcut == WTRI_SHORTCUT_STRING) {
        if (args->left == 0 || *at >= WTRI_SIZE_LONG || (size = 1U + *at) > args->left)
            return false;
        wtri_arrow_set_string(batch, column, at + 1, *at);
    } else {
        size = piece->conversion.bits == 64 || piece->shortcut == WTRI_SHORTCUT_POINTER ? 8 : 4;
        if (piece->shortcut == WTRI_SHORTCUT_NONE || piece->shortcut == WTRI_SHORTCUT_COUNTED ||
            size > args->left)
            return false;
        const uint64_t word = size == 8 ? wtri_load(at, 8) : wtri_load(at, 4);
        wtri_arrow_set_word(batch, column,
                            piece->shortcut == WTRI_SHORTCUT_INT ? (uint64_t)(int32_t)word : word);
    }
    args->at += size;
    args->left -= size;
    return true;
}

/* A minimal record has no arguments, so its cells stay null. */
static inline void set_args(struct table *table, const wtr_record *record, const int32_t *columns)
{
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    const size_t count = record->args_size > 0 ? wtri_arg_count(record->tracepoint) : 0;
    const struct wtri_piece *const pieces = record->tracepoint->pieces;
    struct wtri_value value;
    for (size_t i = 0; i < count; i++) {
        if (pieces && columns[i] >= 0 &&
            set_plain_arg(&table->batch, (size_t)columns[i], &pieces[i], &args))
            continue;
        if (wtri_take_arg(record, i, &args, &value) && columns[i] >= 0)
            wtri_arrow_set_value(&table->batch, (size_t)columns[i], &value);
        table->unplaced += columns[i] == WTRI_NO_COLUMN;
    }
    table->shortened += record->cut;
}

/* NULL if out of memory. A span's ends are wanted whatever their names. */
static inline const struct recent *look_up(struct table *table, const wtr_record *record)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct recent *const recent = &table->recent[record->id % WTRI_COUNT(table->recent)];
    if (WTRI_LIKELY(recent->tracepoint == tracepoint))
        return recent;
    const bool is_exit = table->is_of_spans && tracepoint->definition.kind == WTR_KIND_EXIT;
    const bool is_wanted =
        table->is_of_spans || !table->label || strcmp(tracepoint->label, table->label) == 0;
    const int32_t *const columns =
        is_wanted ? wtri_layout_find(&table->layout, tracepoint, is_exit) : NULL;
    if (is_wanted && !columns)
        return NULL;
    *recent = (struct recent){tracepoint, columns};
    return recent;
}

static void set_text(struct table *table, size_t column, const char *text)
{
    wtri_arrow_set_string(&table->batch, column, text, strlen(text));
}

static bool add_loss(struct table *table, const wtr_record *record)
{
    if (!table->is_of_losses) {
        wtri_omissions_add_loss(&table->omissions, record);
        return true;
    }
    if (!begin_row(table, record, 0))
        return false;
    wtri_arrow_set_word(&table->batch, EXTRA, record->lost);
    set_text(table, EXTRA + 1, record->tracepoint->counts_buffers ? "buffers" : "records");
    return end_row(table);
}

static inline bool add_record(struct table *table, const wtr_record *record)
{
    const struct wtri_definition *const definition = &record->tracepoint->definition;
    if (WTRI_UNLIKELY(definition->kind == WTR_KIND_LOST))
        return add_loss(table, record);
    const struct recent *const recent = look_up(table, record);
    if (!recent || !recent->columns || table->is_of_losses)
        return recent != NULL;
    if (!begin_row(table, record, definition->task_arg ? wtr_record_task(record) : 0))
        return false;
    if (table->has_kinds)
        set_text(table, EXTRA, wtri_kind_name(definition->kind));
    if (table->label)
        set_args(table, record, recent->columns);
    else
        set_text(table, EXTRA + 1, record->tracepoint->label);
    return end_row(table);
}

static int add_span(const wtr_span *span, void *user)
{
    struct table *const table = user;
    const wtr_record *const ends[] = {wtr_span_entry(span), wtr_span_exit(span)};
    if (!begin_row(table, ends[0], wtr_span_task(span)))
        return -ENOMEM;
    wtri_arrow_set_word(&table->batch, EXTRA, span->end->duration);
    wtri_arrow_set_word(&table->batch, EXTRA + 1, span->end->self_time);
    for (size_t i = 0; i < WTRI_COUNT(ends) && ends[i]; i++) {
        const struct recent *const recent = look_up(table, ends[i]);
        if (!recent || !recent->columns) /* the ends of a span are always wanted */
            return -ENOMEM;
        set_args(table, ends[i], recent->columns);
    }
    return end_row(table) ? 0 : -ENOMEM;
}

/* These return 1, 0 at the end, or an error with the message set. */

static int read_records(struct table *table)
{
    const wtr_record *records;
    const int count = wtri_reader_next_batch(table->reader, &records);
    for (int i = 0; i < count; i++)
        if (!add_record(table, &records[i]))
            return fail_for_memory();
    if (count == 0)
        wtri_omissions_report(&table->omissions, table->reader);
    return count > 0 ? 1 : count;
}

static int step(struct table *table)
{
    const int result =
        table->is_of_spans ? wtri_span_reader_step(&table->spans) : read_records(table);
    if (result != 0)
        return result;
    if (table->spans.stopped_by != 0 || (table->batch.rows > 0 && !seal_batch(table)))
        return fail_for_memory();
    const struct wtri_source *const source = wtri_reader_first_source(table->reader);
    if (table->shortened > 0)
        wtri_source_notice(source, WTR_NOTE,
                           "records whose strings or blobs were shortened: %" PRIu64,
                           table->shortened);
    if (table->unplaced > 0)
        wtri_source_notice(
            source, WTR_NOTE,
            "arguments that are left out, since no column was foreseen for them: %" PRIu64,
            table->unplaced);
    return 0;
}

static int keep_failure(struct table *table, int error)
{
    (void)snprintf(table->message, sizeof table->message, "%s", wtr_reader_error_message());
    return table->result = error;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    struct table *const table = stream->private_data;
    return wtri_arrow_schema_export(&table->layout, out) ? 0
                                                         : -keep_failure(table, fail_for_memory());
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct table *const table = stream->private_data;
    while (table->full.count == 0 && table->result > 0)
        if ((table->result = step(table)) < 0)
            keep_failure(table, table->result);
    *out = (struct ArrowArray){0};
    if (table->full.count == 0)
        return -table->result;
    *out = *(struct ArrowArray *)wtri_queue_at(&table->full, 0, sizeof *out);
    wtri_queue_pop(&table->full);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const struct table *const table = stream->private_data;
    return table->result < 0 ? table->message : NULL;
}

static void free_table(struct table *table)
{
    for (size_t i = 0; i < table->full.count; i++) {
        struct ArrowArray *const array = wtri_queue_at(&table->full, i, sizeof *array);
        array->release(array);
    }
    wtri_buffer_free(&table->full.items, &wtri_libc_allocator);
    wtri_arrow_batch_free(&table->batch);
    wtri_span_reader_close(&table->spans);
    wtri_layout_free(&table->layout);
    free(table->label);
    free(table);
}

static void release(struct ArrowArrayStream *stream)
{
    struct table *const table = stream->private_data;
    wtr_reader *const reader = table->reader;
    free_table(table);
    wtr_reader_close(reader);
    stream->release = NULL;
}

static bool add_fixed_columns(struct table *table)
{
    struct wtri_layout *const layout = &table->layout;
    if (!wtri_layout_add_fixed(layout, "time", WTRI_COLUMN_TIME) ||
        !wtri_layout_add_fixed(layout, "pid", WTR_ARG_INT) ||
        !wtri_layout_add_fixed(layout, "tid", WTR_ARG_UINT) ||
        !wtri_layout_add_fixed(layout, "thread", WTR_ARG_STRING) ||
        !wtri_layout_add_fixed(layout, "task", WTR_ARG_UINT))
        return false;
    if (table->is_of_spans)
        return wtri_layout_add_fixed(layout, "duration_ns", WTR_ARG_INT) &&
               wtri_layout_add_fixed(layout, "self_ns", WTR_ARG_INT);
    if (table->is_of_losses)
        return wtri_layout_add_fixed(layout, "count", WTR_ARG_UINT) &&
               wtri_layout_add_fixed(layout, "unit", WTR_ARG_STRING);
    return (!table->has_kinds || wtri_layout_add_fixed(layout, "kind", WTR_ARG_STRING)) &&
           (table->label || wtri_layout_add_fixed(layout, "tracepoint", WTR_ARG_STRING));
}

/* Whether the tracepoint's records, or for spans its entries, make rows. */
static bool makes_rows(const struct table *table, const struct wtri_tracepoint *tracepoint)
{
    const bool has_label = strcmp(tracepoint->label, table->label) == 0;
    if (!table->is_of_spans)
        return has_label;
    return tracepoint->definition.kind == WTR_KIND_ENTRY &&
           (has_label ||
            (wtri_is_method_trace(tracepoint) && fnmatch("mt.*.*", table->label, 0) == 0));
}

/* Adds the columns of the exits that close `entry` by its name. */
static bool add_exit_columns(struct table *table, const struct wtri_tracepoint_list *all,
                             const struct wtri_tracepoint *entry)
{
    struct wtri_tracepoint_infos infos = {0};
    const struct wtri_tracepoint_info *const own = wtri_tracepoint_info_get(&infos, entry);
    bool is_whole = own != NULL;
    for (size_t i = 0; is_whole && i < all->count; i++) {
        const struct wtri_tracepoint *const exit = wtri_tracepoint_at(all, i);
        if (exit->definition.kind != WTR_KIND_EXIT)
            continue;
        const struct wtri_tracepoint_info *const info = wtri_tracepoint_info_get(&infos, exit);
        is_whole = info && (info->groups[WTRI_MATCH_NAME] != own->groups[WTRI_MATCH_NAME] ||
                            wtri_layout_add_args(&table->layout, exit, true));
    }
    wtri_tracepoint_infos_free(&infos);
    return is_whole;
}

static int add_named_columns(struct table *table, const struct wtri_tracepoint_list *all)
{
    const struct wtri_tracepoint *first = NULL;
    for (size_t i = 0; i < all->count; i++) {
        const struct wtri_tracepoint *const tracepoint = wtri_tracepoint_at(all, i);
        if (!makes_rows(table, tracepoint))
            continue;
        first = first ? first : tracepoint;
        table->has_kinds |= tracepoint->definition.kind != first->definition.kind;
    }
    if (!first)
        return wtri_source_fail(
            wtri_reader_first_source(table->reader), -EINVAL, "it has no %s '%.200s'%s",
            table->is_of_spans ? "span" : "tracepoint", table->label,
            wtri_reader_selection(table->reader) ? " among those that are selected" : "");
    bool is_whole = add_fixed_columns(table);
    for (size_t i = 0; is_whole && i < all->count; i++)
        if (makes_rows(table, wtri_tracepoint_at(all, i)))
            is_whole = wtri_layout_add_args(&table->layout, wtri_tracepoint_at(all, i), false);
    return is_whole && (!table->is_of_spans || add_exit_columns(table, all, first))
               ? 0
               : fail_for_memory();
}

static int add_columns(struct table *table)
{
    table->has_kinds = !table->label;
    if (!table->label || table->is_of_losses)
        return add_fixed_columns(table) ? 0 : fail_for_memory();
    struct wtri_tracepoint_list all = {0};
    int error = wtri_reader_load_catalogs(table->reader);
    if (!error && !(error = wtri_tracepoint_list_add(&all, &wtri_unknown_tracepoint)) &&
        !(error = wtri_tracepoint_list_add_defined(&all, table->reader))) {
        wtri_tracepoint_list_sort(&all);
        error = add_named_columns(table, &all);
    }
    wtri_tracepoint_list_free(&all);
    return error;
}

static int open_table(wtr_reader *reader, const char *label, bool is_of_spans,
                      struct ArrowArrayStream *out)
{
    int error =
        wtri_reader_require(reader, WTRI_NEEDS_END | (is_of_spans ? WTRI_NEEDS_FORWARD : 0));
    if (error)
        return error;
    if (!out || (is_of_spans && !label))
        return wtri_source_fail(NULL, -EINVAL, "an argument is NULL");
    struct table *const table = calloc(1, sizeof *table);
    if (!table || (label && !(table->label = strdup(label)))) {
        free(table);
        return fail_for_memory();
    }
    table->reader = reader;
    table->is_of_spans = is_of_spans;
    table->is_of_losses = !is_of_spans && label && strcmp(label, LOSSES) == 0;
    table->batch.layout = &table->layout;
    table->spans = (struct wtri_span_reader){add_span, table, .label = table->label};
    table->result = 1;
    if ((error = add_columns(table)) ||
        (is_of_spans && (error = wtri_span_reader_open(&table->spans, reader))))
        free_table(table);
    else
        *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, table};
    return error;
}

int wtr_reader_record_table(wtr_reader *reader, const char *tracepoint,
                            struct ArrowArrayStream *out)
{
    return open_table(reader, tracepoint, false, out);
}

int wtr_reader_span_table(wtr_reader *reader, const char *tracepoint, struct ArrowArrayStream *out)
{
    return open_table(reader, tracepoint, true, out);
}
