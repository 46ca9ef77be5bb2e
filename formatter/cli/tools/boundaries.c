#include "cli/tools/boundaries.h"

#include <elf.h>
#include <errno.h>

enum {
    LOCK_PREFIX = 0xF0,
    CACHE_MAX = 8 << 20 /* bytes; a larger cache is cleared */
};

struct sweep {
    bool is_done;
    bool has_data;             /* the sweep met undecodable bytes, so its boundaries may be wrong */
    struct wtri_buffer starts; /* a byte for each offset swept; 1 where an instruction starts */
};

/* A wtr_fill_fn that marks one instruction's start. Returns 1 if the sweep must stop. */
static int mark(const wtr_instruction *instruction, void *entry, void *unused)
{
    struct sweep *const sweep = entry;
    size_t size;
    const uint8_t *const bytes = wtr_instruction_bytes(instruction, &size);
    const wtr_finding finding = wtr_instruction_finding(instruction);
    (void)unused;
    sweep->has_data = finding == WTR_FOUND_UNDECODABLE;
    /*
     * Zeros would decode, but they are padding, or code that was announced before it was written.
     */
    if (finding != WTR_FOUND_CODE || (size >= 2 && wtri_load(bytes, 2) == 0))
        return 1;
    /* An instruction also starts after a lock prefix, which glibc skips if single-threaded. */
    const uint8_t starts[WTRI_INSTRUCTION_MAX] = {1, *bytes == LOCK_PREFIX};
    return wtri_buffer_append(&sweep->starts, starts, wtr_instruction_length(instruction),
                              &wtri_libc_allocator)
               ? 0
               : -ENOMEM;
}

static int finish(struct wtri_boundaries *boundaries, struct sweep *sweep,
                  const wtr_function *function)
{
    const size_t before = sweep->starts.size;
    int result = 0;
    while (!sweep->is_done && result == 0 && sweep->starts.size < wtr_function_size(function))
        result = wtr_function_decode(function, sweep->starts.size, mark, sweep, NULL);
    sweep->is_done = result >= 0;
    boundaries->swept += sweep->starts.size - before;
    return result < 0 ? result : 0;
}

int wtri_boundaries_check(struct wtri_boundaries *boundaries, const wtr_instruction *instruction,
                          enum wtri_outcome *outcome)
{
    uint64_t offset;
    const wtr_function *const function = wtr_instruction_function(instruction, &offset);
    const wtr_finding finding = wtr_instruction_finding(instruction);
    *outcome = WTRI_UNCHECKED;
    if (finding != WTR_FOUND_CODE && finding != WTR_FOUND_UNDECODABLE)
        return 0;
    if (wtr_instruction_machine(instruction) == EM_AARCH64)
        *outcome = wtr_instruction_address(instruction) % 4 == 0 ? WTRI_HELD : WTRI_BROKEN;
    if (!function || *outcome != WTRI_UNCHECKED)
        return 0;
    pthread_mutex_lock(&boundaries->lock);
    struct sweep *sweep = wtri_table_find(&boundaries->functions, &function, sizeof(void *));
    if (!sweep && boundaries->functions.size + boundaries->swept > CACHE_MAX)
        wtri_boundaries_free(boundaries);
    if (!sweep)
        sweep = wtri_table_add(&boundaries->functions, &function, sizeof(void *), sizeof *sweep);
    const int error = sweep ? finish(boundaries, sweep, function) : -ENOMEM;
    if (!error && !sweep->has_data && offset < sweep->starts.size)
        *outcome = sweep->starts.bytes[offset] ? WTRI_HELD : WTRI_BROKEN;
    pthread_mutex_unlock(&boundaries->lock);
    return error;
}

void wtri_boundaries_free(struct wtri_boundaries *boundaries)
{
    for (struct sweep *sweep = wtri_table_first(&boundaries->functions); sweep;
         sweep = wtri_table_next(sweep))
        wtri_buffer_free(&sweep->starts, &wtri_libc_allocator);
    wtri_table_free(&boundaries->functions);
    boundaries->swept = 0;
}
