#include "output/traceformat.h"

#include "common/util/escape.h"
#include "common/util/parse.h"
#include "omr/template.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MARGIN "        "
#define NAME_OF(names, index) ((index) < WTRI_COUNT(names) ? (names)[index] : "Unknown")

enum {
    DEPTH_MAX = 4096
};

static void put_time_of_day(const struct wtri_traceformat *format, int64_t time,
                            struct wtri_text *out)
{
    const uint32_t second = 1000000000;
    const int64_t day = INT64_C(86400) * second;
    const uint64_t local =
        (uint64_t)(time % day + format->zone_minutes * INT64_C(60) * second + 2 * day);
    const uint32_t seconds = (uint32_t)(local / second) % 86400;
    const size_t size = strlen("HH:MM:SS.nnnnnnnnn");
    char scratch[WTRI_SLACK];
    char *const text = wtri_text_room(out) >= size ? out->bytes + out->size : scratch;
    const uint64_t digits =
        wtri_eight_digits(seconds / 3600 * 1000000 + seconds / 60 % 60 * 1000 + seconds % 60);
    /* The two zeros between the fields become colons. */
    wtri_store((uint8_t *)text, digits + WTRI_ASCII_ZEROS + UINT64_C(0x00000A00000A0000), 8);
    const uint32_t fraction = (uint32_t)(local % second);
    wtri_store((uint8_t *)text + 8, '.' | ('0' + fraction / 100000000) << 8, 2);
    wtri_put_eight_digits(text + 10, fraction % 100000000);
    if (text == scratch)
        wtri_text_add_slow(out, scratch, scratch + size);
    else
        out->size += size;
}

static void put_thread_id(const struct wtri_traceformat *format, uint64_t id, struct wtri_text *out)
{
    wtri_text_string(out, "0x");
    wtri_text_hexadecimal(out, id, 2 * format->header->pointer_size);
}

/* Java's Double.toString: the fewest digits that read back, and always one after the point. */
static void put_java_double(double real, struct wtri_text *out)
{
    if (!isfinite(real)) {
        wtri_text_string(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[32];
    int precision = 0;
    do
        (void)snprintf(text, sizeof text, "%.*e", precision, real);
    while (strtod(text, NULL) != real && ++precision < DBL_DECIMAL_DIG);
    char *const mark = strchr(text, 'e');
    uint64_t magnitude;
    wtri_parse_decimal(mark + 2, SIZE_MAX, &magnitude);
    const int exponent = mark[1] == '-' ? -(int)magnitude : (int)magnitude;
    *mark = '\0';
    if (exponent >= -3 && exponent < 7)
        wtri_text_printf(out, "%.*f", precision > exponent ? precision - exponent : 1, real);
    else
        wtri_text_printf(out, "%s%sE%d", text, precision == 0 ? ".0" : "", exponent);
}

/* Java applies the padding to the whole number, including its sign or 0x. */
static void put_padded(const struct wtri_conversion *conversion, const struct wtri_text *number,
                       bool is_integer, struct wtri_text *out)
{
    const size_t least =
        is_integer && conversion->precision > 0 ? (size_t)conversion->precision : 0;
    const size_t size = wtri_max(number->size, least);
    const size_t padding =
        wtri_max(conversion->width > 0 ? (size_t)conversion->width : 0, size) - size;
    const bool is_left = conversion->flags & WTRI_FLAG_LEFT;
    wtri_text_repeat(out, is_integer && (conversion->flags & WTRI_FLAG_ZERO) ? '0' : ' ',
                     is_left ? 0 : padding);
    wtri_text_repeat(out, '0', size - number->size);
    wtri_text_add(out, number->bytes, number->size);
    wtri_text_repeat(out, ' ', is_left ? padding : 0);
}

/* Prints a value as the Java formatter does, or as printf does where that formatter goes wrong. */
static void put_value(const struct wtri_piece *piece, const struct wtri_value *value,
                      struct wtri_text *out)
{
    const struct wtri_conversion *const conversion = &value->conversion;
    const char letter = conversion->letter;
    char digits[48];
    struct wtri_text number = {digits, 0, sizeof digits};
    if ((conversion->flags & ~(WTRI_FLAG_LEFT | WTRI_FLAG_ZERO)) || !letter ||
        conversion->type == WTRI_TYPE_LONG_DOUBLE || !strchr("diuxXpfgG", letter)) {
        wtri_value_render(value, out);
    } else if (conversion->type == WTRI_TYPE_DOUBLE) {
        put_java_double((double)wtri_value_real(value), &number);
        put_padded(conversion, &number, false, out);
    } else {
        struct wtri_text *const to =
            letter == 'p' || (conversion->width <= 0 && conversion->precision <= 0) ? out : &number;
        if (conversion->type == WTRI_TYPE_SIGNED) {
            wtri_text_signed(to, (int64_t)value->word);
        } else if (letter == 'u') {
            wtri_text_unsigned(to, value->word);
        } else {
            wtri_text_add(to, "0x", wtri_piece_ends_in_0x(piece) ? 0 : 2);
            wtri_text_hexadecimal(to, value->word, 1);
        }
        if (to == &number)
            put_padded(conversion, &number, true, out);
    }
}

/* Whether the Java formatter prints the template as printf does, so that the fast path applies. */
static bool renders_like_printf(const struct wtri_tracepoint *tracepoint)
{
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++) {
        const struct wtri_piece *const piece = &tracepoint->pieces[i];
        if (piece->shortcut == WTRI_SHORTCUT_NONE ||
            (piece->shortcut == WTRI_SHORTCUT_HEX && !wtri_piece_ends_in_0x(piece)))
            return false;
    }
    return true;
}

static void render(const wtr_record *record, struct wtri_text *out)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    if (!tracepoint->definition.omr_type || record->args_size == 0 ||
        renders_like_printf(tracepoint)) {
        wtri_record_render(record, out);
        return;
    }
    const struct wtri_piece *piece = tracepoint->pieces;
    struct wtri_cursor args = wtri_cursor_over(record->args, record->args_size);
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++, piece++) {
        struct wtri_value value;
        wtri_text_add(out, piece->literal, piece->literal_size);
        if (wtri_take_value(&args, &piece->conversion, &value))
            put_value(piece, &value, out);
        else
            wtri_text_string(out, "<missing in trace>");
    }
    wtri_text_add(out, piece->literal, piece->literal_size);
}

/* Returns the OMR type. A tracepoint that OMR did not define gets the type that fits its kind. */
static const struct wtri_omr_type *type_of(const struct wtri_definition *definition)
{
    static const struct wtri_omr_type unknown = {.printed = "AppTrace", .marks = "  "};
    if (definition->omr_type > 0 && definition->omr_type <= WTRI_OMR_TYPES)
        return &wtri_omr_types[definition->omr_type - 1];
    if (definition->label)
        return &unknown;
    for (size_t i = 0; i < WTRI_OMR_TYPES; i++)
        if (wtri_omr_types[i].kind == (wtr_kind)definition->kind)
            return &wtri_omr_types[i];
    return &wtri_omr_types[0];
}

static void pad_to(struct wtri_text *out, size_t end)
{
    if (WTRI_UNLIKELY(end > out->size + WTRI_SLACK || wtri_text_room(out) < WTRI_SLACK))
        wtri_text_repeat(out, ' ', end - wtri_min(out->size, end));
    else
        memset(out->bytes + out->size, ' ', WTRI_SLACK);
    out->size = wtri_max(out->size, end);
}

void wtri_style_traceformat(struct wtri_printer *printer, const wtr_record *record,
                            struct wtri_text *out)
{
    const struct wtri_traceformat *const format = printer->options;
    const struct wtri_definition *const definition = &record->tracepoint->definition;
    const struct wtri_omr_type *const type = type_of(definition);
    if (format->shows_ticks)
        wtri_text_unsigned(out, record->ticks);
    else if (format->header->clock <= WTRI_OMR_CLOCK_SPECIAL)
        wtri_text_hexadecimal(out, record->ticks, 16);
    else
        put_time_of_day(format, record->time, out);
    wtri_text_add(out, printer->context.is_new_thread ? " *" : "  ", 2);
    put_thread_id(format, record->thread->tid, out);
    wtri_text_char(out, ' ');

    size_t start = out->size;
    if (definition->label) {
        wtri_print_label(record->tracepoint, out);
    } else {
        wtri_escape_line(out, definition->component, strlen(definition->component));
        wtri_text_char(out, '.');
        wtri_text_unsigned(out, definition->number);
    }
    pad_to(out, start + 19);
    wtri_text_char(out, ' ');
    start = out->size;
    wtri_text_string(out, type->printed);
    pad_to(out,
           start + 10 + 2 * wtri_min(printer->context.depth, DEPTH_MAX) + (type->marks[0] == '*'));
    wtri_text_add(out, type->marks, 2);
    wtri_print_text(printer, record, render, out);
    wtri_text_char(out, '\n');
}

/* A JVM's start-up options are one string, with a newline after each. */
static void put_lines(const char *string, struct wtri_text *out)
{
    do {
        const size_t size = strcspn(string, "\n");
        wtri_escape_line(out, string, size);
        wtri_text_char(out, '\n');
        string += size;
    } while (*string++);
}

static void put_strings(struct wtri_cursor strings, const char *margin, struct wtri_text *out)
{
    while (strings.left > 0) {
        const char *const string = wtri_take_string(&strings);
        if (*string) {
            wtri_text_string(out, margin);
            put_lines(string, out);
        }
    }
}

void wtri_traceformat_summary(const struct wtri_traceformat *format, struct wtri_text *out)
{
    static const char *const architectures[] = {"Unknown", "x86",   "S390",  "Power",  "IA64",
                                                "S390X",   "AMD64", "RISCV", "AArch64"};
    static const char *const subtypes[] = {"i486",          "i586",     "Pentium II", "Pentium III",
                                           "Merced",        "McKinley", "PowerRS",    "PowerPC",
                                           "GigaProcessor", "ESA",      "Pentium IV", "T-Rex",
                                           "Opteron",       "RV64G",    "Armv8-A"};
    static const char *const clocks[] = {"Sequence Counter", "Special",     "RDTSC Timer",
                                         "AIX Timer",        "MFSPR Timer", "MFTB Timer",
                                         "STCK Timer",       "J9 timer"};
    const struct wtri_omr_header *const header = format->header;
    wtri_text_string(out, MARGIN MARGIN "Trace Summary\n\nService level:\n");
    put_strings(header->version, MARGIN, out);
    wtri_text_string(out, "\nJVM startup options:\n");
    put_strings(header->startup_options, "", out);
    /* clang-format off */
    wtri_text_printf(out, "Processor information:\n"
                     MARGIN "Arch family:         %s\n"
                     MARGIN "Processor Sub-type:  %s\n"
                     MARGIN "Num Processors:      %" PRIu32 "\n"
                     MARGIN "Big Endian:          %s\n"
                     MARGIN "Word size:           %" PRIu32 "\n"
                     MARGIN "Using Trace Counter: %s\n"
                     "\nTrace activation information::\n",
                     NAME_OF(architectures, header->architecture), NAME_OF(subtypes, header->subtype),
                     header->cpus, header->is_big_endian ? "true" : "false", header->word_bits,
                     NAME_OF(clocks, header->clock));
    put_strings(header->trace_options, MARGIN, out);
    wtri_text_string(out, "\nTrace file header:\n" MARGIN "JVM start time: ");
    put_time_of_day(format, (int64_t)(header->start_millis * 1000000), out);
    wtri_text_printf(out, "\n"
                     MARGIN "Generations:    %" PRIu32 "\n"
                     MARGIN "Pointer size:   %" PRIu32 "\n"
                     "\nActive threads\n", header->generations, header->pointer_size);
    /* clang-format on */
}

void wtri_traceformat_thread(const struct wtri_traceformat *format, uint64_t id, const char *name,
                             size_t name_index, bool has_several, struct wtri_text *out)
{
    if (name_index == 0) {
        wtri_text_string(out, MARGIN);
        put_thread_id(format, id, out);
        wtri_text_string(out, has_several ? "  (id reused)\n" : "  ");
    }
    if (has_several)
        wtri_text_repeat(out, ' ',
                         strlen(MARGIN "0x  ") + 2 * (size_t)format->header->pointer_size);
    wtri_escape_line(out, name, strlen(name));
    wtri_text_char(out, '\n');
}

void wtri_traceformat_heading(const struct wtri_traceformat *format, struct wtri_text *out)
{
    const int minutes = abs(format->zone_minutes);
    wtri_text_string(out, MARGIN MARGIN "Trace Formatted Data \n\n");
    if (minutes == 0)
        wtri_text_string(out, "Time (UTC)          ");
    else
        wtri_text_printf(out, "Time (UTC %c%d:%d)    ", format->zone_minutes < 0 ? '-' : '+',
                         minutes / 60, minutes % 60);
    wtri_text_printf(out, "%-*s Tracepoint ID       Type        Tracepoint Data\n",
                     2 + 2 * (int)format->header->pointer_size, "Thread ID");
}
