#include "report/data_writer.h"

#include "output/json.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TEXT_MAX = 1024
};

/* With no '<' in it, a script element cannot end early, or begin a comment. */
static const char less_than[] = "\\u003c";

void wtri_data_raw(struct wtri_data_writer *writer, const void *bytes, size_t size)
{
    wtri_bufwriter_write(&writer->file, bytes, size);
    writer->size += size;
}

static void put_string(struct wtri_data_writer *writer, const char *string)
{
    wtri_data_raw(writer, string, strlen(string));
}

static struct wtri_cursor render(struct wtri_data_writer *writer, wtri_piece_fn put,
                                 const void *item)
{
    struct wtri_bufwriter *const piece = &writer->printer.writer;
    struct wtri_text text;
    piece->is_held = true;
    piece->bytes.size = 0;
    do {
        text = wtri_bufwriter_text(piece);
        put(writer, item, &text);
    } while (!wtri_bufwriter_commit(piece, &text));
    return wtri_cursor_over(piece->bytes.bytes, piece->bytes.size);
}

static size_t escaped_size(struct wtri_cursor piece)
{
    size_t size = piece.left;
    for (size_t i = 0; i < piece.left; i++)
        size += piece.at[i] == '<' ? strlen(less_than) - 1 : 0;
    return size;
}

static void put_escaped(struct wtri_data_writer *writer, struct wtri_cursor piece)
{
    while (piece.left > 0) {
        const uint8_t *const found = memchr(piece.at, '<', piece.left);
        const size_t plain = found ? (size_t)(found - piece.at) : piece.left;
        wtri_data_raw(writer, wtri_take_bytes(&piece, plain), plain);
        if (found && wtri_take_bytes(&piece, 1))
            put_string(writer, less_than);
    }
}

void wtri_data_piece(struct wtri_data_writer *writer, wtri_piece_fn put, const void *item)
{
    put_escaped(writer, render(writer, put, item));
}

void wtri_data_begin_list(struct wtri_data_writer *writer, const char *name, size_t room)
{
    put_string(writer, ",\n\"");
    put_string(writer, name);
    put_string(writer, "\":{\"rows\":[");
    writer->limit = writer->size + room;
    writer->rows = writer->left_out = 0;
}

void wtri_data_row(struct wtri_data_writer *writer, wtri_piece_fn put, const void *item)
{
    const struct wtri_cursor row =
        writer->left_out ? (struct wtri_cursor){0} : render(writer, put, item);
    if (writer->left_out > 0 || writer->size + 1 + escaped_size(row) > writer->limit) {
        writer->left_out++;
        return;
    }
    put_string(writer, writer->rows++ > 0 ? "," : "");
    put_escaped(writer, row);
}

void wtri_data_end_list(struct wtri_data_writer *writer, uint64_t left_out)
{
    char end[48];
    (void)snprintf(end, sizeof end, "],\"left_out\":%" PRIu64 "}", writer->left_out + left_out);
    put_string(writer, end);
}

void wtri_data_bytes(struct wtri_text *out, const char *before, const void *bytes, size_t size)
{
    char line[TEXT_MAX];
    wtri_escape_cut(line, sizeof line, bytes, size);
    wtri_json_string(out, before, line);
}

void wtri_data_text(struct wtri_text *out, const char *before, const char *text)
{
    if (text)
        wtri_data_bytes(out, before, text, strlen(text));
    else
        wtri_text_printf(out, "%snull", before);
}

void wtri_data_put_text(struct wtri_data_writer *writer, const void *text, struct wtri_text *out)
{
    (void)writer;
    wtri_data_text(out, "", text);
}

struct wtri_cursor wtri_data_take_line(struct wtri_cursor *text)
{
    const uint8_t *const end = memchr(text->at, '\n', text->left);
    const struct wtri_cursor line =
        wtri_take_part(text, end ? (size_t)(end - text->at) : text->left);
    wtri_take_bytes(text, end != NULL);
    return line;
}

void wtri_data_numbers(struct wtri_text *out, const char *before, const uint64_t *numbers,
                       size_t count)
{
    wtri_text_string(out, before);
    wtri_text_char(out, '[');
    for (size_t i = 0; i < count; i++)
        wtri_json_number(out, i > 0 ? "," : "", numbers[i]);
    wtri_text_char(out, ']');
}

int wtri_data_close(struct wtri_data_writer *writer)
{
    writer->printer.writer.bytes.size = 0;
    const int piece_error = wtri_printer_close(&writer->printer);
    const int error = wtri_bufwriter_close(&writer->file);
    return error ? error : piece_error;
}
