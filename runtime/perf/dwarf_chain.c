#include "perf/dwarf_chain.h"

#include "base/pages.h"

#include <errno.h>
#include <sys/mman.h>

/* Which of <asm/perf_regs.h> we ask for. They come in that order, and are put in DWARF's. */
#if defined(__aarch64__)
#define REGISTER_MASK ((UINT64_C(1) << 33) - 1)

static void take_registers(struct wtri_cursor *bytes, struct wtri_native_frame *frame)
{
    for (size_t i = 0; i < WTRI_REGISTERS; i++)
        frame->registers[i] = wtri_take(bytes, 8);
    frame->ip = wtri_take(bytes, 8);
}
#else
#define REGISTER_MASK UINT64_C(0xFF01FF)

static void take_registers(struct wtri_cursor *bytes, struct wtri_native_frame *frame)
{
    static const uint8_t numbers[WTRI_REGISTERS] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < WTRI_REGISTERS; i++)
        frame->registers[numbers[i]] = wtri_take(bytes, 8);
    frame->ip = frame->registers[WTRI_REGISTER_LINK];
}
#endif

void wtri_dwarf_chain_request(struct perf_event_attr *attr, uint32_t stack_size)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = REGISTER_MASK;
    attr->sample_stack_user = stack_size;
    attr->exclude_callchain_user = 1;
}

int wtri_dwarf_chain_open(struct wtri_dwarf_chain **out)
{
    struct wtri_dwarf_chain *const chain = wtri_map_pages(sizeof *chain);
    if (!chain)
        return -ENOMEM;
    const int error = wtri_code_map_open(&chain->code);
    if (error) {
        munmap(chain, sizeof *chain);
        return error;
    }
    madvise(chain, sizeof *chain, MADV_DONTFORK);
    wtri_code_map_add_all(&chain->code, 0);
    *out = chain;
    return 0;
}

void wtri_dwarf_chain_close(struct wtri_dwarf_chain *chain)
{
    if (!chain)
        return;
    wtri_code_map_close(&chain->code);
    munmap(chain, sizeof *chain);
}

struct stack_copy {
    struct wtri_memory memory;
    uint64_t address;
    struct wtri_cursor bytes;
};

static struct wtri_cursor view_stack(struct wtri_memory *memory, uint64_t address, size_t size)
{
    const struct stack_copy *const copy = (const struct stack_copy *)memory;
    struct wtri_cursor bytes = copy->bytes;
    wtri_take_bytes(&bytes, address - copy->address);
    return wtri_take_part(&bytes, size);
}

/* Returns the row of a frame in the selected area, or NULL if the code is gone. */
static const struct wtri_unwind_row *find_row(struct wtri_dwarf_chain *chain,
                                              const struct wtri_native_frame *frame)
{
    struct wtri_code_map *const code = &chain->code;
    const struct wtri_code_area *const area = code->selected;
    const uint64_t key = 2 * frame->ip + frame->is_interrupted;
    struct wtri_cached_row *const cached =
        &chain->rows[key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - WTRI_DWARF_ROW_BITS)];
    if (area->module && cached->module == area->module && cached->key == key)
        return &cached->row;
    const uint64_t header = area->module ? wtri_eh_frame_header(&code->memory, area->elf) : 0;
    wtri_unwind_row_find(&code->memory, header, frame, &cached->row);
    cached->module = code->has_failed ? 0 : area->module;
    cached->key = key;
    return code->has_failed ? NULL : &cached->row;
}

/*
 * Code may use the frame pointer for anything, so what was guessed must prove to be a return
 * address. An interpreter in generated code makes its own without a call.
 */
static bool is_plausible(struct wtri_code_map *code, const struct wtri_unwind_row *row, uint64_t ip)
{
    return row && (!code->selected->module || row->is_signal_frame ||
                   wtri_follows_call(&code->memory, ip));
}

size_t wtri_dwarf_chain_unwind(struct wtri_dwarf_chain *chain, struct wtri_native_frame frame,
                               struct wtri_cursor stack, uint64_t time,
                               uint64_t out[WTRI_DWARF_DEPTH_MAX])
{
    struct stack_copy copy = {{view_stack}, frame.registers[WTRI_REGISTER_SP], stack};
    const struct wtri_unwind_row *row =
        wtri_code_map_select(&chain->code, frame.ip, time) ? find_row(chain, &frame) : NULL;
    size_t depth = 0;
    out[depth++] = frame.ip;
    while (row && depth < WTRI_DWARF_DEPTH_MAX && wtri_unwind_step(&copy.memory, row, &frame) &&
           wtri_code_map_select(&chain->code, frame.ip, time)) {
        const bool is_guess = row->is_guess;
        row = find_row(chain, &frame);
        if (is_guess && !is_plausible(&chain->code, row, frame.ip))
            break;
        /* Readers look one byte before each address but the first, to find the call. */
        out[depth++] = frame.ip + frame.is_interrupted;
    }
    return depth;
}

/*
 * After the chain and any raw data come the registers' ABI and the registers; then the room for the
 * stack, its bytes, and how many of those are real. A thread that is exiting has none of them.
 */
static bool take_user_state(struct wtri_cursor rest, struct wtri_native_frame *frame,
                            struct wtri_cursor *stack)
{
    if (wtri_take(&rest, 8) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    take_registers(&rest, frame);
    const uint64_t room = wtri_take(&rest, 8);
    *stack = wtri_take_part(&rest, room);
    stack->left = wtri_min(stack->left, room ? wtri_take(&rest, 8) : 0);
    return !rest.failed;
}

void wtri_dwarf_chain_complete(struct wtri_dwarf_chain *chain, struct wtri_perf_event *sample)
{
    struct wtri_native_frame frame = {.is_interrupted = true};
    struct wtri_cursor stack;
    if (!take_user_state(sample->rest, &frame, &stack))
        return;
    size_t depth = wtri_min(sample->chain.left / 8, WTRI_DWARF_DEPTH_MAX);
    wtri_store_bytes((uint8_t *)chain->addresses, sample->chain.at, 8 * depth);
    chain->addresses[depth++] = (uint64_t)PERF_CONTEXT_USER;
    depth += wtri_dwarf_chain_unwind(chain, frame, stack, sample->time, chain->addresses + depth);
    sample->chain = wtri_cursor_over(chain->addresses, 8 * depth);
}
