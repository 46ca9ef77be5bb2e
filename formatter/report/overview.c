#include "report/overview.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LAST_RECORDS = 5 /* of each thread */
};

/* What the second pass needs of a tracepoint, so that a record costs no look-up. */
struct outlets {
    bool is_known;
    size_t rank; /* among the busiest */
    struct wtri_span_detail *detail;
    struct wtri_flame_tree *tree;
};

static int handle_first(const struct wtri_step *step, void *user)
{
    struct wtri_overview *const overview = user;
    const int error = overview->count_step(step, &overview->stats);
    return error || step->kind == WTRI_STEP_BEGIN ? error
                                                  : wtri_census_step(step, &overview->study.census);
}

static int run_first_pass(struct wtri_overview *overview, struct wtri_query *query)
{
    struct wtri_stats *const stats = &overview->stats;
    stats->skips_functions = true;
    overview->count_step = stats->pairing.listener;
    stats->pairing.listener = handle_first;
    stats->pairing.user = overview;
    const int error = wtri_query_run(query, &stats->pairing);
    if (error)
        return error;
    return wtri_stats_finish(stats) == 0 ? 0 : wtri_source_errno(NULL, -ENOMEM);
}

static __attribute__((noinline)) void find_outlets(struct wtri_overview *overview,
                                                   const struct wtri_tracepoint_info *info)
{
    const char *const title = info->display->title;
    const uint8_t kind = info->tracepoint->definition.kind;
    const void *const *const rows = overview->stats.tracepoints.sorted;
    size_t rank = WTRI_BUSIEST_TRACEPOINTS;
    for (size_t i = 0; i < rank && rows[i]; i++) {
        const struct wtri_tracepoint_row *const row = rows[i];
        if (row->kind == kind && strcmp(row->display->title, info->base->display->title) == 0)
            rank = i;
    }
    *(struct outlets *)info->user = (struct outlets){
        true, rank,
        kind == WTR_KIND_ENTRY ? wtri_span_details_find(&overview->details, title) : NULL,
        wtri_table_find(&overview->flame.events, title, strlen(title) + 1)};
}

static inline const struct outlets *outlets_of(struct wtri_overview *overview,
                                               const struct wtri_tracepoint_info *info)
{
    const struct outlets *const outlets = info->user;
    if (WTRI_UNLIKELY(!outlets->is_known))
        find_outlets(overview, info);
    return outlets;
}

/* The slice chooses what is charted. What explains that may be anywhere in the trace. */
WTRI_INLINE int chart_record(struct wtri_overview *overview, const struct wtri_step *step)
{
    if (!step->record || (overview->slice && !wtri_slice_has(overview->slice, step->record)))
        return 0;
    const struct outlets *const outlets = outlets_of(overview, step->info);
    if (WTRI_UNLIKELY(!wtri_time_axis_is_at(&overview->axis, step->time)))
        wtri_time_axis_move(&overview->axis, step->time);
    const size_t column = overview->axis.column;
    if (WTRI_UNLIKELY(step->kind == WTRI_STEP_LOSS))
        overview->lost[column] += step->record->lost;
    else
        overview->records[column]++;
    const int error = wtri_ring_loads_add(&overview->ring_loads, step, outlets->rank);
    if (error || step->kind != WTRI_STEP_OTHER)
        return error;
    if (step->info->role == WTRI_ROLE_SAMPLE && outlets->tree)
        return wtri_flame_add_sample(&overview->flame, outlets->tree, step);
    return step->record->tracepoint->definition.kind == WTR_KIND_COUNTER
               ? wtri_counters_add(&overview->counters, step, column)
               : 0;
}

static inline int chart_span(struct wtri_overview *overview, const struct wtri_step *end)
{
    if (overview->slice && !wtri_census_includes(&overview->study.census, end))
        return 0;
    const struct wtri_span *const span = end->track->innermost;
    struct wtri_span_detail *const detail = outlets_of(overview, span->info)->detail;
    if (detail)
        wtri_heat_map_add(&detail->heat_map, wtri_time_column(&overview->axis, span->entry.time),
                          end->duration);
    return wtri_flame_add_span(&overview->flame, end);
}

static int handle_second(const struct wtri_step *step, void *user)
{
    struct wtri_overview *const overview = user;
    struct wtri_breakdown *const breakdown = &overview->breakdown;
    int error = chart_record(overview, step);
    if (!error && overview->follows_threads)
        error = wtri_threads_add(step, &overview->threads);
    if (!error && step->kind == WTRI_STEP_END)
        error = chart_span(overview, step);
    if (!error)
        error = wtri_excerpts_step(&overview->excerpts, step);
    if (!error && breakdown->ended < breakdown->wanted_count)
        error = wtri_breakdown_step(step, breakdown);
    return error < 0 ? error : 0;
}

static bool has_tracepoint(const struct wtri_stats *stats, const char *label)
{
    for (const void *const *at = stats->tracepoints.sorted; *at; at++)
        if (strcmp(((const struct wtri_tracepoint_row *)*at)->display->label, label) == 0)
            return true;
    return false;
}

/* There is nothing to see of the threads if the trace has spans, and all have ended in peace. */
static bool has_ended_well(const struct wtri_overview *overview)
{
    bool has_spans = false;
    for (const struct wtri_span_type *type = wtri_table_first(&overview->study.types.by_title);
         type; type = wtri_table_next(type)) {
        if (type->cut > 0 && !type->is_off_cpu)
            return false;
        has_spans |= !type->is_off_cpu;
    }
    return has_spans && !overview->slice && !has_tracepoint(&overview->stats, "wtr.crash");
}

static bool prepare_second_pass(struct wtri_overview *overview, const wtr_reader *reader)
{
    const struct wtri_stats *const stats = &overview->stats;
    struct wtri_study *const study = &overview->study;
    struct wtri_span_details *const details = &overview->details;
    if (!wtri_span_details_choose(details, stats, study))
        return false;
    overview->axis = (struct wtri_time_axis){stats->start, .duration = wtri_stats_duration(stats)};
    overview->ring_loads = (struct wtri_ring_loads){.start = stats->start, .end = stats->end};
    overview->threads = (struct wtri_threads){reader, .records = LAST_RECORDS};
    overview->follows_threads = !has_ended_well(overview);
    overview->flame.symbols = &study->places.symbols;
    overview->excerpts =
        (struct wtri_excerpts){(struct wtri_excerpt **)details->excerpts.bytes,
                               details->excerpts.size / sizeof(void *), .places = &study->places};
    overview->breakdown =
        (struct wtri_breakdown){&study->types, &study->places, study->census.timing,
                                (struct wtri_instance **)details->instances.bytes,
                                .wanted_count = details->instances.size / sizeof(void *)};
    overview->breakdown.watched_count =
        wtri_span_types_rank(&study->types, overview->breakdown.watched, WTRI_WATCHED_MAX);
    study->types.by_number.size = 0;
    overview->second_pass = (struct wtri_spans){
        .listener = handle_second, .user = overview, .infos.user_size = sizeof(struct outlets)};
    for (const void *const *at = stats->tracepoints.sorted; *at; at++) {
        const struct wtri_tracepoint_row *const row = *at;
        if (row->kind == WTR_KIND_SAMPLE &&
            !wtri_flame_expect(&overview->flame, row->display->title, row->count))
            return false;
    }
    return true;
}

/* The view of threads needs the open spans, so it comes before the engine cuts them. */
static int finish_second_pass(struct wtri_overview *overview)
{
    struct wtri_spans *const spans = &overview->second_pass;
    struct wtri_study *const study = &overview->study;
    int error = spans->error;
    if (!error && overview->follows_threads)
        error = wtri_threads_finish(&overview->threads, spans, INT64_MAX);
    if (!error)
        error = wtri_ending_describe(&overview->ending, &overview->threads, &study->types,
                                     &study->places.symbols,
                                     has_tracepoint(&overview->stats, "wtr.stuck"));
    if (error || (error = wtri_spans_finish(spans)) ||
        (error = wtri_flame_finish(&overview->flame)) ||
        (error = wtri_ring_loads_finish(&overview->ring_loads)))
        return study->places.symbols.error ? error : wtri_source_errno(NULL, error);
    wtri_excerpts_finish(&overview->excerpts);
    if ((error = wtri_breakdown_check(&overview->breakdown)))
        return error;
    return wtri_span_details_finish(&overview->details, study) ? 0
                                                               : wtri_source_errno(NULL, -ENOMEM);
}

static int run_second_pass(struct wtri_overview *overview, wtr_reader *reader)
{
    struct wtri_query whole = {.reader = reader, .limit = UINT64_MAX, .passes = 1};
    if (!prepare_second_pass(overview, reader))
        return wtri_source_errno(NULL, -ENOMEM);
    const int error = wtri_query_feed(&whole, &overview->second_pass);
    return error ? error : finish_second_pass(overview);
}

int wtri_overview_create(struct wtri_query *query, struct wtri_overview **out)
{
    struct wtri_overview *const overview = *out = calloc(1, sizeof *overview);
    if (!overview)
        return wtri_source_errno(NULL, -ENOMEM);
    overview->slice = query->slice;
    wtri_stats_open(&overview->stats, query->reader, &(struct wtri_by){0});
    wtri_study_open(&overview->study, query, NULL);
    const int error = run_first_pass(overview, query);
    return error ? error : run_second_pass(overview, query->reader);
}

void wtri_overview_free(struct wtri_overview *overview)
{
    if (!overview)
        return;
    wtri_spans_abandon(&overview->second_pass);
    wtri_threads_free(&overview->threads);
    wtri_ending_free(&overview->ending);
    wtri_excerpts_free(&overview->excerpts);
    wtri_breakdown_free(&overview->breakdown);
    wtri_span_details_free(&overview->details);
    wtri_flame_free(&overview->flame);
    wtri_table_free(&overview->counters.counters);
    wtri_ring_loads_free(&overview->ring_loads);
    wtri_study_free(&overview->study);
    wtri_stats_free(&overview->stats);
    free(overview);
}
