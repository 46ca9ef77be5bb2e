/*
 * One line of `top`, as characters with styles, for the screen and for plain text alike. Whatever
 * is added is made safe for the locale's terminal, and cut where the line is full.
 */
#ifndef WTRI_TOP_LINE_H
#define WTRI_TOP_LINE_H

#include "common/util/bytes.h"

#include <wchar.h>

enum {
    WTRI_LINE_WIDTH_MAX = 1024
};

enum wtri_top_style {
    WTRI_STYLE_PLAIN,
    WTRI_STYLE_FAINT,
    WTRI_STYLE_STRONG,
    WTRI_STYLE_HEADING,
    WTRI_STYLE_SORTED,
    WTRI_STYLE_TREND,
    WTRI_STYLE_WARNING,
    WTRI_STYLE_KEY,
    WTRI_STYLES
};

struct wtri_top_line {
    int width;  /* the owner sets it, and the rest starts as zeros */
    int column; /* where the next character goes */
    size_t count;
    wchar_t characters[2 * WTRI_LINE_WIDTH_MAX]; /* some take no column */
    uint8_t styles[2 * WTRI_LINE_WIDTH_MAX];
};

/* Whether the locale is UTF-8. In any other, only ASCII is shown. */
bool wtri_top_has_unicode(void);

/* How many columns the bytes would take. */
int wtri_top_width(const char *bytes, size_t size);

/* Adds the bytes in at most `width` columns, with a mark at the end if some are left out. */
void wtri_top_line_add(struct wtri_top_line *line, enum wtri_top_style style, const char *bytes,
                       size_t size, int width);

/* As wtri_top_line_add, but it leaves out the start. Long names mostly differ at their ends. */
void wtri_top_line_add_name(struct wtri_top_line *line, enum wtri_top_style style, const char *name,
                            int width);

void wtri_top_line_printf(struct wtri_top_line *line, enum wtri_top_style style, const char *format,
                          ...) WTRI_PRINTF(3, 4);

static inline void wtri_top_line_clear(struct wtri_top_line *line)
{
    line->column = 0;
    line->count = 0;
}

/* Adds spaces up to the column. */
void wtri_top_line_pad(struct wtri_top_line *line, enum wtri_top_style style, int column);

#endif
