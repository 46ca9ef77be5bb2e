/* Writes records as lines, in some style, to an outlet. */
#ifndef WTRI_PRINTER_H
#define WTRI_PRINTER_H

#include "core/escape.h"
#include "output/outlet.h"

struct wtri_printer;

/*
 * Appends one line to `out`. If it does not fit it is called again with more room, so it must leave
 * the printer as it was in all that shows in the line.
 */
typedef void (*wtri_style_fn)(struct wtri_printer *printer, const wtr_record *record,
                              struct wtri_text *out);

void wtri_style_text(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out);
void wtri_style_json(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out);

struct wtri_printer {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_outlet outlet; /* its descriptor */
    wtri_style_fn style;
    bool colour, indent, reverse;

    struct wtri_map depths; /* of open entries, by stream */
    unsigned depth;         /* of the record being printed */

    /* Consecutive records mostly share their second and their thread. */
    int64_t date_start; /* in nanoseconds */
    char date[WTRI_DATE_SIZE];
    struct wtri_thread_text {
        struct wtri_thread thread;
        size_t size; /* 0 if unused */
        char text[6 * WTRI_NAME_SIZE + 128];
    } threads[16];
};

/* These return 0 or the outlet's error. wtri_print is a wtr_record_fn; `user` is the printer. */
int wtri_print(const wtr_record *record, void *user);

/* Flushes first. */
int wtri_printer_close(struct wtri_printer *printer);

/* For styles. */

void wtri_print_time(struct wtri_printer *printer, int64_t time, struct wtri_text *out);

/* Appends what `describe` makes of the thread, which it is asked only when that has changed. */
void wtri_print_thread(struct wtri_printer *printer, const struct wtri_thread *thread,
                       void (*describe)(const struct wtri_thread *, struct wtri_text *),
                       struct wtri_text *out);

static inline void wtri_print_label(const struct wtri_tracepoint *tracepoint, struct wtri_text *out)
{
    if (tracepoint->is_plain || wtri_is_printable_ascii(tracepoint->label, tracepoint->label_size))
        wtri_text_add(out, tracepoint->label, tracepoint->label_size);
    else
        wtri_escape_line(out, tracepoint->label, tracepoint->label_size);
}

/* Escapes what `out` has from `start` on. */
void wtri_print_escaped(struct wtri_printer *printer, size_t start, struct wtri_text *out);

/* Most texts need no escaping, so it is rendered in place and moved aside only if it does. */
static inline void wtri_print_text(struct wtri_printer *printer, const wtr_record *record,
                                   void (*render)(const wtr_record *, struct wtri_text *),
                                   struct wtri_text *out)
{
    const size_t start = out->size;
    render(record, out);
    if (!record->tracepoint->is_plain && out->size < out->capacity &&
        !wtri_is_printable_ascii(out->bytes + start, out->size - start))
        wtri_print_escaped(printer, start, out);
}

#endif
