/*
 * An interval tree. The regions are sorted by start and time, and the array is read as a balanced
 * tree whose root is its middle. Each node has the bounds of its subtree, so even an address that
 * was reused many times is found quickly.
 */
#include "elf/regions.h"

#include <stdlib.h>

struct node {
    struct wtri_code_region *region;
    uint64_t last_address, earliest, latest, last_until;
};

struct search {
    uint64_t address, ticks;
    bool wants_first;
    const struct wtri_code_region *best;
};

static size_t count_of(const struct wtri_regions *regions)
{
    return regions->nodes.size / sizeof(struct node);
}

bool wtri_regions_add(struct wtri_regions *regions, struct wtri_code_region *region)
{
    const struct node node = {.region = region};
    const bool is_added =
        wtri_buffer_append(&regions->nodes, &node, sizeof node, &wtri_libc_allocator);
    if (!is_added)
        free(region);
    return is_added;
}

static bool is_later(const struct wtri_code_region *a, const struct wtri_code_region *b)
{
    return a->from != b->from ? a->from > b->from : a->serial > b->serial;
}

static int compare(const void *first, const void *second)
{
    const struct wtri_code_region *const a = ((const struct node *)first)->region;
    const struct wtri_code_region *const b = ((const struct node *)second)->region;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return is_later(a, b) - is_later(b, a);
}

/* NOLINTBEGIN(misc-no-recursion): the tree is balanced */

static struct node compute_bounds(struct node *nodes, size_t count)
{
    if (count == 0)
        return (struct node){.earliest = UINT64_MAX};
    struct node *const root = &nodes[count / 2];
    const struct wtri_code_region *const own = root->region;
    const struct node left = compute_bounds(nodes, count / 2);
    const struct node right = compute_bounds(root + 1, count - count / 2 - 1);
    root->last_address = wtri_max(own->start + wtri_min(own->size, UINT64_MAX - own->start),
                                  wtri_max(left.last_address, right.last_address));
    root->earliest = wtri_min(own->from, wtri_min(left.earliest, right.earliest));
    root->latest = wtri_max(own->from, wtri_max(left.latest, right.latest));
    root->last_until = wtri_max(own->until, wtri_max(left.last_until, right.last_until));
    return *root;
}

static void visit(struct search *search, const struct node *nodes, size_t count)
{
    if (count == 0)
        return;
    const struct node *const root = &nodes[count / 2];
    const struct wtri_code_region *const own = root->region;
    const struct wtri_code_region *const best = search->best;
    if (root->last_address < search->address || root->earliest > search->ticks ||
        (best && (search->wants_first ? root->earliest > best->from : root->latest < best->from)))
        return;
    const bool may_cover = own->start <= search->address;
    if (may_cover && search->address - own->start < own->size && own->from <= search->ticks &&
        (!best || is_later(own, best) != search->wants_first))
        search->best = own;
    if (search->wants_first)
        visit(search, nodes, count / 2);
    if (may_cover)
        visit(search, root + 1, count - count / 2 - 1);
    if (!search->wants_first)
        visit(search, nodes, count / 2);
}

static const struct wtri_code_region *overlap(const struct node *nodes, size_t count,
                                              uint64_t start, uint64_t size, uint64_t ticks)
{
    if (count == 0)
        return NULL;
    const struct node *const root = &nodes[count / 2];
    const struct wtri_code_region *const own = root->region;
    if (root->last_address <= start || root->earliest > ticks || root->last_until <= ticks)
        return NULL;
    const struct wtri_code_region *const left = overlap(nodes, count / 2, start, size, ticks);
    if (left || (own->start >= start && own->start - start >= size))
        return left;
    if (own->from <= ticks && ticks < own->until && own->start != start &&
        own->size > (own->start < start ? start - own->start : 0))
        return own;
    return overlap(root + 1, count - count / 2 - 1, start, size, ticks);
}

/* NOLINTEND(misc-no-recursion) */

void wtri_regions_index(struct wtri_regions *regions)
{
    if (regions->indexed == count_of(regions))
        return;
    regions->indexed = count_of(regions);
    qsort(regions->nodes.bytes, regions->indexed, sizeof(struct node), compare);
    compute_bounds((struct node *)regions->nodes.bytes, regions->indexed);
}

static const struct wtri_code_region *find(const struct wtri_regions *regions, struct search search)
{
    visit(&search, (const struct node *)regions->nodes.bytes, regions->indexed);
    return search.best;
}

const struct wtri_code_region *wtri_regions_latest(const struct wtri_regions *regions,
                                                   uint64_t address, uint64_t ticks)
{
    return find(regions, (struct search){address, ticks, false, NULL});
}

const struct wtri_code_region *wtri_regions_first(const struct wtri_regions *regions,
                                                  uint64_t address)
{
    return find(regions, (struct search){address, UINT64_MAX, true, NULL});
}

const struct wtri_code_region *wtri_regions_overlap(const struct wtri_regions *regions,
                                                    uint64_t start, uint64_t size, uint64_t ticks)
{
    return size > 0 ? overlap((const struct node *)regions->nodes.bytes, regions->indexed, start,
                              size, ticks)
                    : NULL;
}

void wtri_regions_free(struct wtri_regions *regions)
{
    for (size_t i = 0; i < count_of(regions); i++)
        free(((struct node *)regions->nodes.bytes)[i].region);
    wtri_buffer_free(&regions->nodes, &wtri_libc_allocator);
}
