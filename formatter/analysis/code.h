/* Finds and decodes the instruction at an address. All shards of a run share one wtri_code. */
#ifndef WTRI_ANALYSIS_CODE_H
#define WTRI_ANALYSIS_CODE_H

#include "analysis/decoder.h"
#include "symbols/history.h"

#include <pthread.h>

enum {
    WTRI_DECODERS = 2
};

struct wtri_code {
    void *states[WTRI_DECODERS];

    pthread_mutex_t lock;        /* guards the two tables */
    struct wtri_table functions; /* keyed by module and address, or by content */
    struct wtri_table loads;     /* a cache, from a region of generated code to its function */
};

struct wtr_function {
    const struct wtri_code *code;
    const char *name, *module;
    const struct wtri_module *file; /* NULL for generated code and the kernel */
    uint64_t address, size;         /* for a module, `address` is the one in its file */
    uint16_t machine;
    struct wtri_cursor bytes; /* may be shorter than `size` */
};

/* Where the byte at `offset` is in the source. `function` may be NULL. */
struct wtri_source_position wtri_function_position(const wtr_function *function, uint64_t offset);

/* The functions that return an int return 0, or a negative errno with the message set. */

/* Call wtri_code_close even if this fails. */
int wtri_code_open(struct wtri_code *code);
void wtri_code_close(struct wtri_code *code);

/*
 * wtri_code_fetch finds the bytes, module and function, and wtri_code_decode then adds the length,
 * mnemonic and category. Both are thread-safe.
 */
int wtri_code_fetch(struct wtri_code *code, const struct wtri_location *location, uint64_t address,
                    wtr_instruction *out);
int wtri_code_decode(const struct wtri_code *code, wtr_instruction *instruction);

#endif
