/* Finds the attributes with which the kernel lets us have an event, and says why if it does not. */
#ifndef WTRI_PROBE_H
#define WTRI_PROBE_H

#include "catalog/point.h"
#include "common/format/perf_event.h"
#include "options/perf_events.h"

/* Returns a descriptor or a negative errno. Tests replace it, to stand in for a PMU. */
extern int (*wtri_perf_event_open)(struct perf_event_attr *attr, pid_t tid, int cpu);

/* Every record then ends with its thread, time, CPU and id. A sample begins with id and address. */
enum {
    WTRI_SAMPLE_TYPE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU
};

/* An event that is ready to be opened for any thread. */
struct wtri_event {
    union {
        struct perf_event_attr attr;
        uint8_t attr_bytes[128]; /* as many as Linux 5.13 has, whatever the headers */
    };
    const char *name;   /* of what is sampled after any fallback, or the kernel event's label */
    const char *filter; /* or NULL */
    const char *precise_asked;
    uint32_t id;            /* of its tracepoint */
    bool has_signal;        /* see sample_signal.h */
    bool has_reported_cpus; /* that some lack it */
};

/* The bits that Linux 5.13 added, and that older kernel headers have no names for. */
enum wtri_perf_flag {
    WTRI_PERF_INHERIT_THREAD = 35, /* in the word of flags that follows `read_format` */
    WTRI_PERF_REMOVE_ON_EXEC,
    WTRI_PERF_SIGTRAP
};

void wtri_perf_set_flag(struct perf_event_attr *attr, enum wtri_perf_flag flag, bool is_set);

/* Each probe returns false, after a report, if the event cannot be had. */

/* Makes a dummy event with those of the optional features that this kernel has. */
bool wtri_probe_kernel(struct wtri_event *out);

/* For these three, `out` must start as that dummy event. */
bool wtri_probe_sampled(const struct wtri_sample_option *sampled, struct wtri_event *out);
bool wtri_probe_traced(const struct wtri_kernel_option *traced, struct wtri_event *out);
bool wtri_probe_switch_stacks(struct wtri_chain_option chain, struct wtri_event *out);

/* Adds the definition to the catalog. NULL for no room. */
const struct wtri_point *wtri_perf_point(struct wtri_definition definition);

/* Returns the cause of a failure to open or map an event, and the remedy. */
const char *wtri_perf_explain(int error);

#endif
