/*
 * Steps from a native frame to its caller, for crashes and for samples. They differ only in how
 * they get at the code and the stack. Signal-safe, if the memory's `view` is.
 */
#ifndef WTRI_UNWIND_H
#define WTRI_UNWIND_H

#include "perf/eh_frame.h"

#include <signal.h>

struct wtri_native_frame {
    uint64_t ip;
    bool is_interrupted; /* `ip` is the instruction itself, and not a return address */
    bool is_sp_inexact;  /* the stack pointer is only a lower bound */
    uint64_t registers[WTRI_REGISTERS]; /* 0 if unknown */
};

/* The frame that a signal interrupted. */
struct wtri_native_frame wtri_frame_interrupted(const ucontext_t *context);

/* The row for the first instruction of any function. */
struct wtri_unwind_row wtri_unwind_row_at_entry(void);

/*
 * Finds the frame's row in the .eh_frame_hdr at `header`. If that is 0 or has none, it guesses from
 * the instruction, and mostly that the code keeps a frame pointer.
 */
void wtri_unwind_row_find(struct wtri_memory *code, uint64_t header,
                          const struct wtri_native_frame *frame, struct wtri_unwind_row *out);

/* Makes `frame` its caller's. Returns false at the outermost, and where the stack makes no sense.
 */
bool wtri_unwind_step(struct wtri_memory *stack, const struct wtri_unwind_row *row,
                      struct wtri_native_frame *frame);

/* Whether the bytes before `address` can be a call instruction. */
bool wtri_follows_call(struct wtri_memory *code, uint64_t address);

#endif
