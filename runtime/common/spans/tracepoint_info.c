#include "common/spans/tracepoint_info.h"

#include "common/decode/stem.h"
#include "common/format/perf_records.h"
#include "common/format/spec.h"
#include "common/util/text.h"

enum {
    KEY_MAX = 2 * WTRI_CATALOG_ENTRY_MAX, /* strings from one catalog entry, and a few separators */
    METHOD_PART_MAX = 1024,               /* a longer class, method or signature is shortened */
    INFOS_SIZE_MAX = 64 << 20             /* beyond it, further methods get no infos of their own */
};

/* `tag` is a rule, or tells apart further kinds of name. */
static struct wtri_match_group *get_group(struct wtri_tracepoint_infos *infos, char tag,
                                          const char *component, const char *name, size_t name_size)
{
    char bytes[KEY_MAX];
    struct wtri_text key = {bytes, 0, sizeof bytes};
    wtri_text_char(&key, tag);
    wtri_text_add(&key, component, strlen(component) + 1);
    wtri_text_add(&key, name, name_size);
    return wtri_table_find_or_add(&infos->groups, bytes, wtri_min(key.size, sizeof bytes),
                                  sizeof(struct wtri_match_group));
}

static bool join_group(struct wtri_tracepoint_infos *infos, struct wtri_tracepoint_info *info,
                       enum wtri_match_rule rule, size_t name_size)
{
    const struct wtri_definition *const definition = &info->tracepoint->definition;
    const char tag = rule == WTRI_MATCH_COMPONENT ? WTRI_MATCH_COMPONENT : WTRI_MATCH_NAME;
    info->groups[rule] = get_group(infos, tag, definition->component, definition->name, name_size);
    return info->groups[rule] != NULL;
}

/*
 * Without its arguments, all that is known of a method is whether it is native and static, from the
 * letters that end a symbol such as Trc_MethodExitNXS. It may be compiled at one end only.
 */
static bool join_method_kind(struct wtri_tracepoint_infos *infos, struct wtri_tracepoint_info *info)
{
    const struct wtri_definition *const definition = &info->tracepoint->definition;
    const char kind[] = {strchr(definition->name, 'N') ? 'N' : '-',
                         strchr(definition->name, 'S') ? 'S' : '-'};
    info->groups[WTRI_MATCH_NAME] = get_group(infos, 'K', definition->component, kind, sizeof kind);
    return info->groups[WTRI_MATCH_NAME] != NULL;
}

static bool assign_groups(struct wtri_tracepoint_infos *infos, struct wtri_tracepoint_info *info)
{
    const struct wtri_definition *const definition = &info->tracepoint->definition;
    const size_t size = strlen(definition->name);
    if (!definition->omr_type)
        return join_group(infos, info, WTRI_MATCH_NAME, size);
    if (info->is_named_by_args)
        return join_method_kind(infos, info);
    if (definition->kind == WTR_KIND_ENTRY) {
        return join_group(infos, info, WTRI_MATCH_NAME, wtri_entry_stem(definition->name)) &&
               join_group(infos, info, WTRI_MATCH_PREFIX, size) &&
               join_group(infos, info, WTRI_MATCH_COMPONENT, 0);
    }
    const size_t prefix = info->tracepoint->entry_stem;
    const size_t own = wtri_exit_stem(definition->name);
    const size_t stem = own > 0 ? own : prefix;
    return (stem == 0 || join_group(infos, info, WTRI_MATCH_NAME, stem)) &&
           join_group(infos, info, prefix > 0 ? WTRI_MATCH_PREFIX : WTRI_MATCH_COMPONENT, prefix);
}

/* A NULL `label` is the title. */
static const struct wtri_display_name *get_display_name(struct wtri_tracepoint_infos *infos,
                                                        const char *label, const char *title)
{
    struct wtri_display_name *const display =
        wtri_table_find_or_add(&infos->display_names, title, strlen(title) + 1, sizeof *display);
    if (display && display->number == 0) {
        display->number = (uint32_t)infos->display_names.count;
        display->title = (const char *)wtri_table_key(display).at;
        display->label = label ? label : display->title;
    }
    return display;
}

static const struct wtri_display_name *display_tracepoint(struct wtri_tracepoint_infos *infos,
                                                          const struct wtri_tracepoint *tracepoint)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    char bytes[KEY_MAX];
    struct wtri_text title = {bytes, 0, sizeof bytes};
    wtri_text_string(&title, tracepoint->label);
    if (definition->omr_type && !strstr(tracepoint->label, definition->name))
        wtri_text_printf(&title, " %s", definition->name);
    wtri_text_end(&title);
    return get_display_name(infos, tracepoint->label, bytes);
}

static enum wtri_record_role role_of(const struct wtri_tracepoint *tracepoint)
{
    switch (tracepoint->meaning) {
    case WTRI_MEANS_NOTHING:
        break;
    case WTRI_MEANS_TASK_SWITCH:
        return WTRI_ROLE_TASK_SWITCH;
    case WTRI_MEANS_TASK_NAME:
        return WTRI_ROLE_TASK_NAME;
    case WTRI_MEANS_UNWIND:
        return WTRI_ROLE_UNWIND;
    case WTRI_MEANS_OFF_CPU:
        return tracepoint->definition.kind == WTR_KIND_ENTRY ? WTRI_ROLE_OFF_CPU : WTRI_ROLE_NOTE;
    case WTRI_MEANS_ON_CPU:
        return tracepoint->definition.kind == WTR_KIND_EXIT ? WTRI_ROLE_ON_CPU : WTRI_ROLE_NOTE;
    default:
        return WTRI_ROLE_NOTE;
    }
    switch (tracepoint->definition.kind) {
    case WTR_KIND_ENTRY:
        return WTRI_ROLE_ENTRY;
    case WTR_KIND_EXIT:
        return WTRI_ROLE_EXIT;
    case WTR_KIND_LOST:
        return WTRI_ROLE_LOSS;
    case WTR_KIND_SAMPLE:
        return wtri_is_switch_stack(&tracepoint->definition) ? WTRI_ROLE_SWITCH_STACK
                                                             : WTRI_ROLE_SAMPLE;
    default:
        if (!tracepoint->event.fields)
            return WTRI_ROLE_EVENT;
        return strcmp(tracepoint->label, "sched:sched_switch") == 0 ? WTRI_ROLE_SCHED_SWITCH
                                                                    : WTRI_ROLE_KERNEL_EVENT;
    }
}

/* The size of the arguments from `first` up to `end`, or -1 if it varies. */
static int32_t fixed_size(const struct wtri_piece *first, const struct wtri_piece *end)
{
    int32_t total = 0;
    for (const struct wtri_piece *piece = first; piece < end; piece++) {
        const struct wtri_conversion *const conversion = &piece->conversion;
        const size_t size = wtri_conversion_size(conversion);
        if (size == 0 || conversion->width == WTRI_STAR || conversion->precision == WTRI_STAR)
            return -1;
        total += (int32_t)size;
    }
    return total;
}

static void locate_task(struct wtri_tracepoint_info *info)
{
    const struct wtri_definition *const definition = &info->tracepoint->definition;
    const struct wtri_piece *const pieces = info->tracepoint->pieces;
    const struct wtri_piece *const task = &pieces[definition->task_arg - 1];
    const int32_t size = fixed_size(task, task + 1);
    const int32_t before = fixed_size(pieces, task);
    const int32_t rest = fixed_size(task, pieces + definition->arg_count);
    if ((size == 8 || (size == 4 && task->conversion.bits == 32)) && (before >= 0 || rest >= 0)) {
        info->task_size = (uint8_t)size;
        info->task_offset = before >= 0 ? before : -rest;
    }
}

const struct wtri_tracepoint_info *
wtri_tracepoint_info_get(struct wtri_tracepoint_infos *infos,
                         const struct wtri_tracepoint *tracepoint)
{
    struct wtri_tracepoint_info *const info = wtri_table_find_or_add(
        &infos->by_tracepoint, &tracepoint, sizeof(void *), sizeof *info + infos->user_size);
    if (WTRI_LIKELY(!info || info->display))
        return info;
    const struct wtri_definition *const definition = &tracepoint->definition;
    const bool pairs = definition->kind == WTR_KIND_ENTRY || definition->kind == WTR_KIND_EXIT;
    info->tracepoint = tracepoint;
    info->is_named_by_args = wtri_is_method_trace(tracepoint);
    if (pairs && !assign_groups(infos, info))
        return NULL;
    info->base = info;
    info->name = definition->name;
    info->index = (uint32_t)infos->by_tracepoint.count - 1;
    info->role = role_of(tracepoint);
    info->user = info + 1;
    info->is_selected = !infos->select || wtri_spec_selects(infos->select, definition);
    info->has_task = definition->task_arg > 0;
    if (info->has_task && tracepoint->pieces)
        locate_task(info);
    info->display = display_tracepoint(infos, tracepoint);
    return info->display ? info : NULL;
}

/* A spec can name a method's span by its tracepoint's symbol, or by the method. */
static bool selects_method(const char *select, const struct wtri_tracepoint_info *info)
{
    struct wtri_definition definition = info->tracepoint->definition;
    definition.name = "";
    if (wtri_spec_selects(select, &definition) != info->base->is_selected)
        return info->base->is_selected;
    definition.name = info->name;
    return wtri_spec_selects(select, &definition);
}

/* `method` is class.method, a NUL and the signature. Overloads pair apart, but share a name. */
static bool name_method(struct wtri_tracepoint_infos *infos, struct wtri_tracepoint_info *info,
                        const char *method, size_t size)
{
    const char *const component = info->tracepoint->definition.component;
    char bytes[3 * METHOD_PART_MAX];
    struct wtri_text title = {bytes, 0, sizeof bytes};
    wtri_text_printf(&title, "%s.%s", component, method);
    wtri_text_end(&title);
    struct wtri_match_group *const group = get_group(infos, 'M', component, method, size);
    const struct wtri_display_name *const display = get_display_name(infos, NULL, bytes);
    if (!group || !display)
        return false;
    info->groups[WTRI_MATCH_NAME] = group;
    info->display = display;
    info->name = info->display->title + strlen(component) + 1;
    info->is_selected = !infos->select || selects_method(infos->select, info);
    return true;
}

const struct wtri_tracepoint_info *
wtri_tracepoint_info_named(struct wtri_tracepoint_infos *infos,
                           const struct wtri_tracepoint_info *base, const wtr_record *record)
{
    static const char separators[] = {'.', '\0', '\0'};
    uint8_t key[sizeof(void *) + sizeof separators * (METHOD_PART_MAX + 1)];
    uint8_t *const method = wtri_store_bytes(key, &base->tracepoint, sizeof(void *));
    uint8_t *end = method;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    for (size_t i = 0; i < sizeof separators; i++) {
        struct wtri_value part;
        if (!wtri_take_arg(record, i, &args, &part))
            return base;
        end = wtri_store_bytes(end, part.bytes, wtri_min(part.size, METHOD_PART_MAX));
        *end++ = (uint8_t)separators[i];
    }
    struct wtri_table *const table = &infos->by_tracepoint;
    struct wtri_tracepoint_info *info = wtri_table_find(table, key, (size_t)(end - key));
    if (WTRI_LIKELY(info) || table->size > INFOS_SIZE_MAX)
        return info ? info : base;
    if (!(info = wtri_table_add(table, key, (size_t)(end - key), sizeof *info + infos->user_size)))
        return NULL;
    *info = *base;
    info->index = (uint32_t)table->count - 1;
    info->user = info + 1;
    info->is_named_by_args = false;
    return name_method(infos, info, (const char *)method, (size_t)(end - method)) ? info : NULL;
}

void wtri_tracepoint_infos_free(struct wtri_tracepoint_infos *infos)
{
    wtri_table_free(&infos->by_tracepoint);
    wtri_table_free(&infos->display_names);
    wtri_table_free(&infos->groups);
}
