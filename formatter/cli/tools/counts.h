/*
 * The part that opcode-mix and annotate share: it counts the instructions that ran, separately for
 * each event, under a key that the tool chooses.
 */
#ifndef WTRI_COUNTS_H
#define WTRI_COUNTS_H

#include "cli/tools/runs.h"
#include "cli/tools/tools.h"
#include "common/util/hash_table.h"

/* What instructions are counted under. A tool leaves the fields that it does not need at zero. */
struct wtri_count_key {
    const char *mnemonic, *category, *module;
    const wtr_function *function;
    uint64_t offset;
};

struct wtri_count {
    struct wtri_count_key key;
    uint64_t count;
    size_t order; /* order of insertion, which breaks ties */
};

/* The counts of one sampling event or one code_run tracepoint. Its table key is its label. */
struct wtri_event_counts {
    bool is_sampled;
    uint64_t records, inexact;
    uint64_t total, findings[WTRI_FINDINGS]; /* counts of instructions */
    struct wtri_runs runs;    /* of the keys that have a function; sorted for the report */
    struct wtri_table counts; /* of the others */
};

struct wtri_counting_tool {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_analysis *analysis;
    struct wtri_count_key (*classify)(const wtr_instruction *instruction);

    /* Prints what follows an event's summary: lines, or JSON keys that each begin with a comma. */
    int (*report)(struct wtri_counting_tool *tool, const struct wtri_event_counts *event);

    struct wtri_table events;
};

/* Counts and reports. Returns as wtr_analysis_run does. */
int wtri_counting_tool_run(struct wtri_counting_tool *tool);

/*
 * Adds to the row under `key`, and returns it, or NULL if out of memory. The caller sets its `key`.
 */
struct wtri_count *wtri_count_add(struct wtri_table *counts, const void *key, size_t key_size,
                                  uint64_t count);

/* Returns a sorted copy of the table's rows, which the caller frees. NULL if out of memory. */
struct wtri_count *wtri_counts_sorted(const struct wtri_table *counts,
                                      int (*compare)(const void *, const void *));

/* A comparison for wtri_counts_sorted that puts the largest count first. */
int wtri_count_compare(const void *first, const void *second);

/* Prints a count and its share of the event: as columns, or as JSON keys without braces. */
void wtri_tool_print_share(struct wtri_tool_output *output, uint64_t count,
                           const struct wtri_event_counts *event);

#endif
