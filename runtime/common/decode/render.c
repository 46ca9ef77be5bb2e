/* Renders a record's template as printf would. Only floating conversions are left to libc. */
#include "common/decode/shortcuts.h"

static size_t padding_for(const struct wtri_conversion *conversion, size_t size)
{
    const size_t width = conversion->width > 0 ? (size_t)conversion->width : 0;
    return width > size ? width - size : 0;
}

/* A field is padding, a prefix, zeros and a body; with the `-` flag the padding comes last. */
static void put_field(struct wtri_text *out, const struct wtri_conversion *conversion,
                      const char *prefix, size_t zeros, const void *body, size_t size)
{
    const size_t padding = padding_for(conversion, strlen(prefix) + zeros + size);
    const bool left = conversion->flags & WTRI_FLAG_LEFT;
    wtri_text_repeat(out, ' ', left ? 0 : padding);
    wtri_text_string(out, prefix);
    wtri_text_repeat(out, '0', zeros);
    wtri_text_add(out, body, size);
    wtri_text_repeat(out, ' ', left ? padding : 0);
}

static const char *integer_prefix(const struct wtri_conversion *conversion, uint64_t word)
{
    const unsigned flags = conversion->flags;
    if (conversion->type == WTRI_TYPE_POINTER)
        return flags & WTRI_FLAG_PLUS ? "+0x" : flags & WTRI_FLAG_SPACE ? " 0x" : "0x";
    if (conversion->type == WTRI_TYPE_SIGNED && (int64_t)word < 0)
        return "-";
    if (conversion->type == WTRI_TYPE_SIGNED)
        return flags & WTRI_FLAG_PLUS ? "+" : flags & WTRI_FLAG_SPACE ? " " : "";
    if (!(flags & WTRI_FLAG_ALTERNATE) || word == 0)
        return "";
    const char letter = conversion->letter;
    return letter == 'x'   ? "0x"
           : letter == 'X' ? "0X"
           : letter == 'b' ? "0b"
           : letter == 'B' ? "0B"
                           : "";
}

static unsigned base_of(char letter)
{
    if (letter == 'x' || letter == 'X' || letter == 'p')
        return 16;
    return letter == 'o' ? 8 : letter == 'b' || letter == 'B' ? 2 : 10;
}

static void put_integer(struct wtri_text *out, const struct wtri_conversion *conversion,
                        uint64_t word)
{
    const char *const alphabet =
        conversion->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    const char *const prefix = integer_prefix(conversion, word);
    const unsigned base = base_of(conversion->letter);
    char digits[64] = {0};
    size_t count = 0;
    for (uint64_t rest = *prefix == '-' ? 0 - word : word; rest;
         rest = base == 10 ? rest / 10 : rest >> __builtin_ctz(base))
        digits[sizeof digits - ++count] = alphabet[base == 10 ? rest % 10 : rest & (base - 1)];

    size_t least = conversion->precision == WTRI_ABSENT ? 1 : (size_t)conversion->precision;
    if (conversion->type == WTRI_TYPE_POINTER)
        least = wtri_max(least, 1);
    if (base == 8 && (conversion->flags & WTRI_FLAG_ALTERNATE))
        least = wtri_max(least, count + 1);
    size_t zeros = least > count ? least - count : 0;
    if ((conversion->flags & (WTRI_FLAG_ZERO | WTRI_FLAG_LEFT)) == WTRI_FLAG_ZERO &&
        conversion->precision == WTRI_ABSENT)
        zeros += padding_for(conversion, strlen(prefix) + zeros + count);
    put_field(out, conversion, prefix, zeros, digits + sizeof digits - count, count);
}

static void put_real(struct wtri_text *out, const struct wtri_value *value)
{
    const struct wtri_conversion *const conversion = &value->conversion;
    char format[16] = "%";
    char *at = format + 1;
    for (unsigned bit = 0; WTRI_FLAG_CHARACTERS[bit]; bit++)
        if (conversion->flags & (1U << bit))
            *at++ = WTRI_FLAG_CHARACTERS[bit];
    at = stpcpy(at, conversion->type == WTRI_TYPE_LONG_DOUBLE ? "*.*L" : "*.*");
    *at = conversion->letter;

    const int width = conversion->width > 0 ? conversion->width : 0;
    const long double real = wtri_value_real(value);
    if (conversion->type == WTRI_TYPE_LONG_DOUBLE)
        wtri_text_printf(out, format, width, conversion->precision, real);
    else
        wtri_text_printf(out, format, width, conversion->precision, (double)real);
}

static void put_string(struct wtri_text *out, const struct wtri_value *value)
{
    static const char null[] = "(null)";
    const struct wtri_conversion *const conversion = &value->conversion;
    const size_t most = conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision;
    if (value->bytes)
        put_field(out, conversion, "", 0, value->bytes, wtri_min(value->size, most));
    else /* as in glibc, a precision too small for "(null)" hides it */
        put_field(out, conversion, "", 0, null, most < strlen(null) ? 0 : strlen(null));
}

static void put_array(struct wtri_text *out, const struct wtri_value *array)
{
    wtri_text_char(out, '[');
    for (size_t i = 0; i < wtri_array_count(array); i++) {
        const struct wtri_value element = wtri_array_element(array, i);
        wtri_text_add(out, ",", i > 0);
        put_integer(out, &element.conversion, element.word);
    }
    wtri_text_char(out, ']');
}

void wtri_value_render(const struct wtri_value *value, struct wtri_text *out)
{
    const struct wtri_conversion *const conversion = &value->conversion;
    uint8_t character[4] = {(uint8_t)value->word};
    switch ((enum wtri_type)conversion->type) {
    case WTRI_TYPE_SIGNED:
    case WTRI_TYPE_UNSIGNED:
    case WTRI_TYPE_POINTER:
        put_integer(out, conversion, value->word);
        break;
    case WTRI_TYPE_CHAR:
        put_field(out, conversion, "", 0, character, 1);
        break;
    case WTRI_TYPE_WIDE_CHAR:
        put_field(out, conversion, "", 0, character,
                  wtri_put_utf8(character, (uint32_t)value->word));
        break;
    case WTRI_TYPE_DOUBLE:
    case WTRI_TYPE_LONG_DOUBLE:
        put_real(out, value);
        break;
    case WTRI_TYPE_STRING:
    case WTRI_TYPE_WIDE_STRING:
        put_string(out, value);
        break;
    case WTRI_TYPE_BLOB:
        wtri_text_hex(out, value->bytes, value->size);
        break;
    case WTRI_TYPE_ARRAY:
        put_array(out, value);
        break;
    }
}

__attribute__((noinline)) static void put_without_shortcut(struct wtri_text *out,
                                                           const struct wtri_tracepoint *tracepoint,
                                                           const struct wtri_piece *piece,
                                                           struct wtri_cursor *args)
{
    struct wtri_value value;
    const bool is_bare = wtri_is_bare_pointer(tracepoint, piece);
    if (wtri_take_value(args, &piece->conversion, &value)) {
        if (is_bare)
            value.conversion.type = WTRI_TYPE_UNSIGNED;
        wtri_value_render(&value, out);
        return;
    }
    /* Like OMR's formatter, show a missing pointer as 0x???. */
    if (tracepoint->definition.omr_type && piece->conversion.type == WTRI_TYPE_POINTER && !is_bare)
        wtri_text_string(out, "0x");
    wtri_text_string(out, "???");
}

static void render_fields(const wtr_record *record, struct wtri_text *out)
{
    const struct wtri_event_format *const event = &record->tracepoint->event;
    for (size_t i = 0; i < event->count; i++) {
        struct wtri_value value;
        wtri_text_add(out, " ", i > 0);
        wtri_text_string(out, event->fields[i].name);
        wtri_text_char(out, '=');
        if (wtri_event_value(record, i, &value))
            wtri_value_render(&value, out);
        else
            wtri_text_string(out, "???");
    }
}

__attribute__((noinline)) static void render_without_template(const wtr_record *record,
                                                              struct wtri_text *out)
{
    if (record->tracepoint->event.fields) {
        render_fields(record, out);
    } else if (record->tracepoint->definition.kind == WTR_KIND_LOST) {
        wtri_text_unsigned(out, record->lost);
        wtri_text_string(out, record->tracepoint->counts_buffers ? " buffer" : " record");
        wtri_text_string(out, record->lost == 1 ? " lost" : "s lost");
    } else {
        wtri_text_string(out, "id=");
        wtri_text_unsigned(out, record->id);
        wtri_text_string(out, " bytes=");
        wtri_text_hex(out, record->args, record->args_size);
    }
}

void wtri_record_render(const wtr_record *record, struct wtri_text *out)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    if (WTRI_UNLIKELY(!tracepoint->pieces)) {
        render_without_template(record, out);
        return;
    }
    const struct wtri_piece *const last = tracepoint->pieces + tracepoint->definition.arg_count;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    for (const struct wtri_piece *piece = tracepoint->pieces;; piece++) {
        if (WTRI_LIKELY(out->size + tracepoint->shortcut_room + args.left <= out->capacity))
            out->size =
                (size_t)(wtri_put_pieces(out->bytes + out->size, &piece, &args) - out->bytes);
        else
            wtri_text_add_slow(out, piece->literal, piece->literal + piece->literal_size);
        if (WTRI_LIKELY(piece == last))
            return;
        put_without_shortcut(out, tracepoint, piece, &args);
    }
}
