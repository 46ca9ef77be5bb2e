/*
 * What each thread was doing at the end of the inputs. It listens to the span engine for records,
 * losses and crashes, and then takes the spans that the engine still has open.
 */
#ifndef WTRI_THREADS_H
#define WTRI_THREADS_H

#include "common/spans/spans.h"
#include "common/util/memory.h"
#include "reader/reader.h"

/* Beyond both limits, threads that have long been silent are forgotten; those in a span, last. */
enum {
    WTRI_THREADS_SIZE_MAX = 16 << 20,
    WTRI_THREADS_ALWAYS_KEPT = 1024
};

/* What a process's ages are measured to. */
enum wtri_moment {
    WTRI_MOMENT_LAST_RECORD, /* the input does not say how much later it was taken */
    WTRI_MOMENT_END,         /* of a snap or a trace */
    WTRI_MOMENT_NOW,         /* the input's writer is alive */
    WTRI_MOMENT_CRASH,
    WTRI_MOMENT_UNTIL
};

struct wtri_process_view {
    const struct wtri_traced_process *process;
    struct wtri_input_file *file;
    size_t number;      /* how many processes appeared before it */
    uint64_t ticks;     /* of its latest record */
    int64_t time;       /* of that record, and at the end of the moment */
    int64_t crash_time; /* of its first crash that it did not go on from, or 0 */
    enum wtri_moment moment;
    bool has_crash;
};

struct wtri_kept_record {
    wtr_record record;
    struct wtri_input_file *file;
    uint64_t stream;
    uint8_t *args;
    size_t capacity;
};

struct wtri_open_span {
    const struct wtri_span *span;
    const struct wtri_track *track;
    uint64_t track_number; /* that of its track's outermost span */
    uint32_t depth;
    bool is_running;   /* it is a task's, and the thread works on that */
    bool is_uncertain; /* it is a task's, and its exit may be among another thread's losses */
};

struct wtri_thread_view {
    struct wtri_process_view *process;
    struct wtri_thread thread;
    char *long_name;
    int64_t time;                   /* of its latest record */
    struct wtri_kept_record *crash; /* or NULL */
    bool went_on;                   /* it recorded after that */
    bool has_ended;                 /* the kernel has said so */
    uint64_t lost;                  /* records, among which may be entries that are still open */
    int64_t whole_since;            /* nothing is missing from then on; 0 if nothing is at all */

    /* Set at the end. Its own spans, those of the task it runs, then those of its other tasks. */
    struct wtri_queue open;         /* of wtri_open_span, each track's outermost first */
    const struct wtri_span *oldest; /* of those, or NULL */
    const struct wtri_span *off_cpu;

    /* See wtri_thread_view_last. */
    struct wtri_kept_record *last;
    size_t last_count, last_capacity, last_next;
    bool has_own_records; /* until it has, the kernel's are kept */
    bool is_in_span;
    size_t size;
};

struct wtri_threads {
    /* Set by the owner; the rest starts as zeros. */
    const wtr_reader *reader;
    uint64_t records; /* how many to keep for each thread */

    struct wtri_table processes, threads; /* of the views; threads are in LRU order */
    struct wtri_thread_view *latest;
    size_t size;
    uint64_t forgotten; /* threads */

    /* Set at the end. By process: crashed, then by their oldest span, then the latest to record. */
    struct wtri_thread_view **sorted;
    size_t count;
};

/* A wtri_step_fn, for a wtri_threads. It uses the `user` of streams. */
int wtri_threads_add(const struct wtri_step *step, void *user);

/*
 * Call it after the last record that is not later than `until`. The result points into the engine,
 * so use it before wtri_spans_finish. Returns 0 or -ENOMEM.
 */
int wtri_threads_finish(struct wtri_threads *threads, const struct wtri_spans *spans,
                        int64_t until);

void wtri_threads_free(struct wtri_threads *threads);

/* One of the thread's `last_count` records, oldest first. */
static inline const struct wtri_kept_record *
wtri_thread_view_last(const struct wtri_thread_view *view, size_t index)
{
    return &view->last[(view->last_next + index) % view->last_count];
}

static inline const struct wtri_open_span *
wtri_thread_view_open(const struct wtri_thread_view *view, size_t index)
{
    return wtri_queue_at(&view->open, index, sizeof(struct wtri_open_span));
}

/* How long before the process's moment `time` was. */
static inline uint64_t wtri_age_of(const struct wtri_thread_view *view, int64_t time)
{
    return wtri_time_between(time, view->process->time);
}

#endif
