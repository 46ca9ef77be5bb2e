/* Formats records as lines, in one of several styles, into a buffered writer. */
#ifndef WTRI_PRINTER_H
#define WTRI_PRINTER_H

#include "common/format/perf_records.h"
#include "common/util/escape.h"
#include "output/buffered_writer.h"
#include "symbols/symbols.h"

struct wtri_printer;

/*
 * Appends one line to `out`. If the line does not fit, the function is called again with more room,
 * so it must not change any printer state that affects the line.
 */
typedef void (*wtri_style_fn)(struct wtri_printer *printer, const wtr_record *record,
                              struct wtri_text *out);

/* For these two styles, the printer's `options` is a wtri_kernel_style or NULL. */
void wtri_style_text(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out);
void wtri_style_json(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out);

/* What a line needs beyond its own record: state from earlier records, and from the reader. */
struct wtri_line_context {
    unsigned depth;
    bool is_new_thread, has_duration;
    const struct wtri_history *history; /* if the record has a stack, or NULL */
    uint64_t duration;                  /* of the span that an exit ends */
};

struct wtri_printer {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_bufwriter writer; /* the owner sets its `fd` */
    wtri_style_fn style;
    const void *options; /* the style's options, if it has any */
    bool colour, indent, reverse;
    const wtr_reader *reader;     /* the source of the records; needed only with `indent` */
    struct wtri_symbols *symbols; /* names the functions of stacks; may be NULL */

    struct wtri_table depths;         /* the number of open entries, by input, pid and stream */
    uint64_t lines, tid;              /* lines so far, and the thread of the latest one */
    struct wtri_line_context context; /* of the record being printed */

    /* Caches of formatted text, since consecutive records mostly share their second and thread. */
    int64_t date_start; /* the start of the second in `date`, in nanoseconds */
    char date[WTRI_DATE_SIZE];
    struct wtri_thread_text {
        struct wtri_thread thread;
        size_t size; /* 0 if unused */
        char text[6 * WTRI_NAME_SIZE + 128];
    } threads[64];
};

/* Prints consecutive records. If `contexts` is NULL, it computes them itself. */
void wtri_print(struct wtri_printer *printer, const wtr_record *records,
                const struct wtri_line_context *contexts, size_t count);

/* Whether the printer's lines need no context, so that wtri_print_plain_fast can be used. */
static inline bool wtri_printer_is_plain(const struct wtri_printer *printer)
{
    return printer->style == wtri_style_text && !printer->colour && !printer->indent;
}

/*
 * The fast path of wtri_style_text, for a plain printer. It stops at the first record that needs
 * wtri_style_text itself or does not fit the buffer, and returns how many it printed.
 */
size_t wtri_print_plain_fast(struct wtri_printer *printer, const wtr_record *records, size_t count);

/* Updates the nesting depth of the record's stream, and returns the depth to indent it by. */
unsigned wtri_printer_track_depth(struct wtri_printer *printer, const wtr_record *record);

/* Whether its records have a stack that is shown by name. */
static inline bool wtri_has_stack(const struct wtri_tracepoint *tracepoint)
{
    return tracepoint->is_backtrace ||
           (tracepoint->event.fields &&
            (tracepoint->definition.kind == WTR_KIND_SAMPLE || tracepoint->definition.has_chain));
}

/* Whether its records' text is that of event_text.h. */
static inline bool wtri_has_event_text(const struct wtri_tracepoint *tracepoint)
{
    return tracepoint->event.fields || tracepoint->is_backtrace;
}

/*
 * Computes a record's context. It must see all records in order, whereas wtri_print_in_context may
 * then print them with any printer.
 */
static inline struct wtri_line_context wtri_printer_next_context(struct wtri_printer *printer,
                                                                 const wtr_record *record)
{
    const bool is_new_thread = (printer->lines++ == 0) | (record->thread->tid != printer->tid);
    printer->tid = record->thread->tid;
    return (struct wtri_line_context){
        .depth = printer->indent ? wtri_printer_track_depth(printer, record) : 0,
        .is_new_thread = is_new_thread,
        .history = WTRI_UNLIKELY(wtri_has_stack(record->tracepoint)) && printer->symbols
                       ? wtri_symbols_history_for(printer->symbols,
                                                  wtri_reader_file(printer->symbols->reader),
                                                  record->tracepoint)
                       : NULL};
}

static inline void wtri_print_in_context(struct wtri_printer *printer, const wtr_record *record,
                                         struct wtri_line_context context)
{
    struct wtri_text line;
    printer->context = context;
    do {
        line = wtri_bufwriter_text(&printer->writer);
        printer->style(printer, record, &line);
    } while (!wtri_bufwriter_commit(&printer->writer, &line));
}

/* Flushes and frees the printer. Returns 0 or the writer's error. */
int wtri_printer_close(struct wtri_printer *printer);

/* Helpers for style functions. */

enum {
    WTRI_TIME_SIZE = WTRI_DATE_SIZE + sizeof ".123456789Z" - 1
};

/* Sets the cached date to that of `time`, and returns the nanoseconds within its second. */
uint64_t wtri_printer_set_date(struct wtri_printer *printer, int64_t time);

static inline char *wtri_put_time(char *out, struct wtri_printer *printer, int64_t time)
{
    uint64_t fraction = (uint64_t)time - (uint64_t)printer->date_start;
    if (WTRI_UNLIKELY(fraction >= 1000000000 || !printer->date[0]))
        fraction = wtri_printer_set_date(printer, time);
    memcpy(out, printer->date, WTRI_DATE_SIZE);
    out[WTRI_DATE_SIZE] = '.';
    out[WTRI_DATE_SIZE + 1] = (char)('0' + (uint32_t)fraction / 100000000);
    *wtri_put_eight_digits(out + WTRI_DATE_SIZE + 2, (uint32_t)fraction % 100000000) = 'Z';
    return out + WTRI_TIME_SIZE;
}

void wtri_print_time(struct wtri_printer *printer, int64_t time, struct wtri_text *out);

typedef void (*wtri_describe_fn)(const struct wtri_thread *thread, struct wtri_text *out);

/* Returns the thread's slot in the cache. `*is_known` says whether the slot's text is current. */
static inline struct wtri_thread_text *
wtri_thread_text(struct wtri_printer *printer, const struct wtri_thread *thread, bool *is_known)
{
    struct wtri_thread_text *const cached =
        &printer->threads[(thread->stream + thread->pid) % WTRI_COUNT(printer->threads)];
    *is_known = cached->size > 0 && wtri_thread_equals(&cached->thread, thread);
    return cached;
}

/* Appends the thread's description. It calls `describe` only if the cached text is out of date. */
void wtri_print_thread(struct wtri_printer *printer, const struct wtri_thread *thread,
                       wtri_describe_fn describe, struct wtri_text *out);

void wtri_print_label(const struct wtri_tracepoint *tracepoint, struct wtri_text *out);

/* Escapes the text in `out` from offset `start` on. */
void wtri_print_escaped(struct wtri_printer *printer, size_t start, struct wtri_text *out);

/* Appends the record's text, escaped. Most texts need no escapes, so it renders in place first. */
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
