#include "omr/decoder.h"

#include "common/decode/stem.h"
#include "common/format/names.h"
#include "omr/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POINTS_MAX = 1 << 16, /* a JVM has a sixth of that, but damage could invent any number */
    NAME_ROOM = 256,
    NUMBER_ROOM = 12
};

/* An OMR tracepoint. That of a submodule is a separate point in each module that contains it. */
struct point {
    uint32_t number;
    const struct wtri_message *message;       /* or NULL */
    const struct wtri_tracepoint *tracepoint; /* NULL without a message that can be used */
    struct wtri_tracepoint *raw;              /* shows arguments as bytes; made when first needed */
    size_t same_size; /* if not 0, arguments of this size need no repacking */
    uint8_t wires[WTRI_ARGS_MAX];
    char name[];
};

/* The key of a point. If the name has at most 8 bytes, the key ends before `long_name`. */
struct point_key {
    uint64_t short_name;
    uint32_t number, name_size;
    char long_name[NAME_ROOM];
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

/*
 * Completes `definition` from the point, and adds it to the catalog, which owns the result. Returns
 * NULL if out of memory.
 */
static struct wtri_tracepoint *compile(struct wtri_omr_decoder *decoder, const struct point *point,
                                       struct wtri_definition definition,
                                       const struct wtri_template *parsed)
{
    char module[NAME_ROOM];
    char label[NAME_ROOM + NUMBER_ROOM];
    struct wtri_names names;
    (void)snprintf(module, sizeof module, "%.*s", (int)strcspn(point->name, "("), point->name);
    (void)snprintf(label, sizeof label, "%.255s.%" PRIu32, point->name, point->number);
    definition.id = decoder->catalog.by_id.count + 1;
    definition.number = point->number;
    definition.component = module;
    definition.name = definition.name ? definition.name : strrchr(label, '.') + 1;
    definition.label = label;
    definition.file = "";
    wtri_name_arguments(&definition, parsed, NULL, &names);
    struct wtri_tracepoint *const tracepoint = wtri_tracepoint_compile(&definition, parsed, heap);
    if (tracepoint && wtri_map_add(&decoder->catalog.by_id, definition.id, tracepoint, heap))
        return tracepoint;
    free(tracepoint);
    return NULL;
}

static void plan_arguments(struct point *point, const struct wtri_omr_template *template,
                           const struct wtri_omr_header *header)
{
    bool is_same = !header->is_swapped;
    for (size_t i = 0, count = 0; i < template->wire_count; i++) {
        const uint8_t wire = template->wires[i];
        const size_t size = wire == WTRI_OMR_WIRE_POINTER ? header->pointer_size : wire;
        if (wire == WTRI_OMR_WIRE_NOTHING)
            continue;
        is_same &= size == wtri_conversion_size(&template->parsed.conversions[count]);
        point->same_size += size;
        point->wires[count++] = wire;
    }
    point->same_size = is_same ? point->same_size : 0;
}

/* A module's messages are consecutive. */
static size_t find_entry_stem(const struct wtri_messages *messages, const struct wtri_message *exit)
{
    const struct wtri_message *const first = wtri_messages_at(messages, 0);
    const struct wtri_message *const end = first + wtri_messages_count(messages);
    const struct wtri_message *other = exit;
    while (other > first && strcmp(other[-1].module, exit->module) == 0)
        other--;
    size_t stem = 0;
    for (; other < end && (other < exit || strcmp(other->module, exit->module) == 0); other++)
        if (wtri_omr_types[other->type].kind == WTR_KIND_ENTRY)
            stem = wtri_longer_stem(exit->symbol, other->symbol, stem);
    return stem;
}

/* Returns false if out of memory. A message that cannot be used leaves `tracepoint` NULL. */
static bool compile_message(struct wtri_omr_decoder *decoder, struct point *point)
{
    const struct wtri_message *const message = point->message;
    struct wtri_omr_template template;
    if (!message || strlen(message->symbol) >= WTRI_OMR_TEMPLATE_MAX ||
        wtri_omr_template_translate(message->text, &template))
        return true;
    const struct wtri_omr_type *const type = &wtri_omr_types[message->type];
    const struct wtri_definition definition = {.name = message->symbol,
                                               .format = template.format,
                                               .groups = type->group,
                                               .kind = (uint8_t)type->kind,
                                               .level = message->level,
                                               .omr_type = message->type + 1};
    plan_arguments(point, &template, decoder->header);
    struct wtri_tracepoint *const tracepoint =
        compile(decoder, point, definition, &template.parsed);
    if (tracepoint && type->kind == WTR_KIND_EXIT)
        tracepoint->entry_stem = find_entry_stem(&decoder->messages, message);
    point->tracepoint = tracepoint;
    return tracepoint != NULL;
}

/* A number of UINT32_MAX matches any message of the module. */
static const struct wtri_message *find_message(const struct wtri_messages *messages,
                                               const char *name, uint32_t number)
{
    const size_t size = strcspn(name, "(");
    for (size_t i = 0; i < wtri_messages_count(messages); i++) {
        const struct wtri_message *const message = wtri_messages_at(messages, i);
        if ((message->number == number || number == UINT32_MAX) &&
            strncmp(message->module, name, size) == 0 && !message->module[size])
            return message;
    }
    return NULL;
}

/* Packs a name of 1 to 8 bytes into a word, by overlapping loads. With its size that is unique. */
static inline uint64_t pack_name(const char *name, size_t size)
{
    if (WTRI_LIKELY(size >= 4))
        return wtri_load(name, 4) << 32 | wtri_load(name + size - 4, 4);
    return size == 0 ? 0
                     : wtri_load(name, 1) << 16 | wtri_load(name + size / 2, 1) << 8 |
                           wtri_load(name + size - 1, 1);
}

/* Returns the key's size. */
WTRI_INLINE size_t make_key(const struct wtri_omr_record *omr_record, struct point_key *key)
{
    key->short_name = pack_name(omr_record->name, omr_record->name_size);
    key->number = omr_record->number;
    key->name_size = (uint32_t)omr_record->name_size;
    if (WTRI_LIKELY(omr_record->name_size <= sizeof key->short_name))
        return offsetof(struct point_key, long_name);
    memcpy(key->long_name, omr_record->name, omr_record->name_size);
    return offsetof(struct point_key, long_name) + omr_record->name_size;
}

/* The usual key has a constant size, which makes its look-up a few instructions. */
WTRI_INLINE struct point *find_point(const struct wtri_omr_decoder *decoder,
                                     const struct wtri_omr_record *omr_record)
{
    struct point_key key;
    const size_t size = make_key(omr_record, &key);
    if (WTRI_LIKELY(size == offsetof(struct point_key, long_name)))
        return wtri_table_find(&decoder->points, &key, offsetof(struct point_key, long_name));
    return wtri_table_find(&decoder->points, &key, size);
}

/* Looks the message up if `message` is NULL. Returns NULL if out of memory. */
static struct point *add_point(struct wtri_omr_decoder *decoder,
                               const struct wtri_omr_record *omr_record,
                               const struct wtri_message *message)
{
    struct point_key key;
    const size_t key_size = make_key(omr_record, &key);
    struct point *const point =
        wtri_table_add(&decoder->points, &key, key_size, sizeof *point + omr_record->name_size + 1);
    if (!point)
        return NULL;
    point->number = omr_record->number;
    memcpy(point->name, omr_record->name, omr_record->name_size);
    point->message =
        message ? message : find_message(&decoder->messages, point->name, omr_record->number);
    return compile_message(decoder, point) ? point : NULL;
}

static inline uint8_t *put_sized(uint8_t *out, const uint8_t *bytes, size_t size)
{
    out = wtri_store(out, wtri_min(size, WTRI_SIZE_LONG), 1);
    if (WTRI_UNLIKELY(size >= WTRI_SIZE_LONG))
        out = wtri_store(out, size, 4);
    wtri_copy(out, bytes, size);
    return out + size;
}

/* Repacks one argument at `out`, and returns its end. */
static inline uint8_t *repack(struct wtri_cursor *args, enum wtri_omr_wire wire, bool is_signed,
                              const struct wtri_omr_header *header, uint8_t *out)
{
    const bool is_swapped = header->is_swapped;
    const uint8_t *const start = args->at;
    switch (wire) {
    case WTRI_OMR_WIRE_STRING:
        wtri_take_string(args);
        return args->failed ? out : put_sized(out, start, (size_t)(args->at - start) - 1);
    case WTRI_OMR_WIRE_COUNTED: {
        const size_t size = wtri_omr_take(args, 2, is_swapped);
        const uint8_t *const bytes = wtri_take_bytes(args, size);
        return args->failed ? out : put_sized(wtri_store(out, size, 4), bytes, size);
    }
    case WTRI_OMR_WIRE_CHAR:
        return wtri_store(out, wtri_take(args, 1), 4);
    case WTRI_OMR_WIRE_SHORT:
        return wtri_store(out, wtri_omr_take(args, 2, is_swapped), 4);
    case WTRI_OMR_WIRE_INT:
        return wtri_store(out, wtri_omr_take(args, 4, is_swapped), 4);
    default:
        if (wire == WTRI_OMR_WIRE_LONG || header->pointer_size == 8)
            return wtri_store(out, wtri_omr_take(args, 8, is_swapped), 8);
        const uint64_t narrow = wtri_omr_take(args, 4, is_swapped);
        return wtri_store(out, is_signed ? (uint64_t)(int32_t)narrow : narrow, 8);
    }
}

/* False if the bytes are not what the template calls for. */
__attribute__((noinline)) static bool repack_all(const struct point *point,
                                                 const struct wtri_omr_record *omr_record,
                                                 const struct wtri_omr_header *header,
                                                 uint8_t **room, wtr_record *record)
{
    const struct wtri_tracepoint *const tracepoint = point->tracepoint;
    struct wtri_cursor args = wtri_cursor_over(omr_record->args, omr_record->args_size);
    uint8_t *out = *room;
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++)
        out = repack(&args, point->wires[i],
                     tracepoint->pieces[i].conversion.type == WTRI_TYPE_SIGNED, header, out);
    if (args.failed || args.left > 0)
        return false;
    record->args = *room;
    record->args_size = (size_t)(out - *room);
    *room = out;
    return true;
}

static void report_mismatch(struct wtri_omr_decoder *decoder, const struct point *point)
{
    const int size = (int)strcspn(point->name, "(");
    if (wtri_table_find(&decoder->warned, point->name, (size_t)size))
        return;
    if (!decoder->source->notices->muted)
        wtri_table_add(&decoder->warned, point->name, (size_t)size, 0);
    if (!point->raw->is_mismatched)
        wtri_source_notice(
            decoder->source, WTR_NOTE,
            "no .dat file has module %.*s; its records are shown as ids and raw bytes", size,
            point->name);
    else
        wtri_source_notice(decoder->source, WTR_NOTE,
                           "the .dat file does not match module %.*s: number %" PRIu32
                           " %s; such records are shown as ids and raw bytes",
                           size, point->name, point->number,
                           !point->message      ? "is not in it"
                           : !point->tracepoint ? "has a template that cannot be read"
                                                : "has other arguments");
}

__attribute__((noinline)) static bool decode_as_bytes(struct wtri_omr_decoder *decoder,
                                                      struct point *point,
                                                      const struct wtri_omr_record *omr_record,
                                                      uint8_t **room, wtr_record *record)
{
    if (!point->raw) {
        const struct wtri_definition definition = {.format = "bytes=%*ph", .groups = ""};
        struct wtri_template parsed;
        wtri_template_parse(definition.format, &parsed);
        if (!(point->raw = compile(decoder, point, definition, &parsed)))
            return false;
        point->raw->is_mismatched =
            find_message(&decoder->messages, point->name, UINT32_MAX) != NULL;
    }
    report_mismatch(decoder, point);
    record->tracepoint = point->raw;
    record->args = *room;
    *room = put_sized(*room, omr_record->args, omr_record->args_size);
    record->args_size = (size_t)(*room - record->args);
    return true;
}

static inline bool decode_with_point(struct wtri_omr_decoder *decoder, struct point *point,
                                     const struct wtri_omr_record *omr_record, uint8_t **room,
                                     wtr_record *record)
{
    record->tracepoint = point->tracepoint;
    return (WTRI_LIKELY(point->tracepoint) &&
            (omr_record->args_size == point->same_size || omr_record->args_size == 0 ||
             repack_all(point, omr_record, decoder->header, room, record))) ||
           decode_as_bytes(decoder, point, omr_record, room, record);
}

__attribute__((noinline)) static bool
decode_with_new_point(struct wtri_omr_decoder *decoder, const struct wtri_omr_record *omr_record,
                      uint8_t **room, wtr_record *record)
{
    record->tracepoint = &wtri_unknown_tracepoint;
    if (decoder->catalog.by_id.count >= POINTS_MAX)
        return true;
    struct point *const point = add_point(decoder, omr_record, NULL);
    return point && decode_with_point(decoder, point, omr_record, room, record);
}

bool wtri_omr_decode(struct wtri_omr_decoder *decoder, const struct wtri_omr_record *omr_record,
                     uint8_t **room, wtr_record *record)
{
    *record = (wtr_record){
        .args = omr_record->args, .args_size = omr_record->args_size, .id = omr_record->number};
    if (WTRI_UNLIKELY(!omr_record->name)) {
        record->tracepoint = &wtri_lost_buffers_tracepoint;
        record->lost = wtri_max(omr_record->number, 1);
        return true;
    }
    struct point *const point = find_point(decoder, omr_record);
    return WTRI_LIKELY(point) ? decode_with_point(decoder, point, omr_record, room, record)
                              : decode_with_new_point(decoder, omr_record, room, record);
}

bool wtri_omr_name_thread(struct wtri_thread *thread, char **long_name,
                          const struct wtri_omr_buffer *buffer)
{
    const bool is_long = strlen(buffer->name) >= sizeof thread->name;
    thread->tid = buffer->thread;
    strncpy(thread->name, buffer->name, sizeof thread->name - 1);
    free(*long_name);
    thread->long_name = *long_name = is_long ? strdup(buffer->name) : NULL;
    return !is_long || *long_name;
}

bool wtri_omr_decoder_list(struct wtri_omr_decoder *decoder)
{
    for (size_t i = 0; i < wtri_messages_count(&decoder->messages); i++) {
        const struct wtri_message *const message = wtri_messages_at(&decoder->messages, i);
        const struct wtri_omr_record omr_record = {
            message->module, strnlen(message->module, NAME_ROOM - 1), message->number, NULL, 0};
        if (!find_point(decoder, &omr_record) && !add_point(decoder, &omr_record, message))
            return false;
    }
    return true;
}

void wtri_omr_decoder_free(struct wtri_omr_decoder *decoder)
{
    wtri_table_free(&decoder->points);
    wtri_table_free(&decoder->warned);
    wtri_catalog_free(&decoder->catalog, heap);
    wtri_messages_free(&decoder->messages);
}
