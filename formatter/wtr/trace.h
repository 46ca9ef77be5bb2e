/*
 * A trace file as an input. trace.c opens it and finds where to start, and merge.c gives its
 * records in order.
 */
#ifndef WTRI_TRACE_H
#define WTRI_TRACE_H

#include "common/util/hash_table.h"
#include "common/util/min_heap.h"
#include "input/input.h"
#include "wtr/chunk_queue.h"
#include "wtr/scanner.h"

/* The state that is reset when the input seeks or turns around. */
struct wtri_merge {
    struct wtri_table queues; /* by ring number */
    struct wtri_min_heap min_heap;
    struct wtri_timeline timeline;
    struct wtri_chunk_queue
        *current;   /* gave the latest record, and is still on top of the min-heap */
    uint64_t limit; /* no unscanned block has records before these ticks, in reading order */
    uint64_t blocks;
    uint64_t records;      /* in the data blocks so far, including the lost ones */
    bool counts_are_known; /* the scan began at the start and has missed nothing */
    bool is_at_end_block;  /* the block scanned last is an end block */
    bool is_scanned;       /* the scan has no more blocks */
    bool has_reported_unknown;
};

/* Identifies a record by its position in the merged order. */
struct wtri_merge_position {
    struct wtri_merge_key key;
    uint64_t rank; /* in its ring; a loss notice ranks between the records around it */
    bool is_set;
};

struct wtri_trace {
    struct wtri_input input;
    struct wtri_source *source;
    struct wtri_scanner scanner;
    struct wtri_catalog catalog;
    const struct wtri_slice *slice; /* or NULL */
    struct wtri_merge merge;
    struct wtri_merge_position latest;    /* of the last record, if read one at a time */
    struct wtri_merge_position skip_upto; /* after a turn, records up to this one are skipped */
    int (*produce)(
        struct wtri_source *source); /* the source's, which must not grow during a backward scan */
    bool has_header;
    bool is_read_once;
};

/* The `next` of wtri_input_ops. */
int wtri_merge_next(struct wtri_input *input, wtr_record *records, int room);

/*
 * These return 0, or a negative errno with the message set. For a malformed catalog,
 * wtri_merge_add_catalog returns -EBADMSG and sets no message.
 */
int wtri_merge_add_block(struct wtri_trace *trace, const struct wtri_block *block, uint64_t offset);
int wtri_merge_add_unwritten(struct wtri_trace *trace);
int wtri_merge_add_catalog(struct wtri_trace *trace, struct wtri_cursor body, uint64_t *previous);

void wtri_merge_free(struct wtri_merge *merge);

#endif
