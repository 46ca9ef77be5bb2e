#include "output/stats.h"
#include "cli/output_file.h"

#include <inttypes.h>

/* Returns 0 or the negative errno of a failed write. */
static int print(const struct wtri_stats *stats, bool as_json, int fd)
{
    struct wtri_stats_output output = {.stats = stats, .printer.writer.fd = fd};
    (as_json ? wtri_print_stats_json : wtri_print_stats_text)(&output);
    return wtri_printer_close(&output.printer);
}

static void note_groups(const struct wtri_stats *stats)
{
    for (size_t i = 0; stats->spans.table.count > 0 && i < stats->by.count; i++)
        if (!stats->by.arguments[i].was_found)
            tell(WTR_NOTE, "no span has an argument '%s'", stats->by.arguments[i].name);
    if (stats->has_further_groups)
        tell(WTR_NOTE, "there are too many groups; the later ones of each span share a row");
}

static void note_throttling(const struct wtri_stats *stats)
{
    for (const struct wtri_tracepoint_row *row = wtri_table_first(&stats->tracepoints.table); row;
         row = wtri_table_next(row))
        if (strcmp(row->display->label, "wtr.throttled") == 0)
            tell(WTR_NOTE,
                 "%" PRIu64 " throttled function%s counted only in part; "
                 "format --select wtr.throttled says which",
                 row->count, row->count == 1 ? " is" : "s are");
}

static bool has_seen_kernel_records(const struct wtri_spans *spans)
{
    for (const struct wtri_tracepoint_info *info = wtri_table_first(&spans->infos.by_tracepoint);
         info; info = wtri_table_next(info))
        if (wtri_is_kernel_role(info->role) && info->role < WTRI_ROLE_OFF_CPU)
            return true;
    return false;
}

/* Under a condition, a sample counts if its span matches. Only a second pass can know that. */
static enum status count(struct wtri_query *query, struct wtri_stats *stats)
{
    const struct wtri_by by = stats->by;
    query->is_learning = query->slice && query->slice->where;
    const enum status status = run_query(query, &stats->pairing);
    if (status == STATUS_UNUSABLE || stats->pairing.error || !query->is_learning ||
        !has_seen_kernel_records(&stats->pairing))
        return status;
    wtri_stats_free(stats);
    wtri_stats_open(stats, query->reader, &by);
    wtri_query_foresee(query);
    return run_query(query, &stats->pairing);
}

static enum status sum_up(struct wtri_query *query, const struct arguments *arguments, int fd,
                          int *write_error)
{
    struct wtri_by by = {0};
    if (arguments->flags[FLAG_BY] && wtri_by_parse(arguments->flags[FLAG_BY], &by) != 0)
        return complain("%s", wtr_reader_error_message());
    struct wtri_stats stats;
    wtri_stats_open(&stats, query->reader, &by);
    enum status status = count(query, &stats);
    if (wtri_stats_finish(&stats) != 0 ||
        !wtri_profile_find_lines(&stats.profile,
                                 arguments->flags[FLAG_JSON] ? 0 : WTRI_HOT_LINE_SHARE))
        status = complain("%s", stats.profile.symbols.error ? wtr_reader_error_message()
                                                            : "out of memory");
    if (status != STATUS_UNUSABLE) {
        note_groups(&stats);
        note_throttling(&stats);
        *write_error = print(&stats, arguments->flags[FLAG_JSON], fd);
    }
    wtri_stats_free(&stats);
    return status;
}

static enum status run(const struct arguments *arguments)
{
    struct output_file file;
    if (output_open(&file, arguments->flags[FLAG_OUTPUT], OUTPUT_PRIVATE, arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    int write_error = 0;
    struct wtri_query query;
    enum status status = open_query(arguments, arguments->flags[FLAG_WHERE], &query);
    if (status == STATUS_FINE)
        status = sum_up(&query, arguments, file.fd, &write_error);
    close_query(&query);
    return output_close(&file, write_error, status);
}

const struct verb verb_stats = {
    .name = "stats",
    .summary = "sum up the records by tracepoint, span and thread",
    .usage = "[OPTION...] INPUT...",
    .description =
        "Prints the count, rate and bytes of each tracepoint; the total and self time, p50, p99,\n"
        "maximum and histogram of each span from entry to exit; and the records and losses of\n"
        "each thread. Entries and exits without a partner are counted, and give no duration.\n"
        "Percentiles are right to within 0.8%. With samples, it lists the hot functions.\n"
        "Filters keep whole spans, as in 'wraptrace spans'.",
    .examples = "  wraptrace stats app.wtr\n"
                "  wraptrace stats --by verb --where 'status == 200' app.wtr\n"
                "  wraptrace stats --json app.wtr | jq '.spans[] | {tracepoint, p99_ns}'\n",
    .flags = FLAGS_READING | FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_BY) |
             FLAG_BIT(FLAG_TASK) | FLAG_BIT(FLAG_SYSROOT),
    .run = run,
};
