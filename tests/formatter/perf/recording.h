/* Makes recordings for the tests of perf.data: word by word, or with perf. */
#ifndef TESTS_RECORDING_H
#define TESTS_RECORDING_H

#include "support/perf.h"

#define RECORD "perf record -q -N --no-bpf-event "
#define PUBLIC "$SOURCE/../shared/perf"

/* The events that are forged here have at least these, and so every record ends with them. */
#define BASIC_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)
#define THREAD(tid) ((uint64_t)(tid) << 32 | 7)

/* A record whose body is the words that follow. */
#define PUT_RECORD(file, type, misc, ...) \
    put_record(file, type, misc, (const uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

static inline void put_record(FILE *file, uint32_t type, uint16_t misc, const void *body,
                              size_t size)
{
    put_bytes(file, &(struct perf_event_header){type, misc, (uint16_t)(8 + size)}, 8);
    put_bytes(file, body, size);
}

/* A record with `count` words, a padded name, and the end of a record of thread 8 at time 1. */
static inline void put_named(FILE *file, uint32_t type, const uint64_t *words, size_t count,
                             const char *name)
{
    const size_t padding = 8 - strlen(name) % 8;
    put_header(file, type, 8 * count + strlen(name) + padding + 24);
    put_bytes(file, words, 8 * count);
    put_bytes(file, name, strlen(name));
    put_number(file, 0, padding);
    put_bytes(file, (const uint64_t[]){THREAD(8), 1, 1}, 24);
}

static inline void put_attr(FILE *file, struct perf_event_attr attr, uint64_t id)
{
    attr.size = sizeof attr;
    attr.sample_type |= BASIC_FIELDS;
    attr.sample_id_all = 1;
    put_header(file, 64, sizeof attr + 8);
    put_bytes(file, &attr, sizeof attr);
    put_number(file, id, 8);
}

/* Begins t.data, in pipe mode. Its first event is cpu-clock, with the id 1. */
static inline FILE *forge_samples(struct perf_event_attr attr)
{
    FILE *const file = fopen("t.data", "wb");
    cr_assert(file);
    put_bytes(file, "PERFILE2\x10\0\0\0\0\0\0\0", 16);
    attr.type = PERF_TYPE_SOFTWARE;
    put_attr(file, attr, 1);
    return file;
}

static inline void require_perf(void)
{
    require_sampling();
    require(RECORD "-B -e cpu-clock -o probe.data true", "perf is not installed, or cannot record");
}

static inline void require_public_files(void)
{
    require("test -d " PUBLIC "/simpleperf -a -d " PUBLIC "/linux-perf-data",
            "other projects' recordings are not here");
}

/* The thread, time, period and event of each sample must be what perf prints. */
static inline void assert_samples_are_perfs(const char *path)
{
    const char *const expected =
        output_of("perf script --ns -G -F tid,time,period,event -i %s | "
                  "awk '{ gsub(/[.:]/, \"\", $2); print $1, $2, $3, $4 }' | sort",
                  path);
    cr_assert(strlen(expected) > 0);
    /* jq would round the times. */
    assert_text(shell("wraptrace format --json --select 'all{sample}' %s | sed -E "
                      "'s/.*\"ticks\":([0-9]+).*\"tid\":([0-9]+).*\"tracepoint\":\"perf.([^\"]*)\""
                      ".*\"period\":([0-9]+).*/\\2 \\1 \\4 \\3:/' | sort",
                      path)
                    .out,
                expected);
    assert_count(shell("wraptrace check %s", path).status, 0);
    assert_mirrored(&path, 1);
}

/* For a command that must have read all that it could, and said so. */
static inline const char *damaged_output_of(const char *command, const char *message)
{
    const struct result result = shell("%s", command);
    assert_count(result.status, 1);
    assert_contains(result.err, message);
    return result.out;
}

#endif
