#include "cli/cli.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_LONG_ONLY = 256
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order */
static const struct {
    const char *name;
    char letter;
    const char *value;
    const char *help;
    bool adds_up;
} table[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", 'o', "FILE", "write to FILE", false},
    [FLAG_DIRECTORY] = {"output", 'o', "DIRECTORY", "write there, not here", false},
    [FLAG_OPTIONS] = {"options", 'x', "OPTIONS", "tracing options, as in $WRAPTRACE", false},
    [FLAG_TO] = {"to", 0, "FORMAT", "perfetto, chrome, ctf, ctf2, folded or wtr", false},
    [FLAG_STYLE] = {"style", 0, "STYLE", "text, json, or traceformat as OpenJ9's formatter", false},
    [FLAG_JSON] = {"json", 0, NULL, "print one JSON object per line", false},
    [FLAG_INDENT] = {"indent", 0, NULL, "indent each thread between entries and exits", false},
    [FLAG_KERNEL_STYLE] = {"kernel-style", 0, NULL, "print kernel events as the kernel does",
                           false},
    [FLAG_REVERSE] = {"reverse", 0, NULL, "print the newest record first", false},
    [FLAG_LINES] = {"lines", 'n', "COUNT", "how many records to print (default 10)", false},
    [FLAG_FOLLOW] = {"follow", 'f', NULL, "go on until the traced process ends", false},
    [FLAG_COLOR] = {"color", 0, "WHEN", "always, never or auto: on a terminal, without $NO_COLOR",
                    false},
    [FLAG_JOBS] = {"jobs", 'j', "COUNT", "work on this many threads (default: one on each core)",
                   false},
    [FLAG_SYSROOT] = {"sysroot", 0, "DIR", "look for the traced machine's files under DIR", false},
    [FLAG_DAT] = {"dat", 0, "FILES", "OMR message files; else beside the trace and in $JAVA_HOME",
                  true},
    [FLAG_SELECT] = {"select", 0, "SPEC", "only these tracepoints, as in 'shop,!shop.sold'", true},
    [FLAG_THREAD] = {"thread", 0, "THREADS", "only these ids or names, as in '712,worker-*'", true},
    [FLAG_SINCE] = {"since", 0, "TIME",
                    "2026-01-05T10:00:00Z; +2s from the start; -2s from the end", false},
    [FLAG_UNTIL] = {"until", 0, "TIME", "the same, for the last record", false},
    [FLAG_WHERE] = {"where", 0, "CONDITION", "on arguments, with == != < <= > >= & ~ && || ! ( )",
                    true},
    [FLAG_SKIP] = {"skip", 0, "COUNT", "leave out the first of the records that remain", false},
    [FLAG_LIMIT] = {"limit", 0, "COUNT", "stop after this many", false},
    [FLAG_HELP] = {"help", 'h', NULL, "show this help", false},
};

const char *flag_name(enum flag flag)
{
    return table[flag].name;
}

enum status set_flag(struct arguments *arguments, enum flag flag, const char *value)
{
    static char *joined[FLAG_COUNT];
    const char *const earlier = arguments->flags[flag];
    char *both = NULL;
    if (earlier && table[flag].adds_up &&
        asprintf(&both, flag == FLAG_WHERE ? "(%s) && (%s)" : "%s,%s", earlier, value) < 0)
        return complain("out of memory");
    free(joined[flag]);
    joined[flag] = both;
    arguments->flags[flag] = both ? both : value;
    return STATUS_FINE;
}

static bool takes(const struct verb *verb, unsigned flag)
{
    return (verb->flags | FLAG_BIT(FLAG_HELP)) & FLAG_BIT(flag);
}

static int code_of(unsigned flag)
{
    return table[flag].letter ? table[flag].letter : FIRST_LONG_ONLY + (int)flag;
}

static unsigned flag_of(const struct verb *verb, int code)
{
    unsigned flag = 0;
    while (flag < FLAG_COUNT && !(takes(verb, flag) && code_of(flag) == code))
        flag++;
    return flag;
}

static enum status refuse(const struct verb *verb, int code, const char *word)
{
    const unsigned flag = flag_of(verb, optopt);
    if (flag < FLAG_COUNT)
        return complain("--%s %s", table[flag].name,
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
        if (!takes(verb, flag))
            continue;
        options[count++] =
            (struct option){table[flag].name, table[flag].value != NULL, NULL, code_of(flag)};
        if (table[flag].letter) {
            *letter++ = table[flag].letter;
            letter = stpcpy(letter, table[flag].value ? ":" : "");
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
        if (!takes(verb, flag))
            continue;
        const int width =
            printf(table[flag].letter ? "  -%c, " : "      ", table[flag].letter) +
            printf("--%s %s", table[flag].name, table[flag].value ? table[flag].value : "");
        printf("%*s%s\n", 26 - width, "", table[flag].help);
    }
    printf("\nExamples:\n%s", verb->examples);
}
