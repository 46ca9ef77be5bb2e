#include "output/event_text.h"

#include "output/frame_text.h"
#include "output/json.h"
#include "output/kernel_style.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

void wtri_put_signal(struct wtri_text *out, int signal)
{
    static const char *const names[] = {
        [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
        [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS"};
    if ((unsigned)signal < WTRI_COUNT(names) && names[signal])
        wtri_text_string(out, names[signal]);
    else
        wtri_text_printf(out, "signal %d", signal);
}

bool wtri_event_stack(const struct wtri_printer *printer, const wtr_record *record,
                      struct wtri_sample *stack)
{
    return printer->context.history && wtri_stack_decode(record, stack);
}

static bool put_crash_fields(const wtr_record *record, struct wtri_text *out)
{
    struct wtri_crash crash;
    if (!wtri_is_crash(&record->tracepoint->definition) ||
        !wtri_crash_decode(record->args, record->args_size, &crash))
        return false;
    wtri_text_printf(out, "signal=%d (", crash.signal);
    wtri_put_signal(out, crash.signal);
    wtri_text_printf(out, ") code=%d address=0x%" PRIx64 " ip=0x%" PRIx64, crash.code,
                     crash.address, crash.ip);
    return true;
}

static void put_sample_fields(const struct wtri_sample *sample, struct wtri_text *out)
{
    wtri_text_string(out, "ip=0x");
    wtri_text_hexadecimal(out, sample->ip, 1);
    wtri_text_string(out, " period=");
    wtri_text_unsigned(out, sample->period);
    wtri_text_string(out, sample->is_exact ? " exact=1" : " exact=0");
}

/* The last field is the call chain, whose addresses give way to its names. */
static void put_event_fields(const wtr_record *record, bool has_stack, struct wtri_text *out)
{
    const size_t start = out->size;
    wtri_record_render(record, out);
    if (has_stack && out->size < out->capacity) {
        const char *const space = memrchr(out->bytes + start, ' ', out->size - start);
        out->size = space ? (size_t)(space - out->bytes) : start;
    }
}

void wtri_event_render(const struct wtri_printer *printer, const wtr_record *record,
                       struct wtri_text *out)
{
    const struct wtri_kernel_style *const style = printer->options;
    struct wtri_sample stack;
    const bool has_stack = wtri_event_stack(printer, record, &stack);
    if (record->tracepoint->is_backtrace) {
        wtri_record_render(record, out);
    } else if (!put_crash_fields(record, out)) {
        if (has_stack && record->tracepoint->definition.kind == WTR_KIND_SAMPLE)
            put_sample_fields(&stack, out);
        else if (!style || !wtri_kernel_style_render(style, record, out))
            put_event_fields(record, has_stack, out);
    }
    for (size_t i = 0; has_stack && i < stack.depth; i++) {
        const struct wtri_frame frame = wtri_frame_of(printer->context.history, record, &stack, i);
        wtri_text_string(out, i == 0 ? " in " : " < ");
        wtri_put_frame(out, &frame, true);
    }
}

struct wtri_text wtri_render_text(struct wtri_printer *printer, const wtr_record *record)
{
    if (!wtri_has_event_text(record->tracepoint))
        return wtri_bufwriter_render(&printer->writer, record);
    struct wtri_buffer *const scratch = &printer->writer.scratch;
    for (;;) {
        struct wtri_text text = {(char *)scratch->bytes, 0, scratch->capacity};
        wtri_event_render(printer, record, &text);
        if (text.size < text.capacity)
            return text;
        if (!wtri_buffer_reserve(scratch, text.size + 1, &wtri_libc_allocator)) {
            printer->writer.error = -ENOMEM;
            return (struct wtri_text){0};
        }
    }
}

void wtri_event_print(struct wtri_printer *printer, const wtr_record *record, struct wtri_text *out)
{
    const size_t start = out->size;
    wtri_event_render(printer, record, out);
    if (out->size < out->capacity &&
        !wtri_is_printable_ascii(out->bytes + start, out->size - start))
        wtri_print_escaped(printer, start, out);
}

static void put_frame(struct wtri_text *out, const char *before, struct wtri_frame frame)
{
    wtri_text_string(out, before);
    if (frame.function)
        wtri_json_string(out, "\"function\":", frame.function);
    else
        wtri_text_string(out, "\"function\":null");
    wtri_json_string(out, ",\"module\":", frame.module);
    wtri_text_string(out, ",\"offset\":\"0x");
    wtri_text_hexadecimal(out, frame.offset, 1);
    wtri_text_char(out, '"');
    wtri_json_position(out, wtri_frame_position(&frame));
    wtri_text_char(out, '}');
}

void wtri_event_put_keys(const struct wtri_printer *printer, const wtr_record *record,
                         struct wtri_text *out)
{
    const uint32_t cpu = record->tracepoint->event.fields ? wtri_record_cpu(record) : WTRI_NO_CPU;
    struct wtri_sample sample;
    if (cpu != WTRI_NO_CPU) {
        wtri_text_string(out, ",\"cpu\":");
        wtri_text_unsigned(out, cpu);
    }
    if (!wtri_event_stack(printer, record, &sample))
        return;
    for (size_t i = 0; i < sample.depth; i++)
        put_frame(out, i == 0 ? ",\"stack\":[{" : ",{",
                  wtri_frame_of(printer->context.history, record, &sample, i));
    wtri_text_char(out, ']');
}
