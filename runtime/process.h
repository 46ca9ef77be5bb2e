/*
 * The engine's state for one process and for one thread, and their beginnings and ends.
 *
 * FORK. No lock is held across a fork: that could deadlock against a signal handler that traces
 * inside malloc. Instead `wtri_process`, locks included, is zeroed in the child, which then starts
 * afresh when it first needs to. What a child inherits (options, catalog, sites) is changed only in
 * an order that leaves it whole after every store.
 *
 * LOCKS. `lock` is held with all signals blocked, and its holder never calls malloc, user code or
 * anything else that could wait for the host. So a signal handler may take it. `control` orders
 * calls to wtr_configure; it is taken first, and its holder may do anything.
 */
#ifndef WTRI_PROCESS_H
#define WTRI_PROCESS_H

#include "drain.h"
#include "report.h"
#include "triggers.h"
#include "writer.h"

enum {
    WTRI_WIPED_SIZE = 4096,
    WTRI_NESTING_MAX = 4, /* a write, and three signal handlers inside one another */
    WTRI_THREAD_WRITERS = WTRI_NESTING_MAX + 2 /* and exception rings, for two of those */
};

struct wtri_process {
    /* Differs from that of every ancestor; 0 until the process has used the engine. */
    _Alignas(WTRI_WIPED_SIZE) _Atomic uint64_t generation;
    uint32_t pid;
    struct wtri_sync origin;

    _Alignas(64) struct wtri_mutex lock, control;

    /* Under `lock` until `has_recorded`; from then on `arena` does not change. */
    struct wtri_arena *_Atomic arena;
    bool has_recorded;
    bool arena_is_file;
    bool space_reported;
    size_t catalog_room;
    _Atomic bool syncing;

    struct wtri_region writers;
    _Atomic uint32_t writer_count; /* released after the writer is set up */
    struct wtri_writer_queue ended[WTRI_ROLES];
    uint32_t next_to_probe;
    uint64_t streams;
    _Atomic uint64_t unrecorded;

    _Atomic uint32_t active_drains; /* a bit for each that writers must mind */
    uint32_t claimed_drains;
    struct wtri_drain drains[WTRI_DRAINS_MAX];
    struct wtri_output *_Atomic outputs[WTRI_OUTPUT_KINDS];
    _Atomic bool has_started_threads; /* false in a child that has yet to record */
    _Atomic uint32_t control_stage;

    _Atomic uint64_t dump_debt, dumps_suppressed;
    _Atomic uint32_t snaps_named;

    _Atomic uint32_t own_threads;
    _Atomic bool main_has_ended, has_keeper;
    _Atomic uint32_t crashing_tid;
};

/* What would overrun the TLS budget, for the few threads that need it. */
struct wtri_thread_page {
    char message[WTRI_MESSAGE_SIZE];
    struct wtri_spans spans;
};

struct wtri_local {
    /* Equals the process's generation only while the fast path may use writers[0]. */
    uint64_t fast_generation;
    struct wtri_writer *writers[WTRI_THREAD_WRITERS];
    uint64_t generation;      /* that `writers` and `drain` belong to */
    struct wtri_drain *drain; /* if this is a drain's thread */
    struct wtri_thread_page *page;
    int error;
    uint32_t attach_backoff;
    int32_t resumes; /* resumethis, less suspendthis */
    uint32_t indent; /* of iprint= */
    bool has_own_descriptors, is_in_trigger;
};

/* Dynamic TLS may call malloc on first use, and dlopen has little static TLS to give. */
_Static_assert(sizeof(struct wtri_local) <= 128, "over the budget for static TLS");

#define WTRI_INTERNAL __attribute__((visibility("hidden")))

extern WTRI_INTERNAL struct wtri_process wtri_process;
extern WTRI_INTERNAL _Thread_local struct wtri_local wtri_local
    __attribute__((tls_model("initial-exec")));

/* Every way into the engine but the fast path starts here. Signal-safe. */
void wtri_enter(void);

void wtri_lock(sigset_t *saved);
void wtri_unlock(const sigset_t *saved);

/* Asks to be told when this thread ends, if that can be done without malloc. */
void wtri_watch_thread(void);

/* Made on first use. NULL for no memory. Signal-safe. */
struct wtri_thread_page *wtri_thread_page(void);

/* A header for a new trace of this process. */
struct wtri_header wtri_new_header(void);

static inline struct wtri_writer *wtri_writer_at(uint32_t index)
{
    return (struct wtri_writer *)wtri_process.writers.base + index;
}

#endif
