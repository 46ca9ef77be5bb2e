#include "report/ring_load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

double wtri_ring_load_rate(const struct wtri_ring_loads *loads, const struct wtri_ring_load *load,
                           uint64_t bytes)
{
    if (loads->end <= load->since || load->records == 0)
        return 0;
    const double seconds = (double)((uint64_t)loads->end - (uint64_t)load->since) / 1e9;
    return (double)bytes * (1 + (double)load->lost / (double)load->records) / seconds;
}

static int compare_fastest_first(const void *first, const void *second, void *loads)
{
    const struct wtri_ring_load *const a = *(struct wtri_ring_load *const *)first;
    const struct wtri_ring_load *const b = *(struct wtri_ring_load *const *)second;
    const double a_rate = wtri_ring_load_rate(loads, a, a->bytes);
    const double b_rate = wtri_ring_load_rate(loads, b, b->bytes);
    return (a_rate < b_rate) - (a_rate > b_rate);
}

int wtri_ring_loads_finish(struct wtri_ring_loads *loads)
{
    free(loads->sorted);
    loads->count = 0;
    if (!(loads->sorted = calloc(loads->streams.count + 1, sizeof(void *))))
        return -ENOMEM;
    for (struct wtri_ring_load *at = wtri_table_first(&loads->streams); at;
         at = wtri_table_next(at))
        loads->sorted[loads->count++] = at;
    qsort_r(loads->sorted, loads->count, sizeof(void *), compare_fastest_first, loads);
    return 0;
}

static struct wtri_ring_load *get_load(struct wtri_ring_loads *loads,
                                       const struct wtri_track *stream)
{
    const uint64_t key[] = {(uintptr_t)stream->process, stream->id};
    struct wtri_ring_load *load = wtri_table_find(&loads->streams, key, sizeof key);
    if (WTRI_LIKELY(load))
        return load;
    if (loads->streams.count == WTRI_LOADED_STREAMS_MAX && wtri_ring_loads_finish(loads) == 0)
        while (loads->count > WTRI_LOADED_STREAMS_MAX / 2)
            wtri_table_remove(&loads->streams, loads->sorted[--loads->count]);
    if ((load = wtri_table_add(&loads->streams, key, sizeof key, sizeof *load)))
        *load = (struct wtri_ring_load){stream->process, stream->id, stream->thread->tid,
                                        .since = loads->start};
    return load;
}

int wtri_ring_loads_add_slow(struct wtri_ring_loads *loads, const struct wtri_step *step,
                             size_t rank)
{
    struct wtri_ring_load *const load = loads->latest = get_load(loads, step->stream);
    if (!load)
        return -ENOMEM;
    if (step->kind == WTRI_STEP_LOSS) {
        /* A ring that has wrapped begins with a loss, and how long that took is unknown. */
        load->since = load->records == 0 ? step->time : load->since;
        load->lost += load->records == 0 ? 0 : step->record->lost;
        return 0;
    }
    if (wtri_ring_load_needs_name(load))
        (void)snprintf(load->thread, sizeof load->thread, "%s", step->stream->name);
    wtri_ring_load_count(load, step->record, rank);
    return 0;
}

void wtri_ring_loads_free(struct wtri_ring_loads *loads)
{
    wtri_table_free(&loads->streams);
    free(loads->sorted);
}
