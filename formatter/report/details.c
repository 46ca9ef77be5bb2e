#include "report/details.h"

#include <stdlib.h>

static bool append(struct wtri_buffer *pointers, const void *pointer)
{
    return wtri_buffer_append(pointers, &pointer, sizeof pointer, &wtri_libc_allocator);
}

static bool choose_excerpts(struct wtri_span_details *details, struct wtri_span_detail *detail,
                            const struct wtri_reservoir *kept)
{
    struct wtri_instance *slowest[WTRI_SLOWEST_ALWAYS_KEPT];
    const size_t most = details->count <= WTRI_LEADING_DETAILS ? WTRI_COUNT(detail->excerpts)
                                                               : WTRI_FEWER_INSTANCES;
    detail->excerpt_count = wtri_reservoir_slowest(kept, slowest, most);
    for (size_t i = 0; i < detail->excerpt_count; i++) {
        detail->excerpts[i].instance = slowest[i];
        if (!append(&details->excerpts, &detail->excerpts[i]) ||
            !append(&details->instances, slowest[i]))
            return false;
    }
    return true;
}

/* An explanation is whole or is left out. */
static bool choose_compared(struct wtri_span_details *details, struct wtri_span_detail *detail,
                            const struct wtri_span_type *type, size_t *room)
{
    struct wtri_explanation *const explanation = &detail->explanation;
    const struct wtri_cohorts *const cohorts = &explanation->cohorts;
    if (type->instances->picked.shrunk_to > 0)
        return true;
    if (!wtri_explanation_begin(explanation, type))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < cohorts->member_count; i++)
        count += wtri_explanation_wants(explanation, &cohorts->members[i]);
    if (count > *room)
        return true;
    *room -= count;
    detail->is_explained = true;
    for (size_t i = 0; i < cohorts->member_count; i++)
        if (wtri_explanation_wants(explanation, &cohorts->members[i]) &&
            !append(&details->instances, cohorts->members[i].instance))
            return false;
    return true;
}

static int compare_instances(const void *first, const void *second)
{
    const struct wtri_instance *const a = *(struct wtri_instance *const *)first;
    const struct wtri_instance *const b = *(struct wtri_instance *const *)second;
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_excerpts(const void *first, const void *second)
{
    return compare_instances(&(*(struct wtri_excerpt *const *)first)->instance,
                             &(*(struct wtri_excerpt *const *)second)->instance);
}

static void sort_distinct(struct wtri_buffer *pointers, int (*compare)(const void *, const void *))
{
    void **const items = (void **)pointers->bytes;
    const size_t count = pointers->size / sizeof *items;
    if (count == 0)
        return;
    qsort(items, count, sizeof *items, compare);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (items[i] != items[distinct - 1])
            items[distinct++] = items[i];
    pointers->size = distinct * sizeof *items;
}

bool wtri_span_details_choose(struct wtri_span_details *details, const struct wtri_stats *stats,
                              const struct wtri_study *study)
{
    const size_t most = wtri_min(stats->spans.table.count, WTRI_DETAILS_MAX);
    if (!(details->items = calloc(most + 1, sizeof *details->items)))
        return false;
    size_t room = WTRI_COMPARED_MAX;
    for (const void *const *at = stats->spans.sorted; *at && details->count < most; at++) {
        const struct wtri_span_row *const row = *at;
        const char *const title = row->display->title;
        const struct wtri_span_type *const type =
            wtri_table_find(&study->types.by_title, title, strlen(title) + 1);
        if (row->durations.count == 0 || !type || !type->instances)
            continue;
        struct wtri_span_detail *const detail = &details->items[details->count++];
        detail->row = row;
        detail->rank = (size_t)(at - stats->spans.sorted);
        wtri_heat_map_fit(&detail->heat_map, row->durations.min, row->durations.max);
        /* A thread's idle time has no cause to be found, and its waits are in the other spans. */
        if (!type->is_off_cpu && !(choose_excerpts(details, detail, &type->instances->picked) &&
                                   choose_compared(details, detail, type, &room)))
            return false;
    }
    sort_distinct(&details->instances, compare_instances);
    sort_distinct(&details->excerpts, compare_excerpts);
    return true;
}

bool wtri_span_details_finish(struct wtri_span_details *details, const struct wtri_study *study)
{
    for (size_t i = 0; i < details->count; i++)
        if (details->items[i].is_explained &&
            !wtri_explanation_finish(&details->items[i].explanation, study))
            return false;
    return true;
}

struct wtri_span_detail *wtri_span_details_find(const struct wtri_span_details *details,
                                                const char *title)
{
    for (size_t i = 0; i < details->count; i++)
        if (strcmp(details->items[i].row->display->title, title) == 0)
            return &details->items[i];
    return NULL;
}

void wtri_span_details_free(struct wtri_span_details *details)
{
    for (size_t i = 0; i < details->count; i++)
        wtri_explanation_free(&details->items[i].explanation);
    free(details->items);
    wtri_buffer_free(&details->instances, &wtri_libc_allocator);
    wtri_buffer_free(&details->excerpts, &wtri_libc_allocator);
}
