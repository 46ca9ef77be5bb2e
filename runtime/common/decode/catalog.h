/* The reading side's tracepoints: definitions with their templates compiled, by id. */
#ifndef WTRI_CATALOG_H
#define WTRI_CATALOG_H

#include "common/format/definition.h"
#include "common/format/event_format.h"
#include "common/util/memory.h"

/* Fast paths for the usual conversions, which have no flag, width or precision. See shortcuts.h. */
enum wtri_shortcut {
    WTRI_SHORTCUT_NONE,
    WTRI_SHORTCUT_INT,
    WTRI_SHORTCUT_LONG,
    WTRI_SHORTCUT_UNSIGNED,
    WTRI_SHORTCUT_HEX,
    WTRI_SHORTCUT_POINTER,
    WTRI_SHORTCUT_STRING,
    WTRI_SHORTCUT_COUNTED, /* %.*s */
};

/* Literal text, then a conversion unless it is the template's last piece. */
struct wtri_piece {
    const char *literal;
    size_t literal_size; /* WTRI_SLACK bytes can be read, even if this is less */
    struct wtri_conversion conversion;
    uint8_t shortcut; /* enum wtri_shortcut */
};

static inline bool wtri_piece_ends_in_0x(const struct wtri_piece *piece)
{
    const char *const end = piece->literal + piece->literal_size;
    return piece->literal_size >= 2 && end[-2] == '0' && (end[-1] == 'x' || end[-1] == 'X');
}

struct wtri_tracepoint {
    struct wtri_definition definition;
    const char *label; /* component.name, unless the definition has its own */
    size_t label_size;
    size_t shortcut_room; /* bounds the text, without strings, that shortcuts write */
    bool has_only_shortcuts;
    bool has_plain_label; /* it is printable ASCII, and WTRI_SLACK bytes can be read */
    bool is_plain;        /* every possible text is printable ASCII */
    bool is_mismatched;   /* it shows as bytes the arguments that did not fit an OMR message */
    bool excluded;        /* by a subscription's selection */
    bool is_backtrace;    /* it is `wtr.backtrace`, whose frame is shown by name */
    uint8_t meaning;      /* enum wtri_meaning */
    bool counts_buffers;  /* it is a loss notice whose count is of buffers, not records */

    /* For an exit of OMR, the longest stem of its module's entries that it begins with, or 0. */
    size_t entry_stem;

    /* A tracepoint has a template or an event format. The built-in ones below have neither. */
    const struct wtri_piece *pieces; /* arg_count + 1 of them */
    struct wtri_event_format event;  /* `fields` is NULL without one */
};

/* Whether it is an entry or exit of OpenJ9's method trace, with class, method and signature. */
bool wtri_is_method_trace(const struct wtri_tracepoint *tracepoint);

/* Whether a %p is shown without a 0x of its own, as it is after one in a template of OMR. */
static inline bool wtri_is_bare_pointer(const struct wtri_tracepoint *tracepoint,
                                        const struct wtri_piece *piece)
{
    return tracepoint->definition.omr_type && piece->conversion.type == WTRI_TYPE_POINTER &&
           wtri_piece_ends_in_0x(piece);
}

static inline size_t wtri_arg_count(const struct wtri_tracepoint *tracepoint)
{
    return tracepoint->definition.arg_count + tracepoint->event.count;
}

static inline const char *wtri_arg_name(const struct wtri_tracepoint *tracepoint, size_t index)
{
    return tracepoint->event.fields ? tracepoint->event.fields[index].name
                                    : tracepoint->definition.arg_names[index];
}

static inline const char *wtri_arg_media_type(const struct wtri_tracepoint *tracepoint,
                                              size_t index)
{
    return tracepoint->event.fields ? NULL : tracepoint->definition.media_types[index];
}

static inline const struct wtri_conversion *
wtri_arg_conversion(const struct wtri_tracepoint *tracepoint, size_t index)
{
    return tracepoint->event.fields ? &tracepoint->event.fields[index].conversion
                                    : &tracepoint->pieces[index].conversion;
}

struct wtri_catalog {
    struct wtri_map by_id;
    struct wtri_buffer in_order; /* pointers, by id from 1 up to the first gap */
    size_t size;                 /* of all catalog entries, at most WTRI_CATALOG_MAX */
    bool has_address_events;     /* some tracepoint's records change an address space */
    const char *select;          /* a valid spec, or NULL for all */
};

/*
 * The tracepoints of loss notices, and of records whose definition was damaged. libwraptrace and
 * libwraptrace-reader each have their own, and either's wtr_record functions may be given the
 * other's records. Code in common/ must therefore test their fields, never their addresses.
 */
extern const struct wtri_tracepoint wtri_lost_tracepoint, wtri_unknown_tracepoint;

/* OpenJ9 counts the buffers that it lost, not the records. */
extern const struct wtri_tracepoint wtri_lost_buffers_tracepoint;

/*
 * `parsed` is the definition's template. Returns one allocation, or NULL if memory is lacking or
 * the event format is refused.
 */
struct wtri_tracepoint *wtri_tracepoint_compile(const struct wtri_definition *definition,
                                                const struct wtri_template *parsed,
                                                const struct wtri_allocator *allocator);

/*
 * Adds the catalog entries whose ids are new. Returns 0, -ENOMEM, -EBADMSG, or -EFBIG beyond
 * WTRI_CATALOG_MAX.
 */
int wtri_catalog_add(struct wtri_catalog *catalog, struct wtri_cursor entries,
                     const struct wtri_allocator *allocator);

void wtri_catalog_free(struct wtri_catalog *catalog, const struct wtri_allocator *allocator);

static inline const struct wtri_tracepoint *wtri_catalog_find(const struct wtri_catalog *catalog,
                                                              uint32_t id)
{
    const struct wtri_tracepoint *const found = wtri_map_find(&catalog->by_id, id);
    return WTRI_LIKELY(found) ? found : &wtri_unknown_tracepoint;
}

#endif
