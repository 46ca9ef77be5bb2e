/* The kernel's rings, one for each CPU, into which all events write. Only the collector uses them.
 */
#ifndef WTRI_CPU_RINGS_H
#define WTRI_CPU_RINGS_H

#include "perf/probe.h"

#include <poll.h>

enum {
    WTRI_CPUS_MAX = 8192 /* as in Linux */
};

struct wtri_cpu_ring {
    int cpu;
    struct perf_event_mmap_page *page;
    uint64_t read_position, write_position;
};

/* All zeros is the closed set. */
struct wtri_cpu_rings {
    struct wtri_cpu_ring rings[WTRI_CPUS_MAX];
    /* Of each: an event of the collector, which outlives any thread of the host. */
    struct pollfd owners[WTRI_CPUS_MAX];
    size_t count, size;
    size_t pending; /* the rings in front may have more to give */
    uint8_t record[WTRI_PERF_RECORD_MAX];
};

/* Each has `size` bytes if that much can be locked. Returns 0 or a negative errno, after a report.
 */
int wtri_cpu_rings_open(struct wtri_cpu_rings *set, const struct wtri_event *idle, size_t size);

/* Until a ring is a quarter full, but no longer than that. */
void wtri_cpu_rings_await(struct wtri_cpu_rings *set, int milliseconds);

/* Looks how far the kernel has written. True if it may have run out of room. */
bool wtri_cpu_rings_look(struct wtri_cpu_rings *set);

/* Copies out the oldest record of that look, unless it is later than `time`; then it is empty. */
struct wtri_cursor wtri_cpu_rings_take(struct wtri_cpu_rings *set, uint64_t time);

void wtri_cpu_rings_close(struct wtri_cpu_rings *set);

#endif
