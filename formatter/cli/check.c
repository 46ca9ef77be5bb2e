/* `wraptrace check`: reads each operand on its own, and prints one line about it. */
#include "cli/cli.h"
#include "common/util/escape.h"
#include "omr/layout.h"
#include "reader/paths.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

struct totals {
    const wtr_reader *reader;
    uint64_t records, lost, cut;
    uint64_t malformed, disordered;

    /* Of the previous record. Ticks compare only within one input. */
    const struct wtri_origin *origin;
    uint64_t ticks;
};

/* The reader checks the blocks. This checks what shows only in the merged records. */
static int count_record(const wtr_record *record, void *user)
{
    struct totals *const totals = user;
    const struct wtri_origin *const origin = wtri_reader_origin(totals->reader);
    totals->records += record->lost == 0;
    totals->lost += record->lost;
    totals->cut += record->cut;
    totals->malformed +=
        record->tracepoint->is_mismatched ||
        (record->tracepoint != &wtri_unknown_tracepoint && !wtri_record_is_well_formed(record));
    totals->disordered += origin == totals->origin && record->ticks < totals->ticks &&
                          totals->ticks - record->ticks > (origin->omr ? WTRI_OMR_TICKS_EARLY : 0);
    totals->origin = origin;
    totals->ticks = record->ticks;
    return 0;
}

static void print_result(const char *path, bool is_damaged, const struct totals *totals,
                         enum wtri_end_state end_state)
{
    char name[4 * PATH_MAX]; /* an escape takes four bytes */
    struct wtri_text text = {name, 0, sizeof name};
    wtri_escape_line(&text, path, strlen(path));
    wtri_text_end(&text);
    printf("%s: %s, %" PRIu64 " records, %" PRIu64 " lost, %" PRIu64 " cut", name,
           is_damaged ? "damaged" : "ok", totals->records, totals->lost, totals->cut);
    if (end_state != WTRI_END_COMPLETE)
        printf("; unfinished, so its end is unknown: %s", wtri_end_state_text(end_state));
    printf("\n");
}

static enum status check_one(const struct arguments *arguments)
{
    const char *const path = *arguments->operands;
    wtr_reader *reader;
    if (open_inputs(arguments, &reader) != STATUS_FINE)
        return STATUS_UNUSABLE;
    struct totals totals = {.reader = reader};
    int stopped_by;
    const enum status status = walk_inputs(reader, count_record, &totals, &stopped_by);
    const bool is_damaged = status == STATUS_DAMAGED || totals.malformed + totals.disordered > 0;
    const enum wtri_end_state end_state = wtri_reader_end_state(reader);
    wtr_reader_close(reader);
    if (status == STATUS_UNUSABLE)
        return status;
    if (totals.malformed > 0)
        complain("%s: %" PRIu64 " records do not match their templates", path, totals.malformed);
    if (totals.disordered > 0)
        complain("%s: time runs backward at %" PRIu64 " records", path, totals.disordered);
    print_result(path, is_damaged, &totals, end_state);
    return is_damaged ? STATUS_DAMAGED : STATUS_FINE;
}

static bool may_have_content(const char *name, bool is_generation, void *user)
{
    (void)is_generation;
    (void)user;
    struct stat status;
    return strcmp(name, "-") == 0 || stat(name, &status) != 0 || !S_ISREG(status.st_mode) ||
           status.st_size > 0;
}

static bool is_empty(const char *path)
{
    return !wtri_path_expand(path, may_have_content, NULL);
}

/* As in the other verbs, an empty file is a failure only if there is nothing else to read. */
static enum status run(const struct arguments *arguments)
{
    bool has_content = false;
    for (size_t i = 0; !has_content && i < arguments->operand_count; i++)
        has_content = !is_empty(arguments->operands[i]);
    enum status worst = STATUS_FINE;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        struct arguments one = *arguments;
        one.operands += i;
        one.operand_count = 1;
        if (has_content && is_empty(*one.operands)) {
            tell(WTR_NOTE, "%s: it is empty", *one.operands);
            continue;
        }
        const enum status status = check_one(&one);
        worst = status > worst ? status : worst;
    }
    return worst;
}

const struct verb verb_check = {
    .name = "check",
    .summary = "verify checksums, sequence numbers, time order and loss accounting",
    .usage = "[OPTION...] INPUT...",
    .description =
        "Reads all of each input, and verifies its checksums, sequence numbers, time order and\n"
        "loss accounting, and that each record matches its template. A loss that the trace\n"
        "itself reports is no failure. Nor is a trace that its writer has not finished, but the\n"
        "result then says that its end is unknown. The exit status is 1 if anything is damaged.",
    .examples = "  wraptrace check app.wtr\n"
                "  wraptrace check *.wtr || echo 'some are damaged'\n",
    .flags = FLAGS_READING,
    .run = run,
};
