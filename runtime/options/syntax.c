#include "options/syntax.h"

#include "base/error.h"
#include "base/wiped.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    QUOTED_MAX = 60,
    WORD_MAX = 32
};

static const char *origin;

const char *wtri_option_set_origin(const char *text)
{
    const char *const previous = origin;
    origin = text;
    return previous;
}

static int quoted_size(struct wtri_str str)
{
    return (int)wtri_min(str.size, QUOTED_MAX);
}

int wtri_option_fail(struct wtri_str str, const char *format, ...)
{
    char cause[WTRI_MESSAGE_SIZE / 2] = "";
    struct wtri_text text = {cause, 0, sizeof cause};
    va_list arguments;
    va_start(arguments, format);
    wtri_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return wtri_fail(-EINVAL, "at position %td: %s", str.text - origin + 1, cause);
}

size_t wtri_option_distance(struct wtri_str str, const char *word)
{
    const size_t size = strnlen(word, WORD_MAX);
    size_t row[WORD_MAX + 1];
    for (size_t j = 0; j <= size; j++)
        row[j] = j;
    for (size_t i = 0; i < wtri_min(str.size, WORD_MAX); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < size; j++) {
            const size_t replaced = diagonal + ((str.text[i] | ' ') != (word[j] | ' '));
            diagonal = row[j + 1];
            row[j + 1] = wtri_min(replaced, wtri_min(row[j], diagonal) + 1);
        }
    }
    return row[size];
}

const char *wtri_option_nearest(struct wtri_str str, const char *const *words, size_t count,
                                size_t stride)
{
    const char *nearest = words[0];
    for (size_t i = 1; i < count; i++) {
        const char *const word = words[i * stride / sizeof *words];
        if (wtri_option_distance(str, word) < wtri_option_distance(str, nearest))
            nearest = word;
    }
    return nearest;
}

int wtri_option_unknown(struct wtri_str str, const char *what, const char *const *words,
                        size_t count, size_t stride)
{
    return wtri_option_fail(str, "unknown %s '%.*s'; the nearest is '%s'", what, quoted_size(str),
                            str.text, wtri_option_nearest(str, words, count, stride));
}

/* The offset of the brace that closes the one at `open`, or the str's size. */
static size_t find_closing(struct wtri_str str, size_t open)
{
    size_t depth = 0;
    for (size_t i = open; i < str.size; i++) {
        depth += str.text[i] == '{';
        if (str.text[i] == '}' && --depth == 0)
            return i;
    }
    return str.size;
}

struct wtri_str wtri_option_unbrace(struct wtri_str str)
{
    if (str.size < 2 || str.text[0] != '{' || find_closing(str, 0) != str.size - 1)
        return str;
    str.size--;
    return wtri_str_trim(wtri_str_after(str, 1));
}

int wtri_option_next(struct wtri_str *list, struct wtri_str *item)
{
    size_t end = 0;
    *item = *list;
    for (; end < list->size && list->text[end] != ','; end++) {
        const struct wtri_str here = wtri_str_after(*list, end);
        if (list->text[end] == '}')
            return wtri_option_fail(here, "this '}' closes nothing");
        if (list->text[end] == '{' && (end = find_closing(*list, end)) == list->size)
            return wtri_option_fail(here, "this '{' is never closed");
    }
    *item = wtri_str_trim(wtri_str_prefix(*list, end));
    *list = wtri_str_after(*list, wtri_min(end + 1, list->size));
    return 0;
}

const struct wtri_unit wtri_size_units[] = {
    {"g", 1 << 30}, {"m", 1 << 20}, {"k", 1 << 10}, {"", 1}, {0}};
const struct wtri_unit wtri_duration_units[] = {
    {"s", WTRI_SECOND}, {"ms", WTRI_MILLISECOND}, {"us", 1000}, {"ns", 1}, {0}};

/* Parses digits followed by one of `units`. The value saturates. */
static bool to_quantity(struct wtri_str str, const struct wtri_unit *units, uint64_t *value)
{
    const size_t digits = wtri_parse_decimal(str.text, str.size, value);
    for (; digits > 0 && units->name; units++) {
        if (wtri_str_is(wtri_str_after(str, digits), units->name)) {
            if (__builtin_mul_overflow(*value, units->factor, value))
                *value = UINT64_MAX;
            return true;
        }
    }
    return false;
}

int wtri_option_parse_size(struct wtri_str str, uint64_t least, uint64_t most, uint64_t *out)
{
    if (!to_quantity(str, wtri_size_units, out))
        return wtri_option_fail(str, "'%.*s' is not a size such as 4096, 64k, 8m or 1g",
                                quoted_size(str), str.text);
    if (*out < least)
        return wtri_option_fail(str, "'%.*s' is too small; the least is %" PRIu64, quoted_size(str),
                                str.text, least);
    const bool is_small = most < 1 << 20;
    if (*out > most)
        return wtri_option_fail(str, "'%.*s' is too large; the most is %" PRIu64 "%c",
                                quoted_size(str), str.text, most >> (is_small ? 10 : 20),
                                is_small ? 'k' : 'm');
    return 0;
}

int wtri_option_parse_count(struct wtri_str str, uint64_t least, uint64_t most, uint64_t *out)
{
    static const struct wtri_unit none[] = {{"", 1}, {0}};
    if (!to_quantity(str, none, out) || *out < least || *out > most)
        return wtri_option_fail(str, "'%.*s' is not a number from %" PRIu64 " to %" PRIu64,
                                quoted_size(str), str.text, least, most);
    return 0;
}

int wtri_option_parse_duration(struct wtri_str str, uint64_t *nanoseconds)
{
    if (!wtri_parse_duration(str, nanoseconds))
        return wtri_option_fail(str, "'%.*s' is not a duration such as 0, 500us, 100ms or 2s",
                                quoted_size(str), str.text);
    if (*nanoseconds > INT64_MAX)
        return wtri_option_fail(str, "'%.*s' is too long", quoted_size(str), str.text);
    return 0;
}

/* The file may be opened much later, after the host has changed its directory. */
static void add_directory(struct wtri_text *pattern)
{
    static char directory[PATH_MAX]; /* too large for a signal stack */
    if (!getcwd(directory, sizeof directory))
        return;
    for (const char *at = directory; *at; at++)
        wtri_text_repeat(pattern, *at, *at == '%' ? 2 : 1);
    if (strcmp(directory, "/") != 0)
        wtri_text_char(pattern, '/');
}

int wtri_option_parse_path(struct wtri_str str, struct wtri_path *out)
{
    struct wtri_text pattern = {out->pattern, 0, sizeof out->pattern};
    if (str.size > 0 && str.text[0] != '/')
        add_directory(&pattern);
    wtri_text_add(&pattern, str.text, str.size);
    out->owner = wtri_process.pid;
    if (wtri_text_end(&pattern) >= pattern.capacity)
        return wtri_option_fail(str, "the file name is too long");
    return 0;
}
