/*
 * The call chains of `dwarf`. The kernel copies a thread's registers and the top of its stack into
 * each sample, and the collector unwinds that copy. So no record has any contents of a stack, and
 * readers get the same chains as from frame pointers, without needing the program's files.
 */
#ifndef WTRI_DWARF_CHAIN_H
#define WTRI_DWARF_CHAIN_H

#include "perf/code_map.h"
#include "perf/unwind.h"

enum {
    WTRI_DWARF_DEPTH_MAX = 256, /* of the frames outside the kernel, and of those inside */
    WTRI_DWARF_ROW_BITS = 12
};

struct wtri_dwarf_chain {
    struct wtri_code_map code;
    struct wtri_cached_row {
        uint64_t module, key;
        struct wtri_unwind_row row;
    } rows[1 << WTRI_DWARF_ROW_BITS];
    uint64_t addresses[2 * WTRI_DWARF_DEPTH_MAX + 1];
};

/* Makes an event copy `stack_size` bytes, instead of walking frame pointers outside the kernel. */
void wtri_dwarf_chain_request(struct perf_event_attr *attr, uint32_t stack_size);

/* Knows the code that is mapped now. Returns 0 or a negative errno. */
int wtri_dwarf_chain_open(struct wtri_dwarf_chain **out);

/* Accepts NULL. */
void wtri_dwarf_chain_close(struct wtri_dwarf_chain *chain);

/*
 * Writes the addresses of `frame` and its callers at `time`, and returns how many. `stack` is a
 * copy from its stack pointer up, aligned as the original was.
 */
size_t wtri_dwarf_chain_unwind(struct wtri_dwarf_chain *chain, struct wtri_native_frame frame,
                               struct wtri_cursor stack, uint64_t time,
                               uint64_t out[WTRI_DWARF_DEPTH_MAX]);

/* Gives the sample a whole chain that borrows from `chain`. */
void wtri_dwarf_chain_complete(struct wtri_dwarf_chain *chain, struct wtri_perf_event *sample);

#endif
