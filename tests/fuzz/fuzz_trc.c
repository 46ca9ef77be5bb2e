/* A message file, a NUL, then an OMR trace: through the reader and the span engine, and buffer by
 * buffer. */
#include "fuzz/fuzz.h"

#include "common/spans/spans.h"
#include "omr/trc_index.h"
#include "output/traceformat.h"
#include "reader/reader.h"

#include <unistd.h>
#include <wraptrace/omr.h>

static int exercise(const wtr_record *record, void *format)
{
    static struct wtri_printer printer;
    static char line[4096];
    printer.options = format;
    if (format && record->lost == 0)
        wtri_style_traceformat(&printer, record, &(struct wtri_text){line, 0, sizeof line});
    return exercise_record(record, NULL);
}

static int exercise_fed(const char *module, uint32_t number, const void *args, size_t size,
                        const wtr_record *record, void *user)
{
    (void)number;
    MUST(strlen(module) < 256 &&
         (size == 0 || memchr(args, ((const uint8_t *)args)[size - 1], size)));
    return exercise(record, user);
}

static void read_file(const char *path, wtr_reader_options options, const uint64_t *tail)
{
    wtr_reader *reader;
    if (wtri_reader_open(&path, 1, &options, tail, NULL, &reader) != 0)
        return;
    struct wtri_input *const input = wtri_reader_input(reader, 0);
    if (input->origin.omr) {
        struct wtri_traceformat format = {.header = &input->origin.omr->header};
        wtri_traceformat_summary(&format, &(struct wtri_text){0});
        wtr_reader_walk(reader, exercise, &format);
        MUST(input->ops->catalog(input));
    }
    wtr_reader_close(reader);
}

static int check_step(const struct wtri_step *step, void *user)
{
    (void)user;
    if (step->kind == WTRI_STEP_END) {
        const struct wtri_span *const span = step->track->innermost;
        MUST(step->time >= span->entry.time && step->self_time <= step->duration);
        MUST(strlen(span->info->display->title) >= strlen(span->info->name) ||
             span->info == span->info->base);
    }
    return 0;
}

/* Spans take their names from the message file and from the arguments of a method trace. */
static void pair_spans(const char *path, const wtr_reader_options *options)
{
    struct wtri_spans spans = {.listener = check_step, .infos.select = "mt.3,!mt.*.f*"};
    wtr_reader *reader;
    if (wtri_reader_open(&path, 1, options, NULL, NULL, &reader) != 0)
        return;
    for (const wtr_record *record; wtr_reader_next(reader, &record) > 0;)
        MUST(wtri_spans_add(&spans, wtri_reader_origin(reader), record, 1) == 0);
    MUST(wtri_spans_finish(&spans) == 0);
    wtri_spans_free(&spans);
    wtr_reader_close(reader);
}

static void feed(const uint8_t *trace, size_t size, const wtr_reader_options *options)
{
    struct wtri_omr_header header;
    wtr_omr *omr;
    if (wtr_omr_open(trace, size, options, &omr) != 0)
        return;
    MUST(!wtri_omr_header_begin(trace, size, &header));
    for (size_t at = header.size; at < size; at += header.buffer_size) {
        wtr_omr_feed(omr, trace + at, size - at);
        wtr_omr_walk(omr, (wtr_order)(at / header.buffer_size % 2), exercise_fed, NULL);
    }
    wtr_omr_close(omr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *const end = memchr(data, '\0', size);
    if (!end)
        return 0;
    const struct memory_file dat = memory_file_of(data, (size_t)(end - data));
    size -= (size_t)(end + 1 - data);
    const struct memory_file trace = memory_file_of(end + 1, size);
    wtr_reader_options options = {.size = sizeof options, .dat = dat.path};
    feed(end + 1, size, &options);
    read_file(trace.path, options, NULL);
    pair_spans(trace.path, &options);
    read_file(trace.path, options, &(uint64_t){9});
    options.since = "+1ms";
    options.until = "-100us";
    options.order = (wtr_order)(size % 2);
    read_file(trace.path, options, NULL);
    close(dat.fd);
    close(trace.fd);
    return 0;
}
