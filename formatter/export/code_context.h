/*
 * What a slice needs from the rest of its input, for its addresses to keep their names: mappings,
 * code loads, a runtime's functions and the kernel's identity. Each is made up from the input's
 * history, just before the first record that needs it. So the slice tells of no other code.
 */
#ifndef WTRI_CODE_CONTEXT_H
#define WTRI_CODE_CONTEXT_H

#include "common/util/min_heap.h"
#include "symbols/symbols.h"

/* The owner sets `symbols.reader`, `sink` and `user`; the rest starts as zeros. */
struct wtri_code_context {
    struct wtri_symbols symbols;
    wtr_record_fn sink;
    void *user;

    struct wtri_table sent;                            /* what the sink has, from us or the slice */
    struct wtri_table unloads;                         /* for each input, a heap of those to come */
    struct wtri_tracepoint tracepoints[WTRI_MEANINGS]; /* only their definitions and labels */
    struct wtri_buffer args;
};

/*
 * Call it with the reader's latest record, before that goes to the sink. The sink gets records with
 * the same time, which can be packed but not rendered. Returns 0, the sink's error or a negative
 * errno.
 */
int wtri_code_context_send(struct wtri_code_context *context, const wtr_record *record);

/* Call it before the reader is closed. */
void wtri_code_context_free(struct wtri_code_context *context);

#endif
