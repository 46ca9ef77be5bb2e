/*
 * Finds how to get from a frame to its caller, in a module's DWARF call frame information.
 * Signal-safe, if the memory's `view` is.
 */
#ifndef WTRI_EH_FRAME_H
#define WTRI_EH_FRAME_H

#include "common/util/bytes.h"

/* DWARF's numbers. */
enum {
#if defined(__aarch64__)
    WTRI_REGISTER_FP = 29,
    WTRI_REGISTER_LINK = 30,
    WTRI_REGISTER_SP = 31,
    WTRI_REGISTERS = 32,
#else
    WTRI_REGISTER_FP = 6,
    WTRI_REGISTER_SP = 7,
    WTRI_REGISTER_LINK = 16, /* the instruction pointer, and in a rule the return address */
    WTRI_REGISTERS = 17,
#endif
    WTRI_CFA = WTRI_REGISTERS /* as a rule's base: the canonical frame address */
};

/* Memory in which any address may be bad. */
struct wtri_memory {
    /* Gives exactly `size` bytes until the next call, or a cursor that has failed. */
    struct wtri_cursor (*view)(struct wtri_memory *memory, uint64_t address, size_t size);
};

enum wtri_rule_kind {
    WTRI_RULE_SAME,
    WTRI_RULE_UNKNOWN,
    WTRI_RULE_SUM,   /* base + offset */
    WTRI_RULE_LOADED /* the word at base + offset, plus the addend */
};

/* How to compute one of the caller's values from a frame's registers. */
struct wtri_unwind_rule {
    uint8_t kind, base;
    int16_t addend;
    int32_t offset;
};

/* The rules that hold at one instruction. */
struct wtri_unwind_row {
    struct wtri_unwind_rule cfa, return_address, registers[WTRI_REGISTERS];
    bool is_signal_frame;
    bool is_guess; /* it is not from call frame information */
};

/* Returns the address of the .eh_frame_hdr of the module whose ELF header is at `start`, or 0. */
uint64_t wtri_eh_frame_header(struct wtri_memory *memory, uint64_t start);

/* Returns false if the information for `ip` is missing or not understood. */
bool wtri_eh_frame_find(struct wtri_memory *memory, uint64_t header, uint64_t ip,
                        struct wtri_unwind_row *out);

#endif
