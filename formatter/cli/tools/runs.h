/*
 * Counts runs of consecutive instructions in functions. A block is one run, however long, and a run
 * takes a few words. A runtime that compiles without end would outgrow a count for each
 * instruction.
 */
#ifndef WTRI_RUNS_H
#define WTRI_RUNS_H

#include "common/util/memory.h"

#include <wraptrace/analysis.h>

struct wtri_instruction_run {
    const wtr_function *function;
    uint64_t offset, count;
    uint32_t length; /* in instructions */
    uint32_t order;  /* of insertion, which breaks ties */
};

/* An array, in which equal runs are joined whenever it has doubled. All zeros is the empty one. */
struct wtri_runs {
    struct wtri_buffer items;
    size_t joined; /* how many there were after that */
    uint32_t added;
};

static inline struct wtri_instruction_run *wtri_runs_begin(const struct wtri_runs *runs)
{
    return (struct wtri_instruction_run *)runs->items.bytes;
}

static inline size_t wtri_runs_count(const struct wtri_runs *runs)
{
    return runs->items.size / sizeof(struct wtri_instruction_run);
}

/* The functions that return bool fail if out of memory. */

/* Counts it once. `*hint` may be anything; it saves work if it is kept for the same run. */
bool wtri_runs_add(struct wtri_runs *runs, struct wtri_instruction_run run, size_t *hint);

/* Adds all of `part`, and leaves it empty. */
bool wtri_runs_merge(struct wtri_runs *runs, struct wtri_runs *part);

/* Joins equal runs, and puts those of each function together. */
void wtri_runs_sort(struct wtri_runs *runs);

void wtri_runs_free(struct wtri_runs *runs);

#endif
