/* The kinds of spans in a trace, by displayed name. They outlast the engine of each pass. */
#ifndef WTRI_EXPLAIN_TYPES_H
#define WTRI_EXPLAIN_TYPES_H

#include "common/spans/spans.h"
#include "spans/histogram.h"

struct wtri_span_type {
    const char *label, *title; /* as in wtri_display_name */
    size_t index;              /* in order of appearance */
    bool is_target;            /* it is to be explained */
    bool is_off_cpu;           /* see wtri_span_is_off_cpu */
    bool is_pause;             /* it stops the whole process, as a collection does */

    /* From the first pass. */
    uint64_t count;                      /* of those that ended */
    uint64_t octaves[WTRI_OCTAVE_COUNT]; /* how many of them fell into each */
    uint64_t longest_ended;
    uint64_t cut;                      /* how many had no exit */
    uint64_t total, longest;           /* including those; 0 for perf.off_cpu */
    char thread[64];                   /* the name of the thread that began the longest */
    struct wtri_population *instances; /* of a target; NULL if the slice has none */

    /* In the second pass: the time so far during which one was open anywhere. */
    uint64_t open, open_since, covered;
    uint64_t periods; /* how many unbroken stretches that time has */

    /* For a waterfall: the columns of those stretches, and where the latest began. */
    uint64_t columns, drawn_from;
};

/* The owner sets `target`; the rest starts as zeros. */
struct wtri_span_types {
    const char *target; /* a name, or NULL for all */
    struct wtri_table by_title;
    struct wtri_buffer by_number; /* of the current engine's display names; empty it for the next */
};

struct wtri_span_type *wtri_span_type_find_or_add(struct wtri_span_types *types,
                                                  const struct wtri_span *span);

/* Returns NULL if out of memory. */
static inline struct wtri_span_type *wtri_span_type_of(struct wtri_span_types *types,
                                                       const struct wtri_span *span)
{
    struct wtri_span_type *const *const known = (struct wtri_span_type **)types->by_number.bytes;
    const size_t number = span->info->display->number;
    return WTRI_LIKELY(number < types->by_number.size / sizeof(void *) && known[number])
               ? known[number]
               : wtri_span_type_find_or_add(types, span);
}

/* Fills `out` with up to `most` of those with the greatest total time, and returns how many. */
size_t wtri_span_types_rank(const struct wtri_span_types *types, struct wtri_span_type **out,
                            size_t most);

void wtri_span_types_free(struct wtri_span_types *types);

#endif
