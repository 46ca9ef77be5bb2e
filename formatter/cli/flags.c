#include "cli/cli.h"

#include "export/export.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_LONG_ONLY = 256
};

static const char *export_format(size_t index)
{
    return wtri_exporters[index] ? wtri_exporters[index]->name : NULL;
}

static const char *style(size_t index)
{
    static const char *const names[] = {"text", "json", "traceformat", NULL};
    return names[index];
}

static const char *colour_rule(size_t index)
{
    static const char *const names[] = {"always", "never", "auto", NULL};
    return names[index];
}

const struct flag_row flag_table[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", 'o', "FILE", "write to FILE", .word.kind = WORD_FILE},
    [FLAG_DIRECTORY] = {"output", 'o', "DIRECTORY", "write there, not here",
                        .word.kind = WORD_DIRECTORY},
    [FLAG_OPTIONS] = {"options", 'x', "OPTIONS", "tracing options, as in $WRAPTRACE",
                      .word.kind = WORD_TEXT},
    [FLAG_FUNCTIONS] = {"functions",
                        .help = "trace all functions; -x functions=PATTERNS picks some"},
    [FLAG_TO] = {"to", 0, "FORMAT", "perfetto, chrome, ctf, ctf2, folded, csv or wtr",
                 .word = {WORD_CHOICE, export_format}},
    [FLAG_STYLE] = {"style", 0, "STYLE", "text, json, or traceformat as OpenJ9's formatter",
                    .word = {WORD_CHOICE, style}},
    [FLAG_JSON] = {"json", .help = "print one JSON object per line"},
    [FLAG_INDENT] = {"indent", .help = "indent each thread between entries and exits"},
    [FLAG_DURATIONS] = {"durations", .help = "show its span's duration on each exit"},
    [FLAG_KERNEL_STYLE] = {"kernel-style", .help = "print kernel events as the kernel does"},
    [FLAG_REVERSE] = {"reverse", .help = "print the newest record first"},
    [FLAG_LINES] = {"lines", 'n', "COUNT", "how many of the newest records to print",
                    .word.kind = WORD_TEXT},
    [FLAG_FOLLOW] = {"follow", 'f', .help = "go on until the traced process ends"},
    [FLAG_INTERVAL] = {"interval", 'd', "TIME", "between tables, as in 500ms (default: 1s)",
                       .word.kind = WORD_TEXT},
    [FLAG_TABLES] = {"count", 'n', "COUNT", "stop after this many tables", .word.kind = WORD_TEXT},
    [FLAG_COLOR] = {"color", 0, "WHEN", "always, never or auto: on a terminal, without $NO_COLOR",
                    .word = {WORD_CHOICE, colour_rule}},
    [FLAG_JOBS] = {"jobs", 'j', "COUNT", "work on this many threads (default: one on each core)",
                   .word.kind = WORD_TEXT},
    [FLAG_SYSROOT] = {"sysroot", 0, "DIR", "look for the traced machine's files under DIR",
                      .word.kind = WORD_DIRECTORY},
    [FLAG_BY] = {"by", 0, "ARGUMENTS", "group spans by their values, as in 'verb,status'",
                 .word.kind = WORD_TEXT, .is_repeatable = true},
    [FLAG_SLOWEST] = {"slowest", 0, "COUNT", "only this many spans, the longest",
                      .word.kind = WORD_TEXT},
    [FLAG_TREE] = {"tree", .help = "show each span with all those inside it"},
    [FLAG_TASK] = {"task", 0, "TASKS", "only these task ids or names, as in '42,job-*'",
                   .word.kind = WORD_TEXT, .is_repeatable = true},
    [FLAG_DAT] = {"dat", 0, "FILES", "OMR message files; else beside the trace and in $JAVA_HOME",
                  .word.kind = WORD_FILE, .is_repeatable = true},
    [FLAG_SELECT] = {"select", 0, "SPEC", "only these tracepoints, as in 'shop,!shop.sold'",
                     .word.kind = WORD_TEXT, .is_repeatable = true},
    [FLAG_THREAD] = {"thread", 0, "THREADS", "only these ids or names, as in '712,worker-*'",
                     .word.kind = WORD_TEXT, .is_repeatable = true},
    [FLAG_SINCE] = {"since", 0, "TIME",
                    "10:00:00; +2s from the start; -2s from the end; TIME+LENGTH",
                    .word.kind = WORD_TEXT},
    [FLAG_UNTIL] = {"until", 0, "TIME", "the last record's time, such as 2026-01-05T10:00:00Z",
                    .word.kind = WORD_TEXT},
    [FLAG_WHERE] = {"where", 0, "CONDITION", "on arguments, with == != < <= > >= & ~ && || ! ( )",
                    .word.kind = WORD_TEXT, .is_repeatable = true},
    [FLAG_SKIP] = {"skip", 0, "COUNT", "leave out the first of the records that remain",
                   .word.kind = WORD_TEXT},
    [FLAG_LIMIT] = {"limit", 0, "COUNT", "stop after this many", .word.kind = WORD_TEXT},
    [FLAG_HELP] = {"help", 'h', .help = "show this help"},
};

enum status set_flag(struct arguments *arguments, enum flag flag, const char *value)
{
    static char *joined[FLAG_COUNT];
    const char *const earlier = arguments->flags[flag];
    char *both = NULL;
    if (earlier && flag_table[flag].is_repeatable &&
        asprintf(&both, flag == FLAG_WHERE ? "(%s) && (%s)" : "%s,%s", earlier, value) < 0)
        return complain("out of memory");
    free(joined[flag]);
    joined[flag] = both;
    arguments->flags[flag] = both ? both : value;
    return STATUS_FINE;
}

bool takes_flag(const struct verb *verb, unsigned flag)
{
    return (verb->flags | FLAG_BIT(FLAG_HELP)) & FLAG_BIT(flag);
}

static int code_of(unsigned flag)
{
    return flag_table[flag].letter ? flag_table[flag].letter : FIRST_LONG_ONLY + (int)flag;
}

static unsigned flag_of(const struct verb *verb, int code)
{
    unsigned flag = 0;
    while (flag < FLAG_COUNT && !(takes_flag(verb, flag) && code_of(flag) == code))
        flag++;
    return flag;
}

static enum status refuse(const struct verb *verb, int code, const char *word)
{
    const unsigned flag = flag_of(verb, optopt);
    if (flag < FLAG_COUNT)
        return complain("--%s %s", flag_table[flag].name,
                        code == ':' ? "needs a value" : "takes no value");
    const char letter[] = {'-', (char)optopt, '\0'};
    return complain("unknown option '%s'; see 'wraptrace %s --help'", optopt ? letter : word,
                    verb->name);
}

enum status parse_arguments(const struct verb *verb, int argc, char **argv, struct arguments *out)
{
    struct option options[FLAG_COUNT + 1] = {0};
    char letters[2 * FLAG_COUNT + 3] = "";
    char *letter = stpcpy(letters, verb->ends_flags_early ? "+:" : ":");
    for (unsigned flag = 0, count = 0; flag < FLAG_COUNT; flag++) {
        if (!takes_flag(verb, flag))
            continue;
        options[count++] = (struct option){flag_table[flag].name, flag_table[flag].value != NULL,
                                           NULL, code_of(flag)};
        if (flag_table[flag].letter) {
            *letter++ = flag_table[flag].letter;
            letter = stpcpy(letter, flag_table[flag].value ? ":" : "");
        }
    }
    *out = (struct arguments){.verb = verb};
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        const unsigned flag = flag_of(verb, code);
        if (flag == FLAG_COUNT)
            return refuse(verb, code, argv[optind - 1]);
        if (set_flag(out, flag, optarg ? optarg : "") != STATUS_FINE)
            return STATUS_UNUSABLE;
    }
    out->operands = argv + optind;
    out->operand_count = (size_t)(argc - optind);
    if (out->operand_count == 0 && !out->flags[FLAG_HELP])
        return complain("%s is missing; usage: wraptrace %s %s",
                        verb->operand ? verb->operand : "the input", verb->name, verb->usage);
    return STATUS_FINE;
}

void print_help(const struct verb *verb)
{
    printf("Usage: wraptrace %s %s\n\n%s\n\nOptions:\n", verb->name, verb->usage,
           verb->description);
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++) {
        if (!takes_flag(verb, flag))
            continue;
        const int width =
            printf(flag_table[flag].letter ? "  -%c, " : "      ", flag_table[flag].letter) +
            printf("--%s %s", flag_table[flag].name,
                   flag_table[flag].value ? flag_table[flag].value : "");
        printf("%*s%s\n", 26 - width, "", flag_table[flag].help);
    }
    printf("\nExamples:\n%s", verb->examples);
}
