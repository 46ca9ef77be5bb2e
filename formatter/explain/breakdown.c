/*
 * Each open span inside a wanted instance has a frame, and each such instance a ledger. A span
 * enters its own time into the ledger when it ends. Instances nest in recursion: the inner one's
 * ledger is then added to the outer one's, so a step costs the same at any depth.
 *
 * A pause stops its whole process from a thread of its own. It is entered as if it were a child of
 * every span that was innermost at the time.
 */
#include "explain/breakdown.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LEAST_OVERLAP = 64 /* one part in this many of an instance; less is not kept */
};

/* What an instance has spent in the spans of one type. */
struct account {
    const struct wtri_span_type *type;
    uint64_t calls;
    uint64_t own_time[WTRI_ACTIVITIES];
    uint64_t open, open_since, inside; /* the time inside them, however they nest */
};

struct ledger {
    struct wtri_instance *instance;
    struct wtri_table accounts; /* by type */
    struct account *recent[64]; /* a direct-mapped cache of those */
    struct wtri_table placed;   /* of wtri_time_part, from samples and stacks */
    uint64_t covered[];         /* of each watched type, at the start */
};

struct pause_sum {
    uint64_t time, count;
};

/* The pauses of one process. */
struct pauses {
    const struct wtri_span_type *type; /* of the latest */
    uint64_t open, open_since;
    struct pause_sum ended;
};

struct frame {
    struct ledger *ledger;   /* of the innermost wanted instance, which may be this span */
    struct account *account; /* in that ledger */
    bool is_instance;
    uint64_t inner_waited[WTRI_WAIT_KINDS]; /* in the spans inside it that have ended */
    struct pause_sum inner_paused;          /* in the spans inside it that have ended */
    struct pause_sum paused_before;
    struct frame *next, *next_spare;
};

static struct frame *frame_of(const struct wtri_span *span)
{
    return span ? span->user.pointer : NULL;
}

static uint64_t covered_until(const struct wtri_span_type *type, uint64_t clock)
{
    return type->covered + (type->open > 0 ? clock - type->open_since : 0);
}

static struct pause_sum paused_until(const struct wtri_traced_process *process, uint64_t clock)
{
    const struct pauses *const pauses = process->user.pointer;
    if (WTRI_LIKELY(!pauses))
        return (struct pause_sum){0};
    return (struct pause_sum){pauses->ended.time +
                                  (pauses->open > 0 ? clock - pauses->open_since : 0),
                              pauses->ended.count};
}

static __attribute__((noinline)) bool follow_pause(struct wtri_breakdown *breakdown,
                                                   const struct wtri_step *step,
                                                   const struct wtri_span_type *type)
{
    struct wtri_traced_process *const process = step->track->process;
    struct pauses *const pauses = process->user.pointer =
        wtri_table_find_or_add(&breakdown->pauses, &process, sizeof(void *), sizeof *pauses);
    if (!pauses)
        return false;
    pauses->type = type;
    if (step->kind == WTRI_STEP_BEGIN) {
        if (pauses->open++ == 0)
            pauses->open_since = breakdown->clock;
    } else if (--pauses->open == 0) {
        pauses->ended.time += breakdown->clock - pauses->open_since;
        pauses->ended.count++;
    }
    return true;
}

static bool add_placed(struct ledger *ledger, struct wtri_time_part part)
{
    const uintptr_t key[] = {(uintptr_t)part.type, part.activity, (uintptr_t)part.place};
    struct wtri_time_part *const sum =
        wtri_table_find_or_add(&ledger->placed, key, sizeof key, sizeof *sum);
    if (!sum)
        return false;
    part.time += sum->time;
    part.count += sum->count;
    *sum = part;
    return true;
}

static inline struct account *get_account(struct ledger *ledger, const struct wtri_span_type *type)
{
    struct account **const recent = &ledger->recent[type->index % WTRI_COUNT(ledger->recent)];
    if (*recent && (*recent)->type == type)
        return *recent;
    if ((*recent =
             wtri_table_find_or_add(&ledger->accounts, &type, sizeof(void *), sizeof **recent)))
        (*recent)->type = type;
    return *recent;
}

/* Returns NULL if out of memory. */
static inline struct account *enter(struct ledger *ledger, const struct wtri_span_type *type,
                                    uint64_t clock)
{
    struct account *const account = get_account(ledger, type);
    if (account && account->open++ == 0)
        account->open_since = clock;
    return account;
}

static uint64_t time_inside(const struct account *account, uint64_t clock)
{
    return account ? account->inside + (account->open > 0 ? clock - account->open_since : 0) : 0;
}

static void free_ledger(struct ledger *ledger)
{
    wtri_table_free(&ledger->accounts);
    wtri_table_free(&ledger->placed);
    free(ledger);
}

/* The instance is inside itself and the spans around it from its start to its end. */
static __attribute__((noinline)) bool open_ledger(struct wtri_breakdown *breakdown,
                                                  const struct wtri_span *span, struct frame *frame)
{
    struct ledger *const ledger =
        calloc(1, sizeof *ledger + breakdown->watched_count * sizeof *ledger->covered);
    if (!ledger)
        return false;
    frame->ledger = ledger;
    frame->is_instance = true;
    ledger->instance = breakdown->wanted[breakdown->begun++];
    for (size_t i = 0; i < breakdown->watched_count; i++)
        ledger->covered[i] = covered_until(breakdown->watched[i], breakdown->clock);
    for (const struct wtri_span *outer = span->outer; outer; outer = outer->outer)
        if (!enter(ledger, wtri_span_type_of(breakdown->types, outer), breakdown->clock))
            return false;
    frame->account = enter(ledger, wtri_span_type_of(breakdown->types, span), breakdown->clock);
    return frame->account != NULL;
}

static bool store_overlaps(const struct wtri_breakdown *breakdown, const struct ledger *ledger)
{
    struct wtri_instance *const instance = ledger->instance;
    struct wtri_overlap overlaps[WTRI_WATCHED_MAX];
    size_t count = 0;
    for (size_t i = 0; i < breakdown->watched_count; i++) {
        const struct wtri_span_type *const type = breakdown->watched[i];
        const uint64_t covered = covered_until(type, breakdown->clock) - ledger->covered[i];
        if (covered <= instance->duration / LEAST_OVERLAP)
            continue;
        const uint64_t inside = time_inside(
            wtri_table_find(&ledger->accounts, &type, sizeof(void *)), breakdown->clock);
        overlaps[count++] = (struct wtri_overlap){type, inside, covered - inside, type->periods};
    }
    if (!(instance->overlaps = calloc(count + 1, sizeof *overlaps)))
        return false;
    memcpy(instance->overlaps, overlaps, count * sizeof *overlaps);
    instance->overlap_count = count;
    return true;
}

static bool store_parts(const struct ledger *ledger)
{
    struct wtri_buffer parts = {0};
    bool has_memory = true;
    for (const struct account *account = wtri_table_first(&ledger->accounts); account;
         account = wtri_table_next(account)) {
        uint64_t calls = account->calls; /* they go with the type's first part */
        for (enum wtri_activity activity = 0; activity < WTRI_ACTIVITIES; activity++) {
            const struct wtri_time_part part = {account->type, NULL, account->own_time[activity],
                                                calls, activity};
            if (part.time == 0)
                continue;
            has_memory &= wtri_buffer_append(&parts, &part, sizeof part, &wtri_libc_allocator);
            calls = 0;
        }
    }
    for (const struct wtri_time_part *part = wtri_table_first(&ledger->placed); part;
         part = wtri_table_next(part))
        has_memory &= wtri_buffer_append(&parts, part, sizeof *part, &wtri_libc_allocator);
    struct wtri_instance *const instance = ledger->instance;
    instance->parts = has_memory ? malloc(parts.size + 1) : NULL;
    if (instance->parts && parts.size > 0) {
        memcpy(instance->parts, parts.bytes, parts.size);
        instance->part_count = parts.size / sizeof *instance->parts;
    }
    wtri_buffer_free(&parts, &wtri_libc_allocator);
    return instance->parts != NULL;
}

static bool add_ledger(struct ledger *outer, const struct ledger *inner, uint64_t clock)
{
    for (const struct wtri_time_part *part = wtri_table_first(&inner->placed); part;
         part = wtri_table_next(part))
        if (!add_placed(outer, *part))
            return false;
    for (const struct account *from = wtri_table_first(&inner->accounts); from;
         from = wtri_table_next(from)) {
        struct account *const to = get_account(outer, from->type);
        if (!to)
            return false;
        to->calls += from->calls;
        to->inside += to->open == 0 ? time_inside(from, clock) : 0;
        for (size_t i = 0; i < WTRI_ACTIVITIES; i++)
            to->own_time[i] += from->own_time[i];
    }
    return true;
}

static __attribute__((noinline)) int close_ledger(struct wtri_breakdown *breakdown,
                                                  struct frame *frame, const struct frame *outer)
{
    struct ledger *const ledger = frame->ledger;
    const bool has_memory = store_parts(ledger) && store_overlaps(breakdown, ledger) &&
                            (!outer || add_ledger(outer->ledger, ledger, breakdown->clock));
    if (breakdown->waterfall && breakdown->waterfall->instance == ledger->instance) {
        wtri_waterfall_finish(breakdown->waterfall);
        breakdown->waterfall = NULL;
    }
    free_ledger(ledger);
    frame->is_instance = false;
    return has_memory ? ++breakdown->ended == breakdown->wanted_count : -ENOMEM;
}

static struct frame *take_frame(struct wtri_breakdown *breakdown)
{
    struct frame *frame = breakdown->spare_frames;
    if (WTRI_LIKELY(frame)) {
        breakdown->spare_frames = frame->next_spare;
        memset(frame->inner_waited, 0, sizeof frame->inner_waited);
    } else if ((frame = calloc(1, sizeof *frame))) {
        frame->next = breakdown->frames;
        breakdown->frames = frame;
    }
    return frame;
}

static bool is_wanted(const struct wtri_breakdown *breakdown, const struct wtri_span *span)
{
    return breakdown->begun < breakdown->wanted_count &&
           breakdown->wanted[breakdown->begun]->number == span->number &&
           breakdown->wanted[breakdown->begun]->start == span->entry.time;
}

static int begin_span(struct wtri_breakdown *breakdown, const struct wtri_track *track,
                      struct wtri_span_type *type)
{
    struct wtri_span *const span = track->innermost;
    if (type->open++ == 0) {
        type->open_since = breakdown->clock;
        type->periods++;
    }
    const struct frame *const outer = frame_of(span->outer);
    const bool is_instance = type->is_target && is_wanted(breakdown, span);
    if (WTRI_LIKELY(!outer && !is_instance))
        return 0;
    struct frame *const frame = span->user.pointer = take_frame(breakdown);
    if (WTRI_UNLIKELY(!frame))
        return -ENOMEM;
    frame->inner_paused = (struct pause_sum){0};
    frame->paused_before = paused_until(track->process, breakdown->clock);
    if (WTRI_UNLIKELY(is_instance))
        return open_ledger(breakdown, span, frame) ? 0 : -ENOMEM;
    frame->ledger = outer->ledger;
    frame->account = enter(outer->ledger, type, breakdown->clock);
    return frame->account ? 0 : -ENOMEM;
}

/*
 * Whether the trace shows which thread worked on the span all along. Without task switches it does
 * not for a task that changed threads, or that shared its thread with other tasks.
 */
static bool has_known_thread(const struct wtri_step *end)
{
    const struct wtri_track *const track = end->track;
    return !track->is_task || track->is_switched ||
           (track->innermost->entry.thread == &end->stream->identity->thread &&
            wtri_thread_track(end->stream->thread) == track);
}

static void add_inner_pauses(struct frame *outer, struct pause_sum sum)
{
    if (outer) {
        outer->inner_paused.time += sum.time;
        outer->inner_paused.count += sum.count;
    }
}

/* Enters the pauses in the span's own time. Returns their time, or 0 if out of memory. */
static __attribute__((noinline)) uint64_t add_pauses(const struct frame *frame,
                                                     const struct wtri_step *end, uint64_t clock)
{
    const struct pauses *const pauses = end->track->process->user.pointer;
    const struct pause_sum now = paused_until(end->track->process, clock);
    const struct pause_sum all = {now.time - frame->paused_before.time,
                                  now.count - frame->paused_before.count};
    const uint64_t time = wtri_min(end->self_time, all.time - frame->inner_paused.time);
    add_inner_pauses(frame_of(end->track->innermost->outer), all);
    struct account *const account = time > 0 && !frame->account->type->is_pause
                                        ? get_account(frame->ledger, pauses->type)
                                        : NULL;
    if (!account)
        return 0;
    account->own_time[WTRI_ACTIVITY_BLOCKED] += time;
    account->calls += all.count - frame->inner_paused.count;
    return time;
}

static void add_own_time(const struct frame *frame, const struct wtri_step *end, uint64_t clock)
{
    const struct wtri_span *const span = end->track->innermost;
    struct frame *const outer = frame_of(span->outer);
    const bool is_followed = has_known_thread(end);
    uint64_t paused = end->track->process->user.pointer ? add_pauses(frame, end, clock) : 0;
    uint64_t rest = end->self_time - paused;
    for (size_t kind = 0; kind < WTRI_WAIT_KINDS; kind++) {
        if (WTRI_LIKELY(span->waited[kind] == 0))
            continue;
        const uint64_t own = is_followed ? span->waited[kind] - frame->inner_waited[kind] : 0;
        /* A thread that a pause has stopped is not preempted, but shows as one of the others. */
        const uint64_t in_pause = kind == WTRI_PREEMPTED ? 0 : wtri_min(own, paused);
        const uint64_t waited = wtri_min(rest, own - in_pause);
        frame->account->own_time[kind] += waited;
        paused -= in_pause;
        rest -= waited;
        if (outer)
            outer->inner_waited[kind] += span->waited[kind];
    }
    const enum wtri_activity activity = !is_followed ? WTRI_ACTIVITY_HANDED_OFF
                                        : end->track->process->has_cpu_switches
                                            ? WTRI_ACTIVITY_RUNNING
                                            : WTRI_ACTIVITY_UNKNOWN;
    frame->account->own_time[activity] += rest;
    frame->account->calls++;
}

/* As in the engine, the own time of a span that has no exit goes to the span around it. */
static int end_span(struct wtri_breakdown *breakdown, const struct wtri_step *step,
                    struct wtri_span_type *type)
{
    const struct wtri_span *const span = step->track->innermost;
    struct frame *const frame = frame_of(span);
    if (--type->open == 0)
        type->covered += breakdown->clock - type->open_since;
    if (WTRI_LIKELY(!frame))
        return 0;
    struct frame *const outer = frame_of(span->outer);
    if (step->kind == WTRI_STEP_END)
        add_own_time(frame, step, breakdown->clock);
    for (size_t kind = 0; step->kind == WTRI_STEP_CUT && outer && kind < WTRI_WAIT_KINDS; kind++)
        outer->inner_waited[kind] += frame->inner_waited[kind];
    if (step->kind == WTRI_STEP_CUT)
        add_inner_pauses(outer, frame->inner_paused);
    frame->next_spare = breakdown->spare_frames;
    breakdown->spare_frames = frame;
    if (--frame->account->open == 0)
        frame->account->inside += breakdown->clock - frame->account->open_since;
    return WTRI_UNLIKELY(frame->is_instance) ? close_ledger(breakdown, frame, outer) : 0;
}

static int follow_span(struct wtri_breakdown *breakdown, const struct wtri_step *step)
{
    struct wtri_span *const span = step->track->innermost;
    struct wtri_span_type *const type = wtri_span_type_of(breakdown->types, span);
    if (WTRI_UNLIKELY(!type))
        return -ENOMEM;
    if (WTRI_LIKELY(step->kind != WTRI_STEP_CUT)) {
        if (WTRI_LIKELY(step->time > breakdown->time))
            breakdown->clock += (uint64_t)step->time - (uint64_t)breakdown->time;
        breakdown->time = step->time;
    }
    if (WTRI_UNLIKELY(type->is_pause) && !follow_pause(breakdown, step, type))
        return -ENOMEM;
    if (WTRI_UNLIKELY(breakdown->waterfall))
        wtri_waterfall_add_span(breakdown->waterfall, step, type);
    return step->kind == WTRI_STEP_BEGIN ? begin_span(breakdown, step->track, type)
                                         : end_span(breakdown, step, type);
}

/* Adds what a sample, or the stack of a wait, says about the span that it fell in. */
static __attribute__((noinline)) int add_place(struct wtri_breakdown *breakdown,
                                               const struct wtri_step *step)
{
    const struct frame *const frame = frame_of(step->track->innermost);
    if (!frame)
        return 0;
    struct wtri_time_part part = {frame->account->type, NULL, step->duration, 1,
                                  WTRI_ACTIVITY_RUNNING};
    if (step->kind == WTRI_STEP_WAIT) {
        part.activity = (enum wtri_activity)step->wait->kind;
        part.place = wtri_place_of_wait(breakdown->places, step->wait);
        if (breakdown->waterfall && !breakdown->places->error)
            wtri_waterfall_add_wait(breakdown->waterfall, step, part.place);
    } else if (breakdown->timing &&
               strcmp(step->record->tracepoint->label, breakdown->timing->label) == 0) {
        part.place = wtri_place_of_sample(breakdown->places, step->record, &part.time);
    }
    return part.place && !add_placed(frame->ledger, part) ? -ENOMEM : breakdown->places->error;
}

int wtri_breakdown_step(const struct wtri_step *step, void *breakdown)
{
    switch (step->kind) {
    case WTRI_STEP_BEGIN:
    case WTRI_STEP_END:
    case WTRI_STEP_CUT:
        return follow_span(breakdown, step);
    case WTRI_STEP_WAIT:
        return add_place(breakdown, step);
    case WTRI_STEP_OTHER:
        return step->info->role == WTRI_ROLE_SAMPLE ? add_place(breakdown, step) : 0;
    default:
        return 0;
    }
}

int wtri_breakdown_check(const struct wtri_breakdown *breakdown)
{
    return breakdown->ended < breakdown->wanted_count
               ? wtri_source_fail(NULL, -ESTALE, "an input changed while it was read; use a copy")
               : 0;
}

void wtri_breakdown_free(struct wtri_breakdown *breakdown)
{
    for (struct frame *frame; (frame = breakdown->frames); free(frame)) {
        breakdown->frames = frame->next;
        if (frame->is_instance)
            free_ledger(frame->ledger);
    }
    wtri_table_free(&breakdown->pauses);
}
