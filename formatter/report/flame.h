/*
 * Call trees for flame graphs: one of the spans, and one for each sampled event. As in the folded
 * export, a sample's functions lie on top of the spans that it fell in.
 */
#ifndef WTRI_REPORT_FLAME_H
#define WTRI_REPORT_FLAME_H

#include "spans/profile.h"

enum {
    WTRI_FLAME_DEPTH = 200,     /* what lies deeper counts for the frame at that depth */
    WTRI_FLAME_NODES = 400000,  /* a further frame counts for its caller */
    WTRI_FLAME_SAMPLES = 50000, /* of more, about this many are picked at random */
    WTRI_FLAME_RECENT_SPANS = 4096
};

struct wtri_flame_node {
    struct wtri_flame_node *parent; /* NULL for a root */
    struct wtri_flame_node *latest; /* the child that was asked for last */
    const char *name;
    uint64_t weight; /* its own, and after wtri_flame_finish that of its children too */
    uint32_t index;  /* after wtri_flame_finish, in `sorted` */
    uint16_t depth;
    bool is_span;
};

struct wtri_flame_tree {
    struct wtri_flame_node root; /* it has the event's name, or NULL for the spans */
    bool is_time;                /* weights are nanoseconds, and not counts of the event */
    uint64_t expected;           /* samples in the trace */
    uint64_t seen, picked;
};

struct wtri_flame {
    struct wtri_symbols *symbols; /* set by the owner; the rest starts as zeros */

    struct wtri_flame_tree spans;
    struct wtri_table events; /* of wtri_flame_tree, by title */
    struct wtri_table nodes;  /* by parent and name; a parent is older than its children */
    bool is_full;

    /* After wtri_flame_finish: the roots, and then the largest shares of their trees first. */
    struct wtri_flame_node **sorted;
    size_t count;

    /* A direct-mapped cache from an open span's number to its node. */
    struct {
        uint64_t number;
        struct wtri_flame_node *node;
    } recent[WTRI_FLAME_RECENT_SPANS];
    const struct wtri_span *path[WTRI_DEPTH_MAX];
};

/* Adds to the samples to be expected of an event. Returns its tree, or NULL if out of memory. */
struct wtri_flame_tree *wtri_flame_expect(struct wtri_flame *flame, const char *event,
                                          uint64_t samples);

/* These return 0 or a negative errno. Names point into the engine and the symbols. */
int wtri_flame_add_span(struct wtri_flame *flame, const struct wtri_step *end);
int wtri_flame_add_sample(struct wtri_flame *flame, struct wtri_flame_tree *tree,
                          const struct wtri_step *step);
int wtri_flame_finish(struct wtri_flame *flame);

void wtri_flame_free(struct wtri_flame *flame);

#endif
