/*
 * Folded stacks, for flame graphs. Each distinct stack of spans is a line with its self time in
 * nanoseconds. Samples and waits are lines on top of the span that they fell in, and their time is
 * taken out of that span's own line, so that a span is as wide as it was long.
 */
#include "common/decode/sample.h"
#include "common/spans/spans.h"
#include "common/util/escape.h"
#include "export/export.h"
#include "output/buffered_writer.h"
#include "spans/profile.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FRAMES_MAX = 512,      /* keeps the output from growing with the square of the depth */
    STACKS_SIZE = 16 << 20 /* bytes kept before they are written; readers sum repeated lines */
};

struct folded {
    struct wtri_symbols symbols;
    struct wtri_table
        stacks; /* from an array of frame names, innermost first, to a signed weight */
    struct wtri_bufwriter writer;
};

/* A semicolon would end the frame, and a digit after a space could be read as a weight. */
static bool is_syntax(const char *at)
{
    return at[0] == ';' || (at[0] == ' ' && at[1] >= '0' && at[1] <= '9');
}

/* The format has no quoting, so its syntax characters are escaped like control characters. */
static void put_frame(struct wtri_text *out, const char *title)
{
    const char *at = title;
    for (; *at; at++) {
        if (is_syntax(at)) {
            wtri_escape_line(out, title, (size_t)(at - title));
            wtri_text_printf(out, "\\x%02x", (unsigned)*at);
            title = at + 1;
        }
    }
    wtri_escape_line(out, title, (size_t)(at - title));
}

static void put_stack(struct wtri_text *out, const int64_t *weight)
{
    const struct wtri_cursor key = wtri_table_key(weight);
    const char *const *const frames = (const char *const *)key.at;
    for (size_t i = key.left / sizeof *frames; i-- > 0;) {
        put_frame(out, frames[i]);
        wtri_text_char(out, i > 0 ? ';' : ' ');
    }
    wtri_text_signed(out, *weight > 0 ? *weight : 0);
    wtri_text_char(out, '\n');
}

static void write_stacks(struct folded *folded)
{
    for (const int64_t *weight = wtri_table_first(&folded->stacks); weight;
         weight = wtri_table_next(weight)) {
        struct wtri_text line;
        do {
            line = wtri_bufwriter_text(&folded->writer);
            put_stack(&line, weight);
        } while (!wtri_bufwriter_commit(&folded->writer, &line));
    }
    wtri_table_free(&folded->stacks);
}

/* Frames are added innermost first. */
struct stack {
    size_t count;
    const char *frames[FRAMES_MAX];
};

static void push(struct stack *stack, const char *frame)
{
    stack->count += stack->count < FRAMES_MAX;
    stack->frames[stack->count - 1] = frame;
}

/* The stack must be empty. Leaves half of the frames, so that a deep stack of functions does not
 * hide the spans. */
static void push_functions(struct stack *stack, const struct wtri_history *history,
                           const wtr_record *record, const struct wtri_sample *sample)
{
    stack->count = wtri_stack_names(history, record, sample, stack->frames, FRAMES_MAX / 2 + 1);
}

/* Puts the stack on top of the track's open spans, and adds to its weight. */
static int add_stack(struct folded *folded, struct stack *stack, const struct wtri_track *track,
                     uint64_t weight)
{
    const struct wtri_span *span = track->innermost;
    for (; span && stack->count < FRAMES_MAX; span = span->outer)
        if (!wtri_span_is_off_cpu(span))
            push(stack, span->info->display->title);
    if (span)
        push(stack, "...");
    uint64_t *const sum = wtri_table_find_or_add(&folded->stacks, stack->frames,
                                                 stack->count * sizeof *stack->frames, sizeof *sum);
    if (!sum)
        return -ENOMEM;
    *sum += weight;
    if (folded->stacks.size > STACKS_SIZE)
        write_stacks(folded);
    return folded->writer.error;
}

/*
 * A span's `user` is the time that has lines on top of it. A sample can stand for more time than
 * its span took. That evens out over the spans of a stack, so only their sum is kept from going
 * below 0.
 */
static void take_from_span(const struct wtri_step *step, uint64_t time)
{
    if (step->track->innermost)
        step->track->innermost->user.number += time;
}

static int add_sample(struct folded *folded, struct stack *stack, const struct wtri_step *step)
{
    const char *const event = step->info->display->title;
    struct wtri_sample sample;
    if (!wtri_sample_decode(step->record, &sample))
        return 0;
    const struct wtri_history *const history = wtri_symbols_history(&folded->symbols);
    if (!history)
        return folded->symbols.error;
    push_functions(stack, history, step->record, &sample);
    push(stack, event);
    if (wtri_is_clock_event(event))
        take_from_span(step, sample.period);
    return add_stack(folded, stack, step->track, sample.period);
}

static int add_wait(struct folded *folded, struct stack *stack, const struct wtri_step *step)
{
    const struct wtri_wait *const wait = step->wait;
    struct wtri_sample sample;
    if (wait->end == WTRI_WAIT_UNFINISHED)
        return 0;
    const struct wtri_history *const history = wtri_wait_stack(wait, &folded->symbols, &sample);
    if (folded->symbols.error)
        return folded->symbols.error;
    if (history)
        push_functions(stack, history, wait->stack, &sample);
    if (wait->kind == WTRI_PREEMPTED)
        push(stack, "[preempted]");
    push(stack, wait->kind == WTRI_ASLEEP ? "[asleep]" : "perf.off_cpu");
    take_from_span(step, step->duration);
    return add_stack(folded, stack, step->track, step->duration);
}

static int handle_step(const struct wtri_step *step, void *folded)
{
    const struct wtri_span *const span = step->track->innermost;
    struct stack stack;
    stack.count = 0;
    if (step->kind == WTRI_STEP_END && !wtri_span_is_off_cpu(span))
        return add_stack(folded, &stack, step->track, step->self_time - span->user.number);
    if (step->kind == WTRI_STEP_OTHER && step->info->role == WTRI_ROLE_SAMPLE)
        return add_sample(folded, &stack, step);
    return step->kind == WTRI_STEP_WAIT ? add_wait(folded, &stack, step) : 0;
}

static int open_folded(const wtr_reader *reader, int fd, void **state)
{
    struct folded *const folded = *state = malloc(sizeof *folded);
    if (!folded)
        return -ENOMEM;
    *folded = (struct folded){.symbols.reader = reader, .writer.fd = fd};
    return 0;
}

static int close_folded(void *state)
{
    struct folded *const folded = state;
    write_stacks(folded);
    const int error = wtri_bufwriter_close(&folded->writer);
    wtri_symbols_free(&folded->symbols);
    free(folded);
    return error;
}

const struct wtri_exporter wtri_export_folded = {
    .name = "folded", .open = open_folded, .step = handle_step, .close = close_folded};
