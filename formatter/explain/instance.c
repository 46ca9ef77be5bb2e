#include "explain/instance.h"

#include <stdlib.h>

enum {
    ARGUMENTS_MAX = 2 * WTRI_ARGS_MAX,
    STRING_MAX = 120
};

struct argument_list {
    struct wtri_argument items[ARGUMENTS_MAX];
    uint32_t count;
    size_t string_bytes;
};

static uint64_t hash_bytes(const uint8_t *bytes, size_t size)
{
    uint64_t hash = size;
    for (; size >= 8; bytes += 8, size -= 8)
        hash = wtri_table_mix(hash, wtri_load(bytes, 8));
    for (; size > 0; bytes++, size--)
        hash = wtri_table_mix(hash, *bytes);
    return hash;
}

/* A long string is cut, but not inside a character of UTF-8. */
static size_t kept_size(const struct wtri_value *string)
{
    size_t size = wtri_min(string->size, STRING_MAX);
    while (size < string->size && size > STRING_MAX - 3 && (string->bytes[size] & 0xC0) == 0x80)
        size--;
    return size;
}

/* Returns false for a value that cannot mark a cohort of instances, such as a blob. */
static bool prepare(struct wtri_value *value)
{
    switch (value->conversion.type) {
    case WTRI_TYPE_STRING:
        value->word = value->bytes ? hash_bytes(value->bytes, value->size) : UINT64_MAX;
        value->size = value->bytes ? kept_size(value) : 0;
        return true;
    case WTRI_TYPE_SIGNED:
    case WTRI_TYPE_UNSIGNED:
    case WTRI_TYPE_CHAR:
    case WTRI_TYPE_POINTER:
    case WTRI_TYPE_DOUBLE:
        value->bytes = NULL;
        value->size = 0;
        return true;
    default:
        return false;
    }
}

static void list_arguments(struct argument_list *list, const wtr_record *record, bool is_exit)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    for (size_t i = 0; i < wtri_arg_count(tracepoint) && list->count < ARGUMENTS_MAX; i++) {
        struct wtri_value value = {0};
        if (!wtri_take_arg(record, i, &args, &value))
            return;
        if (!prepare(&value))
            continue;
        list->items[list->count++] =
            (struct wtri_argument){wtri_arg_name(tracepoint, i), is_exit, value};
        list->string_bytes += value.size;
    }
}

struct wtri_instance *wtri_instance_create(const struct wtri_step *end)
{
    const struct wtri_span *const span = end->track->innermost;
    struct argument_list list;
    list.count = 0;
    list.string_bytes = 0;
    list_arguments(&list, &span->entry, false);
    if (end->record)
        list_arguments(&list, end->record, true);
    const size_t size =
        sizeof(struct wtri_instance) + list.count * sizeof *list.items + list.string_bytes;
    struct wtri_instance *const instance = malloc(size);
    if (!instance)
        return NULL;
    *instance = (struct wtri_instance){span->number,  span->entry.time,
                                       end->duration, span->entry.thread->tid,
                                       size,          .argument_count = list.count};
    uint8_t *strings = (uint8_t *)&instance->arguments[list.count];
    for (size_t i = 0; i < list.count; i++) {
        const struct wtri_value *const value = &list.items[i].value;
        instance->arguments[i] = list.items[i];
        if (!value->bytes)
            continue;
        instance->arguments[i].value.bytes = strings;
        strings = wtri_store_bytes(strings, value->bytes, value->size);
    }
    return instance;
}

void wtri_instance_free(struct wtri_instance *instance)
{
    if (!instance)
        return;
    free(instance->parts);
    free(instance->overlaps);
    free(instance);
}

const struct wtri_overlap *wtri_instance_overlap(const struct wtri_instance *instance,
                                                 const struct wtri_span_type *type)
{
    for (size_t i = 0; i < instance->overlap_count; i++)
        if (instance->overlaps[i].type == type)
            return &instance->overlaps[i];
    return NULL;
}
