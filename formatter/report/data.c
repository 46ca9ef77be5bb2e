#include "report/data.h"

#include "output/event_text.h"
#include "output/json.h"
#include "symbols/history.h"

#include <inttypes.h>

/* The bytes that each list may take. With those of span_data.c they stay below 7,500,000. */
enum {
    SHORT_LIST_ROOM = 50000,
    ENDING_ROOM = 500000,
    FLAME_ROOM = 1600000,
    COUNTERS_ROOM = 900000,
    TRACEPOINTS_ROOM = 100000
};

/* A row, and what it belongs to. */
struct item {
    const struct wtri_overview *overview;
    const void *row;
    size_t index;
};

static void put_invocation(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_invocation *const invocation = item;
    (void)writer;
    wtri_data_text(out, "{\"version\":", WTRI_VERSION);
    wtri_data_text(out, ",\"dat\":", invocation->dat);
    wtri_data_text(out, ",\"sysroot\":", invocation->sysroot);
    wtri_data_text(out, ",\"since\":", invocation->since);
    wtri_data_text(out, ",\"until\":", invocation->until);
    wtri_data_text(out, ",\"thread\":", invocation->thread);
    wtri_text_printf(out, ",\"damaged\":%s", invocation->is_damaged ? "true" : "false");
}

static void put_summary(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_overview *const overview = item;
    const struct wtri_stats *const stats = &overview->stats;
    (void)writer;
    if (wtri_stats_has_times(stats))
        wtri_text_printf(out, ",\"start\":\"%" PRId64 "\"", stats->start);
    else
        wtri_text_string(out, ",\"start\":null");
    wtri_json_number(out, ",\"duration\":", wtri_stats_duration(stats));
    wtri_json_number(out, ",\"records\":", stats->counts.records);
    wtri_json_number(out, ",\"bytes\":", stats->bytes);
    wtri_json_number(out, ",\"lost\":", stats->counts.lost);
    wtri_json_number(out, ",\"lost_buffers\":", stats->counts.lost_buffers);
    wtri_data_numbers(out, ",\"records_by_time\":", overview->records, WTRI_TIME_COLUMNS);
    wtri_data_numbers(out, ",\"lost_by_time\":", overview->lost, WTRI_TIME_COLUMNS);
    wtri_text_printf(out, ",\"flame_is_full\":%s", overview->flame.is_full ? "true" : "false");
    wtri_json_number(out, ",\"counter_values_left_out\":", overview->counters.left_out);
}

static void put_ending(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    static const char *const states[] = {[WTRI_ENDING_IDLE] = "idle",
                                         [WTRI_ENDING_BUSY] = "busy",
                                         [WTRI_ENDING_HUNG] = "hung",
                                         [WTRI_ENDING_CRASHED] = "crashed"};
    const struct wtri_ending *const ending = item;
    (void)writer;
    wtri_json_string(out, ",\"ending\":{\"state\":", states[ending->state]);
    wtri_data_text(out, ",\"thread\":", ending->thread);
    wtri_text_printf(out, ",\"tid\":\"%" PRIu64 "\",\"signal\":\"", ending->tid);
    if (ending->signal)
        wtri_put_signal(out, ending->signal);
    wtri_data_text(out, "\",\"span\":", ending->span);
    wtri_json_number(out, ",\"age\":", ending->age);
    wtri_json_number(out, ",\"threads_left_out\":", ending->left_out);
    wtri_text_char(out, '}');
}

static void write_strings(struct wtri_data_writer *writer, const struct wtri_invocation *invocation)
{
    wtri_data_begin_list(writer, "inputs", SHORT_LIST_ROOM);
    for (size_t i = 0; i < invocation->input_count; i++)
        wtri_data_row(writer, wtri_data_put_text, invocation->inputs[i]);
    wtri_data_end_list(writer, 0);
    wtri_data_begin_list(writer, "messages", SHORT_LIST_ROOM);
    for (size_t at = 0; at < invocation->messages.left;) {
        const char *const message = (const char *)invocation->messages.at + at;
        wtri_data_row(writer, wtri_data_put_text, message);
        at += strlen(message) + 1;
    }
    wtri_data_end_list(writer, 0);
}

static void put_line(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_cursor *const line = item;
    (void)writer;
    wtri_data_bytes(out, "", line->at, line->left);
}

static void write_ending(struct wtri_data_writer *writer, const struct wtri_ending *ending)
{
    const struct wtri_buffer *const text = &ending->printer.writer.bytes;
    wtri_data_piece(writer, put_ending, ending);
    wtri_data_begin_list(writer, "ending_lines", ENDING_ROOM);
    for (struct wtri_cursor rest = wtri_cursor_over(text->bytes, text->size); rest.left > 0;) {
        const struct wtri_cursor line = wtri_data_take_line(&rest);
        wtri_data_row(writer, put_line, &line);
    }
    wtri_data_end_list(writer, 0);
}

static void put_process(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_traced_process *const process = item;
    (void)writer;
    wtri_data_text(out, "{\"name\":", process->name);
    wtri_json_number(out, ",\"pid\":", process->pid);
    wtri_text_char(out, '}');
}

static void put_loss(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_thread_row *const row = item;
    (void)writer;
    wtri_data_text(out, "{\"thread\":", row->name);
    wtri_text_printf(out, ",\"tid\":\"%" PRIu64 "\"", row->tid);
    wtri_json_number(out, ",\"records\":", row->counts.records);
    wtri_json_number(out, ",\"lost\":", row->counts.lost);
    wtri_json_number(out, ",\"lost_buffers\":", row->counts.lost_buffers);
    wtri_text_char(out, '}');
}

static void write_processes(struct wtri_data_writer *writer, const struct wtri_stats *stats)
{
    wtri_data_begin_list(writer, "processes", SHORT_LIST_ROOM);
    for (const struct wtri_traced_process *process = wtri_table_first(&stats->pairing.processes);
         process; process = wtri_table_next(process))
        if (process->pid != WTRI_KERNEL_PID)
            wtri_data_row(writer, put_process, process);
    wtri_data_end_list(writer, 0);
    wtri_data_begin_list(writer, "losses", SHORT_LIST_ROOM);
    for (const void *const *at = stats->threads.sorted; *at; at++) {
        const struct wtri_thread_row *const row = *at;
        if (row->counts.lost > 0 || row->counts.lost_buffers > 0)
            wtri_data_row(writer, put_loss, row);
    }
    wtri_data_end_list(writer, 0);
}

static void put_tree(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_flame_tree *const tree = item;
    (void)writer;
    wtri_data_text(out, "{\"event\":", tree->root.name);
    wtri_json_number(out, ",\"root\":", tree->root.index);
    wtri_json_number(out, ",\"samples\":", tree->seen);
    wtri_json_number(out, ",\"picked\":", tree->picked);
    wtri_text_printf(out, ",\"is_time\":%s}", tree->is_time ? "true" : "false");
}

static void put_frame(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_flame_node *const node = item;
    (void)writer;
    wtri_text_printf(out, "[%" PRId64, node->parent ? (int64_t)node->parent->index : -1);
    wtri_data_text(out, ",", node->name ? node->name : "");
    wtri_json_number(out, ",", node->weight);
    wtri_text_string(out, node->is_span ? ",1]" : ",0]");
}

static void write_flame(struct wtri_data_writer *writer, const struct wtri_flame *flame)
{
    wtri_data_begin_list(writer, "trees", SHORT_LIST_ROOM);
    for (const struct wtri_flame_tree *tree = wtri_table_first(&flame->events); tree;
         tree = wtri_table_next(tree))
        if (tree->root.weight > 0)
            wtri_data_row(writer, put_tree, tree);
    if (flame->spans.root.weight > 0)
        wtri_data_row(writer, put_tree, &flame->spans);
    wtri_data_end_list(writer, 0);
    wtri_data_begin_list(writer, "frames", FLAME_ROOM);
    for (size_t i = 0; i < flame->count; i++)
        wtri_data_row(writer, put_frame, flame->sorted[i]);
    wtri_data_end_list(writer, 0);
}

static void put_counter(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_counter *const counter = item;
    (void)writer;
    wtri_data_text(out, "{\"name\":", counter->title);
    wtri_data_text(out, ",\"argument\":", counter->argument);
    wtri_json_number(out, ",\"pid\":", counter->process->pid);
    for (size_t i = 0; i < WTRI_TIME_COLUMNS; i++) {
        const struct wtri_counter_column *const column = &counter->columns[i];
        wtri_text_string(out, i > 0 ? "," : ",\"columns\":[");
        if (column->count > 0)
            wtri_text_printf(out, "[%.15g,%.15g,%.15g]", column->min, column->max, column->last);
        else
            wtri_text_string(out, "null");
    }
    wtri_text_string(out, "]}");
}

/* With the stream that it fills fastest. */
static void put_tracepoint(struct wtri_data_writer *writer, const void *given,
                           struct wtri_text *out)
{
    const struct item *const item = given;
    const struct wtri_tracepoint_row *const row = item->row;
    const struct wtri_ring_loads *const loads = &item->overview->ring_loads;
    double fastest = 0;
    (void)writer;
    for (size_t i = 0; i < loads->count; i++)
        fastest = fmax(fastest, wtri_ring_load_rate(loads, loads->sorted[i],
                                                    loads->sorted[i]->bytes_of[item->index]));
    wtri_data_text(out, "{\"name\":", row->display->title);
    wtri_json_string(out, ",\"kind\":", wtri_kind_name(row->kind));
    wtri_json_number(out, ",\"count\":", row->count);
    wtri_json_number(out, ",\"bytes\":", row->bytes);
    wtri_text_printf(out, ",\"ring_rate\":%.6g}", fastest);
}

static void put_ring(struct wtri_data_writer *writer, const void *given, struct wtri_text *out)
{
    const struct item *const item = given;
    const struct wtri_ring_load *const load = item->row;
    size_t largest = 0;
    (void)writer;
    for (size_t i = 1; i < WTRI_BUSIEST_TRACEPOINTS; i++)
        largest = load->bytes_of[i] > load->bytes_of[largest] ? i : largest;
    wtri_data_text(out, "{\"thread\":", load->thread);
    wtri_text_printf(out, ",\"tid\":\"%" PRIu64 "\",\"rate\":%.6g", load->tid,
                     wtri_ring_load_rate(&item->overview->ring_loads, load, load->bytes));
    wtri_text_printf(out, ",\"largest\":%zu,\"largest_share\":%.4g}", largest,
                     (double)load->bytes_of[largest] / (double)load->bytes);
}

static void write_rates(struct wtri_data_writer *writer, const struct wtri_overview *overview)
{
    const struct wtri_rows *const rows = &overview->stats.tracepoints;
    const size_t count = wtri_min(rows->table.count, WTRI_BUSIEST_TRACEPOINTS);
    wtri_data_begin_list(writer, "tracepoints", TRACEPOINTS_ROOM);
    for (size_t i = 0; i < count; i++)
        wtri_data_row(writer, put_tracepoint, &(struct item){overview, rows->sorted[i], i});
    wtri_data_end_list(writer, rows->table.count - count);
    wtri_data_begin_list(writer, "rings", SHORT_LIST_ROOM);
    for (size_t i = 0; i < overview->ring_loads.count; i++)
        if (overview->ring_loads.sorted[i]->bytes > 0)
            wtri_data_row(writer, put_ring,
                          &(struct item){overview, overview->ring_loads.sorted[i], i});
    wtri_data_end_list(writer, 0);
}

void wtri_data_write(struct wtri_data_writer *writer, const struct wtri_overview *overview,
                     const struct wtri_invocation *invocation, size_t limit)
{
    wtri_data_piece(writer, put_invocation, invocation);
    wtri_data_piece(writer, put_summary, overview);
    write_strings(writer, invocation);
    write_processes(writer, &overview->stats);
    write_ending(writer, &overview->ending);
    write_flame(writer, &overview->flame);
    wtri_data_begin_list(writer, "counters", COUNTERS_ROOM);
    for (const void *at = wtri_table_first(&overview->counters.counters); at;
         at = wtri_table_next(at))
        wtri_data_row(writer, put_counter, at);
    wtri_data_end_list(writer, 0);
    write_rates(writer, overview);
    wtri_data_write_spans(writer, overview, limit - 1);
    wtri_data_raw(writer, "}", 1);
}
