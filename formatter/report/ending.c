#include "report/ending.h"

#include <errno.h>
#include <stdio.h>

#define LEAST_HANG_NANOSECONDS UINT64_C(100000000)

/*
 * A main loop is always open, so age alone says nothing. A span hangs if it has taken twice as long
 * as any other of its name, or if there is no other, and its thread has fallen silent.
 */
static bool hangs(const struct wtri_thread_view *view, const struct wtri_span *span,
                  const struct wtri_span_type *type)
{
    const uint64_t age = wtri_age_of(view, span->entry.time);
    if (type->count == 0)
        return wtri_age_of(view, view->time) >= LEAST_HANG_NANOSECONDS;
    return age >= LEAST_HANG_NANOSECONDS && age / 2 > type->longest_ended;
}

/* That is how an idle Java thread waits for work. Inside a request it may well be a hang. */
static bool is_idle_wait(const struct wtri_open_span *open)
{
    const char *const label = open->span->info->display->label;
    return open->depth == 0 && (strcmp(label, "jvm.wait") == 0 || strcmp(label, "jvm.park") == 0);
}

static void blame(struct wtri_ending *ending, enum wtri_ending_state state,
                  const struct wtri_thread_view *view, const struct wtri_span *span)
{
    ending->state = state;
    (void)snprintf(ending->thread, sizeof ending->thread, "%s", wtri_thread_name(&view->thread));
    ending->tid = view->thread.tid;
    ending->span = span ? span->info->display->title : NULL;
    ending->age = span ? wtri_age_of(view, span->entry.time) : 0;
}

static void describe_crash(struct wtri_ending *ending, const struct wtri_thread_view *view)
{
    const struct wtri_span *innermost = NULL;
    for (size_t i = 0; i < view->open.count; i++) {
        const struct wtri_open_span *const open = wtri_thread_view_open(view, i);
        if ((!open->track->is_task || open->is_running) &&
            open->span->entry.time <= view->crash->record.time)
            innermost = open->span;
    }
    blame(ending, WTRI_ENDING_CRASHED, view, innermost);
    struct wtri_crash crash;
    if (wtri_crash_decode(view->crash->record.args, view->crash->record.args_size, &crash))
        ending->signal = crash.signal;
}

/* Blames the thread for its innermost span that hangs, if any does. False if out of memory. */
static bool look_for_hang(struct wtri_ending *ending, const struct wtri_thread_view *view,
                          struct wtri_span_types *types)
{
    for (size_t i = 0; !view->has_ended && i < view->open.count; i++) {
        const struct wtri_open_span *const open = wtri_thread_view_open(view, i);
        const struct wtri_span_type *const type = wtri_span_type_of(types, open->span);
        if (!type)
            return false;
        if (is_idle_wait(open))
            continue;
        if (!open->is_uncertain && hangs(view, open->span, type))
            blame(ending, WTRI_ENDING_HUNG, view, open->span);
        else if (ending->state == WTRI_ENDING_IDLE)
            blame(ending, WTRI_ENDING_BUSY, view, open->span);
    }
    return true;
}

int wtri_ending_describe(struct wtri_ending *ending, const struct wtri_threads *threads,
                         struct wtri_span_types *types, struct wtri_symbols *symbols,
                         bool has_stuck)
{
    if (threads->count > 0 && threads->sorted[0]->crash)
        describe_crash(ending, threads->sorted[0]);
    for (size_t i = 0; i < threads->count && ending->state < WTRI_ENDING_HUNG; i++)
        if (!look_for_hang(ending, threads->sorted[i], types))
            return -ENOMEM;
    if (ending->state == WTRI_ENDING_BUSY && has_stuck)
        ending->state = WTRI_ENDING_HUNG;
    const size_t count = wtri_min(threads->count, WTRI_ENDING_THREADS);
    ending->left_out = threads->count - count + threads->forgotten;
    ending->printer.writer.is_held = true;
    ending->printer.symbols = symbols;
    wtri_print_threads_text(&ending->printer, threads->sorted, count, false);
    return ending->printer.writer.error ? ending->printer.writer.error : symbols->error;
}

void wtri_ending_free(struct wtri_ending *ending)
{
    ending->printer.writer.bytes.size = 0;
    wtri_printer_close(&ending->printer);
}
