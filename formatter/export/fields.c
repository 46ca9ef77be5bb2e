#include "export/fields.h"

#include "common/format/names.h"

#include <math.h>

static void add_text(struct wtri_fields *fields, const char *name, const char *suffix,
                     const char *text, size_t size)
{
    fields->items[fields->count++] = (struct wtri_field){
        name,
        suffix,
        {.conversion.type = WTRI_TYPE_STRING, .bytes = (const uint8_t *)text, .size = size}};
}

void wtri_fields_add_string(struct wtri_fields *fields, const char *name, const char *suffix,
                            const char *string)
{
    add_text(fields, name, suffix, string, strlen(string));
}

void wtri_fields_add_count(struct wtri_fields *fields, const char *name, uint64_t count)
{
    fields->items[fields->count++] =
        (struct wtri_field){name, "", {.conversion.type = WTRI_TYPE_UNSIGNED, .word = count}};
}

static bool has_argument(const struct wtri_tracepoint *tracepoint, const char *name)
{
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++)
        if (strcmp(tracepoint->definition.arg_names[i], name) == 0)
            return true;
    return false;
}

/* Whether the template has words beyond the names of its arguments. */
static bool has_extra_words(const struct wtri_tracepoint *tracepoint)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    if (!tracepoint->pieces)
        return !tracepoint->event.fields;
    for (size_t i = 0; i <= definition->arg_count; i++) {
        const struct wtri_piece *const piece = &tracepoint->pieces[i];
        const size_t size = piece->literal_size - (wtri_piece_ends_in_0x(piece) ? 2 : 0);
        const char *name = i < definition->arg_count ? definition->arg_names[i] : "";
        for (size_t at = 0; at < size; at++) {
            const char character = piece->literal[at];
            if ((wtri_is_word_character(character) || (uint8_t)character > 0x7F) &&
                character != *name++)
                return true;
        }
    }
    return false;
}

void wtri_fields_add_record(struct wtri_fields *fields, const wtr_record *record,
                            const struct wtri_tracepoint *entry, struct wtri_bufwriter *writer)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    struct wtri_value value;
    for (size_t i = 0; i < wtr_record_arg_count(record); i++) {
        if (!wtri_take_arg(record, i, &args, &value))
            continue;
        /* A viewer merges the fields of a slice's begin and end, so equal names need a suffix. */
        const char *const name = wtri_arg_name(tracepoint, i);
        const char *const media_type = wtri_arg_media_type(tracepoint, i);
        const bool clashes = entry && has_argument(entry, name);
        fields->items[fields->count++] = (struct wtri_field){name, clashes ? "@exit" : "", value};
        if (media_type)
            wtri_fields_add_string(fields, name, clashes ? "@exit@type" : "@type", media_type);
    }
    if (has_extra_words(tracepoint)) {
        const struct wtri_text text = wtri_bufwriter_render(writer, record);
        add_text(fields, "@text", entry ? "@exit" : "", text.bytes, text.size);
    }
    if (record->cut)
        wtri_fields_add_string(fields, "@cut", "", "strings or blobs were shortened");
}

void wtri_fields_add_quantities(struct wtri_fields *fields, const wtr_record *record)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    struct wtri_value value;
    for (size_t i = 0; tracepoint->pieces && i < wtr_record_arg_count(record); i++) {
        if (!wtri_take_value(&args, &tracepoint->pieces[i].conversion, &value))
            return;
        const wtr_arg_type type = wtri_value_type(&value.conversion);
        const bool is_number = type == WTR_ARG_DOUBLE ? isfinite((double)wtri_value_real(&value))
                                                      : type == WTR_ARG_INT || type == WTR_ARG_UINT;
        if (is_number && i + 1 != tracepoint->definition.task_arg)
            fields->items[fields->count++] =
                (struct wtri_field){tracepoint->definition.arg_names[i], "", value};
    }
}
