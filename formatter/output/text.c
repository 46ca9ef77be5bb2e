/* TIME PID/TID THREAD MARK COMPONENT.NAME TEXT */
#include "core/escape.h"
#include "output/event_text.h"

#define DIM "\033[2m"
#define PLAIN "\033[0m"

static const char *const colours[] = {
    [WTR_KIND_EVENT] = "\033[36m",   [WTR_KIND_ENTRY] = "\033[32m",
    [WTR_KIND_EXIT] = "\033[32m",    [WTR_KIND_EXCEPTION] = "\033[31m",
    [WTR_KIND_COUNTER] = "\033[35m", [WTR_KIND_ASSERTION] = "\033[1;31m",
    [WTR_KIND_LOST] = "\033[1;33m",  [WTR_KIND_SAMPLE] = "\033[34m",
};

static void describe_thread(const struct wtri_thread *thread, struct wtri_text *out)
{
    const size_t name_width = 15; /* the kernel's limit, so that most traces line up */
    wtri_text_char(out, ' ');
    wtri_text_unsigned(out, thread->pid);
    wtri_text_char(out, '/');
    wtri_text_unsigned(out, thread->tid);
    wtri_text_char(out, ' ');
    const size_t start = out->size;
    const char *const name = *thread->name ? wtri_thread_name(thread) : "-";
    wtri_escape_line(out, name, strlen(name));
    wtri_text_repeat(out, ' ', 1 + name_width - wtri_min(out->size - start, name_width));
}

/* All before the text. */
__attribute__((noinline)) static void put_start(struct wtri_printer *printer,
                                                const wtr_record *record, struct wtri_text *out)
{
    const unsigned kind = record->tracepoint->definition.kind;
    if (printer->colour)
        wtri_text_string(out, DIM);
    wtri_print_time(printer, record->time, out);
    wtri_print_thread(printer, record->thread, describe_thread, out);
    wtri_text_repeat(out, ' ', 2 * wtri_min(printer->place.depth, WTRI_INDENT_MAX));
    if (printer->colour) {
        wtri_text_string(out, PLAIN);
        wtri_text_string(out, colours[kind]);
    }
    wtri_text_add(out, (const char[]){WTRI_KIND_MARKS[kind], ' '}, 2);
    wtri_print_label(record->tracepoint, out);
    if (printer->colour)
        wtri_text_string(out, PLAIN);
    if (record->tracepoint->label_size > 0)
        wtri_text_char(out, ' ');
}

/* The same for most lines, with one look at the room. False if this is not one of them. */
static inline bool put_usual_start(struct wtri_printer *printer, const wtr_record *record,
                                   struct wtri_text *out)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    const size_t thread_room = 2 * WTRI_SLACK;
    bool is_known;
    const struct wtri_thread_text *const thread =
        wtri_thread_text(printer, record->thread, &is_known);
    if (!is_known || thread->size > thread_room || printer->colour || printer->place.depth > 0 ||
        !tracepoint->has_plain_label ||
        out->size + WTRI_TIME_SIZE + thread_room + 3 + WTRI_SLACK + tracepoint->label_size >
            out->capacity)
        return false;
    char *at = wtri_put_time(out->bytes + out->size, printer, record->time);
    memcpy(at, thread->text, thread_room);
    at += thread->size;
    *at++ = WTRI_KIND_MARKS[tracepoint->definition.kind];
    *at++ = ' ';
    at = wtri_put_padded(at, tracepoint->label, tracepoint->label_size);
    *at++ = ' ';
    out->size = (size_t)(at - out->bytes);
    return true;
}

__attribute__((noinline)) static void put_event(struct wtri_printer *printer,
                                                const wtr_record *record, struct wtri_text *out)
{
    const size_t start = out->size;
    wtri_event_render(printer, record, out);
    if (out->size < out->capacity &&
        !wtri_is_printable_ascii(out->bytes + start, out->size - start))
        wtri_print_escaped(printer, start, out);
}

void wtri_style_text(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out)
{
    if (WTRI_UNLIKELY(!put_usual_start(printer, record, out)))
        put_start(printer, record, out);
    const size_t start = out->size;
    if (WTRI_UNLIKELY(record->tracepoint->event.fields))
        put_event(printer, record, out);
    else
        wtri_print_text(printer, record, wtri_record_render, out);
    out->size -= out->size == start; /* the space before it */
    if (WTRI_UNLIKELY(record->cut))
        wtri_text_string(out, " [cut]");
    wtri_text_char(out, '\n');
}
