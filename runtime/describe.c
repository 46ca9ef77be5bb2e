#include "describe.h"

#include "core/escape.h"

static bool accepts(const struct wtri_conversion *conversion, char type)
{
    const bool is_pointer = type == WTR_TYPE_STRING_ || type == WTR_TYPE_WIDE_ ||
                            type == WTR_TYPE_VOID_ || type == WTR_TYPE_POINTER_;
    switch (conversion->type) {
    case WTRI_TYPE_DOUBLE:
        return type == WTR_TYPE_DOUBLE_;
    case WTRI_TYPE_LONG_DOUBLE:
        return type == WTR_TYPE_LONG_DOUBLE_;
    case WTRI_TYPE_STRING:
        return type == WTR_TYPE_STRING_ || type == WTR_TYPE_VOID_;
    case WTRI_TYPE_WIDE_STRING:
        return type == WTR_TYPE_WIDE_ || type == WTR_TYPE_VOID_;
    case WTRI_TYPE_BLOB:
        return is_pointer;
    case WTRI_TYPE_POINTER:
        return is_pointer || type == WTR_TYPE_LONG_;
    default: /* operands are widened, so only a narrower conversion loses something */
        return type == WTR_TYPE_INT_ || (type == WTR_TYPE_LONG_ && conversion->bits == 64);
    }
}

static size_t count_stars(const struct wtri_conversion *conversion)
{
    return (size_t)(conversion->width == WTRI_STAR) + (conversion->precision == WTRI_STAR) +
           (conversion->type == WTRI_TYPE_BLOB);
}

static const char *check_types(const struct wtri_template *parsed, const char *types)
{
    for (size_t i = 0; i < parsed->count; i++) {
        const size_t stars = count_stars(&parsed->conversions[i]);
        if (strnlen(types, stars + 1) <= stars)
            return "it has more conversions than arguments";
        for (size_t star = 0; star < stars; star++, types++)
            if (*types != WTR_TYPE_INT_ && *types != WTR_TYPE_LONG_)
                return "the operand of a * is not an integer";
        if (!accepts(&parsed->conversions[i], *types++))
            return "an argument's type does not match its conversion";
    }
    return *types ? "it has fewer conversions than arguments" : NULL;
}

static void add_quoted(struct wtri_text *format, const char *text, size_t limit)
{
    for (size_t i = 0; i < limit && text[i]; i++)
        wtri_text_repeat(format, text[i], text[i] == '%' ? 2 : 1);
}

static void add_fallback(struct wtri_text *format, const char *refused, const char *types)
{
    add_quoted(format, refused, format->capacity / 8);
    wtri_text_string(format, " [bad template]");
    for (size_t i = 0; i < WTRI_ARGS_MAX && types[i]; i++) {
        const char type = types[i];
        const bool is_integer =
            type == WTR_TYPE_INT_ || type == WTR_TYPE_LONG_ || type == WTR_TYPE_OTHER_;
        wtri_text_string(format, is_integer                      ? " %lld"
                                 : type == WTR_TYPE_DOUBLE_      ? " %g"
                                 : type == WTR_TYPE_LONG_DOUBLE_ ? " %Lg"
                                                                 : " %p");
    }
}

/* Takes one of the macro's arguments, as spelled, with the comma after it. */
static struct wtri_spelling take_expression(const char **list)
{
    const char *const start = *list + strspn(*list, " ");
    const char *at = start;
    char quote = '\0';
    for (int depth = 0; *at && (quote || depth > 0 || *at != ','); at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote)
            quote = (char)(*at == quote ? '\0' : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else
            depth += (*at == '(') - (*at == ')');
    }
    *list = at + (*at == ',');
    while (at > start && at[-1] == ' ')
        at--;
    return (struct wtri_spelling){start, (size_t)(at - start)};
}

static size_t count_expressions(const char *list)
{
    size_t count = 0;
    for (; *list; count++)
        take_expression(&list);
    return count;
}

static void name_arguments(struct wtri_description *out, const char *expressions, size_t operands)
{
    /* A macro among the arguments may stand for several; then the spellings are of no use. */
    if (count_expressions(expressions) != 1 + operands)
        expressions = "";
    take_expression(&expressions); /* the template */
    struct wtri_spelling spellings[WTRI_ARGS_MAX];
    for (size_t i = 0; i < out->parsed.count; i++)
        for (size_t operand = 0; operand <= count_stars(&out->parsed.conversions[i]); operand++)
            spellings[i] = take_expression(&expressions);
    wtri_name_arguments(&out->definition, &out->parsed, spellings, &out->names);
}

/* A WTR_NOTE_ that was taken out of a template. */
struct note {
    size_t place; /* in what is left */
    const char *text;
    size_t size;
};

struct notes {
    size_t count;
    struct note items[2 * WTRI_ARGS_MAX + 1];
};

/* The value of the note at `text` if it has this key, else NULL. */
static const char *value_of(const char *text, const char *key)
{
    return strncmp(text, key, strlen(key)) == 0 ? text + strlen(key) : NULL;
}

static void add_without_notes(struct wtri_text *format, const char *text, struct notes *notes)
{
    const char mark = WTR_NOTE_("")[0];
    while (*text) {
        const char *const start = text + 1;
        const char *const end = *text == mark ? strchr(start, mark) : NULL;
        if (end && notes->count < WTRI_COUNT(notes->items) &&
            (value_of(start, "media=") || value_of(start, "task=") || value_of(start, "omr="))) {
            notes->items[notes->count++] =
                (struct note){format->size, start, (size_t)(end - start)};
            text = end + 1;
        } else {
            wtri_text_char(format, *text++);
        }
    }
}

static uint32_t take_decimal(const char **at)
{
    uint32_t value = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        value = value * 10 + (uint32_t)(**at - '0');
    return value;
}

/* Returns NULL, or why the note is refused. */
static const char *apply_note(struct wtri_description *out, const struct note *note)
{
    struct wtri_definition *const definition = &out->definition;
    const char *value = value_of(note->text, "omr=");
    if (value) {
        definition->omr_type = (uint8_t)(take_decimal(&value) + 1);
        value++;
        definition->number = take_decimal(&value);
        return NULL;
    }
    size_t index = 0;
    while (index < out->parsed.count && out->parsed.spans[index].end != note->place)
        index++;
    const int type = index < out->parsed.count ? out->parsed.conversions[index].type : -1;
    if (!(value = value_of(note->text, "media="))) {
        if (type != WTRI_TYPE_SIGNED && type != WTRI_TYPE_UNSIGNED && type != WTRI_TYPE_POINTER)
            return "WTR_TASK must follow an integer or a pointer";
        definition->task_arg = (uint8_t)(index + 1);
        return NULL;
    }
    const size_t size = (size_t)(note->text + note->size - value);
    if (type != WTRI_TYPE_BLOB)
        return "WTR_MEDIA_TYPE must follow %*ph";
    if (size >= sizeof out->media_types[index] || !memchr(value, '/', size) ||
        !wtri_is_printable_ascii(value, size))
        return "a media type is TYPE/SUBTYPE, in at most 255 ASCII characters";
    *wtri_store_bytes((uint8_t *)out->media_types[index], value, size) = '\0';
    definition->media_types[index] = out->media_types[index];
    return NULL;
}

static const char *take_field(const char **text)
{
    const char *const field = *text;
    *text += strlen(field) + 1;
    return field;
}

const char *wtri_site_file(const wtr_site *site)
{
    const char *text = site->text;
    for (int field = 0; field < 3; field++)
        take_field(&text);
    return text;
}

void wtri_describe(const wtr_site *site, struct wtri_description *out)
{
    struct wtri_definition *const definition = &out->definition;
    const char *text = site->text;
    *definition =
        (struct wtri_definition){.line = site->line, .kind = site->kind, .level = site->level};
    definition->component = take_field(&text);
    definition->name = take_field(&text);
    definition->groups = take_field(&text);
    definition->file = take_field(&text);
    definition->format = out->format;
    const char *const condition = take_field(&text);
    const char *const expressions = take_field(&text);

    struct wtri_text format = {out->format, 0, sizeof out->format};
    if (*condition) {
        wtri_text_string(&format, "failed: ");
        add_quoted(&format, condition, format.capacity / 8);
        wtri_text_string(&format, *text ? "; " : "");
    }
    const size_t preamble = format.size;
    struct notes notes = {0};
    add_without_notes(&format, text, &notes);
    out->refusal = wtri_text_end(&format) >= format.capacity
                       ? "it is longer than 16 KiB"
                       : wtri_template_parse(out->format, &out->parsed);
    if (!out->refusal)
        out->refusal = check_types(&out->parsed, site->types);
    for (size_t i = 0; !out->refusal && i < notes.count; i++)
        out->refusal = apply_note(out, &notes.items[i]);
    if (out->refusal) {
        definition->task_arg = 0;
        memset(definition->media_types, 0, sizeof definition->media_types);
        format.size = preamble;
        add_fallback(&format, text, site->types);
        wtri_text_end(&format);
        wtri_template_parse(out->format, &out->parsed);
    }
    name_arguments(out, expressions, strlen(site->types));
}
