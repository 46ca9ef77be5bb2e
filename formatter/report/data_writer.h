/*
 * Writes the JSON of a report so that it can stand inside a <script> element, and within a limit.
 * Each list has a share of that limit, and says how many of its rows did not fit.
 */
#ifndef WTRI_REPORT_DATA_WRITER_H
#define WTRI_REPORT_DATA_WRITER_H

#include "output/printer.h"

struct wtri_data_writer {
    struct wtri_bufwriter file;  /* the owner sets its `fd`; the rest starts as zeros */
    struct wtri_printer printer; /* its writer holds one piece */
    size_t size;                 /* written so far */

    /* Of the list that is open. */
    size_t limit;
    uint64_t rows, left_out;
};

/* Appends JSON. It is called again with more room if the text did not fit. */
typedef void (*wtri_piece_fn)(struct wtri_data_writer *writer, const void *item,
                              struct wtri_text *out);

/* Writes bytes that hold nothing recorded. */
void wtri_data_raw(struct wtri_data_writer *writer, const void *bytes, size_t size);

/* Writes a piece whose size has a small bound. */
void wtri_data_piece(struct wtri_data_writer *writer, wtri_piece_fn put, const void *item);

/*
 * A list is the member `"NAME":{"rows":[...],"left_out":N}`, after a comma. After the first row
 * that would take it beyond `room` bytes, rows are only counted. `left_out` adds to that count.
 */
void wtri_data_begin_list(struct wtri_data_writer *writer, const char *name, size_t room);
void wtri_data_row(struct wtri_data_writer *writer, wtri_piece_fn put, const void *item);
void wtri_data_end_list(struct wtri_data_writer *writer, uint64_t left_out);

/*
 * These append `before`, and then recorded text as a JSON string that shows what a terminal would:
 * control characters and invalid UTF-8 as escapes. A long text is cut, and a NULL string is null.
 */
void wtri_data_bytes(struct wtri_text *out, const char *before, const void *bytes, size_t size);
void wtri_data_text(struct wtri_text *out, const char *before, const char *text);

/* wtri_data_text as a wtri_piece_fn. */
void wtri_data_put_text(struct wtri_data_writer *writer, const void *text, struct wtri_text *out);

/* Takes a line, and gives it without its newline. */
struct wtri_cursor wtri_data_take_line(struct wtri_cursor *text);

/* Appends `before`, and then the numbers as an array. */
void wtri_data_numbers(struct wtri_text *out, const char *before, const uint64_t *numbers,
                       size_t count);

/* Returns 0 or a negative errno. */
int wtri_data_close(struct wtri_data_writer *writer);

#endif
