#include "explain/explain.h"

#include "explain/breakdown.h"

#include <errno.h>
#include <stdlib.h>

/* How many times slower than typical the slow ones must be, with less and less other evidence. */
#define SLIGHTLY_SLOWER 1.1
#define CLEARLY_SLOWER 1.5
#define FAR_SLOWER 2.0

/* Interrupts and the scheduler add about this much to some instances of anything. */
#define JITTER_NANOSECONDS 100e3
#define JITTER_FACTOR 5.0

#define LEAST_HINTED_SHARE 0.2

enum {
    NAMES_SUGGESTED = 8
};

static int run_pass(struct wtri_study *study, struct wtri_query *query, wtri_step_fn listener,
                    void *user)
{
    struct wtri_spans spans = {.listener = listener, .user = user};
    study->types.by_number.size = 0;
    int error = wtri_query_run(query, &spans);
    if (!error && spans.error < 0)
        error = study->places.error ? spans.error : wtri_source_errno(NULL, spans.error);
    wtri_spans_free(&spans);
    return error;
}

static int refuse_name(const struct wtri_span_types *types)
{
    struct wtri_span_type *longest[NAMES_SUGGESTED];
    const size_t count = wtri_span_types_rank(types, longest, NAMES_SUGGESTED);
    char names[512];
    struct wtri_text text = {names, 0, sizeof names};
    wtri_text_string(&text, count > 0 ? "those with the most time are " : "the input has no spans");
    for (size_t i = 0; i < count; i++)
        wtri_text_printf(&text, "%s%s", i > 0 ? ", " : "", longest[i]->label);
    wtri_text_end(&text);
    return wtri_source_fail(NULL, -ENOENT, "there is no span '%s'; %s", types->target, names);
}

/* `*target` is NULL if no span has the name. */
static int find_target(const struct wtri_span_types *types, const struct wtri_span_type **target)
{
    *target = NULL;
    for (const struct wtri_span_type *type = wtri_table_first(&types->by_title); type;
         type = wtri_table_next(type)) {
        if (type->is_target && *target)
            return wtri_source_fail(NULL, -EINVAL, "'%s' is ambiguous: it may be '%s' or '%s'",
                                    types->target, (*target)->title, type->title);
        if (type->is_target)
            *target = type;
    }
    return 0;
}

/* A condition that all instances meet leaves nothing to compare with, so it picks nothing. */
static bool form_cohorts(struct wtri_explanation *explanation,
                         const struct wtri_population *instances)
{
    const uint64_t picked = instances->picked.count;
    const bool has_unpicked = instances->unpicked.count > 0;
    const bool is_default = !has_unpicked && explanation->slowest == 0;
    const uint64_t slow = is_default                 ? (picked + 99) / 100
                          : explanation->slowest > 0 ? wtri_min(explanation->slowest, picked)
                                                     : picked;
    explanation->count = picked + instances->unpicked.count;
    explanation->is_by_rank = !has_unpicked || slow < picked;
    const uint64_t others = has_unpicked ? instances->unpicked.count : picked - slow;
    const bool has_enough =
        is_default ? picked >= WTRI_LEAST_INSTANCES : others >= WTRI_LEAST_OTHERS;
    explanation->conclusion = picked == 0 && has_unpicked ? WTRI_NONE_PICKED
                              : has_enough                ? WTRI_NO_DIFFERENCE
                                                          : WTRI_TOO_FEW;
    return wtri_cohorts_form(&explanation->cohorts, &instances->picked, slow,
                             has_unpicked ? &instances->unpicked : NULL);
}

static bool is_slower(const struct wtri_cohorts *cohorts, double factor)
{
    const double slow = cohorts->of[WTRI_SLOW].mean;
    return slow > 0 && slow >= factor * cohorts->of[WTRI_TYPICAL].mean;
}

bool wtri_explanation_begin(struct wtri_explanation *explanation, const struct wtri_span_type *type)
{
    static const struct wtri_population none;
    const struct wtri_population *const instances = type->instances ? type->instances : &none;
    explanation->type = type;
    explanation->unfinished = instances->unfinished;
    if (!form_cohorts(explanation, instances))
        return false;
    explanation->may_differ = explanation->conclusion == WTRI_NO_DIFFERENCE &&
                              is_slower(&explanation->cohorts, SLIGHTLY_SLOWER);
    return true;
}

/* Breaks down the instances that are compared, and the one that is drawn. */
static int break_down(struct wtri_explanation *explanation, struct wtri_study *study,
                      struct wtri_query *query)
{
    const struct wtri_cohorts *const cohorts = &explanation->cohorts;
    struct wtri_breakdown breakdown = {&study->types, &study->places, study->census.timing,
                                       .wanted = calloc(cohorts->member_count + 1, sizeof(void *)),
                                       .waterfall = explanation->waterfall};
    if (!breakdown.wanted)
        return wtri_source_errno(NULL, -ENOMEM);
    breakdown.watched_count =
        wtri_span_types_rank(&study->types, breakdown.watched, WTRI_WATCHED_MAX);
    for (size_t i = 0; i < cohorts->member_count; i++) {
        const struct wtri_member *const member = &cohorts->members[i];
        const bool is_drawn = member->weights[WTRI_SLOW] > 0 && explanation->waterfall;
        if (is_drawn)
            explanation->waterfall->instance = member->instance;
        if (is_drawn || wtri_explanation_wants(explanation, member))
            breakdown.wanted[breakdown.wanted_count++] = member->instance;
    }
    int error = run_pass(study, query, wtri_breakdown_step, &breakdown);
    if (!error)
        error = wtri_breakdown_check(&breakdown);
    wtri_breakdown_free(&breakdown);
    free(breakdown.wanted);
    return error;
}

/*
 * Any subset has its share of the outliers, which lift its mean above the typical one. So what a
 * condition picks must be slower in its middle, or have more in its tail than the others do.
 */
static bool are_picked_different(const struct wtri_cohorts *cohorts)
{
    const struct wtri_cohort *const slow = &cohorts->of[WTRI_SLOW];
    const struct wtri_cohort *const others = &cohorts->of[WTRI_OTHERS];
    const double spread = cohorts->quartiles[1] - cohorts->quartiles[0];
    const double precision = sqrt(slow->count);
    return (slow->median > cohorts->quartiles[1] + 3 * spread / precision &&
            slow->median >= SLIGHTLY_SLOWER * others->median) ||
           slow->mean > others->mean + 4 * others->deviation / precision;
}

/* Whether most of the extra time is in a child or a function that typically has little. */
static bool has_culprit(const struct wtri_explanation *explanation)
{
    const struct wtri_cause *const cause = &explanation->findings.causes[0];
    const double little = is_slower(&explanation->cohorts, CLEARLY_SLOWER) ? 0.55 : 0.1;
    return cause->share > 0.85 && cause->activity != WTRI_ACTIVITY_PREEMPTED &&
           (cause->type != explanation->type || cause->place) && cause->typical_share < little;
}

/*
 * Some instances are always the slowest. They are different if something other than their duration
 * sets them apart, or if they lie far out, by Tukey's rule, and jitter does not account for that.
 */
static bool are_slowest_different(const struct wtri_explanation *explanation)
{
    const struct wtri_cohorts *const cohorts = &explanation->cohorts;
    const double mean = cohorts->of[WTRI_SLOW].mean;
    const double spread = cohorts->quartiles[1] - cohorts->quartiles[0];
    const bool is_far_out = mean > cohorts->quartiles[1] + 3 * spread;
    if (explanation->findings.marker_count > 0 || explanation->findings.concurrent_count > 0 ||
        (is_far_out && has_culprit(explanation)))
        return true;
    if (mean < cohorts->of[WTRI_TYPICAL].mean + JITTER_NANOSECONDS)
        return is_slower(cohorts, JITTER_FACTOR);
    return is_slower(cohorts, is_far_out ? CLEARLY_SLOWER : FAR_SLOWER);
}

/* The share of the extra time with that activity and no place. */
static double unplaced_share(const struct wtri_findings *findings, enum wtri_activity activity)
{
    double share = 0;
    for (size_t i = 0; i < findings->cause_count; i++)
        if (findings->causes[i].activity == activity && !findings->causes[i].place &&
            !findings->causes[i].type->is_pause)
            share += findings->causes[i].share;
    return share;
}

/* The share of the extra time with that activity at places that show nothing of the program. */
static double foreign_share(const struct wtri_findings *findings, enum wtri_activity activity)
{
    double share = 0;
    for (size_t i = 0; i < findings->cause_count; i++) {
        const struct wtri_cause *const cause = &findings->causes[i];
        if (cause->activity == activity && cause->place && !cause->place->reaches_program)
            share += cause->share;
    }
    return share;
}

static void add_hints(struct wtri_explanation *explanation, const struct wtri_tracepoint *timing)
{
    const struct wtri_findings *const findings = &explanation->findings;
    const double unknown = unplaced_share(findings, WTRI_ACTIVITY_UNKNOWN);
    const double running = unplaced_share(findings, WTRI_ACTIVITY_RUNNING);
    const struct {
        double share;
        struct wtri_hint hint;
    } candidates[] = {
        {unknown, {"kernel=switches", "would tell running from preempted and blocked"}},
        {timing ? 0 : unknown + running, {"sample=cpu-clock", "would name the functions that ran"}},
        {timing ? running : 0,
         {"sample=cpu-clock@f10000", "would give enough samples to name the functions that ran"}},
        {timing ? foreign_share(findings, WTRI_ACTIVITY_RUNNING) : 0,
         {"sample={cpu-clock,dwarf}", "would name the callers, also without frame pointers"}},
        {unplaced_share(findings, WTRI_ACTIVITY_BLOCKED),
         {"kernel={switches,callchain}", "would show the stack at which it blocked"}},
        {foreign_share(findings, WTRI_ACTIVITY_BLOCKED),
         {"kernel={switches,dwarf}", "would complete a stack that lacks frame pointers"}},
        {unplaced_share(findings, WTRI_ACTIVITY_HANDED_OFF),
         {"wtr_task_switch", "in the program would show when a thread works on the task"}},
    };
    _Static_assert(WTRI_COUNT(candidates) <= WTRI_HINTS_MAX, "each has room");
    for (size_t i = 0; i < WTRI_COUNT(candidates); i++)
        if (candidates[i].share >= LEAST_HINTED_SHARE)
            explanation->hints[explanation->hint_count++] = candidates[i].hint;
}

bool wtri_explanation_finish(struct wtri_explanation *explanation, const struct wtri_study *study)
{
    const struct wtri_cohorts *const cohorts = &explanation->cohorts;
    struct wtri_findings *const findings = &explanation->findings;
    if (!explanation->may_differ)
        return true;
    if (!wtri_find_causes(cohorts, findings) || !wtri_find_concurrent(cohorts, findings) ||
        !wtri_find_markers(cohorts, explanation->condition, findings))
        return false;
    if (explanation->is_by_rank ? are_slowest_different(explanation)
                                : are_picked_different(cohorts))
        explanation->conclusion = WTRI_SLOWER;
    else
        *findings = (struct wtri_findings){0};
    add_hints(explanation, study->census.timing);
    return true;
}

int wtri_explain(struct wtri_explanation *explanation, struct wtri_study *study, wtr_reader *reader)
{
    /* The filters choose instances. What explains them may be anywhere in the trace. */
    struct wtri_query whole = {.reader = reader, .limit = UINT64_MAX};
    const struct wtri_span_type *type;
    int error = run_pass(study, &whole, wtri_census_step, &study->census);
    if (error || (error = find_target(&study->types, &type)))
        return error;
    if (!type)
        return refuse_name(&study->types);
    if (!wtri_explanation_begin(explanation, type))
        return wtri_source_errno(NULL, -ENOMEM);
    const bool is_single = wtri_cohort_count(&explanation->cohorts, WTRI_SLOW) == 1;
    if (is_single && !(explanation->waterfall = calloc(1, sizeof *explanation->waterfall)))
        return wtri_source_errno(NULL, -ENOMEM);
    if ((is_single || explanation->may_differ) && (error = break_down(explanation, study, &whole)))
        return error;
    return wtri_explanation_finish(explanation, study) ? 0 : wtri_source_errno(NULL, -ENOMEM);
}

void wtri_explanation_free(struct wtri_explanation *explanation)
{
    free(explanation->waterfall);
    free(explanation->cohorts.members);
}

void wtri_study_open(struct wtri_study *study, const struct wtri_query *query, const char *span)
{
    *study = (struct wtri_study){.types.target = span,
                                 .census = {&study->types, query->slice, .tasks = query->tasks},
                                 .places.symbols.reader = query->reader};
}

void wtri_study_free(struct wtri_study *study)
{
    wtri_census_free(&study->census);
    wtri_span_types_free(&study->types);
    wtri_places_free(&study->places);
}
