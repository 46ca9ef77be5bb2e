#include "cli/cli.h"

const struct verb *const verbs[] = {
    &verb_record, &verb_format,  &verb_tail,    &verb_list,    &verb_check, &verb_spans,
    &verb_stats,  &verb_explain, &verb_threads, &verb_report,  &verb_top,   &verb_export,
    &verb_snap,   &verb_ctl,     &verb_gen,     &verb_analyze, NULL};

const struct main_help main_help = {
    .usage = "VERB [OPTION...] ARGUMENT...",
    .inputs = "An input is a trace, a persist= file, a core file, an OMR .trc or a perf.data;\n"
              "'-' is standard input.",
    .statuses = "0 fine; 1 damaged input or a failed check; 2 wrong usage or unreadable input.",
    .examples = "  wraptrace record -o app.wtr -- ./app\n"
                "  wraptrace format app.wtr\n"
                "  wraptrace format --help\n"
                "  wraptrace --version\n",
};
