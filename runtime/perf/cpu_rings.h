/* The kernel's ring buffers, one for each CPU, into which all events write. */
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
    /* Each ring belongs to an event of the collector's thread, which outlives the host's. */
    struct pollfd owners[WTRI_CPUS_MAX];
    size_t count, size;
    size_t pending; /* this many rings, kept in front, have records to pop */
    _Alignas(8) uint8_t record[WTRI_PERF_RECORD_MAX];
};

/* Maps `size` bytes for each, or as much as can be locked. Reports and returns a negative errno. */
int wtri_cpu_rings_open(struct wtri_cpu_rings *set, const struct wtri_event *idle, size_t size);

/* Waits until a ring is a quarter full, or the time is up. */
void wtri_cpu_rings_await(struct wtri_cpu_rings *set, int milliseconds);

/* Notes how far the kernel has written. Returns true if it may have run out of room. */
bool wtri_cpu_rings_scan(struct wtri_cpu_rings *set);

/* Copies out the oldest record that the scan found. It is empty if none is as old as `time`. */
struct wtri_cursor wtri_cpu_rings_pop(struct wtri_cpu_rings *set, uint64_t time);

void wtri_cpu_rings_close(struct wtri_cpu_rings *set);

#endif
