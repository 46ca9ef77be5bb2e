/* Generates the man pages from the texts of --help. */
#include "cli/cli.h"
#include "cli/manual/parts.h"

#include <stdio.h>

/* groff may print these characters as typographic ones, which could not be pasted into a shell. */
static void put_escaped(const char *text, size_t size)
{
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ti", "\\(ha"};
    if (*text == '.')
        printf("\\&");
    for (size_t i = 0; i < size; i++) {
        const char *const found = strchr(special, text[i]);
        if (found)
            printf("%s", escapes[found - special]);
        else
            putchar(text[i]);
    }
}

static void put_text(const char *before, const char *text, const char *after)
{
    printf("%s", before);
    put_escaped(text, strlen(text));
    printf("%s", after);
}

/* Prints one line. Returns the start of the next line, or the end of the text. */
static const char *put_line(const char *line)
{
    line += strspn(line, " ");
    const size_t size = strcspn(line, "\n");
    put_escaped(line, size);
    putchar('\n');
    return line + size + (line[size] == '\n');
}

/* A line that is indented by two is an item of a list: a term, two or more spaces, and its text. */
static void put_prose(const char *text)
{
    while (*text) {
        const char *const gap =
            strspn(text, " ") == 2 ? memmem(text + 2, strcspn(text + 2, "\n"), "  ", 2) : NULL;
        if (gap) {
            printf(".TP\n\\fB");
            put_escaped(text + 2, (size_t)(gap - text - 2));
            printf("\\fR\n");
            text = gap;
        }
        if (*text != '\n')
            text = put_line(text);
        else if (*++text != ' ')
            printf(".PP\n");
    }
}

static void put_examples(const char *text)
{
    printf(".EX\n");
    while (*text)
        text = put_line(text);
    printf(".EE\n");
}

static void put_flag(const struct flag_row *row)
{
    printf(".TP\n");
    if (row->letter)
        printf("\\fB\\-%c\\fR, ", row->letter);
    put_text("\\fB\\-\\-", row->name, "\\fR");
    if (row->value)
        put_text(" \\fI", row->value, "\\fR");
    put_text("\n", row->help, row->is_repeatable ? "; can be repeated\n" : "\n");
}

static void put_flags(unsigned flags)
{
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        if (flags & FLAG_BIT(flag))
            put_flag(&flag_table[flag]);
}

static void put_verb(const struct verb *verb)
{
    const unsigned shared = (verb->flags & FLAGS_READING) == FLAGS_READING ? FLAGS_READING : 0;
    printf(".SS %s\n.B wraptrace %s\n", verb->name, verb->name);
    put_text("", verb->usage, "\n.PP\n");
    put_prose(verb->description);
    put_flags(verb->flags & ~shared);
    if (shared)
        printf(".PP\nIt takes the\n.BR \"READING OPTIONS\" .\n");
    printf(".PP\nExamples:\n.RS\n");
    put_examples(verb->examples);
    printf(".RE\n");
}

static void put_head(const char *title, const char *name, const char *summary, const char *usage)
{
    put_text(".TH ", title, " 1 \"\" \"wraptrace " WTRI_VERSION "\" \"User Commands\"\n");
    printf(".nr HY 0\n.nh\n.ad l\n"); /* without HY, .EE turns hyphenation on again */
    put_text(".SH NAME\n", name, " \\- ");
    put_text("", summary, "\n");
    put_text(".SH SYNOPSIS\n.B ", name, "\n");
    put_text("", usage, "\n.SH DESCRIPTION\n");
}

void put_wraptrace_page(void)
{
    put_head("WRAPTRACE", "wraptrace", "record, print and analyse the traces of a flight recorder",
             main_help.usage);
    put_prose(main_help.inputs);
    for (size_t i = 0; verbs[i]; i++) {
        printf(".TP 9\n.B %s\n", verbs[i]->name);
        put_text("", verbs[i]->summary, "\n");
    }
    printf(".SH OPTIONS\n");
    put_flag(&(struct flag_row){"help", 'h', .help = "list the verbs; after a verb, explain it"});
    put_flag(&(struct flag_row){"version", .help = "print the version"});
    printf(".SH VERBS\n");
    for (size_t i = 0; verbs[i]; i++)
        put_verb(verbs[i]);
    printf(".SH READING OPTIONS\n");
    put_flags(FLAGS_READING);
    printf(".SH EXIT STATUS\n");
    put_prose(main_help.statuses);
    printf(".SH EXAMPLES\n");
    put_examples(main_help.examples);
}

void put_traceformat_page(void)
{
    put_head("WRAPTRACE-TRACEFORMAT", "wraptrace-traceformat", "format an OMR or OpenJ9 trace",
             traceformat_help.usage);
    put_prose(traceformat_help.description);
    printf(".SH OPTIONS\n");
    put_prose(traceformat_help.options);
    printf(".SH EXIT STATUS\n");
    put_prose(main_help.statuses);
    printf(".SH EXAMPLES\n");
    put_examples(traceformat_help.examples);
}
