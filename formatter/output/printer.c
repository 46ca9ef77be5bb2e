#include "output/printer.h"

#include <errno.h>

enum {
    NANOSECONDS = 1000000000
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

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
    struct wtri_text line;
    if (printer->indent)
        track_depth(printer, record);
    do {
        line = wtri_outlet_text(&printer->outlet);
        printer->style(printer, record, &line);
    } while (!wtri_outlet_keep(&printer->outlet, &line));
    return printer->outlet.error;
}

int wtri_printer_close(struct wtri_printer *printer)
{
    wtri_map_free(&printer->depths, heap);
    return wtri_outlet_close(&printer->outlet);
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
    if (WTRI_UNLIKELY(thread->long_name)) {
        describe(thread, out);
        return;
    }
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

void wtri_print_escaped(struct wtri_printer *printer, size_t start, struct wtri_text *out)
{
    struct wtri_buffer *const aside = &printer->outlet.scratch;
    aside->size = 0;
    if (!wtri_buffer_append(aside, out->bytes + start, out->size - start, heap))
        printer->outlet.error = -ENOMEM;
    out->size = start;
    wtri_escape_line(out, aside->bytes, aside->size);
}
