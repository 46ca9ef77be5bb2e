/*
 * Puts the records of live rings in order of time, for the span engine.
 *
 * A pass visits the rings one after another, but a task moves between threads. So the pass's blocks
 * are held, and merged at its end up to a time that is not after it began. That is enough, without
 * a watermark: if one record led to another, it was committed before the other was dated. What is
 * held is thus at most two passes, and each of those at most what the rings hold.
 */
#ifndef WTRI_BLOCK_MERGE_H
#define WTRI_BLOCK_MERGE_H

#include "common/decode/reassembler.h"
#include "common/util/min_heap.h"

struct wtri_block_merge {
    wtr_reassembler *reassembler; /* set by the owner; the rest starts as zeros */
    struct wtri_min_heap held;    /* blocks, by their next record */
    uint64_t blocks;              /* so far */
    int64_t time_floor;           /* the time of the latest record */
};

/* A result other than 0 stops the merge. */
typedef int (*wtri_records_fn)(const wtr_record *records, size_t count, void *user);

/* Returns 0 or a negative errno. */
int wtri_block_merge_add(struct wtri_block_merge *merge, const void *block, size_t size);

/* Gives all held records up to and with `ticks`. Returns 0, or what `fn` stopped it with. */
int wtri_block_merge_run(struct wtri_block_merge *merge, uint64_t ticks, wtri_records_fn fn,
                         void *user);

/* Call it before the reassembler is closed. */
void wtri_block_merge_free(struct wtri_block_merge *merge);

#endif
