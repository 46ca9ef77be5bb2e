#include "cli/tools/runs.h"

#include <stdlib.h>

enum {
    JOINED_MIN = 1024
};

static int compare(const void *first, const void *second)
{
    const struct wtri_instruction_run *const a = first;
    const struct wtri_instruction_run *const b = second;
    if (a->function != b->function)
        return (uintptr_t)a->function < (uintptr_t)b->function ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->length > b->length) - (a->length < b->length);
}

void wtri_runs_sort(struct wtri_runs *runs)
{
    struct wtri_instruction_run *const all = wtri_runs_begin(runs);
    const size_t count = wtri_runs_count(runs);
    if (count == 0)
        return;
    qsort(all, count, sizeof *all, compare);
    struct wtri_instruction_run *last = all;
    for (const struct wtri_instruction_run *run = all + 1; run < all + count; run++) {
        if (compare(last, run) == 0) {
            last->count += run->count;
            last->order = (uint32_t)wtri_min(last->order, run->order);
        } else {
            *++last = *run;
        }
    }
    runs->joined = (size_t)(last + 1 - all);
    runs->items.size = runs->joined * sizeof *all;
}

static bool append(struct wtri_runs *runs, struct wtri_instruction_run run)
{
    if (wtri_runs_count(runs) >= 2 * wtri_max(runs->joined, JOINED_MIN))
        wtri_runs_sort(runs);
    return wtri_buffer_append(&runs->items, &run, sizeof run, &wtri_libc_allocator);
}

bool wtri_runs_add(struct wtri_runs *runs, struct wtri_instruction_run run, size_t *hint)
{
    if (*hint >= wtri_runs_count(runs) || compare(wtri_runs_begin(runs) + *hint, &run) != 0) {
        run.count = 0;
        run.order = runs->added++;
        if (!append(runs, run))
            return false;
        *hint = wtri_runs_count(runs) - 1;
    }
    wtri_runs_begin(runs)[*hint].count++;
    return true;
}

bool wtri_runs_merge(struct wtri_runs *runs, struct wtri_runs *part)
{
    if (!runs->items.bytes) {
        *runs = *part;
        *part = (struct wtri_runs){0};
        return true;
    }
    for (size_t i = 0; i < wtri_runs_count(part); i++) {
        struct wtri_instruction_run run = wtri_runs_begin(part)[i];
        run.order += runs->added;
        if (!append(runs, run))
            return false;
    }
    runs->added += part->added;
    wtri_runs_free(part);
    return true;
}

void wtri_runs_free(struct wtri_runs *runs)
{
    wtri_buffer_free(&runs->items, &wtri_libc_allocator);
    *runs = (struct wtri_runs){0};
}
