#include "describe.h"

#include "core/text.h"

struct slice {
    const char *text;
    size_t size;
};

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

static bool is_word_character(char character)
{
    return character == '_' || (character >= '0' && character <= '9') ||
           ((character | ' ') >= 'a' && (character | ' ') <= 'z');
}

static bool is_identifier(struct slice slice)
{
    for (size_t i = 0; i < slice.size; i++)
        if (!is_word_character(slice.text[i]))
            return false;
    return slice.size > 0 && !(slice.text[0] >= '0' && slice.text[0] <= '9');
}

/* Takes one of the macro's arguments, as spelled, with the comma after it. */
static struct slice take_expression(const char **list)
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
    return (struct slice){start, (size_t)(at - start)};
}

static size_t count_expressions(const char *list)
{
    size_t count = 0;
    for (; *list; count++)
        take_expression(&list);
    return count;
}

/* The "size" of `size=%d`, `size = %d`, `size=0x%x` or `size="%s"`. */
static struct slice label_before(const char *start, const char *conversion)
{
    const char *end = conversion;
    if (end - start >= 2 && end[-2] == '0' && (end[-1] | ' ') == 'x')
        end -= 2;
    while (end > start && strchr(" \"'", end[-1]))
        end--;
    if (end == start || *--end != '=')
        return (struct slice){start, 0};
    while (end > start && end[-1] == ' ')
        end--;
    const char *word = end;
    while (word > start && is_word_character(word[-1]))
        word--;
    return (struct slice){word, (size_t)(end - word)};
}

static bool is_taken(const struct wtri_description *out, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(out->names[i], out->names[index]) == 0)
            return true;
    return false;
}

static void set_name(struct wtri_description *out, size_t index, struct slice name)
{
    struct wtri_text text = {out->names[index], 0, sizeof out->names[index]};
    if (name.size > 0) {
        wtri_text_add(&text, name.text, wtri_min(name.size, text.capacity - sizeof "_16"));
    } else {
        wtri_text_string(&text, "arg");
        wtri_text_unsigned(&text, index);
    }
    const size_t stem = wtri_text_end(&text);
    for (unsigned repeat = 2; is_taken(out, index); repeat++) {
        text.size = stem;
        wtri_text_char(&text, '_');
        wtri_text_unsigned(&text, repeat);
        wtri_text_end(&text);
    }
    out->definition.arg_names[index] = out->names[index];
}

static void name_arguments(struct wtri_description *out, const char *expressions, size_t operands)
{
    /* A macro among the arguments may stand for several; then the spellings are of no use. */
    if (count_expressions(expressions) != 1 + operands)
        expressions = "";
    take_expression(&expressions); /* the template */
    const char *literal = out->format;
    for (size_t i = 0; i < out->parsed.count; i++) {
        struct slice expression = take_expression(&expressions);
        for (size_t star = count_stars(&out->parsed.conversions[i]); star > 0; star--)
            expression = take_expression(&expressions);
        struct slice name = label_before(literal, out->format + out->parsed.spans[i].start);
        if (name.size == 0 && is_identifier(expression))
            name = expression;
        set_name(out, i, name);
        literal = out->format + out->parsed.spans[i].end;
    }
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
    wtri_text_string(&format, text);
    out->refusal = wtri_text_end(&format) >= format.capacity
                       ? "it is longer than 16 KiB"
                       : wtri_template_parse(out->format, &out->parsed);
    if (!out->refusal)
        out->refusal = check_types(&out->parsed, site->types);
    if (out->refusal) {
        format.size = preamble;
        add_fallback(&format, text, site->types);
        wtri_text_end(&format);
        wtri_template_parse(out->format, &out->parsed);
    }
    definition->arg_count = (uint8_t)out->parsed.count;
    name_arguments(out, expressions, strlen(site->types));
}
