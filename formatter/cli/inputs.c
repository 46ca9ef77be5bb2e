/* The way from the operands and flags of a reading verb to its records. */
#include "cli/cli.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    NOTICES_MAX = 100
};

static void print_notice(wtr_severity severity, const char *message, void *user)
{
    static unsigned count;
    (void)user;
    if (count < NOTICES_MAX)
        complain("%s%s", severity == WTR_NOTE ? "note: " : "", message);
    if (count <= NOTICES_MAX && count++ == NOTICES_MAX)
        complain("further messages are not shown");
}

wtr_reader_options reader_options(wtr_order order)
{
    return (wtr_reader_options){
        .size = sizeof(wtr_reader_options), .on_notice = print_notice, .order = order};
}

enum status open_inputs(const struct arguments *arguments, wtr_reader **out)
{
    const wtr_reader_options options =
        reader_options(arguments->flags[FLAG_REVERSE] ? WTR_NEWEST_FIRST : WTR_OLDEST_FIRST);
    if (wtr_reader_open(input_paths(arguments), arguments->operand_count, &options, out) != 0)
        return complain("%s", wtr_reader_error_message());
    return STATUS_FINE;
}

enum status walk_inputs(wtr_reader *reader, wtr_record_fn fn, void *user, int *stopped_by)
{
    const wtr_record *record;
    int result = 0;
    *stopped_by = 0;
    while (*stopped_by == 0 && (result = wtr_reader_next(reader, &record)) > 0)
        *stopped_by = fn(record, user);
    if (result < 0)
        return complain("%s", wtr_reader_error_message());
    return wtr_reader_damage(reader) > 0 ? STATUS_DAMAGED : STATUS_FINE;
}

bool is_input(const char *path, const struct arguments *arguments)
{
    struct stat output;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const char *const name = arguments->operands[i];
        struct stat input;
        if ((strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(name, &input)) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    }
    return false;
}
