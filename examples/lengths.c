/*
 * An analysis tool: counts the instructions that ran, by their length.
 *
 *     lengths INPUT...
 */
#include <inttypes.h>
#include <stdio.h>
#include <wraptrace/analysis.h>

enum {
    LENGTHS = 16
};

/* Each thread of the trace has one, which only one worker uses at a time. */
struct shard {
    wtr_cache *cache;
    uint64_t counts[LENGTHS];
};

/* Runs once for each instruction, however often that ran. */
static int keep_length(const wtr_instruction *instruction, void *entry, void *user)
{
    (void)user;
    *(size_t *)entry = wtr_instruction_length(instruction);
    return 0;
}

static int begin_shard(wtr_shard *handle, void *state, void *user)
{
    struct shard *const shard = state;
    const wtr_cache_options options = {
        .size = sizeof options, .entry_size = sizeof(size_t), .fill = keep_length};
    (void)user;
    return wtr_cache_open(handle, &options, &shard->cache);
}

static int count(void *entry, void *counts)
{
    ((uint64_t *)counts)[*(const size_t *)entry]++;
    return 0;
}

static int take_record(const wtr_record *record, void *state, void *user)
{
    struct shard *const shard = state;
    uint64_t address;
    uint64_t size;
    (void)user;
    if (wtr_record_ran(record, &address, &size) == WTR_RAN_NOTHING)
        return 0;
    return wtr_cache_walk(shard->cache, address, size, count, shard->counts);
}

/* Shards end one at a time, so the totals need no lock. */
static int end_shard(void *state, void *totals)
{
    const struct shard *const shard = state;
    for (size_t length = 0; length < LENGTHS; length++)
        ((uint64_t *)totals)[length] += shard->counts[length];
    return 0;
}

static int report(void *user)
{
    const uint64_t *const totals = user;
    for (size_t length = 1; length < LENGTHS; length++)
        if (totals[length] > 0)
            printf("%2zu bytes: %" PRIu64 "\n", length, totals[length]);
    if (totals[0] > 0)
        printf(" unknown: %" PRIu64 "\n", totals[0]);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        (void)fprintf(stderr, "usage: lengths INPUT...\n");
        return 2;
    }
    uint64_t totals[LENGTHS] = {0};
    const wtr_tool tool = {.size = sizeof tool,
                           .user = totals,
                           .state_size = sizeof(struct shard),
                           .shard_begin = begin_shard,
                           .record = take_record,
                           .shard_end = end_shard,
                           .report = report};
    wtr_reader *reader = NULL;
    int error = wtr_reader_open((const char *const *)argv + 1, (size_t)argc - 1, NULL, &reader);
    if (!error)
        error = wtr_analysis_run(reader, &tool, NULL);
    if (error)
        (void)fprintf(stderr, "lengths: %s\n", wtr_reader_error_message());
    wtr_reader_close(reader);
    return error ? 2 : 0;
}
