/* The `wraptrace` command. A verb is a file and a row in verbs.c; a flag is a row in flags.c. */
#ifndef WTRI_CLI_H
#define WTRI_CLI_H

#include "output/printer.h"
#include "reader/reader.h"
#include "spans/query.h"

enum status {
    STATUS_FINE = 0,
    STATUS_DAMAGED = 1, /* or a check failed; all that could be read was printed */
    STATUS_UNUSABLE = 2 /* wrong usage or unreadable input */
};

enum flag {
    FLAG_OUTPUT,
    FLAG_DIRECTORY,
    FLAG_OPTIONS,
    FLAG_FUNCTIONS,
    FLAG_TO,
    FLAG_STYLE,
    FLAG_JSON,
    FLAG_INDENT,
    FLAG_DURATIONS,
    FLAG_KERNEL_STYLE,
    FLAG_REVERSE,
    FLAG_LINES,
    FLAG_FOLLOW,
    FLAG_INTERVAL,
    FLAG_TABLES,
    FLAG_COLOR,
    FLAG_JOBS,
    FLAG_SYSROOT,
    FLAG_BY,
    FLAG_SLOWEST,
    FLAG_TREE,
    FLAG_TASK,
    FLAG_DAT,
    FLAG_SELECT,
    FLAG_THREAD,
    FLAG_SINCE,
    FLAG_UNTIL,
    FLAG_WHERE,
    FLAG_SKIP,
    FLAG_LIMIT,
    FLAG_HELP,
    FLAG_COUNT
};

#define FLAG_BIT(flag) (1U << (flag))

/* The flags of every verb that reads records: FLAG_DAT to FLAG_LIMIT. */
#define FLAGS_READING (FLAG_BIT(FLAG_LIMIT + 1) - FLAG_BIT(FLAG_DAT))

/* What a flag's value or an operand can be, for shell completion. */
struct word {
    enum word_kind {
        WORD_FILE,
        WORD_DIRECTORY,
        WORD_COMMAND, /* the remaining words are its arguments */
        WORD_PID,
        WORD_PID_OR_FILE,
        WORD_CHOICE,
        WORD_TEXT
    } kind;
    const char *(*choice)(size_t index); /* returns NULL past the last choice */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order */
struct flag_row {
    const char *name;
    char letter;       /* the short option, or 0 */
    const char *value; /* the value's name in the help; NULL if the flag takes none */
    const char *help;
    struct word word;
    bool is_repeatable;
};

struct arguments {
    const struct verb *verb;
    const char *flags[FLAG_COUNT]; /* the value; "" for a flag without one; NULL if not given */
    char **operands;
    size_t operand_count;
};

struct verb {
    const char *name;
    const char *summary;
    const char *usage;   /* the synopsis after the verb's name */
    const char *operand; /* names the first operand in messages; NULL for an input */
    const char *description;
    const char *examples;
    unsigned flags;
    bool ends_flags_early;    /* flags end at the first operand */
    struct word leading[2];   /* the first operands; the rest are files */
    const char *files_follow; /* if not NULL, files are completed only after this word */
    enum status (*run)(const struct arguments *arguments);
};

extern const struct verb verb_record, verb_format, verb_tail, verb_list, verb_check, verb_spans,
    verb_stats, verb_explain, verb_threads, verb_report, verb_top, verb_export, verb_snap, verb_ctl,
    verb_gen, verb_analyze;

/* verbs.c */

extern const struct verb *const verbs[]; /* ends with NULL */

/* The text of `wraptrace --help` around the list of verbs. */
extern const struct main_help {
    const char *usage, *inputs, *statuses, *examples;
} main_help;

/* flags.c */

extern const struct flag_row flag_table[FLAG_COUNT];

bool takes_flag(const struct verb *verb, unsigned flag);

/* `argv[0]` is the verb. */
enum status parse_arguments(const struct verb *verb, int argc, char **argv, struct arguments *out);
void print_help(const struct verb *verb);

/* Sets a flag. The value of a repeatable flag is joined to its earlier values. */
enum status set_flag(struct arguments *arguments, enum flag flag, const char *value);

/* common.c */

/*
 * Prints one line on standard error, with control characters escaped, so the arguments may be file
 * names or other outside text. Returns STATUS_UNUSABLE.
 */
enum status complain(const char *format, ...) WTRI_PRINTF(1, 2);

/* Prints a note or a damage report as complain does. It stops printing after the first 100. */
void tell(wtr_severity severity, const char *format, ...) WTRI_PRINTF(2, 3);
unsigned count_notes(void);

/* Also appends each line that is printed to `copies`, with a NUL, until it is called with NULL. */
void copy_notices_to(struct wtri_buffer *copies);

void ignore_signal(int signal);

/* Does the set-up that both commands share, calls `run`, and checks standard output for errors. */
int run_main(enum status (*run)(int argc, char **argv), int argc, char **argv);

/* progress.c */

void progress_begin(void);
void progress_update(const wtr_reader *reader);
void progress_clear(void);

/* Call it for each record or batch. Every 64th call updates the progress line. */
static inline void progress_count(const wtr_reader *reader, unsigned *count)
{
    if (++*count % 64 == 0)
        progress_update(reader);
}

/* inputs.c. A function that returns STATUS_UNUSABLE has printed the reason. */

/* Parses a flag's value as a number. Leaves `*count` unchanged if the flag was not given. */
enum status parse_count_flag(const struct arguments *arguments, enum flag flag, uint64_t *count);

/* Opens the operands, in the order and with the slice that the flags ask for. */
enum status open_inputs(const struct arguments *arguments, wtr_reader **out);

/* Opens the operands in the given order, with the flags' slice. See wtri_reader_open for `tail`. */
enum status open_some_inputs(const struct arguments *arguments, wtr_order order,
                             const uint64_t *tail, wtr_reader **out);

/* Erases the progress line, and returns the status. `result` is negative if reading failed. */
enum status end_pass(const wtr_reader *reader, int result);

/*
 * Calls `fn` with each record, and shows progress on a terminal. A non-zero result of `fn` stops
 * the walk and is stored in `*stopped_by`, for the caller to report.
 */
enum status walk_inputs(wtr_reader *reader, wtr_record_fn fn, void *user, int *stopped_by);

/*
 * Opens the operands for a verb that works on spans, with the flags' slice; see spans/query.h. Call
 * close_query afterwards, whatever it returns.
 */
enum status open_query(const struct arguments *arguments, bool is_repeated,
                       struct wtri_query *query);

/* wtri_query_foresee and wtri_query_run, with progress. The caller reports the engine's `error`. */
enum status foresee_query(struct wtri_query *query);
enum status run_query(struct wtri_query *query, struct wtri_spans *spans);

void close_query(struct wtri_query *query);

/* Whether `path` is one of the files that are to be read. */
bool is_input(const char *path, const struct arguments *arguments);

/* print.c */

/* Validates the flags that print_records uses. Call it before any input is read. */
enum status check_print_flags(const struct arguments *arguments);

/* Prints the reader's records as the flags say, and closes the reader. */
enum status print_records(wtr_reader *reader, const struct arguments *arguments);

/* traceformat_help.c: what `wraptrace-traceformat -help` says */

extern const struct traceformat_help {
    const char *usage, *description, *options, *examples;
} traceformat_help;

/* traceformat.c */

struct traceformat_options {
    bool shows_ticks, is_summary, has_statistics;
    int zone_minutes;
    uint64_t records; /* set to the number of records that were read */
};

enum status print_traceformat(wtr_reader *reader, const struct arguments *arguments,
                              struct traceformat_options *options);

#endif
