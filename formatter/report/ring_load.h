/*
 * How fast each stream fills its ring, in all and with each of the busiest tracepoints. A ring
 * belongs to one thread, so the rate of the whole process would not tell how much history it holds.
 */
#ifndef WTRI_REPORT_RING_LOAD_H
#define WTRI_REPORT_RING_LOAD_H

#include "spans/stats.h"

enum {
    WTRI_BUSIEST_TRACEPOINTS = 64,
    WTRI_LOADED_STREAMS_MAX = 1 << 14 /* beyond that, the quieter half is forgotten */
};

struct wtri_ring_load {
    const struct wtri_traced_process *process;
    uint64_t stream, tid;
    char thread[WTRI_NAME_SIZE];
    int64_t since; /* its records reach back to this time */
    uint64_t records, lost;
    uint64_t bytes, bytes_of[WTRI_BUSIEST_TRACEPOINTS + 1]; /* the last is for all the others */
};

struct wtri_ring_loads {
    int64_t start, end; /* of the report; set by the owner, and the rest starts as zeros */
    struct wtri_table streams;
    struct wtri_ring_load *latest;

    /* After wtri_ring_loads_finish, the fastest first. */
    struct wtri_ring_load **sorted;
    size_t count;
};

/* A thread often gets its name after its first records, so it is read at each power of two. */
static inline bool wtri_ring_load_needs_name(const struct wtri_ring_load *load)
{
    return (load->records & (load->records + 1)) == 0;
}

static inline void wtri_ring_load_count(struct wtri_ring_load *load, const wtr_record *record,
                                        size_t rank)
{
    const uint64_t size = wtri_record_size(record);
    load->records++;
    load->bytes += size;
    load->bytes_of[rank] += size;
}

int wtri_ring_loads_add_slow(struct wtri_ring_loads *loads, const struct wtri_step *step,
                             size_t rank);

/* `rank` is that of the record's tracepoint, up to WTRI_BUSIEST_TRACEPOINTS. Returns 0 or -ENOMEM.
 */
static inline int wtri_ring_loads_add(struct wtri_ring_loads *loads, const struct wtri_step *step,
                                      size_t rank)
{
    struct wtri_ring_load *const load = loads->latest;
    if (!load || load->stream != step->stream->id || load->process != step->stream->process ||
        step->kind == WTRI_STEP_LOSS || wtri_ring_load_needs_name(load))
        return wtri_ring_loads_add_slow(loads, step, rank);
    wtri_ring_load_count(load, step->record, rank);
    return 0;
}

/* Returns 0 or -ENOMEM. */
int wtri_ring_loads_finish(struct wtri_ring_loads *loads);

/* The bytes per second of some of a stream's bytes, with its lost records made up for. */
double wtri_ring_load_rate(const struct wtri_ring_loads *loads, const struct wtri_ring_load *load,
                           uint64_t bytes);

void wtri_ring_loads_free(struct wtri_ring_loads *loads);

#endif
