#include "explain/types.h"

#include "common/format/spec.h"
#include "explain/ranking.h"

/* A span is known by its label, by component.name, which differs for OMR, or by its name alone. */
static bool is_named(const struct wtri_span *span, const char *name)
{
    const struct wtri_definition *const definition = &span->entry.tracepoint->definition;
    const size_t size = strlen(definition->component);
    const bool has_component = strncmp(name, definition->component, size) == 0 && name[size] == '.';
    return strcmp(name, span->info->display->label) == 0 ||
           strcmp(name, span->info->display->title) == 0 ||
           strcmp(has_component ? name + size + 1 : name, span->info->name) == 0;
}

struct wtri_span_type *wtri_span_type_find_or_add(struct wtri_span_types *types,
                                                  const struct wtri_span *span)
{
    const struct wtri_display_name *const display = span->info->display;
    struct wtri_span_type *const type = wtri_table_find_or_add(
        &types->by_title, display->title, strlen(display->title) + 1, sizeof *type);
    if (!type)
        return NULL;
    type->index = type->label ? type->index : types->by_title.count - 1;
    type->label = display->label;
    type->title = (const char *)wtri_table_key(type).at;
    type->is_target = !types->target || is_named(span, types->target);
    type->is_off_cpu = wtri_span_is_off_cpu(span);
    type->is_pause = wtri_spec_selects("all{stop_the_world}", &span->entry.tracepoint->definition);
    if (display->label == display->title) /* a method's, which ends with the engine */
        type->label = type->title;
    while (types->by_number.size / sizeof(void *) <= display->number)
        if (!wtri_buffer_append(&types->by_number, &(void *){NULL}, sizeof(void *),
                                &wtri_libc_allocator))
            return NULL;
    return ((struct wtri_span_type **)types->by_number.bytes)[display->number] = type;
}

static int compare_totals(const void *first, const void *second)
{
    const struct wtri_span_type *const a = *(struct wtri_span_type *const *)first;
    const struct wtri_span_type *const b = *(struct wtri_span_type *const *)second;
    return (a->total < b->total) - (a->total > b->total);
}

size_t wtri_span_types_rank(const struct wtri_span_types *types, struct wtri_span_type **out,
                            size_t most)
{
    size_t count = 0;
    for (struct wtri_span_type *type = wtri_table_first(&types->by_title); type;
         type = wtri_table_next(type))
        if (type->total > 0)
            wtri_ranking_insert(out, &count, most, &type, sizeof(void *), compare_totals);
    return count;
}

void wtri_span_types_free(struct wtri_span_types *types)
{
    wtri_table_free(&types->by_title);
    wtri_buffer_free(&types->by_number, &wtri_libc_allocator);
}
