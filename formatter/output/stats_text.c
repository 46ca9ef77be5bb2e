/*
 * The statistics as tables and histograms. Names are the last column, so long ones break no table.
 */
#include "common/util/escape.h"
#include "output/frame_text.h"
#include "output/span_text.h"
#include "output/stats.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 40,
    HOT_FUNCTIONS = 25 /* for each event */
};

static void put_name(struct wtri_text *out, const char *before, const char *name)
{
    wtri_text_string(out, before);
    wtri_escape_line(out, *name ? name : "-", *name ? strlen(name) : 1);
}

static void put_lost_buffers(struct wtri_text *out, const struct wtri_counts *counts)
{
    if (counts->lost_buffers > 0)
        wtri_text_printf(out, " (and %" PRIu64 " buffers lost)", counts->lost_buffers);
}

static void put_summary(struct wtri_stats_output *output, const void *summary,
                        struct wtri_text *out)
{
    const struct wtri_stats *const stats = summary;
    wtri_text_printf(out, "%" PRIu64 " records, %" PRIu64 " bytes, %" PRIu64 " lost",
                     stats->counts.records, stats->bytes, stats->counts.lost);
    put_lost_buffers(out, &stats->counts);
    if (wtri_stats_has_times(stats)) {
        wtri_text_string(out, ", in");
        wtri_put_duration(out, wtri_stats_duration(stats), 0);
        wtri_text_string(out, " from ");
        wtri_print_time(&output->printer, stats->start, out);
    }
    wtri_text_char(out, '\n');
}

static void put_tracepoint(struct wtri_stats_output *output, const void *item,
                           struct wtri_text *out)
{
    const struct wtri_tracepoint_row *const row = item;
    wtri_text_printf(out, "%11" PRIu64, row->count);
    if (wtri_stats_duration(output->stats) > 0) {
        const double rate = wtri_stats_rate(output->stats, row->count);
        wtri_text_printf(out, rate < 100 ? " %11.3g" : " %11.0f", rate);
    } else {
        wtri_text_printf(out, " %11s", "-");
    }
    wtri_text_printf(out, " %12" PRIu64 " %5.1f%%  %-9s", row->bytes,
                     100 * (double)row->bytes / (double)output->stats->bytes,
                     wtri_kind_name(row->kind));
    put_name(out, "  ", row->display->title);
    wtri_text_char(out, '\n');
}

static void put_span_name(struct wtri_stats_output *output, const char *before,
                          const struct wtri_span_row *row, struct wtri_text *out)
{
    const struct wtri_by *const by = &output->stats->by;
    put_name(out, before, row->display->title);
    if (by->count > 0 && !row->group)
        wtri_text_string(out, " (other groups)");
    for (size_t i = 0; row->group && i < by->count; i++) {
        if (!row->group->has[i])
            continue;
        put_name(out, " ", by->arguments[i].name);
        wtri_text_char(out, '=');
        const size_t start = out->size;
        wtri_value_render(&row->group->values[i], out);
        if (out->size < out->capacity)
            wtri_print_escaped(&output->printer, start, out);
    }
}

static void put_span(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_span_row *const row = item;
    const struct wtri_histogram *const durations = &row->durations;
    const uint64_t times[] = {durations->total, row->self_time,
                              wtri_histogram_percentile(durations, 50),
                              wtri_histogram_percentile(durations, 99), durations->max};
    wtri_text_printf(out, "%11" PRIu64, durations->count);
    for (size_t i = 0; i < WTRI_COUNT(times); i++) {
        if (durations->count > 0)
            wtri_put_duration(out, times[i], WTRI_DURATION_WIDTH);
        else
            wtri_text_printf(out, "%*s", WTRI_DURATION_WIDTH, "-");
    }
    wtri_text_printf(out, " %8" PRIu64 " %8" PRIu64, row->unmatched_entries, row->unmatched_exits);
    put_span_name(output, "  ", row, out);
    wtri_put_waits(out, row->waited);
    wtri_text_char(out, '\n');
}

static void put_bars(struct wtri_text *out, const struct wtri_histogram *histogram)
{
    const unsigned first = wtri_octave_of(histogram->min);
    const unsigned last = wtri_octave_of(histogram->max);
    uint64_t tallest = 1;
    for (unsigned octave = first; octave <= last; octave++)
        tallest = wtri_max(tallest, wtri_histogram_count_in(histogram, octave));
    for (unsigned octave = first; octave <= last; octave++) {
        const uint64_t count = wtri_histogram_count_in(histogram, octave);
        /* Rounded up, to show outliers. */
        const size_t length = (count * BAR_WIDTH + tallest - 1) / tallest;
        wtri_text_string(out, "  >=");
        wtri_put_duration(out, wtri_octave_start(octave), WTRI_DURATION_WIDTH);
        wtri_text_printf(out, " %11" PRIu64 " |", count);
        wtri_text_repeat(out, '#', length);
        wtri_text_char(out, '\n');
    }
}

static void put_histogram(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_span_row *const row = item;
    if (row->durations.count == 0)
        return;
    const struct wtri_span_copy *const slowest = wtri_span_row_slowest(row);
    const bool is_grouped = output->stats->by.count > 0;
    const bool is_first = row == output->stats->spans.sorted[0];
    put_span_name(output, is_first || !is_grouped ? "\n" : "", row, out);
    wtri_text_string(out, ": slowest");
    wtri_put_duration(out, slowest->duration, 0);
    wtri_text_string(out, " at ");
    wtri_print_time(&output->printer, slowest->start, out);
    wtri_text_printf(out, " in %" PRIu32 "/%" PRIu64 ":", slowest->pid, slowest->exit_tid);
    const size_t size = out->size;
    wtri_put_span_ends(&output->printer, slowest, out);
    wtri_put_waits(out, slowest->waited);
    out->size -= out->size == size; /* no colon before nothing */
    wtri_text_char(out, '\n');
    if (row->durations.count > 1 && !is_grouped)
        put_bars(out, &row->durations);
}

static void put_thread(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_thread_row *const row = item;
    (void)output;
    wtri_text_printf(out, "%11" PRIu64 " %11" PRIu64 " %8" PRIu32 " %8" PRIu64 " %7" PRIu64,
                     row->counts.records, row->counts.lost, row->process->pid, row->tid,
                     row->stream);
    put_name(out, "  ", row->process->name);
    put_name(out, "/", row->name);
    put_lost_buffers(out, &row->counts);
    wtri_text_char(out, '\n');
}

static void put_event(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_function_row *const row = item;
    (void)output;
    put_name(out, "\n    SAMPLES    SELF   TOTAL  FUNCTION, BY ", row->display->title);
    wtri_text_char(out, '\n');
}

static void put_function(struct wtri_stats_output *output, const void *item, struct wtri_text *out)
{
    const struct wtri_function_row *const row = item;
    (void)output;
    wtri_text_printf(out, "%11" PRIu64 " %6.1f%% %6.1f%%", row->samples,
                     100 * wtri_function_share(row, row->period),
                     100 * wtri_function_share(row, row->total_period));
    if (row->function)
        put_name(out, "  ", row->function);
    put_name(out, row->function ? " in " : "  ", row->module);
    const double share = wtri_function_share(row, row->hottest_period);
    if (share >= WTRI_HOT_LINE_SHARE) {
        wtri_text_printf(out, "\n%18.1f%%%12sat ", 100 * share, "");
        wtri_put_position(out, row->hottest);
    }
    wtri_text_char(out, '\n');
}

static void write_functions(struct wtri_stats_output *output)
{
    const struct wtri_event_row *event = NULL;
    size_t rank = 0;
    for (const void *const *item = output->stats->functions.sorted; *item; item++) {
        const struct wtri_function_row *const row = *item;
        rank = event && row->event == event ? rank + 1 : 0;
        event = row->event;
        if (rank == 0)
            wtri_stats_part(output, put_event, row);
        if (rank < HOT_FUNCTIONS)
            wtri_stats_part(output, put_function, row);
        else if (rank == HOT_FUNCTIONS)
            wtri_stats_string(output, "        ...  --json lists them all\n");
    }
}

void wtri_print_stats_text(struct wtri_stats_output *output)
{
    const struct wtri_stats *const stats = output->stats;
    const struct {
        const struct wtri_rows *rows;
        wtri_part_fn put;
        const char *heading;
    } sections[] = {
        {&stats->tracepoints, put_tracepoint,
         "\n      COUNT  PER SECOND        BYTES  SHARE  KIND       TRACEPOINT\n"},
        {&stats->spans, put_span,
         "\n      COUNT    TOTAL     SELF      P50      P99      MAX  NO EXIT NO ENTRY  SPAN\n"},
        {&stats->spans, put_histogram, ""},
        {&stats->threads, put_thread,
         "\n    RECORDS        LOST      PID      TID  STREAM  PROCESS/THREAD\n"},
    };
    wtri_stats_part(output, put_summary, stats);
    for (size_t i = 0; i < WTRI_COUNT(sections); i++) {
        const void *const *row = sections[i].rows->sorted;
        if (*row)
            wtri_stats_string(output, sections[i].heading);
        for (; *row; row++)
            wtri_stats_part(output, sections[i].put, *row);
    }
    write_functions(output);
}
