/*
 * Unwinds a copy of a stack of x86-64 or AArch64, on any host. libdw decodes the rules. The walk is
 * ours, because libdwfl's needs each process's files loaded anew, and guesses where one is missing.
 * This one ends the chain there, and at any return address that is not in code.
 */
#ifndef WTRI_UNWINDER_H
#define WTRI_UNWINDER_H

#include "elf/cfi.h"
#include "elf/expression.h"

struct wtri_mapped_code {
    struct wtri_cfi *cfi; /* NULL for generated code */
    uint64_t offset;      /* in its file */
    bool is_vdso;
};

/* Returns false if no code was at the address. */
typedef bool wtri_find_code_fn(void *context, uint64_t address, struct wtri_mapped_code *out);

struct wtri_stack_copy {
    uint16_t machine;
    struct wtri_register_set registers;
    bool is_pc_early;         /* the other registers are from after the instruction at `pc` */
    struct wtri_cursor bytes; /* from the stack pointer up */
    wtri_find_code_fn *find_code;
    void *context;
};

/* All zeros is a new one. */
struct wtri_unwinder {
    struct wtri_cached_rules {
        const struct wtri_cfi *cfi;
        uint64_t offset;
        Dwarf_Frame *rules;
    } cache[2048];
    bool has_noted_misfit;
};

/*
 * Gives up to `room` frames, and returns how many: the program counter, then return addresses. A
 * signal's trampoline and the frame that it interrupted made no call, so they get the address after
 * their own.
 */
size_t wtri_unwind(struct wtri_unwinder *unwinder, const struct wtri_stack_copy *copy,
                   uint64_t *frames, size_t room);

void wtri_unwinder_free(struct wtri_unwinder *unwinder);

#endif
