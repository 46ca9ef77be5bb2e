#include "top/line.h"

#include "common/util/escape.h"

#include <langinfo.h>

enum {
    ELLIPSIS = 0x2026,
    MARKS_MAX = 2 /* combining characters on one base; terminals differ on what they do with more */
};

bool wtri_top_has_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* These take no column, and reorder or join the text around them. */
static bool is_format_character(wchar_t character)
{
    return character == 0x061C || (character >= 0x200B && character <= 0x200F) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2060 && character <= 0x206F) || character == 0xFEFF ||
           (character >= 0xFE00 && character <= 0xFE0F);
}

/* What stands for one recorded character, or for one byte. */
struct glyph {
    wchar_t characters[sizeof "\\xNN"];
    int width;
};

struct scanner {
    const char *at, *end;
    bool has_unicode;
    int marks; /* since the latest character with a width */
};

static struct scanner start_scan(const char *bytes, size_t size)
{
    return (struct scanner){bytes, bytes + size, wtri_top_has_unicode(), MARKS_MAX};
}

static struct glyph next_glyph(struct scanner *scanner)
{
    struct glyph glyph = {{0}, -1};
    const uint8_t byte = (uint8_t)*scanner->at;
    const size_t left = (size_t)(scanner->end - scanner->at);
    const size_t size = scanner->has_unicode && byte >= 0x80
                            ? mbrtowc(glyph.characters, scanner->at, left, &(mbstate_t){0})
                            : SIZE_MAX;
    if (size <= left && !is_format_character(*glyph.characters))
        glyph.width = wcwidth(*glyph.characters);
    if (glyph.width > 0 || (glyph.width == 0 && scanner->marks < MARKS_MAX)) {
        scanner->marks = glyph.width > 0 ? 0 : scanner->marks + 1;
        scanner->at += size;
        return glyph;
    }
    char escaped[WTRI_COUNT(glyph.characters)];
    struct wtri_text text = {escaped, 0, sizeof escaped};
    wtri_escape_line(&text, scanner->at++, 1);
    glyph = (struct glyph){.width = (int)text.size};
    for (size_t i = 0; i < text.size; i++)
        glyph.characters[i] = (uint8_t)escaped[i];
    scanner->marks = 0;
    return glyph;
}

int wtri_top_width(const char *bytes, size_t size)
{
    int width = 0;
    for (struct scanner scanner = start_scan(bytes, size); scanner.at < scanner.end;)
        width += next_glyph(&scanner).width;
    return width;
}

/* Returns false, having done nothing, if it would reach beyond the column `end`. */
static bool add_glyph(struct wtri_top_line *line, enum wtri_top_style style, struct glyph glyph,
                      int end)
{
    if (line->column + glyph.width > end ||
        line->count + wcslen(glyph.characters) >= WTRI_COUNT(line->characters))
        return false;
    for (const wchar_t *character = glyph.characters; *character; character++) {
        line->characters[line->count] = *character;
        line->styles[line->count++] = (uint8_t)style;
    }
    line->column += glyph.width;
    return true;
}

static void add_mark(struct wtri_top_line *line, enum wtri_top_style style, wchar_t ascii, int end)
{
    add_glyph(line, style, (struct glyph){{wtri_top_has_unicode() ? ELLIPSIS : ascii}, 1}, end);
}

static int end_of(const struct wtri_top_line *line, int width)
{
    return line->column + width < line->width ? line->column + width : line->width;
}

void wtri_top_line_add(struct wtri_top_line *line, enum wtri_top_style style, const char *bytes,
                       size_t size, int width)
{
    const int end = end_of(line, width);
    const bool is_cut = line->column + wtri_top_width(bytes, size) > end;
    struct scanner scanner = start_scan(bytes, size);
    while (scanner.at < scanner.end && add_glyph(line, style, next_glyph(&scanner), end - is_cut)) {
    }
    if (is_cut)
        add_mark(line, style, '>', end);
}

void wtri_top_line_add_name(struct wtri_top_line *line, enum wtri_top_style style, const char *name,
                            int width)
{
    const int end = end_of(line, width);
    struct scanner scanner = start_scan(name, strlen(name));
    int left = wtri_top_width(name, strlen(name));
    if (line->column + left > end)
        add_mark(line, style, '<', end);
    while (line->column + left > end && scanner.at < scanner.end)
        left -= next_glyph(&scanner).width;
    while (scanner.at < scanner.end)
        add_glyph(line, style, next_glyph(&scanner), end);
}

void wtri_top_line_printf(struct wtri_top_line *line, enum wtri_top_style style, const char *format,
                          ...)
{
    char bytes[WTRI_LINE_WIDTH_MAX] = "";
    struct wtri_text text = {bytes, 0, sizeof bytes};
    va_list arguments;
    va_start(arguments, format);
    wtri_text_vprintf(&text, format, arguments);
    va_end(arguments);
    wtri_top_line_add(line, style, bytes, strlen(bytes), line->width);
}

void wtri_top_line_pad(struct wtri_top_line *line, enum wtri_top_style style, int column)
{
    while (line->column < column && add_glyph(line, style, (struct glyph){{' '}, 1}, line->width)) {
    }
}
