/* Opens a reader from the operands and flags of a verb, and walks its records. */
#include "cli/cli.h"
#include "common/util/parse.h"
#include "perf/directory.h"
#include "reader/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_notice(wtr_severity severity, const char *message, void *user)
{
    (void)user;
    tell(severity, "%s", message);
}

enum status parse_count_flag(const struct arguments *arguments, enum flag flag, uint64_t *count)
{
    const char *const text = arguments->flags[flag];
    if (text && (!*text || text[wtri_parse_decimal(text, SIZE_MAX, count)]))
        return complain("--%s takes a number, not '%s'", flag_table[flag].name, text);
    return STATUS_FINE;
}

static enum status check_sysroot(const struct arguments *arguments)
{
    const char *const sysroot = arguments->flags[FLAG_SYSROOT];
    struct stat status;
    if (sysroot && stat(sysroot, &status) != 0)
        return complain("--sysroot %s: %s", sysroot, strerror(errno));
    if (sysroot && !S_ISDIR(status.st_mode))
        return complain("--sysroot %s: %s", sysroot, strerror(ENOTDIR));
    return STATUS_FINE;
}

/* The reader copes with a low limit by opening files again for each read, but that is slower. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

enum status open_some_inputs(const struct arguments *arguments, wtr_order order,
                             const uint64_t *tail, wtr_reader **out)
{
    const char *const *const flags = arguments->flags;
    const char *const *const paths = (const char *const *)arguments->operands;
    wtr_reader_options options = {.size = sizeof options,
                                  .on_notice = print_notice,
                                  .order = order,
                                  .follow = flags[FLAG_FOLLOW] != NULL,
                                  .dat = flags[FLAG_DAT],
                                  .select = flags[FLAG_SELECT],
                                  .thread = flags[FLAG_THREAD],
                                  .since = flags[FLAG_SINCE],
                                  .until = flags[FLAG_UNTIL],
                                  .where = flags[FLAG_WHERE],
                                  .sysroot = flags[FLAG_SYSROOT]};
    if (parse_count_flag(arguments, FLAG_SKIP, &options.skip) != STATUS_FINE ||
        parse_count_flag(arguments, FLAG_LIMIT, &options.limit) != STATUS_FINE ||
        check_sysroot(arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    raise_descriptor_limit();
    if (wtri_reader_open(paths, arguments->operand_count, &options, tail, progress_update, out) !=
        0)
        return complain("%s", wtr_reader_error_message());
    if (flags[FLAG_LIMIT] && options.limit == 0)
        wtri_reader_set_zero_limit(*out);
    return STATUS_FINE;
}

enum status open_inputs(const struct arguments *arguments, wtr_reader **out)
{
    return open_some_inputs(
        arguments, arguments->flags[FLAG_REVERSE] ? WTR_NEWEST_FIRST : WTR_OLDEST_FIRST, NULL, out);
}

enum status end_pass(const wtr_reader *reader, int result)
{
    progress_clear();
    if (result < 0)
        return complain("%s", wtr_reader_error_message());
    return wtr_reader_damage(reader) > 0 ? STATUS_DAMAGED : STATUS_FINE;
}

enum status walk_inputs(wtr_reader *reader, wtr_record_fn fn, void *user, int *stopped_by)
{
    const wtr_record *record;
    int result = 0;
    int stop = 0;
    for (unsigned count = 0; stop == 0 && (result = wtr_reader_next(reader, &record)) > 0;) {
        stop = fn(record, user);
        progress_count(reader, &count);
    }
    *stopped_by = stop;
    return end_pass(reader, result);
}

enum status open_query(const struct arguments *arguments, bool is_repeated,
                       struct wtri_query *query)
{
    wtr_reader *reader;
    *query = (struct wtri_query){0};
    if (open_some_inputs(arguments, WTR_OLDEST_FIRST, NULL, &reader) != STATUS_FINE)
        return STATUS_UNUSABLE;
    const char *const *const flags = arguments->flags;
    if (wtri_query_open(query, reader, is_repeated) != 0 ||
        (flags[FLAG_TASK] && wtri_id_list_parse("task", flags[FLAG_TASK], &query->tasks) != 0))
        return complain("%s", wtr_reader_error_message());
    /* Not for other filters: a span that reaches across a time slice would bring in everything. */
    query->keeps_contents = flags[FLAG_TREE] && (flags[FLAG_WHERE] || flags[FLAG_SLOWEST]);
    return STATUS_FINE;
}

enum status foresee_query(struct wtri_query *query)
{
    return end_pass(query->reader, wtri_query_foresee(query));
}

enum status run_query(struct wtri_query *query, struct wtri_spans *spans)
{
    return end_pass(query->reader, wtri_query_run(query, spans));
}

void close_query(struct wtri_query *query)
{
    wtri_query_free(query);
    wtr_reader_close(query->reader);
}

static bool is_same_file(const char *name, bool is_generation, void *user)
{
    (void)is_generation;
    const struct stat *const file = user;
    struct stat status;
    return (strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(name, &status)) == 0 &&
           status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool is_input(const char *path, const struct arguments *arguments)
{
    struct stat output;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    bool is = false;
    for (size_t i = 0; i < arguments->operand_count; i++)
        is |= wtri_path_expand(arguments->operands[i], is_same_file, &output) ||
              wtri_perf_directory_has(arguments->operands[i], path);
    for (const char *at = arguments->flags[FLAG_DAT]; at && *at; at += *at == ',') {
        char name[PATH_MAX];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
        is |= is_same_file(name, false, &output);
        at += strcspn(at, ",");
    }
    return is;
}
