/* The `wraptrace` command. A verb is a file and a row in main.c; a flag is a row in flags.c. */
#ifndef WTRI_CLI_H
#define WTRI_CLI_H

#include "input/reader.h"
#include "output/printer.h"

enum status {
    STATUS_FINE = 0,
    STATUS_DAMAGED = 1, /* or a check failed; all that could be saved was printed */
    STATUS_UNUSABLE = 2 /* wrong usage or unreadable input */
};

enum flag {
    FLAG_OUTPUT,
    FLAG_OPTIONS,
    FLAG_TO,
    FLAG_JSON,
    FLAG_INDENT,
    FLAG_REVERSE,
    FLAG_LINES,
    FLAG_FOLLOW,
    FLAG_COLOR,
    FLAG_HELP,
    FLAG_COUNT
};

#define FLAG_BIT(flag) (1U << (flag))

/* What every verb takes that reads records. */
#define FLAGS_READING 0U

struct arguments {
    const struct verb *verb;
    const char *flags[FLAG_COUNT]; /* the value; "" for a flag without one; NULL if not given */
    char **operands;
    size_t operand_count;
};

struct verb {
    const char *name;
    const char *summary;
    const char *usage;   /* what follows the name */
    const char *operand; /* what the first one is, if not an input */
    const char *description;
    const char *examples;
    unsigned flags;
    bool ends_flags_early; /* at the first operand */
    enum status (*run)(const struct arguments *arguments);
};

extern const struct verb verb_record, verb_format, verb_tail, verb_list, verb_check, verb_export,
    verb_ctl;

/* flags.c. `argv[0]` is the verb. */
enum status parse_arguments(const struct verb *verb, int argc, char **argv, struct arguments *out);
void print_help(const struct verb *verb);

/* common.c */

/* One line on standard error. Returns STATUS_UNUSABLE. */
enum status complain(const char *format, ...) WTRI_PRINTF(1, 2);

void ignore_signal(int signal);

/* `when` is the value of --color, or NULL. */
bool wants_colour(const char *when, int fd);

/* Prints what the reader has, as the flags say, and closes it. */
enum status print_records(wtr_reader *reader, const struct arguments *arguments);

/* Checks what print_records will use, before any input is read. */
enum status check_print_flags(const struct arguments *arguments);

/* inputs.c */

/* Options that print notices to standard error. */
wtr_reader_options reader_options(wtr_order order);

/* Opens the operands, in the order and with the slice that the flags ask for. It complains. */
enum status open_inputs(const struct arguments *arguments, wtr_reader **out);

/*
 * Calls `fn` with each record, and shows progress on a terminal. It complains of a failure to read,
 * and leaves to the caller the non-zero result of `fn` that it was `stopped_by`.
 */
enum status walk_inputs(wtr_reader *reader, wtr_record_fn fn, void *user, int *stopped_by);

/* Whether `path` is the same file as one of the operands. */
bool is_input(const char *path, const struct arguments *arguments);

static inline const char *const *input_paths(const struct arguments *arguments)
{
    return (const char *const *)arguments->operands;
}

#endif
