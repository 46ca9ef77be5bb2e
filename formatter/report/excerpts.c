#include "report/excerpts.h"

#include "common/util/escape.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INSIDE_MAX = 100,
    EVENTS_MAX = 40,
    ELSEWHERE_MAX = 80,

    /* Of one name on other tracks, so that the many who wait for a lock do not hide its holder. */
    NAMESAKES_MAX = 16,

    RESOLUTION = 256 /* on other tracks, less than one part in this many is not drawn */
};

/* The functions that return an int return 0 or a negative errno. */

/* Renders `first`, and `second` after an arrow. Either may be NULL. */
static void render(char *out, size_t capacity, const wtr_record *first, const wtr_record *second)
{
    char bytes[WTRI_EXCERPT_TEXT_SIZE];
    struct wtri_text text = {bytes, 0, capacity};
    if (first)
        wtri_record_render(first, &text);
    if (second && second->args_size > 0) {
        wtri_text_string(&text, text.size > 0 ? " -> " : "-> ");
        wtri_record_render(second, &text);
    }
    wtri_escape_cut(out, capacity, bytes, wtri_min(text.size, capacity));
}

static int64_t start_of(const struct wtri_step *step)
{
    return step->kind == WTRI_STEP_WAIT    ? step->wait->start
           : step->kind == WTRI_STEP_OTHER ? step->time
                                           : step->track->innermost->entry.time;
}

static const char *name_of(const struct wtri_step *step)
{
    return step->kind == WTRI_STEP_WAIT    ? wtri_wait_name(step->wait->kind)
           : step->kind == WTRI_STEP_OTHER ? step->info->display->title
                                           : step->track->innermost->info->display->title;
}

/* A wait must be in a span. */
static void describe(struct wtri_excerpts *excerpts, struct wtri_mark *mark,
                     const struct wtri_step *step, uint64_t weight)
{
    const struct wtri_track *const track = step->track;
    const bool is_event = step->kind == WTRI_STEP_OTHER;
    const struct wtri_thread *const thread =
        (is_event ? step->record : &track->innermost->entry)->thread;
    *mark = (struct wtri_mark){.name = name_of(step),
                               .weight = weight,
                               .order = excerpts->marks++,
                               .start = start_of(step),
                               .duration = wtri_time_between(start_of(step), step->time),
                               .depth = track->depth + !wtri_step_closes_span(step),
                               .pid = thread->pid,
                               .tid = thread->tid,
                               .task = track->is_task ? track->id : 0};
    (void)snprintf(mark->thread, sizeof mark->thread, "%s", wtri_thread_name(thread));
    if (is_event) {
        mark->kind = WTRI_MARK_EVENT;
        render(mark->text, sizeof mark->text, step->record, NULL);
    } else if (step->kind == WTRI_STEP_WAIT) {
        mark->kind = WTRI_MARK_WAIT;
        mark->place = wtri_place_of_wait(excerpts->places, step->wait);
    } else {
        mark->kind = step->kind == WTRI_STEP_END ? WTRI_MARK_SPAN : WTRI_MARK_UNFINISHED;
        render(mark->text, sizeof mark->text, &track->innermost->entry, step->record);
    }
}

/* Of equally light ones it is the deepest, so that a span is never dropped before its contents. */
static struct wtri_mark *find_lightest(const struct wtri_marks *marks, const char *name,
                                       size_t *count)
{
    struct wtri_mark *lightest = NULL;
    *count = 0;
    for (size_t i = 0; i < wtri_marks_count(marks); i++) {
        struct wtri_mark *const mark = wtri_marks_at(marks, i);
        if (name && mark->name != name)
            continue;
        ++*count;
        if (!lightest || mark->weight < lightest->weight ||
            (mark->weight == lightest->weight && mark->depth > lightest->depth))
            lightest = mark;
    }
    return lightest;
}

/* The weight must be above the floor. */
static __attribute__((noinline)) int keep(struct wtri_excerpts *excerpts, struct wtri_marks *marks,
                                          size_t room, const struct wtri_step *step,
                                          uint64_t weight)
{
    size_t count;
    struct wtri_mark *mark;
    if (wtri_marks_count(marks) == room)
        mark = find_lightest(marks, NULL, &count);
    else if (wtri_buffer_append(&marks->items, &(struct wtri_mark){0}, sizeof *mark,
                                &wtri_libc_allocator))
        mark = wtri_marks_at(marks, wtri_marks_count(marks) - 1);
    else
        return -ENOMEM;
    describe(excerpts, mark, step, weight);
    if (wtri_marks_count(marks) == room)
        marks->floor = find_lightest(marks, NULL, &count)->weight;
    return excerpts->places->error;
}

/*
 * An enclosing excerpt has seen all that the inner one has, so its floor is no lower. An event
 * weighs as much as the silence before it.
 */
static inline int add_inside(struct wtri_excerpts *excerpts, struct wtri_excerpt *excerpt,
                             const struct wtri_step *step, uint64_t weight)
{
    const bool is_event = step->kind == WTRI_STEP_OTHER;
    int error = 0;
    (is_event ? &excerpt->events : &excerpt->inside)->seen++;
    for (; excerpt && !error; excerpt = excerpt->enclosing) {
        struct wtri_marks *const marks = is_event ? &excerpt->events : &excerpt->inside;
        if (WTRI_LIKELY(weight <= marks->floor))
            break;
        error = keep(excerpts, marks, is_event ? EVENTS_MAX : INSIDE_MAX, step, weight);
    }
    return error;
}

static int64_t end_of(const struct wtri_excerpt *excerpt)
{
    return (int64_t)((uint64_t)excerpt->instance->start + excerpt->instance->duration);
}

static uint64_t least_weight(const struct wtri_excerpt *excerpt)
{
    return excerpt->instance->duration / RESOLUTION + 1;
}

/* A span or wait weighs as much as it overlaps the instance. Events only fill what room is left. */
static __attribute__((noinline)) int add_elsewhere(struct wtri_excerpts *excerpts,
                                                   struct wtri_excerpt *excerpt,
                                                   const struct wtri_step *step)
{
    struct wtri_marks *const marks = &excerpt->elsewhere;
    const int64_t start = start_of(step);
    const uint64_t weight =
        step->kind == WTRI_STEP_OTHER
            ? least_weight(excerpt)
            : wtri_time_between(start > excerpt->instance->start ? start : excerpt->instance->start,
                                step->time < end_of(excerpt) ? step->time : end_of(excerpt));
    if (step->track == excerpt->track || weight < least_weight(excerpt) || weight <= marks->floor)
        return 0;
    size_t count;
    struct wtri_mark *const namesake = find_lightest(marks, name_of(step), &count);
    if (count < NAMESAKES_MAX)
        return keep(excerpts, marks, ELSEWHERE_MAX, step, weight);
    if (weight > namesake->weight)
        describe(excerpts, namesake, step, weight);
    return excerpts->places->error;
}

/* The innermost open excerpt on the track, or NULL. */
static inline struct wtri_excerpt *innermost_on(struct wtri_excerpts *excerpts,
                                                const struct wtri_track *track)
{
    if (track != excerpts->cached_track) {
        struct wtri_excerpt *const *const found =
            wtri_table_find(&excerpts->innermost, &track, sizeof(void *));
        excerpts->cached_track = track;
        excerpts->cached = found ? *found : NULL;
    }
    return excerpts->cached;
}

/* Gives a span, wait or event to the excerpts that it may be in, or beside. */
WTRI_INLINE int add(struct wtri_excerpts *excerpts, const struct wtri_step *step)
{
    const int64_t start = start_of(step);
    const uint64_t weight =
        1 +
        wtri_time_between(step->kind == WTRI_STEP_OTHER ? step->track->time : start, step->time);
    struct wtri_excerpt *const innermost = innermost_on(excerpts, step->track);
    int error = innermost ? add_inside(excerpts, innermost, step, weight) : 0;
    for (struct wtri_excerpt *at = excerpts->open; at && weight >= least_weight(at) && !error;
         at = at->next)
        error = at->track == step->track ? 0 : add_elsewhere(excerpts, at, step);
    for (struct wtri_excerpt *at = excerpts->closed; at && end_of(at) > start && !error;
         at = at->next)
        error = add_elsewhere(excerpts, at, step);
    return error;
}

int wtri_excerpts_open(struct wtri_excerpts *excerpts, const struct wtri_track *track)
{
    struct wtri_excerpt *const excerpt = excerpts->wanted[excerpts->begun++];
    struct wtri_excerpt **const innermost =
        wtri_table_find_or_add(&excerpts->innermost, &track, sizeof(void *), sizeof(void *));
    if (!innermost)
        return -ENOMEM;
    excerpt->track = track;
    excerpt->enclosing = *innermost;
    *innermost = excerpt;
    excerpts->cached_track = NULL;
    const struct wtri_span *outer = track->innermost->outer;
    for (size_t i = 0; outer && i < WTRI_EXCERPT_OUTER; outer = outer->outer)
        excerpt->outer[i++] = outer->info->display->title;
    struct wtri_excerpt **link = &excerpts->open;
    while (*link && (*link)->instance->duration < excerpt->instance->duration)
        link = &(*link)->next;
    excerpt->next = *link;
    *link = excerpt;
    return 0;
}

static __attribute__((noinline)) void close_excerpt(struct wtri_excerpts *excerpts,
                                                    const struct wtri_step *step)
{
    const struct wtri_span *const span = step->track->innermost;
    struct wtri_excerpt **const innermost =
        wtri_table_find(&excerpts->innermost, &step->track, sizeof(void *));
    struct wtri_excerpt *const excerpt = *innermost;
    excerpts->cached_track = NULL;
    describe(excerpts, &excerpt->own, step, 0);
    render(excerpt->entry, sizeof excerpt->entry, &span->entry, NULL);
    render(excerpt->exit, sizeof excerpt->exit, step->record, NULL);
    if ((*innermost = excerpt->enclosing)) {
        excerpt->enclosing->inside.seen += excerpt->inside.seen;
        excerpt->enclosing->events.seen += excerpt->events.seen;
    } else {
        wtri_table_remove(&excerpts->innermost, innermost);
    }
    struct wtri_excerpt **link = &excerpts->open;
    while (*link != excerpt)
        link = &(*link)->next;
    *link = excerpt->next;
    excerpt->next = excerpts->closed;
    excerpts->closed = excerpt;
}

int wtri_excerpts_add(struct wtri_excerpts *excerpts, const struct wtri_step *step)
{
    const struct wtri_span *const span = step->track->innermost;
    if (step->kind == WTRI_STEP_END || step->kind == WTRI_STEP_CUT) {
        const struct wtri_excerpt *const innermost = innermost_on(excerpts, step->track);
        if (WTRI_UNLIKELY(innermost && innermost->instance->number == span->number))
            close_excerpt(excerpts, step);
        return wtri_span_is_off_cpu(span) ? 0 : add(excerpts, step);
    }
    const bool is_wait = step->kind == WTRI_STEP_WAIT && span && !wtri_span_is_off_cpu(span);
    const bool is_event =
        step->kind == WTRI_STEP_OTHER &&
        (step->info->role == WTRI_ROLE_EVENT || step->info->role == WTRI_ROLE_KERNEL_EVENT);
    return is_wait || (is_event && excerpts->open) ? add(excerpts, step) : 0;
}

static int compare_marks(const void *first, const void *second)
{
    const struct wtri_mark *const a = first;
    const struct wtri_mark *const b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void sort(const struct wtri_marks *marks)
{
    if (wtri_marks_count(marks) > 1)
        qsort(marks->items.bytes, wtri_marks_count(marks), sizeof(struct wtri_mark), compare_marks);
}

void wtri_excerpts_finish(struct wtri_excerpts *excerpts)
{
    for (size_t i = 0; i < excerpts->wanted_count; i++) {
        sort(&excerpts->wanted[i]->inside);
        sort(&excerpts->wanted[i]->events);
        sort(&excerpts->wanted[i]->elsewhere);
    }
}

void wtri_excerpts_free(struct wtri_excerpts *excerpts)
{
    for (size_t i = 0; i < excerpts->wanted_count; i++) {
        wtri_buffer_free(&excerpts->wanted[i]->inside.items, &wtri_libc_allocator);
        wtri_buffer_free(&excerpts->wanted[i]->events.items, &wtri_libc_allocator);
        wtri_buffer_free(&excerpts->wanted[i]->elsewhere.items, &wtri_libc_allocator);
    }
    wtri_table_free(&excerpts->innermost);
}
