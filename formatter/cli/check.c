#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>

struct tally {
    uint64_t records, lost, cut;
    uint64_t malformed, disordered;
    uint64_t ticks;
};

/* The reader checks the blocks. This is what only shows in the merged records. */
static int count(const wtr_record *record, void *user)
{
    struct tally *const tally = user;
    tally->records += record->lost == 0;
    tally->lost += record->lost;
    tally->cut += record->cut;
    tally->malformed +=
        record->tracepoint->is_mismatched ||
        (record->tracepoint != &wtri_unknown_tracepoint && !wtri_record_is_well_formed(record));
    tally->disordered += record->ticks < tally->ticks;
    tally->ticks = record->ticks;
    return 0;
}

static enum status check_one(const struct arguments *arguments)
{
    const char *const path = *arguments->operands;
    wtr_reader *reader;
    if (open_inputs(arguments, &reader) != STATUS_FINE)
        return STATUS_UNUSABLE;
    struct tally tally = {0};
    int stopped_by;
    const enum status status = walk_inputs(reader, count, &tally, &stopped_by);
    const bool is_damaged = status == STATUS_DAMAGED || tally.malformed + tally.disordered > 0;
    wtr_reader_close(reader);
    if (status == STATUS_UNUSABLE)
        return status;
    if (tally.malformed > 0)
        complain("%s: %" PRIu64 " records do not match their templates", path, tally.malformed);
    if (tally.disordered > 0)
        complain("%s: time runs backward at %" PRIu64 " records", path, tally.disordered);
    printf("%s: %s, %" PRIu64 " records, %" PRIu64 " lost, %" PRIu64 " cut\n", path,
           is_damaged ? "damaged" : "ok", tally.records, tally.lost, tally.cut);
    return is_damaged ? STATUS_DAMAGED : STATUS_FINE;
}

static enum status run(const struct arguments *arguments)
{
    enum status worst = STATUS_FINE;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        struct arguments one = *arguments;
        one.operands += i;
        one.operand_count = 1;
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
        "itself reports is no failure. The exit status is 1 if anything is damaged.",
    .examples = "  wraptrace check app.wtr\n"
                "  wraptrace check *.wtr || echo 'some are damaged'\n",
    .flags = FLAGS_READING,
    .run = run,
};
