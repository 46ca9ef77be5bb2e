/*
 * A hit in the decode cache against decoding again, on compiled code: libc's, from qsort_r on,
 * announced as generated code. Decoding again is told the function and the offset, so its time does
 * not include the search for the bytes.
 *
 *     bench-decoding [DIRECTORY]     for a small trace, which it removes
 */
#include "measure.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wraptrace/analysis.h>
#include <wraptrace/embed.h>
#include <wraptrace/wraptrace.h>

enum {
    CODE_SIZE = 4096,
    ROUNDS = 201,
    DECODING_PASSES = 10,
    FINDING_PASSES = 300
};

struct instruction {
    const char *mnemonic;
    size_t length;
};

static struct {
    wtr_cache *cache;
    const wtr_function *function;
    uint64_t start;
    size_t count, fills;
    uint64_t offsets[CODE_SIZE];
    size_t bytes; /* of all those instructions */
} code;

static int keep(const wtr_instruction *instruction, void *entry, void *user)
{
    (void)user;
    *(struct instruction *)entry = (struct instruction){wtr_instruction_mnemonic(instruction),
                                                        wtr_instruction_length(instruction)};
    return 0;
}

static int fill(const wtr_instruction *instruction, void *entry, void *user)
{
    uint64_t offset;
    code.function = wtr_instruction_function(instruction, &offset);
    code.offsets[code.fills++ % CODE_SIZE] = offset;
    return keep(instruction, entry, user);
}

static int add_up(void *entry, void *user)
{
    (void)user;
    code.bytes += ((const struct instruction *)entry)->length;
    code.count++;
    return 0;
}

/* Checks the work, and gives the time for each instruction. */
static double time_since(double start, size_t passes, size_t bytes)
{
    const double time = now() - start;
    if (bytes != passes * code.bytes || code.fills != code.count)
        die("decoding", "the cache and the decoder disagree");
    return time / (double)(passes * code.count);
}

static double decode_again(void)
{
    size_t bytes = 0;
    struct instruction instruction;
    const double start = now();
    for (size_t pass = 0; pass < DECODING_PASSES; pass++)
        for (size_t i = 0; i < code.count; i++)
            if (wtr_function_decode(code.function, code.offsets[i], keep, &instruction, NULL) == 0)
                bytes += instruction.length;
    return time_since(start, DECODING_PASSES, bytes);
}

static double find_again(void)
{
    size_t bytes = 0;
    void *entry;
    const double start = now();
    for (size_t pass = 0; pass < FINDING_PASSES; pass++)
        for (size_t i = 0; i < code.count; i++)
            if (wtr_cache_find(code.cache, code.start + code.offsets[i], &entry) == 0)
                bytes += ((const struct instruction *)entry)->length;
    return time_since(start, FINDING_PASSES, bytes);
}

static int measure(wtr_shard *shard, void *state, void *user)
{
    static struct series decoding;
    static struct series finding;
    const wtr_cache_options options = {
        .size = sizeof options, .entry_size = sizeof(struct instruction), .fill = fill};
    (void)state, (void)user;
    int error = wtr_cache_open(shard, &options, &code.cache);
    if (error || (error = wtr_cache_walk(code.cache, code.start, CODE_SIZE, add_up, NULL)))
        return error;
    for (int round = 0; round < ROUNDS; round++) {
        const double hit = find_again();
        add_round(&finding, hit, hit);
        add_round(&decoding, decode_again(), hit);
    }
    printf("Decoding, of %zu instructions\n", code.count);
    print_series("a hit in the cache", &finding, NULL);
    print_series("decoding again", &decoding, "a hit");
    return 1; /* one shard is enough */
}

int main(int argc, char **argv)
{
    const void *const bytes = dlsym(RTLD_NEXT, "qsort_r");
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/decoding-%d.wtr", argc > 1 ? argv[1] : ".", getpid());
    wtr_code *events;
    if (!bytes || wtr_code_register("bench", 1, &events) != 0)
        die("decoding", "there is no code to announce");
    code.start = (uintptr_t)bytes;
    wtr_code_load(events, code.start, CODE_SIZE, "qsort_r", bytes);
    if (wtr_snap(path) != 0)
        die(path, wtr_error_message());
    wtr_reader *reader = NULL;
    int result = wtr_reader_open((const char *[]){path}, 1, NULL, &reader);
    unlink(path);
    if (result == 0)
        result = wtr_analysis_run(
            reader, &(wtr_tool){.size = sizeof(wtr_tool), .shard_begin = measure}, NULL);
    if (result != 1)
        die("decoding", result < 0 ? wtr_reader_error_message() : "the trace is empty");
    wtr_reader_close(reader);
    return 0;
}
