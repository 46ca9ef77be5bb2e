/* Evaluates the DWARF expressions of call frame information, on a copy of a stack. */
#ifndef WTRI_EXPRESSION_H
#define WTRI_EXPRESSION_H

#include "common/util/bytes.h"

#include <elfutils/libdw.h>

enum {
    WTRI_UNWIND_REGISTERS = 32
};

struct wtri_register_set {
    uint64_t pc;
    uint64_t values[WTRI_UNWIND_REGISTERS]; /* by their numbers in DWARF */
    uint32_t known;                         /* a bit for each */
};

static inline void wtri_register_put(struct wtri_register_set *registers, unsigned number,
                                     uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT32_C(1) << number;
}

static inline bool wtri_register_get(const struct wtri_register_set *registers, uint64_t number,
                                     uint64_t *value)
{
    if (number >= WTRI_UNWIND_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

/* The bytes that were at `start`. */
struct wtri_memory_copy {
    uint64_t start;
    struct wtri_cursor bytes;
};

/* Reads a word. False if it is not in the copy. */
bool wtri_memory_copy_read(const struct wtri_memory_copy *memory, uint64_t address, uint64_t *word);

struct wtri_expression_context {
    const struct wtri_register_set *registers;
    const struct wtri_memory_copy *memory;
    uint64_t cfa;
};

/*
 * Gives the value of an expression, or with `is_location` the value that it locates. False if it
 * needs something that is not known.
 */
bool wtri_expression_evaluate(const struct wtri_expression_context *context, const Dwarf_Op *ops,
                              size_t count, bool is_location, uint64_t *value);

#endif
