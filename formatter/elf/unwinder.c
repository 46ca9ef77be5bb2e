#include "elf/unwinder.h"

#include "common/util/hash_table.h"

#include <stdlib.h>

enum {
    /* Where x0 is in the kernel's signal frame. x1 to x30, sp and pc follow it. */
    AARCH64_SIGNAL_REGISTERS = 312
};

/* Registers, by their numbers in DWARF. */
struct abi {
    unsigned count, stack_pointer, frame_pointer, return_address;
};

struct walk {
    struct wtri_unwinder *unwinder;
    const struct wtri_stack_copy *copy;
    const struct abi *abi;
    struct wtri_memory_copy memory;
};

struct frame {
    struct wtri_register_set registers;
    bool is_interrupted; /* by the sample or a signal, so `pc` is no return address */
    bool is_guessed;     /* it was not found by rules that surely apply */

    /* What is at `pc`. */
    struct wtri_mapped_code code;
    Dwarf_Frame *rules; /* or NULL; valid until the next look-up */
    bool is_trampoline; /* to which a signal handler returns */
};

static bool is_aarch64(const struct walk *walk)
{
    return walk->copy->machine == EM_AARCH64;
}

static bool has_file(const struct frame *frame)
{
    return frame->code.cfi && !frame->code.cfi->refusal;
}

static Dwarf_Frame *rules_at(struct wtri_unwinder *unwinder, const struct wtri_mapped_code *code)
{
    const uint64_t hash = wtri_table_mix((uintptr_t)code->cfi, code->offset);
    struct wtri_cached_rules *const slot = &unwinder->cache[hash % WTRI_COUNT(unwinder->cache)];
    if (slot->cfi != code->cfi || slot->offset != code->offset) {
        free(slot->rules);
        *slot = (struct wtri_cached_rules){code->cfi, code->offset,
                                           wtri_cfi_rules(code->cfi, code->offset)};
    }
    return slot->rules;
}

/* An AArch64 return address may have a signature above its bits, whose number the kernel chose. */
static bool find_code(const struct walk *walk, struct frame *frame)
{
    static const unsigned widths[] = {64, 48, 47, 42, 39};
    const struct wtri_stack_copy *const copy = walk->copy;
    const size_t tries = is_aarch64(walk) && !frame->is_interrupted ? WTRI_COUNT(widths) : 1;
    for (size_t i = 0; i < tries; i++) {
        const uint64_t pc = frame->registers.pc & UINT64_MAX >> (64 - widths[i]);
        if (copy->find_code(copy->context, pc - !frame->is_interrupted, &frame->code)) {
            frame->registers.pc = pc;
            frame->rules = has_file(frame) ? rules_at(walk->unwinder, &frame->code) : NULL;
            if (frame->rules)
                dwarf_frame_info(frame->rules, NULL, NULL, &frame->is_trampoline);
            return true;
        }
    }
    return false;
}

/*
 * After a step by the frame pointer, the stack pointer may be unknown. But the frame pointer then
 * points to where its own last value was saved, and a rule says how far that is from the CFA.
 */
static bool find_cfa(const struct walk *walk, const struct frame *frame, uint64_t *cfa)
{
    const struct wtri_expression_context context = {&frame->registers, &walk->memory, 0};
    const unsigned frame_pointer = walk->abi->frame_pointer;
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    uint64_t offset;
    if (dwarf_frame_cfa(frame->rules, &ops, &count) == 0 &&
        wtri_expression_evaluate(&context, ops, count, false, cfa))
        return true;
    if (!frame->is_guessed || !wtri_register_get(&frame->registers, frame_pointer, cfa) ||
        dwarf_frame_register(frame->rules, (int)frame_pointer, storage, &ops, &count) != 0 ||
        !wtri_expression_evaluate(&context, ops, count, false, &offset))
        return false;
    *cfa -= offset;
    return true;
}

/* As in libgcc, a register without a rule keeps its value. libdw calls some of those undefined. */
static bool step_by_rules(const struct walk *walk, const struct frame *frame, struct frame *caller)
{
    struct wtri_expression_context context = {&frame->registers, &walk->memory, 0};
    const int return_address = dwarf_frame_info(frame->rules, NULL, NULL, NULL);
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    if (!find_cfa(walk, frame, &context.cfa))
        return false;
    wtri_register_put(&caller->registers, walk->abi->stack_pointer, context.cfa);
    for (unsigned number = 0; number < walk->abi->count; number++) {
        uint64_t value;
        if (dwarf_frame_register(frame->rules, (int)number, storage, &ops, &count) != 0)
            return false;
        if (count == 0 && ops && (int)number == return_address) /* undefined: the outermost frame */
            return false;
        if (count == 0)
            continue;
        /* In an epilogue, a register that is restored still has its rule, but is not in the copy.
         */
        if (wtri_expression_evaluate(&context, ops, count, true, &value))
            wtri_register_put(&caller->registers, number, value);
        else if (!frame->is_interrupted || (int)number == return_address)
            caller->registers.known &= ~(UINT32_C(1) << number);
    }
    caller->is_interrupted = frame->is_trampoline;
    return wtri_register_get(&caller->registers, (uint64_t)return_address, &caller->registers.pc);
}

/* The vDSO of AArch64 has no rules for its trampoline. */
static bool step_over_signal(const struct walk *walk, const struct frame *frame,
                             struct frame *caller)
{
    uint64_t address;
    if (!wtri_register_get(&frame->registers, walk->abi->stack_pointer, &address))
        return false;
    address += AARCH64_SIGNAL_REGISTERS;
    for (unsigned number = 0; number < walk->abi->count; number++, address += 8) {
        uint64_t value;
        wtri_memory_copy_read(&walk->memory, address, &value);
        wtri_register_put(&caller->registers, number, value);
    }
    caller->is_interrupted = true;
    return wtri_memory_copy_read(&walk->memory, address, &caller->registers.pc);
}

/* A stub makes no frame, so all is as the call left it. */
static bool step_from_stub(const struct walk *walk, struct frame *caller)
{
    struct wtri_register_set *const registers = &caller->registers;
    uint64_t *const stack_pointer = &registers->values[walk->abi->stack_pointer];
    caller->is_guessed = true;
    if (is_aarch64(walk))
        return wtri_register_get(registers, walk->abi->return_address, &registers->pc);
    *stack_pointer += 8;
    return wtri_memory_copy_read(&walk->memory, *stack_pointer - 8, &registers->pc);
}

/* On AArch64, the frame's record may lie anywhere in it, and does not tell the caller's stack. */
static bool step_by_frame_pointer(const struct walk *walk, const struct frame *frame,
                                  struct frame *caller)
{
    uint64_t record;
    uint64_t next;
    uint64_t lowest = 0;
    wtri_register_get(&frame->registers, walk->abi->stack_pointer, &lowest);
    if (!wtri_register_get(&frame->registers, walk->abi->frame_pointer, &record) ||
        record < lowest || !wtri_memory_copy_read(&walk->memory, record, &next))
        return false;
    caller->is_guessed = true;
    caller->registers.known = 0;
    if (next > record)
        wtri_register_put(&caller->registers, walk->abi->frame_pointer, next);
    if (!is_aarch64(walk))
        wtri_register_put(&caller->registers, walk->abi->stack_pointer, record + 16);
    return wtri_memory_copy_read(&walk->memory, record + 8, &caller->registers.pc);
}

static bool step(const struct walk *walk, const struct frame *frame, struct frame *caller)
{
    const struct wtri_mapped_code *const code = &frame->code;
    *caller = (struct frame){.registers = frame->registers};
    if (is_aarch64(walk) && frame->is_trampoline && code->is_vdso)
        return step_over_signal(walk, frame, caller);
    if (code->cfi && !wtri_cfi_require(code->cfi))
        return false;
    if (frame->rules)
        return step_by_rules(walk, frame, caller);
    if (code->cfi && frame->is_interrupted && code->offset >= code->cfi->plt_start &&
        code->offset < code->cfi->plt_end)
        return step_from_stub(walk, caller);
    return step_by_frame_pointer(walk, frame, caller);
}

/* Wrong rules could go round in circles. Only a signal may lead to another stack. */
static bool has_advanced(const struct walk *walk, const struct frame *frame,
                         const struct frame *caller)
{
    uint64_t before;
    uint64_t after;
    if (!wtri_register_get(&frame->registers, walk->abi->stack_pointer, &before) ||
        !wtri_register_get(&caller->registers, walk->abi->stack_pointer, &after))
        return true;
    return after > before || caller->is_interrupted || (after == before && frame->is_interrupted);
}

static bool is_taken_on_trust(const struct frame *frame)
{
    return has_file(frame) && !frame->code.cfi->is_identified;
}

/* Which of the two frames has the wrong file cannot be told, so one note stands for all. */
static void note_misfit(struct wtri_unwinder *unwinder, const struct frame *frame,
                        const struct frame *caller)
{
    const struct frame *const suspect = is_taken_on_trust(caller) ? caller : frame;
    if (unwinder->has_noted_misfit || caller->is_guessed || !is_taken_on_trust(suspect))
        return;
    unwinder->has_noted_misfit = true;
    wtri_search_note(suspect->code.cfi->search, suspect->code.cfi->path,
                     "a stack does not fit it, and no build id was recorded to tell whether it or "
                     "another file has changed",
                     "such call chains end early");
}

/* Finds the caller's code, and checks that the return address can be one. */
static bool accept_caller(const struct walk *walk, const struct frame *frame, struct frame *caller)
{
    if (!find_code(walk, caller))
        return false;
    /* The vDSO calls nothing outside itself, so only a signal handler returns to it from there. */
    caller->is_trampoline |=
        is_aarch64(walk) && caller->code.is_vdso && !frame->code.is_vdso && !caller->is_interrupted;
    const bool is_doubtful =
        caller->is_guessed || is_taken_on_trust(frame) || is_taken_on_trust(caller);
    return !is_doubtful || !has_file(caller) || caller->is_interrupted || caller->is_trampoline ||
           wtri_cfi_follows_call(caller->code.cfi, walk->copy->machine, caller->code.offset + 1);
}

static bool find_caller(const struct walk *walk, const struct frame *frame, bool is_guess,
                        struct frame *caller)
{
    if (!step(walk, frame, caller) || caller->registers.pc == 0 ||
        !has_advanced(walk, frame, caller))
        return false;
    caller->is_guessed |= is_guess;
    if (accept_caller(walk, frame, caller))
        return true;
    note_misfit(walk->unwinder, frame, caller);
    return false;
}

/*
 * The instruction may have moved the stack pointer. A call shows by its return address, and `ret`
 * has dropped ours. After the others, such as `push`, the rules of the next instruction apply.
 */
static bool find_caller_after_instruction(const struct walk *walk, struct frame frame,
                                          struct frame *caller)
{
    static const unsigned lengths[] = {0, 1, 2, 4, 7};
    const uint64_t pc = frame.registers.pc;
    uint64_t top;
    if (has_file(&frame) && wtri_cfi_is_return(frame.code.cfi, frame.code.offset))
        return false;
    if (wtri_memory_copy_read(&walk->memory, walk->memory.start, &top) && top > pc &&
        top - pc <= WTRI_CALL_SIZE_MAX)
        frame.registers.values[walk->abi->stack_pointer] += 8;
    for (size_t i = 0; i < WTRI_COUNT(lengths); i++) {
        frame.registers.pc = pc + lengths[i];
        if (find_code(walk, &frame) && find_caller(walk, &frame, true, caller))
            return true;
    }
    return false;
}

size_t wtri_unwind(struct wtri_unwinder *unwinder, const struct wtri_stack_copy *copy,
                   uint64_t *frames, size_t room)
{
    static const struct abi x86_64 = {17, 7, 6, 16};
    static const struct abi aarch64 = {32, 31, 29, 30};
    const struct abi *const abi = copy->machine == EM_AARCH64 ? &aarch64 : &x86_64;
    const struct walk walk = {
        unwinder, copy, abi, {copy->registers.values[abi->stack_pointer], copy->bytes}};
    struct frame frame = {.registers = copy->registers, .is_interrupted = true};
    if (room == 0 || frame.registers.pc == 0)
        return 0;
    size_t depth = 0;
    frames[depth++] = frame.registers.pc;
    if (!find_code(&walk, &frame))
        return depth;
    for (struct frame caller; depth < room; frame = caller) {
        if (!(depth == 1 && copy->is_pc_early ? find_caller_after_instruction(&walk, frame, &caller)
                                              : find_caller(&walk, &frame, false, &caller)))
            break;
        frames[depth++] = caller.registers.pc + (caller.is_interrupted || caller.is_trampoline);
    }
    return depth;
}

void wtri_unwinder_free(struct wtri_unwinder *unwinder)
{
    for (size_t i = 0; i < WTRI_COUNT(unwinder->cache); i++)
        free(unwinder->cache[i].rules);
}
