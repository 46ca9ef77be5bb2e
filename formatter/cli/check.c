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
        record->tracepoint != &wtri_unknown_tracepoint && !wtri_record_is_well_formed(record);
    tally->disordered += record->ticks < tally->ticks;
    tally->ticks = record->ticks;
    return 0;
}

static enum status check_one(const char *path)
{
    const wtr_reader_options options = reader_options(WTR_OLDEST_FIRST);
    wtr_reader *reader;
    if (wtr_reader_open(&path, 1, &options, &reader) != 0)
        return complain("%s", wtr_reader_error_message());
    struct tally tally = {0};
    const int error = wtr_reader_walk(reader, count, &tally);
    const bool is_damaged = wtr_reader_damage(reader) + tally.malformed + tally.disordered > 0;
    wtr_reader_close(reader);
    if (error)
        return complain("%s", wtr_reader_error_message());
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
        const enum status status = check_one(arguments->operands[i]);
        worst = status > worst ? status : worst;
    }
    return worst;
}

const struct verb verb_check = {
    .name = "check",
    .summary = "verify checksums, sequence numbers, time order and loss accounting",
    .usage = "INPUT...",
    .description =
        "Reads all of each input, and verifies its checksums, sequence numbers, time order and\n"
        "loss accounting, and that each record matches its template. A loss that the trace\n"
        "itself reports is no failure. The exit status is 1 if anything is damaged.",
    .examples = "  wraptrace check app.wtr\n"
                "  wraptrace check *.wtr || echo 'some are damaged'\n",
    .run = run,
};
