#include "cli/cli.h"

#include <stdlib.h>

static enum status run(const struct arguments *arguments)
{
    const char *const lines = arguments->flags[FLAG_LINES] ? arguments->flags[FLAG_LINES] : "10";
    if (!*lines || lines[strspn(lines, "0123456789")])
        return complain("--lines takes a number, not '%s'", lines);
    if (check_print_flags(arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    wtr_reader_options options = reader_options(WTR_OLDEST_FIRST);
    options.follow = arguments->flags[FLAG_FOLLOW] != NULL;
    wtr_reader *reader;
    if (wtri_reader_open_tail(input_paths(arguments), arguments->operand_count, &options,
                              strtoull(lines, NULL, 10), &reader) != 0)
        return complain("%s", wtr_reader_error_message());
    return print_records(reader, arguments);
}

const struct verb verb_tail = {
    .name = "tail",
    .summary = "print the newest records, and follow a live process",
    .usage = "[OPTION...] INPUT...",
    .description = "Prints the newest records, oldest first. It reads a trace from its end.\n"
                   "With --follow it goes on with an output= or persist= file as records come.",
    .examples = "  wraptrace tail -n 100 app.wtr\n"
                "  wraptrace tail -f --json rings.wtr\n",
    .flags = FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_INDENT) |
             FLAG_BIT(FLAG_LINES) | FLAG_BIT(FLAG_FOLLOW) | FLAG_BIT(FLAG_COLOR),
    .run = run,
};
