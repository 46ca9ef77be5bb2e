/*
 * What a report has of a span beyond its row in the statistics: a heat map, an explanation and the
 * slowest instances. The spans with the most time get them, as far as the limits allow.
 */
#ifndef WTRI_REPORT_DETAILS_H
#define WTRI_REPORT_DETAILS_H

#include "explain/explain.h"
#include "report/excerpts.h"
#include "report/heat_map.h"
#include "spans/stats.h"

enum {
    WTRI_DETAILS_MAX = 200,

    /* The first spans show WTRI_SLOWEST_ALWAYS_KEPT instances, and the others fewer. */
    WTRI_LEADING_DETAILS = 40,
    WTRI_FEWER_INSTANCES = 3,

    /* The instances that all explanations together may look inside. */
    WTRI_COMPARED_MAX = 24000
};

struct wtri_span_detail {
    const struct wtri_span_row *row;
    size_t rank; /* of that row */
    bool is_explained;
    struct wtri_explanation explanation;
    struct wtri_heat_map heat_map;
    size_t excerpt_count;
    struct wtri_excerpt excerpts[WTRI_SLOWEST_ALWAYS_KEPT]; /* slowest first */
};

/* It starts as zeros. */
struct wtri_span_details {
    struct wtri_span_detail *items; /* in the order of the statistics' rows */
    size_t count;

    /* What the second pass is to look at, as pointers by rising number. */
    struct wtri_buffer instances, excerpts;
};

/* These return false if out of memory. Call the first between the passes, and the second after. */
bool wtri_span_details_choose(struct wtri_span_details *details, const struct wtri_stats *stats,
                              const struct wtri_study *study);
bool wtri_span_details_finish(struct wtri_span_details *details, const struct wtri_study *study);

/* Returns NULL if that span has none. */
struct wtri_span_detail *wtri_span_details_find(const struct wtri_span_details *details,
                                                const char *title);

void wtri_span_details_free(struct wtri_span_details *details);

#endif
