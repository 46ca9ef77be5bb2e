#include "output/printer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    FLUSH_SIZE = 64 << 10,
    LINE_ROOM = 4096,
    NANOSECONDS = 1000000000
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

int wtri_printer_flush(struct wtri_printer *printer)
{
    for (size_t done = 0; !printer->error && done < printer->lines.size;) {
        const ssize_t count =
            write(printer->fd, printer->lines.bytes + done, printer->lines.size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = printer->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            printer->error = -errno;
    }
    printer->lines.size = 0;
    return printer->error;
}

/* An entry prints at the depth before it and an exit at the depth after it, in either direction. */
static void track_depth(struct wtri_printer *printer, const wtr_record *record)
{
    const wtr_kind kind = (wtr_kind)record->tracepoint->definition.kind;
    const uint32_t key = (uint32_t)record->thread->stream + record->thread->pid * 0x10001001U;
    const bool opens = kind == (printer->reverse ? WTR_KIND_EXIT : WTR_KIND_ENTRY);
    const bool closes = kind == (printer->reverse ? WTR_KIND_ENTRY : WTR_KIND_EXIT);
    unsigned *const depth = opens ? wtri_map_obtain(&printer->depths, key, sizeof *depth, heap)
                                  : wtri_map_find(&printer->depths, key);
    printer->depth = 0;
    if (depth) {
        *depth -= closes && *depth > 0;
        printer->depth = *depth;
        *depth += opens;
    }
}

int wtri_print(const wtr_record *record, void *user)
{
    struct wtri_printer *const printer = user;
    struct wtri_buffer *const lines = &printer->lines;
    if (printer->indent)
        track_depth(printer, record);
    for (size_t needed = FLUSH_SIZE + LINE_ROOM;;) {
        if (WTRI_UNLIKELY(needed > lines->capacity) && !wtri_buffer_reserve(lines, needed, heap))
            return printer->error = -ENOMEM;
        struct wtri_text out = {(char *)lines->bytes, lines->size, lines->capacity};
        printer->style(printer, record, &out);
        if (WTRI_LIKELY(out.size < out.capacity)) {
            lines->size = out.size;
            return lines->size >= FLUSH_SIZE ? wtri_printer_flush(printer) : printer->error;
        }
        needed = out.size + 1;
    }
}

int wtri_printer_close(struct wtri_printer *printer)
{
    const int error = wtri_printer_flush(printer);
    wtri_buffer_free(&printer->lines, heap);
    wtri_buffer_free(&printer->scratch, heap);
    wtri_map_free(&printer->depths, heap);
    return error;
}

void wtri_print_time(struct wtri_printer *printer, int64_t time, struct wtri_text *out)
{
    uint64_t fraction = (uint64_t)time - (uint64_t)printer->date_start;
    if (WTRI_UNLIKELY(fraction >= NANOSECONDS || !printer->date[0])) {
        const int64_t remainder = time % NANOSECONDS;
        fraction = (uint64_t)(remainder < 0 ? remainder + NANOSECONDS : remainder);
        printer->date_start = (int64_t)((uint64_t)time - fraction);
        wtri_put_date(printer->date, time / NANOSECONDS - (remainder < 0));
    }
    const size_t size = WTRI_DATE_SIZE + sizeof ".123456789Z" - 1;
    if (WTRI_LIKELY(wtri_text_room(out) >= size)) {
        char *const at = out->bytes + out->size;
        memcpy(at, printer->date, WTRI_DATE_SIZE);
        at[WTRI_DATE_SIZE] = '.';
        at[WTRI_DATE_SIZE + 1] = (char)('0' + (uint32_t)fraction / 100000000);
        wtri_store((uint8_t *)at + WTRI_DATE_SIZE + 2,
                   wtri_eight_digits((uint32_t)fraction % 100000000) + WTRI_ASCII_ZEROS, 8);
        at[size - 1] = 'Z';
    }
    out->size += size;
}

void wtri_print_thread(struct wtri_printer *printer, const struct wtri_thread *thread,
                       void (*describe)(const struct wtri_thread *, struct wtri_text *),
                       struct wtri_text *out)
{
    struct wtri_thread_text *const cached =
        &printer->threads[(thread->stream + thread->pid) % WTRI_COUNT(printer->threads)];
    if (WTRI_UNLIKELY(cached->size == 0 || cached->thread.stream != thread->stream ||
                      cached->thread.tid != thread->tid || cached->thread.pid != thread->pid ||
                      memcmp(cached->thread.name, thread->name, sizeof thread->name) != 0)) {
        struct wtri_text text = {cached->text, 0, sizeof cached->text};
        describe(thread, &text);
        cached->thread = *thread;
        cached->size = wtri_min(text.size, text.capacity);
    }
    wtri_text_add(out, cached->text, cached->size);
}

struct wtri_text wtri_printer_render(struct wtri_printer *printer, const wtr_record *record)
{
    static char nothing[1];
    for (size_t needed = LINE_ROOM; wtri_buffer_reserve(&printer->scratch, needed, heap);) {
        struct wtri_text text = {(char *)printer->scratch.bytes, 0, printer->scratch.capacity};
        wtri_record_render(record, &text);
        if (text.size < text.capacity)
            return text;
        needed = text.size + 1;
    }
    printer->error = -ENOMEM;
    return (struct wtri_text){nothing, 0, sizeof nothing};
}
