#include "common/format/event_format.h"

#include "common/format/names.h"
#include "common/util/parse.h"
#include "common/util/text.h"

#define BLANKS " \t"

enum {
    RAW_MAX = 1 << 16
};

/* field:TYPE NAME[COUNT]; offset:N; size:N; signed:N; */
struct declaration {
    struct wtri_str type, name, count; /* `count.text` is NULL without brackets after the name */
    uint32_t offset, size, is_signed;
};

static struct wtri_str between(const char *start, const char *end)
{
    return (struct wtri_str){start, (size_t)(end - start)};
}

static bool equals(struct wtri_str str, const char *text, size_t size)
{
    return str.size == size && memcmp(str.text, text, size) == 0;
}

static bool has_character(struct wtri_str str, char character)
{
    return memchr(str.text, character, str.size) != NULL;
}

static bool has_word(struct wtri_str str, const char *word)
{
    const char *const end = str.text + str.size;
    for (const char *at = str.text; at < end; at++) {
        const char *const start = at;
        while (at < end && wtri_is_word_character(*at))
            at++;
        if (equals(between(start, at), word, strlen(word)))
            return true;
    }
    return false;
}

/* Parses a decimal number after any blanks, saturating. False if there is no digit. */
static bool parse_number(const char **at, uint32_t *value)
{
    uint64_t wide;
    *at += strspn(*at, BLANKS);
    const size_t digits = wtri_parse_decimal(*at, SIZE_MAX, &wide);
    *at += digits;
    *value = (uint32_t)wtri_min(wide, UINT32_MAX);
    return digits > 0;
}

static bool parse_property(const char **at, const char *key, uint32_t *value)
{
    *at += strspn(*at, BLANKS ";");
    if (strncmp(*at, key, strlen(key)) != 0)
        return false;
    *at += strlen(key);
    return parse_number(at, value);
}

const char *wtri_event_format_line(const char *text, const char *key)
{
    for (const char *at = text; at; at = strchr(at, '\n')) {
        at += strspn(at, BLANKS "\n");
        if (strncmp(at, key, strlen(key)) == 0)
            return at + strlen(key);
    }
    return NULL;
}

bool wtri_event_format_id(const char *text, uint32_t *id)
{
    const char *at = wtri_event_format_line(text, "ID:");
    return at && parse_number(&at, id);
}

size_t wtri_event_format_fit(const char *text)
{
    const size_t most = WTRI_CATALOG_ENTRY_MAX - 2048; /* leaves room for the entry's names */
    const char *const print = strstr(text, "\nprint fmt:");
    return strlen(text) <= most ? strlen(text) : wtri_min(print ? (size_t)(print - text) : 0, most);
}

/* `*at` is just past "field:". */
static const char *parse_declaration(const char **at, struct declaration *out)
{
    const char *const start = *at;
    const char *end = *at += strcspn(start, ";\n");
    *out = (struct declaration){0};
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    if (end > start && end[-1] == ']') {
        const char *open = end - 1;
        while (open > start && (*open != '[' || open[-1] == ']'))
            open--;
        out->count = between(open + 1, end - 1);
        end = open;
    }
    const char *name = end;
    while (name > start && wtri_is_word_character(name[-1]))
        name--;
    out->name = between(name, end);
    out->type = between(start, name);
    if (out->name.size == 0)
        return "a field has no name";
    if (!parse_property(at, "offset:", &out->offset) || !parse_property(at, "size:", &out->size))
        return "a field has no offset or size";
    parse_property(at, "signed:", &out->is_signed); /* the oldest kernels do not say */
    return out->offset > RAW_MAX || out->size > RAW_MAX ? "a field lies beyond any record" : NULL;
}

/* The value of a sum such as 30+1, or 0 for anything else, such as TASK_COMM_LEN. */
static uint64_t evaluate(struct wtri_str count)
{
    uint64_t sum = 0;
    uint32_t term;
    for (const char *at = count.text; parse_number(&at, &term); at++) {
        sum += term;
        at += strspn(at, BLANKS);
        if (*at != '+')
            return at == count.text + count.size ? sum : 0;
    }
    return 0;
}

/* The size of a C type, by its name. 0 if it is not known. */
static uint32_t size_of_type(struct wtri_str type, uint32_t long_size)
{
    static const struct {
        const char *names;
        uint32_t size;
    } types[] = {
        {"char bool u8 s8 __u8 __s8 uint8_t int8_t u_char", 1},
        {"short u16 s16 __u16 __s16 __le16 __be16 uint16_t int16_t", 2},
        {"u64 s64 __u64 __s64 __le64 __be64 uint64_t int64_t loff_t sector_t", 8},
        {"long size_t ssize_t cpumask_t", 0},
        {"int unsigned u32 s32 __u32 __s32 __le32 __be32 uint32_t int32_t pid_t", 4},
    };
    if (has_character(type, '*'))
        return long_size;
    if (memmem(type.text, type.size, "long long", strlen("long long")))
        return 8;
    for (size_t i = 0; i < WTRI_COUNT(types); i++) {
        for (const char *at = types[i].names; *at; at += *at == ' ') {
            char name[16] = "";
            memcpy(name, at, strcspn(at, " "));
            at += strlen(name);
            if (has_word(type, name))
                return types[i].size ? types[i].size : long_size;
        }
    }
    return 0;
}

static bool is_integer_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Prefers the declared size and count, and falls back on the name of the type. */
static uint32_t element_size(const struct declaration *declaration, enum wtri_placement placement,
                             uint32_t long_size)
{
    const uint32_t size = declaration->size;
    if (placement != WTRI_PLACED_FIXED)
        return size_of_type(declaration->type, long_size);
    if (!declaration->count.text)
        return size;
    const uint64_t count = evaluate(declaration->count);
    if (count > 0 && size % count == 0 && is_integer_size(size / count))
        return (uint32_t)(size / count);
    const uint32_t guess = size_of_type(declaration->type, long_size);
    return guess > 0 && size % guess == 0 ? guess : 0;
}

static struct wtri_conversion conversion_for(const struct declaration *declaration,
                                             enum wtri_placement placement, uint32_t long_size)
{
    const struct wtri_str type = declaration->type;
    const uint32_t size = element_size(declaration, placement, long_size);
    const bool is_pointer = has_character(type, '*');
    struct wtri_conversion conversion = {.width = WTRI_ABSENT, .precision = WTRI_ABSENT};
    conversion.bits = (uint8_t)(8 * size);
    conversion.letter = (char)(is_pointer ? 'p' : declaration->is_signed ? 'd' : 'u');
    if (!is_integer_size(size))
        conversion.type = WTRI_TYPE_BLOB;
    else if (placement == WTRI_PLACED_FIXED && !declaration->count.text)
        conversion.type = wtri_element_of(&conversion).type;
    else if (size == 1 && has_word(type, "char") && !has_word(type, "unsigned"))
        conversion.type = WTRI_TYPE_STRING;
    else
        conversion.type = WTRI_TYPE_ARRAY;
    return conversion;
}

static bool is_passed_to(const char *text, const char *call, struct wtri_str name)
{
    for (const char *at = text; (at = strstr(at, call)); at++) {
        const char *const argument = at + strlen(call);
        if (strncmp(argument, name.text, name.size) == 0 &&
            !wtri_is_word_character(argument[name.size]))
            return true;
    }
    return false;
}

/* Only the print format tells a dynamic string from a buffer that was declared as char[]. */
static enum wtri_string_end ending_of(const char *text, struct wtri_str name,
                                      enum wtri_placement placement)
{
    if (placement < WTRI_PLACED_DATA_LOC || is_passed_to(text, "_str(", name))
        return WTRI_ENDS_AT_FIRST_NUL;
    return is_passed_to(text, "_dynamic_array(", name) ? WTRI_ENDS_WITH_FIELD
                                                       : WTRI_ENDS_AT_FINAL_NUL;
}

static struct wtri_event_field field_for(const char *text, const struct declaration *declaration,
                                         uint32_t long_size)
{
    const enum wtri_placement placement =
        has_word(declaration->type, "__data_loc")  ? WTRI_PLACED_DATA_LOC
        : has_word(declaration->type, "__rel_loc") ? WTRI_PLACED_REL_LOC
        : declaration->size == 0                   ? WTRI_PLACED_TAIL
                                                   : WTRI_PLACED_FIXED;
    struct wtri_event_field field = {
        .offset = declaration->offset,
        .size = declaration->size,
        .conversion = conversion_for(declaration, placement, long_size),
        .placement = (uint8_t)placement,
        .ending = (uint8_t)ending_of(text, declaration->name, placement),
    };
    memcpy(field.name, declaration->name.text,
           wtri_min(declaration->name.size, sizeof field.name - 1));
    return field;
}

/* No format gives the kernel's word size, but a 4-byte pointer or long shows a 32-bit kernel. */
static uint32_t find_long_size(const char *text)
{
    struct declaration declaration;
    for (const char *at = text; (at = wtri_event_format_line(at, "field:"));)
        if (!parse_declaration(&at, &declaration) && declaration.size == 4 &&
            !declaration.count.text && !has_character(declaration.type, '[') &&
            (has_character(declaration.type, '*') || has_word(declaration.type, "long")))
            return 4;
    return 8;
}

static bool has_name(const struct wtri_event_field *fields, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(fields[i].name, name) == 0)
            return true;
    return false;
}

/* A repeated name gets _2, _3 and so on, passing over the names that other fields have. */
static void make_names_unique(struct wtri_event_field *fields, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        char name[sizeof fields->name];
        memcpy(name, fields[i].name, sizeof name);
        if (!has_name(fields, i, name))
            continue;
        const size_t stem = strnlen(name, sizeof name - sizeof "_128");
        for (unsigned repeat = 2; has_name(fields, count, name); repeat++) {
            struct wtri_text text = {name, stem, sizeof name};
            wtri_text_char(&text, '_');
            wtri_text_unsigned(&text, repeat);
            wtri_text_end(&text);
        }
        memcpy(fields[i].name, name, sizeof name);
    }
}

const char *wtri_event_format_parse(const char *text, bool has_chain,
                                    struct wtri_event_field *fields, size_t *count)
{
    static const struct wtri_event_field chain = {
        .name = "callchain",
        .conversion = {WTRI_ABSENT, WTRI_ABSENT, WTRI_TYPE_ARRAY, .bits = 64, .letter = 'p'},
        .placement = WTRI_PLACED_CHAIN};
    const uint32_t long_size = find_long_size(text);
    *count = 0;
    if (!wtri_event_format_line(text, "field:"))
        return "it has no field";
    for (const char *at = text; (at = wtri_event_format_line(at, "field:"));) {
        struct declaration declaration;
        const char *const refusal = parse_declaration(&at, &declaration);
        if (refusal)
            return refusal;
        if (strncmp(declaration.name.text, "common_", strlen("common_")) == 0)
            continue;
        if (*count + 1 == WTRI_FIELDS_MAX)
            return "it has more than 127 fields";
        if (fields)
            fields[*count] = field_for(text, &declaration, long_size);
        ++*count;
    }
    if (fields && has_chain)
        fields[*count] = chain;
    *count += has_chain;
    if (fields)
        make_names_unique(fields, *count);
    return NULL;
}

bool wtri_event_format_has(const char *text, const char *name, size_t name_size)
{
    struct declaration declaration;
    for (const char *at = text; (at = wtri_event_format_line(at, "field:"));)
        if (!parse_declaration(&at, &declaration) && equals(declaration.name, name, name_size))
            return true;
    return false;
}

static struct wtri_cursor bytes_at(struct wtri_cursor whole, size_t offset, size_t size)
{
    wtri_take_bytes(&whole, offset);
    return wtri_take_part(&whole, size);
}

struct wtri_event_parts wtri_event_split(const uint8_t *args, size_t size)
{
    const struct wtri_cursor whole = wtri_cursor_over(args, size);
    struct wtri_cursor end = bytes_at(whole, size - WTRI_EVENT_END_SIZE, WTRI_EVENT_END_SIZE);
    const size_t chain_size = 8 * wtri_take(&end, 2);
    const size_t raw_size = size - WTRI_EVENT_END_SIZE - chain_size; /* too large if it wraps */
    const struct wtri_cursor raw = bytes_at(whole, 0, raw_size);
    return (struct wtri_event_parts){raw, bytes_at(whole, raw_size, chain_size),
                                     raw.failed ? WTRI_NO_CPU : (uint32_t)wtri_take(&end, 2)};
}

static struct wtri_cursor locate(const struct wtri_event_field *field,
                                 const struct wtri_event_parts *parts)
{
    if (field->placement == WTRI_PLACED_CHAIN)
        return parts->chain;
    if (field->placement == WTRI_PLACED_FIXED)
        return bytes_at(parts->raw, field->offset, field->size);
    if (field->placement == WTRI_PLACED_TAIL)
        return bytes_at(parts->raw, field->offset, parts->raw.left - field->offset);
    struct wtri_cursor word = bytes_at(parts->raw, field->offset, 4);
    const uint32_t location = wtri_take32(&word);
    const size_t base = field->placement == WTRI_PLACED_REL_LOC ? field->offset + 4 : 0;
    return word.failed ? word : bytes_at(parts->raw, base + (location & 0xFFFF), location >> 16);
}

struct wtri_cursor wtri_event_field_bytes(const struct wtri_event_field *field,
                                          const struct wtri_event_parts *parts)
{
    struct wtri_cursor bytes = locate(field, parts);
    if (field->conversion.type == WTRI_TYPE_ARRAY)
        bytes.left -= bytes.left % (field->conversion.bits / 8U);
    if (field->conversion.type != WTRI_TYPE_STRING || bytes.left == 0)
        return bytes;
    if (field->ending == WTRI_ENDS_AT_FIRST_NUL)
        bytes.left = strnlen((const char *)bytes.at, bytes.left);
    else if (field->ending == WTRI_ENDS_AT_FINAL_NUL)
        bytes.left -= bytes.at[bytes.left - 1] == '\0';
    return bytes;
}
