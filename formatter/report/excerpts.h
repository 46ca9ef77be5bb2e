/*
 * Copies what happened during some instances of spans, for their waterfalls: the longest spans and
 * waits inside each, its most telling events, and what was open on other tracks.
 *
 * Hundreds of instances are followed in one pass, and some last as long as the trace. So nothing is
 * done until a span ends, when one comparison shows that it is too short to matter. The waterfall
 * of `explain`, which follows one instance, can afford a row for each step instead.
 */
#ifndef WTRI_REPORT_EXCERPTS_H
#define WTRI_REPORT_EXCERPTS_H

#include "explain/instance.h"

enum {
    WTRI_MARK_TEXT_SIZE = 200,
    WTRI_EXCERPT_TEXT_SIZE = 1000,
    WTRI_EXCERPT_OUTER = 4
};

/* One span, wait or event. Texts are as wtri_escape_cut gives them. */
struct wtri_mark {
    enum wtri_mark_kind {
        WTRI_MARK_SPAN,
        WTRI_MARK_UNFINISHED, /* a span without an exit */
        WTRI_MARK_WAIT,
        WTRI_MARK_EVENT
    } kind;
    const char *name;                    /* a title, or the kind of wait */
    const struct wtri_code_place *place; /* where a wait began, or NULL */
    uint64_t weight;                     /* the lightest mark makes room for a heavier one */
    uint64_t order;                      /* of marks that begin at one time and depth */
    int64_t start;
    uint64_t duration;
    uint32_t depth; /* on its track, from 1 */
    uint32_t pid;
    uint64_t tid, task;
    char thread[WTRI_NAME_SIZE];
    char text[WTRI_MARK_TEXT_SIZE];
};

struct wtri_marks {
    struct wtri_buffer items;
    uint64_t floor; /* the weight of the lightest once there is no room; until then 0 */
    uint64_t seen;  /* how many there are in the trace; not counted for other tracks */
};

struct wtri_excerpt {
    struct wtri_instance *instance; /* set by the owner; the rest starts as zeros */

    struct wtri_mark own; /* the instance itself */
    char entry[WTRI_EXCERPT_TEXT_SIZE], exit[WTRI_EXCERPT_TEXT_SIZE];
    const char *outer[WTRI_EXCERPT_OUTER]; /* the spans around it, innermost first */
    struct wtri_marks inside, events, elsewhere;

    /* For finding the excerpts that a step concerns. */
    const struct wtri_track *track;
    struct wtri_excerpt *enclosing; /* the next open one on that track */
    struct wtri_excerpt *next;      /* in the list of open or of closed ones */
};

struct wtri_excerpts {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_excerpt **wanted; /* by the rising numbers of their instances */
    size_t wanted_count;
    struct wtri_places *places;

    size_t begun;
    uint64_t marks;                        /* so far */
    struct wtri_table innermost;           /* from a track to its innermost open excerpt */
    const struct wtri_track *cached_track; /* the latest look-up in that table, or NULL */
    struct wtri_excerpt *cached;
    struct wtri_excerpt *open;   /* shortest first */
    struct wtri_excerpt *closed; /* latest first */
};

int wtri_excerpts_open(struct wtri_excerpts *excerpts, const struct wtri_track *track);
int wtri_excerpts_add(struct wtri_excerpts *excerpts, const struct wtri_step *step);

/* Returns 0 or a negative errno. Names point into the engine. */
static inline int wtri_excerpts_step(struct wtri_excerpts *excerpts, const struct wtri_step *step)
{
    if (step->kind != WTRI_STEP_BEGIN)
        return wtri_excerpts_add(excerpts, step);
    return WTRI_UNLIKELY(excerpts->begun < excerpts->wanted_count &&
                         excerpts->wanted[excerpts->begun]->instance->number ==
                             step->track->innermost->number)
               ? wtri_excerpts_open(excerpts, step->track)
               : 0;
}

/* Sorts all marks by their start. Call it after the pass. */
void wtri_excerpts_finish(struct wtri_excerpts *excerpts);

/* Frees the marks of the wanted excerpts too. */
void wtri_excerpts_free(struct wtri_excerpts *excerpts);

static inline size_t wtri_marks_count(const struct wtri_marks *marks)
{
    return marks->items.size / sizeof(struct wtri_mark);
}

static inline struct wtri_mark *wtri_marks_at(const struct wtri_marks *marks, size_t index)
{
    return (struct wtri_mark *)marks->items.bytes + index;
}

#endif
