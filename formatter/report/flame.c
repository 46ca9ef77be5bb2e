#include "report/flame.h"

#include <errno.h>
#include <stdlib.h>

static __attribute__((noinline)) struct wtri_flame_node *
find_child(struct wtri_flame *flame, struct wtri_flame_node *parent, const char *name, bool is_span)
{
    const void *const key[] = {parent, name};
    struct wtri_flame_node *node = wtri_table_find(&flame->nodes, key, sizeof key);
    if (!node && (parent->depth == WTRI_FLAME_DEPTH || flame->nodes.count == WTRI_FLAME_NODES)) {
        flame->is_full = true;
        return parent;
    }
    if (!node && (node = wtri_table_add(&flame->nodes, key, sizeof key, sizeof *node)))
        *node = (struct wtri_flame_node){
            parent, .name = name, .depth = (uint16_t)(parent->depth + 1), .is_span = is_span};
    return parent->latest = node;
}

/* Returns NULL if out of memory, or if the parent is NULL. */
static inline struct wtri_flame_node *
child_of(struct wtri_flame *flame, struct wtri_flame_node *parent, const char *name, bool is_span)
{
    if (WTRI_UNLIKELY(!parent))
        return NULL;
    return parent->latest && parent->latest->name == name
               ? parent->latest
               : find_child(flame, parent, name, is_span);
}

/* The node of an open span in the tree of spans, or the root for NULL. */
static struct wtri_flame_node *node_of(struct wtri_flame *flame, const struct wtri_span *span)
{
    struct wtri_flame_node *node = &flame->spans.root;
    size_t count = 0;
    for (; span; span = span->outer) {
        const size_t slot = span->number % WTRI_FLAME_RECENT_SPANS;
        if (flame->recent[slot].node && flame->recent[slot].number == span->number) {
            node = flame->recent[slot].node;
            break;
        }
        flame->path[count++] = span;
    }
    while (count > 0) {
        span = flame->path[--count];
        node = child_of(flame, node, span->info->display->title, true);
        flame->recent[span->number % WTRI_FLAME_RECENT_SPANS].number = span->number;
        flame->recent[span->number % WTRI_FLAME_RECENT_SPANS].node = node;
    }
    return node;
}

int wtri_flame_add_span(struct wtri_flame *flame, const struct wtri_step *end)
{
    const struct wtri_span *const span = end->track->innermost;
    if (wtri_span_is_off_cpu(span))
        return 0;
    struct wtri_flame_node *const node =
        child_of(flame, node_of(flame, span->outer), span->info->display->title, true);
    if (WTRI_UNLIKELY(!node))
        return -ENOMEM;
    node->weight += end->self_time;
    return 0;
}

struct wtri_flame_tree *wtri_flame_expect(struct wtri_flame *flame, const char *event,
                                          uint64_t samples)
{
    struct wtri_flame_tree *const tree =
        wtri_table_find_or_add(&flame->events, event, strlen(event) + 1, sizeof *tree);
    if (tree) {
        tree->root.name = (const char *)wtri_table_key(tree).at;
        tree->is_time = wtri_is_clock_event(event);
        tree->expected += samples;
    }
    return tree;
}

/* By a hash of the sample's number, since a fixed stride could fall in step with the threads. */
static bool is_picked(struct wtri_flame_tree *tree)
{
    const uint64_t lot = wtri_table_mix(wtri_table_mix(++tree->seen, 0), 0);
    return tree->expected <= WTRI_FLAME_SAMPLES || lot % tree->expected < WTRI_FLAME_SAMPLES;
}

int wtri_flame_add_sample(struct wtri_flame *flame, struct wtri_flame_tree *tree,
                          const struct wtri_step *step)
{
    struct wtri_sample sample;
    if (!is_picked(tree) || !wtri_sample_decode(step->record, &sample))
        return 0;
    const struct wtri_history *const history = wtri_symbols_history(flame->symbols);
    if (!history)
        return flame->symbols->error;
    struct wtri_flame_node *node = &tree->root;
    size_t count = 0;
    for (const struct wtri_span *span = step->track->innermost; span; span = span->outer)
        if (!wtri_span_is_off_cpu(span))
            flame->path[count++] = span;
    /* Deep spans leave half of the room to the functions. */
    while (count > 0 && node && node->depth < WTRI_FLAME_DEPTH / 2)
        node = child_of(flame, node, flame->path[--count]->info->display->title, true);
    const char *names[2 * WTRI_FLAME_DEPTH];
    for (count = wtri_stack_names(history, step->record, &sample, names, WTRI_COUNT(names));
         count > 0;)
        node = child_of(flame, node, names[--count], false);
    if (!node)
        return -ENOMEM;
    tree->picked++;
    node->weight +=
        tree->expected <= WTRI_FLAME_SAMPLES
            ? sample.period
            : (uint64_t)((long double)sample.period * tree->expected / WTRI_FLAME_SAMPLES);
    return 0;
}

struct ranked {
    struct wtri_flame_node *node;
    double share;
    size_t age;
};

/* A parent has at least its child's share, so it comes first. */
static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *const a = first;
    const struct ranked *const b = second;
    if (a->node->depth == 0 || b->node->depth == 0 || a->share == b->share)
        return (a->age > b->age) - (a->age < b->age);
    return a->share > b->share ? -1 : 1;
}

/* Lists all nodes, each after its parent, with their whole weights and shares. */
static size_t list_nodes(struct wtri_flame *flame, struct ranked *list)
{
    size_t count = 0;
    for (struct wtri_flame_tree *tree = wtri_table_first(&flame->events); tree;
         tree = wtri_table_next(tree))
        list[count++].node = &tree->root;
    list[count++].node = &flame->spans.root;
    for (struct wtri_flame_node *node = wtri_table_first(&flame->nodes); node;
         node = wtri_table_next(node))
        list[count++].node = node;
    for (size_t i = count; i-- > 0;) {
        list[i].node->index = (uint32_t)(list[i].age = i);
        if (list[i].node->parent)
            list[i].node->parent->weight += list[i].node->weight;
    }
    for (size_t i = 0; i < count; i++) {
        const struct wtri_flame_node *const parent = list[i].node->parent;
        const double part =
            parent ? (double)list[i].node->weight / (double)wtri_max(parent->weight, 1) : 1;
        list[i].share = parent ? list[parent->index].share * (part < 1 ? part : 1) : 1;
    }
    return count;
}

int wtri_flame_finish(struct wtri_flame *flame)
{
    const size_t most = flame->events.count + 1 + flame->nodes.count;
    struct ranked *const list = calloc(most, sizeof *list);
    flame->spans.is_time = true;
    if (list && (flame->sorted = calloc(most, sizeof(void *)))) {
        qsort(list, list_nodes(flame, list), sizeof *list, compare_ranked);
        for (size_t i = 0; i < most; i++) {
            list[i].node->index = (uint32_t)flame->count;
            if (list[i].share > 0)
                flame->sorted[flame->count++] = list[i].node;
        }
    }
    free(list);
    return flame->sorted ? 0 : -ENOMEM;
}

void wtri_flame_free(struct wtri_flame *flame)
{
    wtri_table_free(&flame->events);
    wtri_table_free(&flame->nodes);
    free(flame->sorted);
}
