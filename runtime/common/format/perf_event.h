/*
 * Decodes the records of perf_event_open(2), from a kernel ring or a perf.data file, and packs them
 * as the arguments of our records. Signal-safe.
 */
#ifndef WTRI_PERF_EVENT_H
#define WTRI_PERF_EVENT_H

#include "common/format/event_format.h"
#include "common/format/perf_records.h"

#include <linux/perf_event.h>

enum {
    WTRI_PERF_HEADER_SIZE = 8,
    WTRI_PERF_RECORD_MAX = 0xFFFF,
    WTRI_PERF_ARGS_MAX = WTRI_PERF_RECORD_MAX + 128
};

/* These are newer than the oldest headers that we build with. */
enum {
    WTRI_PERF_RECORD_CALLCHAIN_DEFERRED = 22,
    WTRI_PERF_FORMAT_LOST = 1 << 4,
    WTRI_PERF_MISC_MMAP_BUILD_ID = 1 << 14
};

/* The generic events, by name. An alias follows the usual name, and a NULL name ends the list. */
extern const struct wtri_perf_name {
    const char *name;
    uint32_t type, config;
} wtri_perf_names[];

/* The parts of an event's attributes that decide the layout of its records. */
struct wtri_perf_layout {
    uint64_t sample_type, read_format;
    bool has_sample_id;
};

/* What a record does not have is 0, empty or WTRI_NO_CPU. */
struct wtri_perf_event {
    uint32_t type, misc;
    uint64_t id, time;
    uint32_t pid, tid, cpu; /* for a fork, the parent's */

    uint64_t ip, period;
    struct wtri_cursor chain, raw;
    struct wtri_cursor counts; /* the values of counters, laid out as `read_format` says */
    struct wtri_cursor rest;   /* of a sample, after `raw`: branches, registers, a stack and more */
    uint64_t cookie;           /* of a deferred call chain */

    uint64_t address, size, offset;
    struct wtri_cursor name, build_id; /* a mapping's path, or a thread's name */
    uint32_t child_pid, child_tid;
    uint64_t lost;
};

/* Decodes one whole record, which `out` borrows from. False if it is too short for its fields. */
bool wtri_perf_event_decode(const struct wtri_perf_layout *shape, struct wtri_cursor record,
                            struct wtri_perf_event *out);

/* Decodes only the event's id, which has one position throughout a file. 0 if there is none. */
uint64_t wtri_perf_event_id(const struct wtri_perf_layout *shape, struct wtri_cursor record);

/* Returns WTRI_MEANS_NOTHING for a sample, a loss, and any record that wraptrace ignores. */
enum wtri_meaning wtri_perf_event_meaning(const struct wtri_perf_event *event);

/* Each returns the size of the arguments, which is at most WTRI_PERF_ARGS_MAX. */
size_t wtri_perf_pack_sample(const struct wtri_perf_event *event, bool is_tracepoint, uint8_t *out);
size_t wtri_perf_pack_other(const struct wtri_perf_event *event, uint64_t ticks, uint8_t *out);

#endif
