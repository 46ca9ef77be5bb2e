#include "explain/census.h"

#include "spans/query.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_INSTANCE_SIZE = 256 /* a smaller one takes as much time to keep, so it counts as this */
};

bool wtri_census_includes(const struct wtri_census *census, const struct wtri_step *step)
{
    const struct wtri_track *const track = step->track;
    const wtr_record *const entry = &track->innermost->entry;
    struct wtri_slice *const slice = census->slice;
    if (census->tasks &&
        !(track->is_task && wtri_id_list_has(census->tasks, track->id, track->name)))
        return false;
    return !slice ||
           (entry->time <= slice->until && step->time >= slice->since &&
            (!slice->threads || wtri_slice_has_thread_cached(slice, entry->thread) ||
             (step->record && wtri_slice_has_thread_cached(slice, step->record->thread))));
}

static size_t sample_size(const struct wtri_population *instances)
{
    const struct wtri_reservoir *const sample = &instances->picked;
    return sample->shrunk_to > 0 ? 0 : wtri_max(sample->size, sample->kept * LEAST_INSTANCE_SIZE);
}

static int compare_costliest_first(const void *first, const void *second)
{
    const struct wtri_population *const a = *(struct wtri_population *const *)first;
    const struct wtri_population *const b = *(struct wtri_population *const *)second;
    const double a_cost = (double)sample_size(a) / (1 + (double)a->type->total);
    const double b_cost = (double)sample_size(b) / (1 + (double)b->type->total);
    return (a_cost < b_cost) - (a_cost > b_cost);
}

/* It frees a quarter, so as to be rare. */
static __attribute__((noinline)) int shrink_samples(struct wtri_census *census)
{
    const size_t count = census->instances.count;
    struct wtri_population **const sorted = calloc(count, sizeof(void *));
    if (!sorted)
        return -ENOMEM;
    sorted[0] = wtri_table_first(&census->instances);
    for (size_t i = 1; i < count; i++)
        sorted[i] = wtri_table_next(sorted[i - 1]);
    qsort(sorted, count, sizeof(void *), compare_costliest_first);
    for (size_t i = 0; i < count && census->size > WTRI_CENSUS_SIZE_MAX / 4 * 3; i++) {
        census->size -= sample_size(sorted[i]);
        wtri_reservoir_shrink(&sorted[i]->picked, WTRI_SLOWEST_ALWAYS_KEPT);
    }
    free(sorted);
    return 0;
}

static int add_instance(struct wtri_census *census, const struct wtri_step *step,
                        struct wtri_span_type *type)
{
    if (!wtri_census_includes(census, step))
        return 0;
    if (!type->instances &&
        !(type->instances =
              wtri_table_add(&census->instances, &type, sizeof(void *), sizeof *type->instances)))
        return -ENOMEM;
    struct wtri_population *const instances = type->instances;
    instances->type = type;
    if (step->kind == WTRI_STEP_CUT) {
        instances->unfinished++;
        return 0;
    }
    struct wtri_where *const where = census->slice ? census->slice->where : NULL;
    const bool is_picked = !where || wtri_span_meets(where, step);
    const size_t size = sample_size(instances);
    if (!wtri_reservoir_add(is_picked ? &instances->picked : &instances->unpicked, step))
        return -ENOMEM;
    census->size += sample_size(instances) - size;
    return WTRI_UNLIKELY(census->size > WTRI_CENSUS_SIZE_MAX) && !census->types->target
               ? shrink_samples(census)
               : 0;
}

static int count_span(struct wtri_census *census, const struct wtri_step *step)
{
    const struct wtri_span *const span = step->track->innermost;
    struct wtri_span_type *const type = wtri_span_type_of(census->types, span);
    if (WTRI_UNLIKELY(!type))
        return -ENOMEM;
    if (step->kind == WTRI_STEP_END) {
        type->count++;
        type->octaves[wtri_octave_of(step->duration)]++;
        type->longest_ended = wtri_max(type->longest_ended, step->duration);
    } else {
        type->cut++;
    }
    if (step->time > span->entry.time && !wtri_span_is_off_cpu(span)) {
        const uint64_t length = (uint64_t)step->time - (uint64_t)span->entry.time;
        type->total += length;
        if (WTRI_UNLIKELY(length > type->longest)) {
            type->longest = length;
            (void)snprintf(type->thread, sizeof type->thread, "%s",
                           wtri_thread_name(span->entry.thread));
        }
    }
    return type->is_target ? add_instance(census, step, type) : 0;
}

int wtri_census_step(const struct wtri_step *step, void *user)
{
    struct wtri_census *const census = user;
    if (step->kind == WTRI_STEP_END || step->kind == WTRI_STEP_CUT)
        return count_span(census, step);
    if (step->kind == WTRI_STEP_OTHER && step->info->role == WTRI_ROLE_SAMPLE) {
        const struct wtri_tracepoint *const event = step->record->tracepoint;
        if (event != census->timing &&
            wtri_timing_quality(event) > (census->timing ? wtri_timing_quality(census->timing) : 0))
            census->timing = event;
    }
    return 0;
}

void wtri_census_free(struct wtri_census *census)
{
    for (struct wtri_population *at = wtri_table_first(&census->instances); at;
         at = wtri_table_next(at)) {
        wtri_reservoir_free(&at->picked);
        wtri_reservoir_free(&at->unpicked);
    }
    wtri_table_free(&census->instances);
}
