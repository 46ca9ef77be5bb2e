/* The statistics as one JSON object on one line. */
#include "output/json.h"
#include "output/span_text.h"
#include "output/stats.h"

static void put_time(struct wtri_stats_output *output, const char *before, int64_t time,
                     struct wtri_text *out)
{
    wtri_text_printf(out, "%s\"", before);
    wtri_print_time(&output->printer, time, out);
    wtri_text_char(out, '"');
}

static void put_counts(struct wtri_text *out, const struct wtri_counts *counts)
{
    wtri_json_number(out, ",\"records\":", counts->records);
    wtri_json_number(out, ",\"lost\":", counts->lost);
    if (counts->lost_buffers > 0)
        wtri_json_number(out, ",\"lost_buffers\":", counts->lost_buffers);
}

static void put_summary(struct wtri_stats_output *output, const void *summary,
                        struct wtri_text *out)
{
    const struct wtri_stats *const stats = summary;
    if (wtri_stats_has_times(stats)) {
        put_time(output, "{\"start\":", stats->start, out);
        put_time(output, ",\"end\":", stats->end, out);
    } else {
        wtri_text_string(out, "{\"start\":null,\"end\":null");
    }
    wtri_json_number(out, ",\"duration_ns\":", wtri_stats_duration(stats));
    put_counts(out, &stats->counts);
    wtri_json_number(out, ",\"bytes\":", stats->bytes);
}

static void put_tracepoint(struct wtri_stats_output *output, const void *item,
                           struct wtri_text *out)
{
    const struct wtri_tracepoint_row *const row = item;
    wtri_json_string(out, "{\"tracepoint\":", row->display->label);
    wtri_json_string(out, ",\"kind\":", wtri_kind_name(row->kind));
    wtri_json_number(out, ",\"count\":", row->count);
    if (wtri_stats_duration(output->stats) > 0)
        wtri_text_printf(out, ",\"per_second\":%.9g", wtri_stats_rate(output->stats, row->count));
    else
        wtri_text_string(out, ",\"per_second\":null");
    wtri_json_number(out, ",\"bytes\":", row->bytes);
    wtri_text_printf(out, ",\"byte_share\":%.9g}",
                     (double)row->bytes / (double)output->stats->bytes);
}

static void put_histogram(struct wtri_text *out, const struct wtri_histogram *histogram)
{
    const char *before = "{\"from_ns\":";
    wtri_text_string(out, ",\"histogram\":[");
    for (unsigned octave = 0; octave < WTRI_OCTAVE_COUNT; octave++) {
        const uint64_t count = wtri_histogram_count_in(histogram, octave);
        if (count == 0)
            continue;
        wtri_json_number(out, before, wtri_octave_start(octave));
        wtri_json_number(out, ",\"count\":", count);
        wtri_text_char(out, '}');
        before = ",{\"from_ns\":";
    }
    wtri_text_char(out, ']');
}

static void put_group(struct wtri_text *out, const struct wtri_by *by,
                      const struct wtri_group *group)
{
    wtri_text_string(out, group ? ",\"by\":{" : ",\"by\":null");
    for (size_t i = 0, count = 0; group && i < by->count; i++) {
        if (!group->has[i])
            continue;
        wtri_json_string(out, count++ > 0 ? "," : "", by->arguments[i].name);
        wtri_text_char(out, ':');
        wtri_json_value(out, &group->values[i]);
    }
    wtri_text_string(out, group ? "}" : "");
}

static void put_span(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_span_row *const row = item;
    const struct wtri_histogram *const durations = &row->durations;
    wtri_json_string(out, "{\"tracepoint\":", row->display->label);
    if (output->stats->by.count > 0)
        put_group(out, &output->stats->by, row->group);
    wtri_json_number(out, ",\"count\":", durations->count);
    wtri_json_number(out, ",\"unmatched_entries\":", row->unmatched_entries);
    wtri_json_number(out, ",\"unmatched_exits\":", row->unmatched_exits);
    wtri_json_number(out, ",\"total_ns\":", durations->total);
    wtri_json_number(out, ",\"self_ns\":", row->self_time);
    wtri_json_waits(out, row->waited);
    if (durations->count > 0) {
        const struct wtri_span_copy *const slowest = wtri_span_row_slowest(row);
        wtri_json_number(out, ",\"p50_ns\":", wtri_histogram_percentile(durations, 50));
        wtri_json_number(out, ",\"p99_ns\":", wtri_histogram_percentile(durations, 99));
        wtri_json_number(out, ",\"max_ns\":", durations->max);
        put_time(output, ",\"slowest\":{\"time\":", slowest->start, out);
        wtri_json_number(out, ",\"pid\":", slowest->pid);
        wtri_json_number(out, ",\"tid\":", slowest->exit_tid);
        wtri_json_span_ends(out, slowest);
        wtri_text_char(out, '}');
    } else {
        wtri_text_string(out, ",\"p50_ns\":null,\"p99_ns\":null,\"max_ns\":null,\"slowest\":null");
    }
    put_histogram(out, durations);
    wtri_text_char(out, '}');
}

static void put_thread(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_thread_row *const row = item;
    (void)output;
    wtri_json_number(out, "{\"pid\":", row->process->pid);
    wtri_json_number(out, ",\"tid\":", row->tid);
    wtri_json_number(out, ",\"stream\":", row->stream);
    wtri_json_string(out, ",\"process\":", row->process->name);
    wtri_json_string(out, ",\"thread\":", row->name);
    put_counts(out, &row->counts);
    wtri_text_char(out, '}');
}

static void put_function(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_function_row *const row = item;
    (void)output;
    wtri_json_string(out, "{\"tracepoint\":", row->display->label);
    if (row->function)
        wtri_json_string(out, ",\"function\":", row->function);
    else
        wtri_text_string(out, ",\"function\":null");
    wtri_json_string(out, ",\"module\":", row->module);
    wtri_json_number(out, ",\"samples\":", row->samples);
    wtri_json_number(out, ",\"period\":", row->period);
    wtri_text_printf(out, ",\"self_share\":%.9g,\"total_share\":%.9g",
                     wtri_function_share(row, row->period),
                     wtri_function_share(row, row->total_period));
    if (row->hottest.file) {
        wtri_json_string(out, ",\"hottest_line\":{\"file\":", row->hottest.file);
        wtri_json_number(out, ",\"line\":", row->hottest.line);
        if (row->hottest.inlined)
            wtri_json_string(out, ",\"function\":", row->hottest.inlined->function);
        wtri_text_printf(out, ",\"share\":%.9g}", wtri_function_share(row, row->hottest_period));
    }
    wtri_text_char(out, '}');
}

static void write_rows(struct wtri_stats_output *output, const char *before,
                       const struct wtri_rows *rows, wtri_part_fn put)
{
    wtri_stats_string(output, before);
    for (const void *const *row = rows->sorted; *row; row++) {
        wtri_stats_string(output, row > rows->sorted ? "," : "");
        wtri_stats_part(output, put, *row);
    }
}

void wtri_print_stats_json(struct wtri_stats_output *output)
{
    const struct wtri_stats *const stats = output->stats;
    wtri_stats_part(output, put_summary, stats);
    write_rows(output, ",\"tracepoints\":[", &stats->tracepoints, put_tracepoint);
    write_rows(output, "],\"spans\":[", &stats->spans, put_span);
    write_rows(output, "],\"threads\":[", &stats->threads, put_thread);
    if (stats->functions.table.count > 0)
        write_rows(output, "],\"functions\":[", &stats->functions, put_function);
    wtri_stats_string(output, "]}\n");
}
