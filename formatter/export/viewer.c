#include "export/viewer.h"

#include "common/decode/sample.h"
#include "export/fields.h"
#include "export/lanes.h"
#include "output/frame_text.h"

#include <errno.h>
#include <stdlib.h>

enum {
    STACK_SIZE = 16 << 10,

    /*
     * Perfetto drops what lies deeper than 512, and takes its ends for those of outer slices. The
     * last level is kept for instants, waits and losses.
     */
    SPAN_DEPTH_MAX = 511
};

struct viewer {
    struct wtri_viewer_output output;
    struct wtri_lanes lanes;
    struct wtri_table series; /* from process, display name and argument to a series number */
    struct wtri_symbols symbols;
    uint64_t flows; /* so far */
    bool has_omitted;
};

/*
 * A viewer that sorts by time may put the end of an empty slice before its begin, and never close
 * it. So the begin or end that follows a begin is at least a nanosecond later.
 */
static void draw(struct viewer *viewer, struct wtri_lane *lane, struct wtri_viewer_event *event)
{
    if (event->kind == WTRI_VIEWER_BEGIN || event->kind == WTRI_VIEWER_END) {
        event->time = event->time < lane->time ? lane->time : event->time;
        lane->time = (int64_t)((uint64_t)event->time + (event->kind == WTRI_VIEWER_BEGIN));
    }
    event->ids = lane->ids;
    wtri_viewer_write(&viewer->output, event);
}

static void draw_slice(struct viewer *viewer, struct wtri_lane *lane,
                       struct wtri_viewer_event *begin, int64_t end)
{
    draw(viewer, lane, begin);
    draw(viewer, lane,
         &(struct wtri_viewer_event){WTRI_VIEWER_END, end, .name = begin->name,
                                     .category = begin->category});
}

/* The missing records lie between the stream's previous record and the notice. */
static void draw_gap(struct viewer *viewer, struct wtri_lane *lane, const struct wtri_step *step)
{
    const char *const unit =
        step->record->tracepoint == &wtri_lost_buffers_tracepoint ? "buffers" : "records";
    const struct wtri_field count = {
        unit, "", {.conversion.type = WTRI_TYPE_UNSIGNED, .word = step->record->lost}};
    const bool has_width = step->track->time < step->time;
    char name[WTRI_LANE_NAME_SIZE];
    wtr_record_text(step->record, name, sizeof name);
    struct wtri_viewer_event event = {.kind = has_width ? WTRI_VIEWER_BEGIN : WTRI_VIEWER_INSTANT,
                                      .time = has_width ? step->track->time : step->time,
                                      .name = name,
                                      .category = "lost",
                                      .fields = &count,
                                      .field_count = 1};
    if (has_width)
        draw_slice(viewer, lane, &event, step->time);
    else
        draw(viewer, lane, &event);
}

static int draw_counter(struct viewer *viewer, struct wtri_lane *lane, const struct wtri_step *step,
                        const struct wtri_fields *quantities)
{
    struct wtri_series series[WTRI_ARGS_MAX];
    for (size_t i = 0; i < quantities->count; i++) {
        const char *const name = quantities->items[i].name;
        struct {
            const void *process, *display;
            char argument[WTRI_NAME_SIZE];
        } key = {step->track->process, step->info->display, ""};
        memcpy(key.argument, name, strnlen(name, sizeof key.argument));
        uint64_t *const number =
            wtri_table_find_or_add(&viewer->series, &key, sizeof key, sizeof *number);
        if (!number)
            return -ENOMEM;
        series[i].is_new = *number == 0;
        if (series[i].is_new)
            *number = viewer->series.count;
        series[i].number = *number;
    }
    draw(viewer, lane,
         &(struct wtri_viewer_event){.kind = WTRI_VIEWER_COUNTER,
                                     .time = step->time,
                                     .name = step->info->display->title,
                                     .category = step->record->tracepoint->definition.component,
                                     .fields = quantities->items,
                                     .field_count = quantities->count,
                                     .series = series});
    return 0;
}

/* Appends the functions, innermost first. */
static void put_frames(const struct wtri_history *history, const wtr_record *record,
                       const struct wtri_sample *stack, struct wtri_text *out)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct wtri_frame frame = wtri_frame_of(history, record, stack, i);
        wtri_text_string(out, i > 0 ? " < " : "");
        wtri_put_frame(out, &frame, false);
    }
}

/* What the fields `@source` and `@stack` point into. */
struct frame_texts {
    char source[STACK_SIZE], stack[STACK_SIZE];
};

static void add_function(struct viewer *viewer, const wtr_record *record,
                         struct wtri_fields *fields, struct frame_texts *texts)
{
    struct wtri_sample stack;
    struct wtri_symbols *const symbols = &viewer->symbols;
    const struct wtri_history *const history =
        wtri_has_stack(record->tracepoint) && wtri_stack_decode(record, &stack)
            ? wtri_symbols_history_for(symbols, wtri_reader_file(symbols->reader),
                                       record->tracepoint)
            : NULL;
    if (!history)
        return;
    const struct wtri_frame frame = wtri_frame_of(history, record, &stack, 0);
    wtri_fields_add_string(fields, "@function", "", frame.function ? frame.function : frame.module);
    if (wtri_frame_position(&frame).file) {
        struct wtri_text text = {texts->source, 0, sizeof texts->source};
        wtri_put_frame(&text, &frame, false);
        wtri_text_end(&text);
        wtri_fields_add_string(fields, "@source", "", texts->source);
    }
    if (stack.depth > 1) {
        struct wtri_text text = {texts->stack, 0, sizeof texts->stack};
        put_frames(history, record, &stack, &text);
        wtri_text_end(&text);
        wtri_fields_add_string(fields, "@stack", "", texts->stack);
    }
}

/* Follows the lane's depth. Returns true for the begin or end of a span that is too deep. */
static bool omit(struct viewer *viewer, struct wtri_lane *lane, bool begins)
{
    if ((begins ? ++lane->depth : lane->depth--) <= SPAN_DEPTH_MAX)
        return false;
    lane->omitted += begins;
    if (!viewer->has_omitted)
        wtri_source_notice(wtri_reader_first_source(viewer->symbols.reader), WTR_NOTE,
                           "spans more than %d deep are left out, since Perfetto cannot show them; "
                           "the span around them counts them in '@omitted'",
                           SPAN_DEPTH_MAX);
    viewer->has_omitted = true;
    return true;
}

static void draw_step(struct viewer *viewer, struct wtri_lane *lane, const struct wtri_step *step,
                      uint64_t flow)
{
    static const char *const cuts[] = {
        [WTRI_CUT_OUTER_EXIT] = "no exit before that of an outer span",
        [WTRI_CUT_LOSS] = "no exit before records were lost",
        [WTRI_CUT_CLOCK] = "no exit before the clock was set back",
        [WTRI_CUT_LIMIT] = "no exit before too many spans were open",
        [WTRI_CUT_TRACE_END] = "no exit before the end of the trace",
    };
    const bool ends = step->kind == WTRI_STEP_END || step->kind == WTRI_STEP_CUT;
    if ((ends || step->kind == WTRI_STEP_BEGIN) && omit(viewer, lane, !ends))
        return;
    const struct wtri_tracepoint_info *const info =
        ends ? step->track->innermost->info : step->info;
    struct wtri_fields fields;
    fields.count = 0;
    if (step->record)
        wtri_fields_add_record(&fields, step->record, ends ? info->tracepoint : NULL,
                               &viewer->output.printer.writer);
    struct frame_texts texts;
    if (step->kind == WTRI_STEP_OTHER && step->record)
        add_function(viewer, step->record, &fields, &texts);
    if (step->kind == WTRI_STEP_CUT || step->kind == WTRI_STEP_UNMATCHED_EXIT)
        wtri_fields_add_string(&fields, "@unmatched", "", ends ? cuts[step->cut] : "no entry");
    if (step->kind == WTRI_STEP_END && !step->record)
        wtri_fields_add_string(&fields, "@unwound", "", "ended by wtr.unwind");
    if (ends && lane->omitted > 0) {
        wtri_fields_add_count(&fields, "@omitted", lane->omitted);
        lane->omitted = 0;
    }
    struct wtri_viewer_event event = {.kind = ends                            ? WTRI_VIEWER_END
                                              : step->kind == WTRI_STEP_BEGIN ? WTRI_VIEWER_BEGIN
                                                                              : WTRI_VIEWER_INSTANT,
                                      .time = step->time,
                                      .name = info->display->title,
                                      .category = info->tracepoint->definition.component,
                                      .fields = fields.items,
                                      .field_count = fields.count,
                                      .flow = flow};
    draw(viewer, lane, &event);
}

static void draw_wait(struct viewer *viewer, struct wtri_lane *lane, const struct wtri_step *step)
{
    static const char *const ends[] = {
        [WTRI_WAIT_INFERRED] = "no switch back before the thread's next record",
        [WTRI_WAIT_UNFINISHED] = "no exit before the end of the trace",
    };
    const struct wtri_wait *const wait = step->wait;
    const bool is_asleep = wait->kind == WTRI_ASLEEP;
    struct wtri_fields fields;
    fields.count = 0;
    if (!is_asleep)
        wtri_fields_add_count(&fields, "preempted", wait->kind == WTRI_PREEMPTED);
    if (ends[wait->end])
        wtri_fields_add_string(&fields, "@unmatched", "", ends[wait->end]);
    char stack[STACK_SIZE];
    struct wtri_text text = {stack, 0, sizeof stack};
    struct wtri_sample sample;
    const struct wtri_history *const history = wtri_wait_stack(wait, &viewer->symbols, &sample);
    if (history)
        put_frames(history, wait->stack, &sample, &text);
    if (wtri_text_end(&text) > 0)
        wtri_fields_add_string(&fields, "@stack", "", stack);
    draw_slice(viewer, lane,
               &(struct wtri_viewer_event){WTRI_VIEWER_BEGIN, wait->start,
                                           .name = is_asleep ? "asleep" : "perf.off_cpu",
                                           .category = is_asleep ? "task" : "perf",
                                           .fields = fields.items, .field_count = fields.count},
               step->time);
}

static void draw_visit(struct viewer *viewer, const struct wtri_track *track)
{
    struct wtri_lane *const task = track->user.pointer;
    char name[WTRI_LANE_NAME_SIZE];
    wtri_lane_name(track, &(struct wtri_text){name, 0, sizeof name});
    task->is_last_drawn = true;
    wtri_viewer_write(&viewer->output, &(struct wtri_viewer_event){WTRI_VIEWER_INSTANT,
                                                                   task->last_time,
                                                                   {task->ids.pid, task->last_tid},
                                                                   .name = name,
                                                                   .category = "task",
                                                                   .flow = task->flow});
}

/*
 * Takes a record of a task. If the one before it was on another thread, it marks both on their
 * threads, for an arrow. A switch is its own mark.
 */
static void follow_task(struct viewer *viewer, const struct wtri_lane *thread,
                        const struct wtri_step *step)
{
    const struct wtri_track *const track = step->track;
    struct wtri_lane *const task = track->user.pointer;
    const bool is_new_request =
        step->kind == WTRI_STEP_BEGIN && track->depth == 1 && !track->is_switched;
    if (!task->flow || is_new_request) {
        task->flow = ++viewer->flows;
        task->last_tid = thread->ids.tid;
    }
    const bool is_switch = step->info->role == WTRI_ROLE_TASK_SWITCH;
    const bool has_moved = task->last_tid != thread->ids.tid;
    if (has_moved && !task->is_last_drawn)
        draw_visit(viewer, track);
    task->last_tid = thread->ids.tid;
    task->last_time = step->time;
    task->is_last_drawn = is_switch;
    if (has_moved && !is_switch)
        draw_visit(viewer, track);
}

static int draw_record(struct viewer *viewer, const struct wtri_step *step)
{
    struct wtri_lane *const thread = wtri_lane_of_track(&viewer->lanes, step->stream, step->time);
    struct wtri_lane *const lane = wtri_lane_of_track(&viewer->lanes, step->track, step->time);
    if (!thread || !lane)
        return -ENOMEM;
    const bool is_switch = step->info->role == WTRI_ROLE_TASK_SWITCH;
    if (!is_switch)
        wtri_lane_show(&viewer->lanes, step->track, step->time);
    if (step->time < step->track->time)
        lane->time = step->time; /* the clock was set back */
    if (step->track->is_task && viewer->output.format->has_flows)
        follow_task(viewer, thread, step);
    if (wtr_record_kind(step->record) == WTR_KIND_COUNTER) {
        struct wtri_fields quantities;
        quantities.count = 0;
        wtri_fields_add_quantities(&quantities, step->record);
        if (quantities.count > 0)
            return draw_counter(viewer, lane, step, &quantities);
    }
    draw_step(viewer, is_switch ? thread : lane, step, is_switch ? lane->flow : 0);
    return 0;
}

/* Draws what is not a record of the program's. */
static int draw_other(struct viewer *viewer, const struct wtri_step *step)
{
    const int64_t start = step->wait ? step->wait->start : step->time;
    const bool is_on_own_stream =
        step->track == step->stream && (step->kind != WTRI_STEP_LOSS || step->track->user.pointer);
    struct wtri_lane *const lane = (is_on_own_stream ? wtri_lane_of_thread : wtri_lane_of_track)(
        &viewer->lanes, step->track, start);
    if (!lane)
        return -ENOMEM;
    wtri_lane_show(&viewer->lanes, step->track, start);
    if (step->wait)
        draw_wait(viewer, lane, step);
    else if (step->kind == WTRI_STEP_LOSS)
        draw_gap(viewer, lane, step);
    else
        draw_step(viewer, lane, step, 0);
    return viewer->symbols.error;
}

/* Whether the step adds nothing to the slice of a wait, or to the name of a lane. */
static bool is_redundant(const struct wtri_step *step)
{
    if (step->kind == WTRI_STEP_BEGIN || wtri_step_closes_span(step))
        return wtri_span_is_off_cpu(step->track->innermost);
    const enum wtri_record_role role = step->record ? step->info->role : WTRI_ROLE_EVENT;
    return role == WTRI_ROLE_ON_CPU || role == WTRI_ROLE_SWITCH_STACK ||
           role == WTRI_ROLE_TASK_NAME;
}

int wtri_viewer_step(const struct wtri_step *step, void *state)
{
    struct viewer *const viewer = state;
    int error = 0;
    if (step->kind == WTRI_STEP_EVICT)
        wtri_lane_release(step->track);
    else if (step->kind == WTRI_STEP_RENAME)
        wtri_lane_rename(&viewer->lanes, step->track, step->time);
    else if (!is_redundant(step))
        error = step->record && step->info->role < WTRI_ROLE_NOTE ? draw_record(viewer, step)
                                                                  : draw_other(viewer, step);
    return error ? error : viewer->output.printer.writer.error;
}

int wtri_viewer_open(const struct wtri_viewer_format *format, const wtr_reader *reader, int fd,
                     void **state)
{
    struct viewer *const viewer = *state = calloc(1, sizeof *viewer);
    if (!viewer)
        return -ENOMEM;
    viewer->output.format = format;
    viewer->lanes.output = &viewer->output;
    viewer->symbols.reader = reader;
    viewer->output.printer.writer.fd = fd;
    return 0;
}

int wtri_viewer_close(void *state)
{
    struct viewer *const viewer = state;
    struct wtri_bufwriter *const writer = &viewer->output.printer.writer;
    if (viewer->output.format->put_end) {
        struct wtri_text text;
        do {
            text = wtri_bufwriter_text(writer);
            viewer->output.format->put_end(&viewer->output, &text);
        } while (!wtri_bufwriter_commit(writer, &text));
    }
    const int error = wtri_printer_close(&viewer->output.printer);
    wtri_table_free(&viewer->series);
    wtri_symbols_free(&viewer->symbols);
    free(viewer);
    return error;
}
