#include "perf/unwind.h"

#include "common/format/call_site.h"

#include <stddef.h>

static struct wtri_unwind_rule sum(uint8_t base, int32_t offset)
{
    return (struct wtri_unwind_rule){.kind = WTRI_RULE_SUM, .base = base, .offset = offset};
}

static struct wtri_unwind_rule saved_at(uint8_t base, int32_t offset)
{
    return (struct wtri_unwind_rule){.kind = WTRI_RULE_LOADED, .base = base, .offset = offset};
}

/* The frame pointer leads to a record of the caller's frame pointer and the return address. */
static struct wtri_unwind_row row_of_frame_record(uint8_t base)
{
    struct wtri_unwind_row row = {
        .cfa = sum(base, 16), .return_address = saved_at(WTRI_CFA, -8), .is_guess = true};
    for (size_t i = 0; i < WTRI_REGISTERS; i++)
        row.registers[i].kind = i == WTRI_REGISTER_SP ? WTRI_RULE_SAME : WTRI_RULE_UNKNOWN;
    row.registers[WTRI_REGISTER_FP] = saved_at(WTRI_CFA, -16);
    return row;
}

#if defined(__aarch64__)

/* A frame record may lie anywhere in its frame. */
#define RECORD_ENDS_FRAME false
#define MACHINE EM_AARCH64

#define SIGRETURN UINT64_C(0xD4000001D2801168) /* mov x8, #139; svc #0 */

struct wtri_native_frame wtri_frame_interrupted(const ucontext_t *context)
{
    struct wtri_native_frame frame = {.ip = context->uc_mcontext.pc, .is_interrupted = true};
    memcpy(frame.registers, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    frame.registers[WTRI_REGISTER_SP] = context->uc_mcontext.sp;
    return frame;
}

struct wtri_unwind_row wtri_unwind_row_at_entry(void)
{
    return (struct wtri_unwind_row){.cfa = sum(WTRI_REGISTER_SP, 0),
                                    .return_address = sum(WTRI_REGISTER_LINK, 0),
                                    .is_guess = true};
}

/* Takes a pointer authentication code off a return address. */
static uint64_t strip(uint64_t address)
{
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30"); /* xpaclri */
    return address;
}

static uint64_t word_at(struct wtri_memory *code, uint64_t address, size_t size)
{
    struct wtri_cursor bytes = code->view(code, address, size);
    return wtri_take(&bytes, size);
}

/* The vDSO has no call frame information for this, or in old kernels only the frame record's. */
static bool find_signal_row(struct wtri_memory *code, const struct wtri_native_frame *frame,
                            struct wtri_unwind_row *out)
{
    const int32_t context = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    const bool is_at_svc = word_at(code, frame->ip, 4) == SIGRETURN >> 32;
    if (word_at(code, frame->ip - (is_at_svc ? 4 : 0), 8) != SIGRETURN)
        return false;
    *out = (struct wtri_unwind_row){
        .cfa = saved_at(WTRI_REGISTER_SP, context + (int32_t)offsetof(mcontext_t, sp)),
        .return_address = saved_at(WTRI_REGISTER_SP, context + (int32_t)offsetof(mcontext_t, pc)),
        .is_signal_frame = true};
    for (int32_t i = 0; i < WTRI_REGISTER_SP; i++)
        out->registers[i] =
            saved_at(WTRI_REGISTER_SP, context + (int32_t)offsetof(mcontext_t, regs) + 8 * i);
    return true;
}

/* Linkers describe no PLT stub, and none has a frame. */
static struct wtri_unwind_row guess_at(uint32_t instruction)
{
    static const struct {
        uint32_t mask, value;
    } frameless[] = {
        {0x9F00001F, 0x90000010}, /* adrp x16, PAGE */
        {0xFFC003FF, 0xF9400211}, /* ldr x17, [x16, OFFSET] */
        {0xFFC003FF, 0x91000210}, /* add x16, x16, OFFSET */
        {0xFFFFFFFF, 0xD61F0220}, /* br x17 */
        {0xFFFFFFFF, 0xD503245F}, /* bti c */
        {0xFFC07FFF, 0xA9807BFD}, /* stp x29, x30, [sp, OFFSET]! */
        {0xFFFFFFFF, 0xD65F03C0}, /* ret */
    };
    for (size_t i = 0; i < WTRI_COUNT(frameless); i++)
        if ((instruction & frameless[i].mask) == frameless[i].value)
            return wtri_unwind_row_at_entry();
    return row_of_frame_record(instruction == 0x910003FD /* mov x29, sp */ ? WTRI_REGISTER_SP
                                                                           : WTRI_REGISTER_FP);
}

#else

#define RECORD_ENDS_FRAME true
#define MACHINE EM_X86_64

struct wtri_native_frame wtri_frame_interrupted(const ucontext_t *context)
{
    struct wtri_native_frame frame = {.is_interrupted = true};
#if defined(__x86_64__)
    static const uint8_t places[WTRI_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < WTRI_REGISTERS; i++)
        frame.registers[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
    frame.ip = frame.registers[WTRI_REGISTER_LINK];
#else
    (void)context;
#endif
    return frame;
}

struct wtri_unwind_row wtri_unwind_row_at_entry(void)
{
    return (struct wtri_unwind_row){.cfa = sum(WTRI_REGISTER_SP, 8),
                                    .return_address = saved_at(WTRI_CFA, -8),
                                    .is_guess = true};
}

static uint64_t strip(uint64_t address)
{
    return address;
}

/* The C library describes its signal trampoline. */
static bool find_signal_row(struct wtri_memory *code, const struct wtri_native_frame *frame,
                            struct wtri_unwind_row *out)
{
    (void)code, (void)frame, (void)out;
    return false;
}

/* lld describes no PLT stub. Those have no frame, and a function has none at its two ends. */
static struct wtri_unwind_row guess_at(uint32_t bytes)
{
    if ((bytes & 0xFFFF) == 0x25FF ||     /* jmp *SLOT(%rip) */
        (bytes & 0xFFFFFF) == 0x25FFF2 || /* the same with a bnd prefix */
        bytes == 0xFA1E0FF3 ||            /* endbr64 */
        (bytes & 0xFF) == 0x55 ||         /* push %rbp */
        (bytes & 0xFF) == 0xC3)           /* ret */
        return wtri_unwind_row_at_entry();
    const bool is_setting_up = (bytes & 0xFFFFFF) == 0xE58948; /* mov %rsp, %rbp */
    return row_of_frame_record(is_setting_up ? WTRI_REGISTER_SP : WTRI_REGISTER_FP);
}

#endif

bool wtri_follows_call(struct wtri_memory *code, uint64_t address)
{
    const struct wtri_cursor before =
        code->view(code, address - WTRI_CALL_SIZE_MAX, WTRI_CALL_SIZE_MAX);
    return !before.failed && wtri_call_ends_at(MACHINE, before.at + before.left);
}

void wtri_unwind_row_find(struct wtri_memory *code, uint64_t header,
                          const struct wtri_native_frame *frame, struct wtri_unwind_row *out)
{
    /* A call may be its function's last instruction. */
    if (find_signal_row(code, frame, out) ||
        wtri_eh_frame_find(code, header, frame->ip - !frame->is_interrupted, out))
        return;
    if (frame->is_interrupted) {
        struct wtri_cursor instruction = code->view(code, frame->ip, 4);
        *out = guess_at(wtri_take32(&instruction));
    } else {
        *out = row_of_frame_record(WTRI_REGISTER_FP);
    }
}

/* `bases` are the registers and then the CFA. Leaves `value` alone if the stack cannot be read. */
__attribute__((no_sanitize("address"))) static bool evaluate(struct wtri_memory *stack,
                                                             struct wtri_unwind_rule rule,
                                                             const uint64_t *bases, uint64_t *value)
{
    const uint64_t address = bases[rule.base] + (uint64_t)rule.offset;
    if (rule.kind != WTRI_RULE_LOADED) {
        *value = rule.kind == WTRI_RULE_SUM ? address : 0;
        return true;
    }
    const struct wtri_cursor word = stack->view(stack, address, 8);
    if (word.failed || address % 8 != 0)
        return false;
    *value = *(const uint64_t *)word.at + (uint64_t)rule.addend;
    return true;
}

/*
 * Compilers for x86-64 do not say when an epilogue has popped a register. Its slot then lies below
 * the stack pointer, where a sample has nothing.
 */
static bool is_popped(struct wtri_unwind_rule rule, const uint64_t *bases)
{
    return bases[rule.base] + (uint64_t)rule.offset < bases[WTRI_REGISTER_SP];
}

/* In a realigned frame, the rules go on using the frame pointer after that has left the frame. */
static bool is_outdated(struct wtri_unwind_rule rule, const uint64_t *bases)
{
    return rule.base == WTRI_REGISTER_FP && (bases[WTRI_REGISTER_FP] < bases[WTRI_REGISTER_SP] ||
                                             bases[WTRI_REGISTER_FP] >= bases[WTRI_CFA]);
}

/* Without the stack pointer, a function's own frame record tells where its frame is. */
static struct wtri_unwind_rule cfa_by_frame_record(const struct wtri_unwind_row *row)
{
    const struct wtri_unwind_rule saved = row->registers[WTRI_REGISTER_FP];
    const bool has_record = saved.kind == WTRI_RULE_LOADED && saved.base == WTRI_CFA &&
                            row->return_address.offset - (int64_t)saved.offset == 8 &&
                            saved.offset != INT32_MIN;
    return has_record ? sum(WTRI_REGISTER_FP, -saved.offset)
                      : (struct wtri_unwind_rule){.kind = WTRI_RULE_UNKNOWN};
}

bool wtri_unwind_step(struct wtri_memory *stack, const struct wtri_unwind_row *row,
                      struct wtri_native_frame *frame)
{
    uint64_t bases[WTRI_CFA + 1] = {0};
    memcpy(bases, frame->registers, sizeof frame->registers);
    const uint64_t sp = bases[WTRI_REGISTER_SP];
    const bool needs_sp = frame->is_sp_inexact && row->cfa.base == WTRI_REGISTER_SP;
    const bool is_by_record =
        row->is_guess && row->registers[WTRI_REGISTER_FP].kind != WTRI_RULE_SAME;
    if (!evaluate(stack, needs_sp ? cfa_by_frame_record(row) : row->cfa, bases, &bases[WTRI_CFA]) ||
        bases[WTRI_CFA] == 0 || (is_by_record && bases[row->cfa.base] < sp) ||
        !evaluate(stack, row->return_address, bases, &frame->ip))
        return false;
    frame->registers[WTRI_REGISTER_SP] = bases[WTRI_CFA];
    for (size_t i = 0; i < WTRI_REGISTERS; i++) {
        const struct wtri_unwind_rule rule = row->registers[i];
        if (rule.kind != WTRI_RULE_SAME && !is_outdated(rule, bases) &&
            !evaluate(stack, rule, bases, &frame->registers[i]) && !is_popped(rule, bases))
            frame->registers[i] = 0;
    }
    /* A handler may have a stack of its own, and only the innermost function can do without any. */
    const bool has_advanced =
        row->is_signal_frame || frame->registers[WTRI_REGISTER_SP] >= sp + !frame->is_interrupted;
    frame->ip = strip(frame->ip);
    frame->is_interrupted = row->is_signal_frame;
    frame->is_sp_inexact = is_by_record && !RECORD_ENDS_FRAME;
    return has_advanced && frame->ip != 0;
}
