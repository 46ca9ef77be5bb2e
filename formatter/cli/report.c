#include "cli/output_file.h"
#include "report/page.h"

#include <unistd.h>

static enum status report(const struct arguments *arguments, int fd, int *write_error)
{
    const char *const *const flags = arguments->flags;
    struct wtri_buffer messages = {0};
    struct wtri_overview *overview = NULL;
    struct wtri_query query;
    copy_notices_to(&messages);
    enum status status = open_query(arguments, true, &query);
    if (status == STATUS_FINE)
        status = end_pass(query.reader, wtri_overview_create(&query, &overview));
    copy_notices_to(NULL);
    const struct wtri_invocation invocation = {.inputs = (const char *const *)arguments->operands,
                                               .input_count = arguments->operand_count,
                                               .dat = flags[FLAG_DAT],
                                               .sysroot = flags[FLAG_SYSROOT],
                                               .since = flags[FLAG_SINCE],
                                               .until = flags[FLAG_UNTIL],
                                               .thread = flags[FLAG_THREAD],
                                               .messages =
                                                   wtri_cursor_over(messages.bytes, messages.size),
                                               .is_damaged = status == STATUS_DAMAGED};
    if (status != STATUS_UNUSABLE)
        *write_error = wtri_page_write(fd, overview, &invocation);
    wtri_overview_free(overview);
    close_query(&query);
    wtri_buffer_free(&messages, &wtri_libc_allocator);
    return status;
}

static enum status run(const struct arguments *arguments)
{
    struct output_file file;
    if (output_open(&file, arguments->flags[FLAG_OUTPUT], OUTPUT_PRIVATE, arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    int write_error = 0;
    const enum status status = isatty(file.fd)
                                   ? complain("a report is a web page; name a file with -o")
                                   : report(arguments, file.fd, &write_error);
    return output_close(&file, write_error, status);
}

const struct verb verb_report = {
    .name = "report",
    .summary = "write an overview as one web page, to look at or to attach",
    .usage = "[OPTION...] INPUT... -o FILE.html",
    .description =
        "The page has what was traced and lost, any crash or hang, and each span's latencies, "
        "with\n"
        "the answer of 'wraptrace explain' and waterfalls of its slowest instances. It also has a\n"
        "flame graph, the counters, and how much history the rings hold. It loads nothing, and is\n"
        "under 10 MB for any input. It shows recorded arguments, so share it as you would the "
        "trace.",
    .examples = "  wraptrace report app.wtr -o report.html\n"
                "  wraptrace report --since -5m app.wtr db.wtr perf.data -o report.html\n",
    .flags = FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_SYSROOT) | FLAG_BIT(FLAG_DAT) |
             FLAG_BIT(FLAG_THREAD) | FLAG_BIT(FLAG_SINCE) | FLAG_BIT(FLAG_UNTIL),
    .run = run,
};
