/* The perf events that are open for one set of options. */
#ifndef WTRI_SESSION_H
#define WTRI_SESSION_H

#include "perf/cpu_rings.h"
#include "perf/dwarf_chain.h"
#include "perf/host_chain.h"
#include "perf/thread_table.h"

/* An event as it was opened for one thread and one CPU. */
struct wtri_opened {
    uint64_t id;
    int fd;
    uint32_t event;
};

/* It starts as zeros, but for the first two fields. */
struct wtri_session {
    struct wtri_perf_options sources;
    bool wants_host_stacks;
    /* After the last comes a dummy, which has the side band on a CPU that lacks the first. */
    struct wtri_event events[WTRI_SAMPLED_MAX + 1 + WTRI_TRACED_MAX + 1];
    size_t event_count, sampled_count; /* those that are sampled come first, switches among them */
    uint32_t ids[WTRI_MEANINGS];       /* of the tracepoints for records that are not samples */
    struct wtri_buffer opened;         /* of struct wtri_opened, in the order of their ids */
    bool has_addresses;                /* in samples or call chains, so mappings are recorded */
    int thread_error;                  /* why some thread could not be attached, or 0 */
    struct wtri_cpu_rings rings;
    struct wtri_thread_table threads;

    struct wtri_sync earlier, later; /* the clocks at the previous pass and at this one */
    uint64_t now;            /* CLOCK_MONOTONIC at `later`, by which the kernel dates records */
    uint64_t watermark;      /* no record gets fewer ticks */
    uint64_t next_watermark; /* after this pass */
    uint64_t lost_told;      /* by the kernel's LOST records */
    uint64_t lost;           /* counted as unrecorded so far */
    bool may_have_lost, must_describe, has_reported_throttling;

    struct wtri_dwarf_chain *dwarf_chain; /* NULL if no event copies stacks */
    struct wtri_host_stacks *host_stacks; /* NULL if samples get no frames from the host */
    struct wtri_host_chain host_chain;
    struct wtri_buffer waiting; /* samples that lack a stack yet, and their threads' later events */
    uint64_t passes;
    bool may_wait, has_rotated;

    uint8_t args[WTRI_PERF_ARGS_MAX];
};

/* session.c */

/* Probes the events and maps the CPUs' rings. Returns false, after a report, if none can be had. */
bool wtri_session_open(struct wtri_session *session);

/* Opens and enables the events for all threads. */
void wtri_session_start(struct wtri_session *session);

/* Stops the events. What they have written is still there. */
void wtri_session_stop(const struct wtri_session *session);

/* How many records the kernel has dropped; 0 before Linux 6.0, which says so only in its rings. */
uint64_t wtri_session_count_lost(const struct wtri_session *session);

/* Returns the event with this id, which an inherited event shares with its parent; or NULL. */
const struct wtri_event *wtri_session_event(const struct wtri_session *session, uint64_t id);

/* Call it also after a failure to open. */
void wtri_session_close(struct wtri_session *session);

/* transfer.c */

/* Records the modules, as mapped since those ticks, and how each event is sampled. */
void wtri_session_describe(struct wtri_session *session, uint64_t since);

/*
 * Moves all that has happened until now into our rings. Unless `is_flush`, a sample may wait for
 * the host's frames until a later call.
 */
void wtri_session_transfer(struct wtri_session *session, bool is_flush);

#endif
