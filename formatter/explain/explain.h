/*
 * Says why some instances of a span are slower than the typical ones. docs/explain.md has the
 * method.
 *
 * The first pass (census.c) keeps a bounded sample of the instances, which cohorts.c divides. The
 * second (breakdown.c) looks inside just those that are compared. The three comparisons of
 * findings.h then work on that sample alone. The same two passes can serve any number of spans.
 */
#ifndef WTRI_EXPLAIN_H
#define WTRI_EXPLAIN_H

#include "explain/census.h"
#include "explain/findings.h"
#include "explain/waterfall.h"
#include "spans/query.h"

enum {
    WTRI_HINTS_MAX = 7,
    WTRI_LEAST_INSTANCES = 20, /* in all, if the slow ones are the slowest 1% */
    WTRI_LEAST_OTHERS = 5      /* beside slow ones that the user has picked */
};

enum wtri_conclusion {
    WTRI_NONE_PICKED,
    WTRI_TOO_FEW,
    WTRI_NO_DIFFERENCE,
    WTRI_SLOWER /* only then are there findings */
};

/* What would resolve more. */
struct wtri_hint {
    const char *option; /* of the recorder or the compiler, or a function to call */
    const char *text;   /* the rest of a sentence that begins with it */
};

/* What the passes learn of a trace. Explanations point into it. */
struct wtri_study {
    struct wtri_span_types types;
    struct wtri_census census;
    struct wtri_places places;
};

struct wtri_explanation {
    /* Set by the owner; the rest starts as zeros. */
    uint64_t slowest;      /* how many are slow; if 0, all that the condition picks, or else 1% */
    const char *condition; /* the text of the query's condition, or NULL */

    enum wtri_conclusion conclusion;
    const struct wtri_span_type *type;
    uint64_t count, unfinished; /* of the instances that ended, and of those that have no exit */
    bool is_by_rank; /* the slow ones are the slowest, and not all that the condition picks */
    bool may_differ; /* the slow ones took so much longer that they are compared */
    struct wtri_cohorts cohorts;
    struct wtri_findings findings;
    struct wtri_hint hints[WTRI_HINTS_MAX];
    size_t hint_count;
    struct wtri_waterfall *waterfall; /* if just one is slow; else NULL */
};

/*
 * `span` names the span to explain, or is NULL for all. The query must have been opened as
 * repeated. The study stays at its address, and is freed before the reader is closed.
 */
void wtri_study_open(struct wtri_study *study, const struct wtri_query *query, const char *span);
void wtri_study_free(struct wtri_study *study);

/*
 * Makes both passes for the study's one span. Returns 0, or a negative errno with the reader's
 * message set. Either way, call wtri_explanation_free.
 */
int wtri_explain(struct wtri_explanation *explanation, struct wtri_study *study,
                 wtr_reader *reader);

/*
 * For a caller that makes the passes itself. It begins each explanation after the census, breaks
 * down the members that are wanted, and finishes it. Both return false if out of memory.
 */
bool wtri_explanation_begin(struct wtri_explanation *explanation,
                            const struct wtri_span_type *type);
bool wtri_explanation_finish(struct wtri_explanation *explanation, const struct wtri_study *study);

static inline bool wtri_explanation_wants(const struct wtri_explanation *explanation,
                                          const struct wtri_member *member)
{
    return explanation->may_differ &&
           member->weights[WTRI_SLOW] + member->weights[WTRI_TYPICAL] > 0;
}

void wtri_explanation_free(struct wtri_explanation *explanation);

#endif
