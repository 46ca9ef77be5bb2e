#include "common/decode/catalog.h"

#include "common/decode/stem.h"
#include "common/format/perf_records.h"
#include "common/format/spec.h"
#include "common/util/escape.h"

#include <errno.h>

enum {
    NUMBER_MAX = 20,          /* characters in a 64-bit decimal number */
    ENTRY_DISTANCE_MAX = 2048 /* OpenJ9 defines some exits 1,000 tracepoints after their entries */
};

#define BUILT_IN(kind_, component_, name_, label_) \
    .definition = {.kind = (kind_),                \
                   .component = (component_),      \
                   .name = (name_),                \
                   .groups = "",                   \
                   .format = "",                   \
                   .file = ""},                    \
    .label = (label_), .label_size = sizeof(label_) - 1, .is_plain = true

const struct wtri_tracepoint wtri_lost_tracepoint = {BUILT_IN(WTR_KIND_LOST, "", "", "")};
const struct wtri_tracepoint wtri_lost_buffers_tracepoint = {BUILT_IN(WTR_KIND_LOST, "", "", ""),
                                                             .counts_buffers = true};
const struct wtri_tracepoint wtri_unknown_tracepoint = {
    BUILT_IN(WTR_KIND_EVENT, "wtr", "unknown", "wtr.unknown")};

static enum wtri_shortcut shortcut_for(const struct wtri_conversion *conversion)
{
    const char letter = conversion->letter;
    if (conversion->flags || conversion->width != WTRI_ABSENT || conversion->bits < 32)
        return WTRI_SHORTCUT_NONE;
    if (conversion->type == WTRI_TYPE_STRING && conversion->precision == WTRI_STAR)
        return WTRI_SHORTCUT_COUNTED;
    if (conversion->precision != WTRI_ABSENT)
        return WTRI_SHORTCUT_NONE;
    if (conversion->type == WTRI_TYPE_SIGNED)
        return conversion->bits == 64 ? WTRI_SHORTCUT_LONG : WTRI_SHORTCUT_INT;
    return conversion->type == WTRI_TYPE_STRING ? WTRI_SHORTCUT_STRING
           : letter == 'u'                      ? WTRI_SHORTCUT_UNSIGNED
           : letter == 'x'                      ? WTRI_SHORTCUT_HEX
           : letter == 'p'                      ? WTRI_SHORTCUT_POINTER
                                                : WTRI_SHORTCUT_NONE;
}

/* Copies the literal parts to `out`, with %% as %. */
static void compile_pieces(const char *format, const struct wtri_template *parsed,
                           struct wtri_piece *pieces, char *out)
{
    size_t at = 0;
    for (size_t i = 0; i <= parsed->count; i++) {
        const size_t end = i < parsed->count ? parsed->spans[i].start : strlen(format);
        pieces[i].literal = out;
        for (; at < end; at += format[at] == '%' ? 2 : 1)
            *out++ = format[at];
        pieces[i].literal_size = (size_t)(out - pieces[i].literal);
        if (i < parsed->count) {
            pieces[i].conversion = parsed->conversions[i];
            pieces[i].shortcut = (uint8_t)shortcut_for(&parsed->conversions[i]);
            at = parsed->spans[i].end;
        }
    }
}

static void unprefix_pointers(const struct wtri_tracepoint *tracepoint, struct wtri_piece *pieces)
{
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++) {
        if (pieces[i].shortcut == WTRI_SHORTCUT_POINTER &&
            wtri_is_bare_pointer(tracepoint, &pieces[i])) {
            pieces[i].shortcut = WTRI_SHORTCUT_HEX;
            pieces[i].conversion.bits = 64;
        }
    }
}

static bool is_plain(const struct wtri_tracepoint *tracepoint)
{
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++) {
        const unsigned type = tracepoint->pieces[i].conversion.type;
        if (type == WTRI_TYPE_CHAR || type == WTRI_TYPE_WIDE_CHAR || type == WTRI_TYPE_STRING ||
            type == WTRI_TYPE_WIDE_STRING)
            return false;
    }
    return wtri_is_printable_ascii(tracepoint->definition.format,
                                   strlen(tracepoint->definition.format));
}

/* Returns false if the definition has an event format that is refused. */
static bool count_fields(const struct wtri_definition *definition, size_t *count)
{
    *count = 0;
    return !definition->event_format ||
           !wtri_event_format_parse(definition->event_format, definition->has_chain, NULL, count);
}

static void compile_fields(struct wtri_tracepoint *tracepoint, struct wtri_event_field *fields)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    wtri_event_format_parse(definition->event_format, definition->has_chain, fields,
                            &tracepoint->event.count);
    tracepoint->event.fields = fields;
    tracepoint->pieces = NULL;
    tracepoint->is_plain = false;
}

/* One allocation holds the tracepoint, its pieces and fields, the entry, the label and literals. */
struct wtri_tracepoint *wtri_tracepoint_compile(const struct wtri_definition *definition,
                                                const struct wtri_template *parsed,
                                                const struct wtri_allocator *allocator)
{
    const size_t entry_size = wtri_definition_size(definition);
    size_t field_count;
    if (!count_fields(definition, &field_count))
        return NULL;
    const size_t pieces_size = (parsed->count + 1) * sizeof(struct wtri_piece) +
                               field_count * sizeof(struct wtri_event_field);
    const size_t label_size = strlen(definition->component) + 1 + strlen(definition->name);
    struct wtri_tracepoint *const tracepoint =
        wtri_allocate_zeroed(allocator, sizeof *tracepoint + pieces_size + entry_size + label_size +
                                            1 + strlen(definition->format) + WTRI_SLACK);
    if (!tracepoint)
        return NULL;
    struct wtri_piece *const pieces = (struct wtri_piece *)(tracepoint + 1);
    uint8_t *const entry = (uint8_t *)pieces + pieces_size;
    char *const label = (char *)entry + entry_size;

    wtri_definition_encode(definition, entry);
    struct wtri_cursor copy = wtri_cursor_over(entry, entry_size);
    wtri_definition_decode(&copy, &tracepoint->definition);
    if (definition->kind >= WTR_KIND_LOST &&
        (definition->kind != WTR_KIND_SAMPLE || !definition->event_format))
        tracepoint->definition.kind = WTR_KIND_EVENT;
    stpcpy(stpcpy(stpcpy(label, definition->component), "."), definition->name);
    compile_pieces(definition->format, parsed, pieces, label + label_size + 1);
    unprefix_pointers(tracepoint, pieces);
    tracepoint->label = definition->label              ? tracepoint->definition.label
                        : wtri_is_function(definition) ? tracepoint->definition.name
                                                       : label;
    tracepoint->label_size = strlen(tracepoint->label);
    tracepoint->shortcut_room =
        strlen(definition->format) + parsed->count * NUMBER_MAX + WTRI_SLACK + 2;
    tracepoint->pieces = pieces;
    tracepoint->is_backtrace = wtri_is_backtrace(definition);
    tracepoint->has_only_shortcuts = !definition->event_format && !tracepoint->is_backtrace;
    for (size_t i = 0; i < parsed->count; i++)
        tracepoint->has_only_shortcuts &= pieces[i].shortcut != WTRI_SHORTCUT_NONE;
    tracepoint->has_plain_label =
        wtri_is_printable_ascii(tracepoint->label, tracepoint->label_size);
    tracepoint->is_plain = is_plain(tracepoint);
    tracepoint->meaning = (uint8_t)wtri_meaning_of(definition);
    if (definition->event_format)
        compile_fields(tracepoint, (struct wtri_event_field *)(pieces + parsed->count + 1));
    return tracepoint;
}

bool wtri_is_method_trace(const struct wtri_tracepoint *tracepoint)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    if (!definition->omr_type || strcmp(definition->component, "mt") != 0 ||
        definition->arg_count < 3 || !tracepoint->pieces ||
        (definition->kind != WTR_KIND_ENTRY && definition->kind != WTR_KIND_EXIT))
        return false;
    for (size_t i = 0; i < 3; i++)
        if (tracepoint->pieces[i].conversion.type != WTRI_TYPE_STRING)
            return false;
    return true;
}

/* A module's tracepoints get their ids in the order of its .tdf file. */
static size_t find_entry_stem(const struct wtri_catalog *catalog,
                              const struct wtri_definition *exit)
{
    const size_t own = wtri_exit_stem(exit->name);
    size_t stem = 0;
    for (uint32_t back = 1;
         back < wtri_min(exit->id, ENTRY_DISTANCE_MAX) && (stem == 0 || stem != own); back++) {
        const struct wtri_definition *const other =
            &wtri_catalog_find(catalog, exit->id - back)->definition;
        if (other->kind == WTR_KIND_ENTRY && strcmp(other->component, exit->component) == 0)
            stem = wtri_longer_stem(exit->name, other->name, stem);
    }
    return stem;
}

static bool extend_order(struct wtri_catalog *catalog, const struct wtri_allocator *allocator)
{
    struct wtri_buffer *const order = &catalog->in_order;
    for (const void *next;
         (next = wtri_map_find(&catalog->by_id, (uint32_t)(order->size / sizeof next) + 1));)
        if (!wtri_buffer_append(order, &next, sizeof next, allocator))
            return false;
    return true;
}

int wtri_catalog_add(struct wtri_catalog *catalog, struct wtri_cursor entries,
                     const struct wtri_allocator *allocator)
{
    while (entries.left > 0) {
        struct wtri_definition definition;
        struct wtri_template parsed;
        size_t field_count;
        if (!wtri_definition_decode(&entries, &definition) ||
            !count_fields(&definition, &field_count) ||
            wtri_template_parse(definition.format, &parsed) || parsed.count != definition.arg_count)
            return -EBADMSG;
        if (wtri_map_find(&catalog->by_id, definition.id))
            continue;
        catalog->size += wtri_definition_size(&definition);
        if (catalog->size > WTRI_CATALOG_MAX)
            return -EFBIG;
        struct wtri_tracepoint *const tracepoint =
            wtri_tracepoint_compile(&definition, &parsed, allocator);
        if (!tracepoint || !wtri_map_add(&catalog->by_id, definition.id, tracepoint, allocator)) {
            allocator->release(tracepoint);
            return -ENOMEM;
        }
        if (definition.omr_type && definition.kind == WTR_KIND_EXIT)
            tracepoint->entry_stem = find_entry_stem(catalog, &definition);
        catalog->has_address_events |= tracepoint->meaning >= WTRI_MEANS_MAP;
        tracepoint->excluded = catalog->select && !wtri_spec_selects(catalog->select, &definition);
    }
    return extend_order(catalog, allocator) ? 0 : -ENOMEM;
}

void wtri_catalog_free(struct wtri_catalog *catalog, const struct wtri_allocator *allocator)
{
    wtri_map_free(&catalog->by_id, allocator);
    wtri_buffer_free(&catalog->in_order, allocator);
}
