/*
 * glibc's backtrace is not used. It must be loaded first, takes the loader's lock in some versions,
 * cannot start from a context, and faults on the damaged stacks that crashes leave.
 */
#include "trigger/crash_record.h"

#include "base/steady_clock.h"
#include "common/format/perf_records.h"
#include "perf/mappings.h"
#include "perf/unwind.h"
#include "ring/pack.h"

/* The process's memory, as far as the list of areas says that it is readable. */
struct listed_memory {
    struct wtri_memory memory;
    const struct wtri_vmas *vmas;
};

static struct wtri_cursor view(struct wtri_memory *memory, uint64_t address, size_t size)
{
    const struct wtri_vma *const vma =
        wtri_vmas_find(((struct listed_memory *)memory)->vmas, address);
    return vma && vma->is_readable && size <= vma->end - address
               ? wtri_cursor_over(wtri_word_pointer(address), size)
               : (struct wtri_cursor){.failed = true};
}

static bool is_code(const struct wtri_vmas *vmas, uint64_t address)
{
    const struct wtri_vma *const vma = wtri_vmas_find(vmas, address);
    return vma && vma->is_executable;
}

static void walk_stack(const struct wtri_vmas *vmas, struct wtri_native_frame frame,
                       struct wtri_crash *crash)
{
    struct listed_memory listed = {{view}, vmas};
    struct wtri_memory *const memory = &listed.memory;
    /* After a call through a bad pointer, the return address is where the call left it. */
    struct wtri_unwind_row row = wtri_unwind_row_at_entry();
    crash->ip = frame.ip;
    do {
        crash->frames[crash->depth++] = frame.ip;
        if (is_code(vmas, frame.ip))
            wtri_unwind_row_find(memory,
                                 wtri_eh_frame_header(memory, wtri_vmas_file_start(vmas, frame.ip)),
                                 &frame, &row);
    } while (crash->depth < WTRI_CRASH_FRAMES_MAX && wtri_unwind_step(memory, &row, &frame) &&
             is_code(vmas, frame.ip));
}

static void record_modules(const struct wtri_vmas *vmas, const struct wtri_crash *crash)
{
    for (size_t i = 0; i < crash->depth; i++) {
        const struct wtri_vma *const vma = wtri_vmas_find(vmas, crash->frames[i]);
        size_t first = 0;
        while (wtri_vmas_find(vmas, crash->frames[first]) != vma)
            first++;
        if (vma && first == i)
            wtri_vma_record(vma, wtri_ticks());
    }
}

void wtri_crash_record(int signal, const siginfo_t *info, const ucontext_t *context)
{
    struct wtri_crash crash = {.signal = signal, .code = info ? info->si_code : 0};
    if (crash.code > 0)
        crash.address = (uintptr_t)info->si_addr;
    wtri_local.attach_backoff = 0;
    if (context) {
        struct wtri_vmas vmas;
        wtri_vmas_read(&vmas); /* without them the stack is only `ip` */
        walk_stack(&vmas, wtri_frame_interrupted(context), &crash);
        record_modules(&vmas, &crash);
        wtri_vmas_free(&vmas);
    }
    uint8_t args[WTRI_CRASH_SIZE_MAX];
    const size_t size = wtri_crash_encode(args, &crash);
    wtri_write_packed(wtri_perf_point(wtri_crash_definition()), args, size);
}
