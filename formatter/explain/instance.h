/* What is remembered of one instance of the span that is being explained. */
#ifndef WTRI_EXPLAIN_INSTANCE_H
#define WTRI_EXPLAIN_INSTANCE_H

#include "explain/places.h"
#include "explain/types.h"

/* What a span does in its own time. The first are the kinds of waits. */
enum wtri_activity {
    WTRI_ACTIVITY_BLOCKED = WTRI_BLOCKED,
    WTRI_ACTIVITY_PREEMPTED = WTRI_PREEMPTED,
    WTRI_ACTIVITY_ASLEEP = WTRI_ASLEEP,
    WTRI_ACTIVITY_RUNNING = WTRI_WAIT_KINDS,
    WTRI_ACTIVITY_UNKNOWN,    /* for lack of context switches */
    WTRI_ACTIVITY_HANDED_OFF, /* unknown for lack of task switches */
    WTRI_ACTIVITIES
};

/* "running", "blocked" and the like, or NULL if it is not known. */
static inline const char *wtri_activity_name(enum wtri_activity activity)
{
    if (activity < WTRI_ACTIVITY_RUNNING)
        return wtri_wait_name((enum wtri_wait_kind)activity);
    return activity == WTRI_ACTIVITY_RUNNING ? "running" : NULL;
}

/*
 * Time with one innermost span and one activity. An instance's parts without a place add up to its
 * duration. Those with a place are what samples and stacks say about that same time.
 */
struct wtri_time_part {
    const struct wtri_span_type *type;
    const struct wtri_code_place *place;
    uint64_t time;
    uint64_t count; /* of the samples or stacks; without a place, of the spans */
    enum wtri_activity activity;
};

/* How the spans of one type lie against an instance. */
struct wtri_overlap {
    const struct wtri_span_type *type;
    uint64_t inside; /* the time that the instance itself spent in such spans */
    uint64_t beside; /* the rest of the time during which one was open anywhere */
    uint64_t period; /* numbers the latest stretch of time during which one was open */
};

struct wtri_argument {
    const char *name;
    bool is_exit;
    struct wtri_value value; /* a long string is cut; the `word` of a string is a hash of it all */
};

struct wtri_instance {
    uint64_t number; /* as the engine counts spans */
    int64_t start;
    uint64_t duration;
    uint64_t tid;
    size_t size; /* of this allocation */

    /* The second pass fills these in. */
    struct wtri_time_part *parts;
    struct wtri_overlap *overlaps;
    size_t part_count, overlap_count;

    size_t argument_count;
    struct wtri_argument arguments[]; /* the numbers and strings of both ends; their bytes follow */
};

/* Describes the span of an END step. Returns NULL if out of memory. */
struct wtri_instance *wtri_instance_create(const struct wtri_step *end);

/* Accepts NULL. */
void wtri_instance_free(struct wtri_instance *instance);

/* Returns NULL if no span of that type was open during the instance. */
const struct wtri_overlap *wtri_instance_overlap(const struct wtri_instance *instance,
                                                 const struct wtri_span_type *type);

#endif
