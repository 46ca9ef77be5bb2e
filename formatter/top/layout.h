/* Lays a table out as lines, for a window of any size or for plain text. */
#ifndef WTRI_TOP_LAYOUT_H
#define WTRI_TOP_LAYOUT_H

#include "top/line.h"
#include "top/table.h"

#include <stdio.h>

/* How the user wants to see it. */
struct wtri_top_view {
    enum wtri_top_sort sort;
    bool is_reversed, is_paused;
    char filter[WTRI_TOP_TEXT_SIZE];
    size_t scroll; /* rows left out at the top; the layout keeps it within the table */
};

typedef void (*wtri_top_line_fn)(const struct wtri_top_line *line, void *user);

/* Sorts the table, and gives at most `height` lines. A height of 0 is for plain text. */
void wtri_top_lay_out(struct wtri_top_table *table, struct wtri_top_view *view, int width,
                      int height, wtri_top_line_fn fn, void *user);

/* Prints it as plain text, with every row and with names in full. */
void wtri_top_print(struct wtri_top_table *table, struct wtri_top_view *view, FILE *file);

#endif
