#include "core/definition.h"

enum {
    FIXED_SIZE = 20,
    FIXED_STRINGS = 5
};

static size_t list_strings(const struct wtri_definition *definition, const char **strings)
{
    strings[0] = definition->component;
    strings[1] = definition->name;
    strings[2] = definition->groups;
    strings[3] = definition->format;
    strings[4] = definition->file;
    for (size_t i = 0; i < definition->arg_count; i++)
        strings[FIXED_STRINGS + i] = definition->arg_names[i];
    return FIXED_STRINGS + (size_t)definition->arg_count;
}

size_t wtri_definition_size(const struct wtri_definition *definition)
{
    const char *strings[FIXED_STRINGS + WTRI_ARGS_MAX];
    const size_t count = list_strings(definition, strings);
    size_t size = FIXED_SIZE;
    for (size_t i = 0; i < count; i++)
        size += strlen(strings[i]) + 1;
    return size;
}

void wtri_definition_encode(const struct wtri_definition *definition, uint8_t *out)
{
    out = wtri_store(out, wtri_definition_size(definition), 4);
    out = wtri_store(out, definition->id, 4);
    out = wtri_store(out, definition->number, 4);
    out = wtri_store(out, definition->line, 4);
    out = wtri_store(out, definition->kind, 1);
    out = wtri_store(out, definition->level, 1);
    out = wtri_store(out, definition->arg_count, 1);
    out = wtri_store(out, 0, 1);
    const char *strings[FIXED_STRINGS + WTRI_ARGS_MAX];
    const size_t count = list_strings(definition, strings);
    for (size_t i = 0; i < count; i++)
        out = wtri_store_bytes(out, strings[i], strlen(strings[i]) + 1);
}

bool wtri_definition_decode(struct wtri_cursor *entries, struct wtri_definition *out)
{
    const size_t size = wtri_take32(entries);
    if (size < FIXED_SIZE || size > WTRI_ENTRY_MAX || size - 4 > entries->left)
        return false;
    struct wtri_cursor entry = wtri_cursor_over(wtri_take_bytes(entries, size - 4), size - 4);
    out->id = wtri_take32(&entry);
    out->number = wtri_take32(&entry);
    out->line = wtri_take32(&entry);
    out->kind = (uint8_t)wtri_take(&entry, 1);
    out->level = (uint8_t)wtri_take(&entry, 1);
    out->arg_count = (uint8_t)wtri_take(&entry, 1);
    wtri_take(&entry, 1);
    out->component = wtri_take_string(&entry);
    out->name = wtri_take_string(&entry);
    out->groups = wtri_take_string(&entry);
    out->format = wtri_take_string(&entry);
    out->file = wtri_take_string(&entry);
    if (out->arg_count > WTRI_ARGS_MAX)
        return false;
    for (size_t i = 0; i < out->arg_count; i++)
        out->arg_names[i] = wtri_take_string(&entry);
    return !entry.failed;
}

size_t wtri_definitions_fit(const uint8_t *entries, size_t size, size_t limit)
{
    limit = wtri_min(limit, size);
    size_t fit = 0;
    while (limit - fit >= FIXED_SIZE) {
        const size_t entry = wtri_load(entries + fit, 4);
        if (entry < FIXED_SIZE || entry > limit - fit)
            break;
        fit += entry;
    }
    return fit;
}

const char *wtri_kind_name(unsigned kind)
{
    static const char *const names[] = {
        [WTR_KIND_EVENT] = "event",     [WTR_KIND_ENTRY] = "entry",
        [WTR_KIND_EXIT] = "exit",       [WTR_KIND_EXCEPTION] = "exception",
        [WTR_KIND_COUNTER] = "counter", [WTR_KIND_ASSERTION] = "assertion",
        [WTR_KIND_LOST] = "lost",
    };
    return names[kind < WTRI_COUNT(names) ? kind : WTR_KIND_EVENT];
}
