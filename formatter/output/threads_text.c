#include "output/event_text.h"
#include "output/span_text.h"
#include "output/threads.h"
#include "spans/profile.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>

/* How much is shown before the rest is summed up. */
enum {
    IDLE_THREADS = 16, /* of a process; beyond that, some of each name */
    IDLE_NAMESAKES = 3,
    TASKS = 10,    /* of a thread */
    END_SPANS = 20 /* at each end of a deep nest */
};

static const char *const moments[] = {
    [WTRI_MOMENT_LAST_RECORD] = "the last record, so they may be too low",
    [WTRI_MOMENT_END] = "the end of the trace",
    [WTRI_MOMENT_NOW] = "which is now",
    [WTRI_MOMENT_CRASH] = "the crash",
    [WTRI_MOMENT_UNTIL] = "as --until asks",
};

static void put_name(struct wtri_text *out, const char *name)
{
    wtri_text_add(out, " ", *name != '\0');
    wtri_escape_line(out, name, strlen(name));
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* NULL if the code says nothing of use. */
static const char *cause_of(const struct wtri_crash *crash)
{
    static const struct {
        int signal, code;
        const char *text;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "nothing is mapped at"},
        {SIGSEGV, SEGV_ACCERR, "no permission for"},
        {SIGBUS, BUS_ADRALN, "a misaligned access to"},
        {SIGBUS, BUS_ADRERR, "no file or memory is behind"},
        {SIGFPE, FPE_INTDIV, "a division by zero at"},
    };
    for (size_t i = 0; i < WTRI_COUNT(causes); i++)
        if (causes[i].signal == crash->signal && causes[i].code == crash->code)
            return causes[i].text;
    return crash->code > 0 && crash->code != SI_KERNEL ? "at address" : NULL;
}

static void put_frame_start(struct wtri_text *out, size_t index, const char *name)
{
    wtri_text_printf(out, "    #%zu%s", index, index < 10 ? " " : "");
    put_name(out, name);
}

static void put_line_number(struct wtri_text *out, struct wtri_source_position position)
{
    if (!position.file)
        return;
    wtri_text_string(out, "\n          at");
    put_name(out, position.file);
    wtri_text_printf(out, ":%" PRIu32, position.line);
}

static void put_stack(struct wtri_printer *printer, const struct wtri_kept_record *kept,
                      struct wtri_text *out)
{
    struct wtri_sample stack;
    wtri_printer_prepare(printer, kept);
    if (!wtri_event_stack(printer, &kept->record, &stack))
        return;
    for (size_t i = 0, end; i < stack.depth; i = end) {
        const struct wtri_frame frame =
            wtri_frame_of(printer->context.history, &kept->record, &stack, i);
        struct wtri_source_position position = wtri_frame_position(&frame);
        for (; position.inlined; position = wtri_position_of_call(position)) {
            put_frame_start(out, i, position.inlined->function);
            wtri_text_string(out, " (inlined)");
            put_line_number(out, position);
            wtri_text_char(out, '\n');
        }
        put_frame_start(out, i, frame.function ? frame.function : frame.module);
        if (!frame.host_function)
            wtri_text_printf(out, "+0x%" PRIx64, frame.offset);
        if (frame.function) {
            wtri_text_string(out, " in");
            put_name(out, frame.module);
        }
        for (end = i + 1;
             end < stack.depth && wtri_sample_frame(&stack, end) == wtri_sample_frame(&stack, i);)
            end++;
        if (end - i > 1)
            wtri_text_printf(out, ", %zu times", end - i);
        put_line_number(out, position);
        wtri_text_char(out, '\n');
    }
}

static void put_crash(struct wtri_printer *printer, const struct wtri_thread_view *view,
                      struct wtri_text *out)
{
    const wtr_record *const record = &view->crash->record;
    struct wtri_crash crash;
    if (!wtri_crash_decode(record->args, record->args_size, &crash))
        return;
    wtri_text_string(out, "  CRASHED with ");
    wtri_put_signal(out, crash.signal);
    if (cause_of(&crash))
        wtri_text_printf(out, ": %s 0x%" PRIx64, cause_of(&crash), crash.address);
    else if (crash.ip != 0 && crash.code <= 0 && crash.signal != SIGABRT)
        wtri_text_string(out, ", which was sent, perhaps by a handler of the fault");
    if (view->went_on) {
        wtri_text_char(out, ',');
        wtri_put_duration(out, wtri_age_of(view, record->time), 0);
        wtri_text_string(out, " ago, and recorded more afterwards");
    }
    wtri_text_char(out, '\n');
    put_stack(printer, view->crash, out);
}

/* Ends the line with the record's text. */
static void put_arguments(struct wtri_printer *printer, const wtr_record *record,
                          struct wtri_text *out)
{
    wtri_text_char(out, ' ');
    const size_t start = out->size;
    if (wtri_has_event_text(record->tracepoint))
        wtri_event_print(printer, record, out);
    else
        wtri_print_text(printer, record, wtri_record_render, out);
    out->size -= out->size == start;
    wtri_text_string(out, record->cut ? " [cut]\n" : "\n");
}

/* Begins a line with the time of day, to the microsecond, and the age. Threads run on after a
 * crash. */
static void put_age(struct wtri_printer *printer, const struct wtri_thread_view *view, int64_t time,
                    struct wtri_text *out)
{
    char text[WTRI_TIME_SIZE];
    wtri_put_time(text, printer, time);
    wtri_text_repeat(out, ' ', 4);
    wtri_text_add(out, text + strlen("2026-01-01T"), strlen("00:00:00.000000"));
    const int64_t moment = view->process->time;
    const uint64_t later = wtri_time_between(moment, time);
    wtri_put_duration(out, later ? later : wtri_age_of(view, time), WTRI_DURATION_WIDTH);
    wtri_text_string(out, later ? " later" : " ago  ");
}

static void put_track_heading(const struct wtri_open_span *open, struct wtri_text *out)
{
    const struct wtri_track *const track = open->track;
    wtri_text_string(out, track->is_task ? "  open in " : "  open");
    if (track->is_task) {
        wtri_put_task(out, track->id);
        put_name(out, track->name ? track->name : "");
    }
    wtri_text_string(out, open->is_running ? ", which it runs" : "");
    wtri_text_string(out, open->is_uncertain ? ", unless the exit is among lost records" : "");
    wtri_text_string(out, ":\n");
}

static void put_open_spans(struct wtri_printer *printer, const struct wtri_thread_view *view,
                           bool shows_all, struct wtri_text *out)
{
    size_t tasks = 0;
    for (size_t i = 0; i < view->open.count; i++) {
        const struct wtri_open_span *const open = wtri_thread_view_open(view, i);
        const uint32_t depth = open->track->depth;
        tasks += open->track->is_task && open->depth == 0;
        if (tasks > TASKS && !shows_all)
            continue;
        if (open->depth == 0)
            put_track_heading(open, out);
        if (!shows_all && open->depth >= END_SPANS && open->depth + END_SPANS < depth) {
            if (open->depth == END_SPANS)
                wtri_text_printf(out, "    ... and %" PRIu32 " more ...\n", depth - 2 * END_SPANS);
            continue;
        }
        put_age(printer, view, open->span->entry.time, out);
        wtri_text_repeat(out, ' ', 2 * wtri_min(open->depth, END_SPANS));
        put_name(out, open->span->info->display->title);
        put_arguments(printer, &open->span->entry, out);
    }
    if (tasks > TASKS && !shows_all)
        wtri_text_printf(out, "  and %zu younger task%s with open spans\n", tasks - TASKS,
                         plural(tasks - TASKS));
}

static void put_gap(const struct wtri_thread_view *view, struct wtri_text *out)
{
    wtri_text_string(out, "  spans older than");
    wtri_put_duration(out, wtri_age_of(view, view->whole_since), 0);
    if (view->lost)
        wtri_text_printf(out, " may be open too: the ring has wrapped over %" PRIu64 " record%s\n",
                         view->lost, plural(view->lost));
    else
        wtri_text_string(out, " may be open too: the trace has wrapped over its start\n");
}

static void put_last_records(struct wtri_printer *printer, const struct wtri_thread_view *view,
                             struct wtri_text *out)
{
    wtri_text_string(out, view->last_count > 0 ? "  last records:\n" : "");
    for (size_t i = 0; i < view->last_count; i++) {
        const struct wtri_kept_record *const kept = wtri_thread_view_last(view, i);
        const struct wtri_tracepoint *const tracepoint = kept->record.tracepoint;
        wtri_printer_prepare(printer, kept);
        if (view->crash && view->crash->record.ticks == kept->record.ticks)
            printer->context.history = NULL; /* its stack is above */
        put_age(printer, view, kept->record.time, out);
        wtri_text_printf(out, " %c ", WTRI_KIND_MARKS[tracepoint->definition.kind]);
        wtri_print_label(tracepoint, out);
        put_arguments(printer, &kept->record, out);
    }
}

static void put_thread(struct wtri_printer *printer, const struct wtri_thread_view *view,
                       bool shows_all, struct wtri_text *out)
{
    if (view->thread.tid == 0 && view->crash) {
        wtri_text_string(out, "\nAn unknown thread");
    } else {
        wtri_text_printf(out, "\nThread %" PRIu64, view->thread.tid);
        put_name(out, wtri_thread_name(&view->thread));
    }
    if (view->has_ended) {
        wtri_text_string(out, ", which has ended");
    } else if (view->off_cpu) {
        wtri_text_string(out, ", off its CPU for");
        wtri_put_duration(out, wtri_age_of(view, view->off_cpu->entry.time), 0);
    }
    wtri_text_char(out, '\n');
    if (view->crash)
        put_crash(printer, view, out);
    if (view->whole_since)
        put_gap(view, out);
    put_open_spans(printer, view, shows_all, out);
    put_last_records(printer, view, out);
}

/* The text of one process, a piece at a time. */
struct page {
    struct wtri_printer *printer;
    struct wtri_thread_view *const *views;
    size_t count, index;
    bool shows_all;
    size_t idle, hidden;
};

static void put_heading(const struct page *page, struct wtri_text *out)
{
    const struct wtri_process_view *const process = page->views[0]->process;
    wtri_text_string(out, page->printer->lines > 0 ? "\nProcess" : "Process");
    if (process->process->pid != 0)
        wtri_text_printf(out, " %" PRIu32, process->process->pid);
    put_name(out, process->process->name);
    wtri_text_printf(out, ", %zu thread%s\nAges are as of ", page->count, plural(page->count));
    wtri_print_time(page->printer, process->time, out);
    wtri_text_printf(out, ", %s\n", moments[process->moment]);
}

static void put_current_thread(const struct page *page, struct wtri_text *out)
{
    put_thread(page->printer, page->views[page->index], page->shows_all, out);
}

static void put_footing(const struct page *page, struct wtri_text *out)
{
    if (page->hidden > 0)
        wtri_text_printf(out,
                         "\n%zu more thread%s had no open span, and may have ended; --thread '*' "
                         "shows all\n",
                         page->hidden, plural(page->hidden));
}

static void print(const struct page *page, void (*put)(const struct page *, struct wtri_text *))
{
    struct wtri_text text;
    do {
        text = wtri_bufwriter_text(&page->printer->writer);
        put(page, &text);
    } while (!wtri_bufwriter_commit(&page->printer->writer, &text));
    page->printer->lines++;
}

static bool is_idle(const struct wtri_thread_view *view)
{
    return !view->crash && (!view->oldest || view->has_ended) &&
           view->thread.tid != view->thread.pid;
}

/* Counts the thread among those whose names differ only in digits. */
static bool has_too_many_namesakes(struct wtri_table *names, const struct wtri_thread_view *view)
{
    char key[WTRI_NAME_SIZE];
    size_t size = 0;
    for (const char *at = view->thread.name; *at; at++)
        if (!isdigit((unsigned char)*at))
            key[size++] = *at;
    size_t *const count = wtri_table_find_or_add(names, key, size, sizeof *count);
    return count && ++*count > IDLE_NAMESAKES;
}

static void print_process(struct page *page)
{
    struct wtri_table names = {0};
    const bool may_hide = !page->shows_all && page->idle > IDLE_THREADS;
    print(page, put_heading);
    for (; page->index < page->count && !page->printer->writer.error; page->index++) {
        const struct wtri_thread_view *const view = page->views[page->index];
        if (may_hide && is_idle(view) && has_too_many_namesakes(&names, view))
            page->hidden++;
        else
            print(page, put_current_thread);
    }
    print(page, put_footing);
    wtri_table_free(&names);
}

void wtri_print_threads_text(struct wtri_printer *printer, struct wtri_thread_view *const *views,
                             size_t count, bool shows_all)
{
    for (size_t i = 0; i < count;) {
        struct page page = {printer, views + i, .shows_all = shows_all};
        for (; i < count && views[i]->process == page.views[0]->process; i++, page.count++)
            page.idle += is_idle(views[i]);
        print_process(&page);
    }
}
