#include "elf/expression.h"

#include <dwarf.h>

enum {
    DEPTH_MAX = 16
};

/* After a failure it goes on with zeros, so that only the end needs a check. */
struct machine {
    uint64_t stack[DEPTH_MAX];
    size_t depth;
    bool has_failed, is_location;
};

bool wtri_memory_copy_read(const struct wtri_memory_copy *memory, uint64_t address, uint64_t *word)
{
    struct wtri_cursor bytes = memory->bytes;
    wtri_take_bytes(&bytes, address - memory->start);
    *word = wtri_take(&bytes, 8);
    return !bytes.failed;
}

static void push(struct machine *machine, uint64_t value)
{
    machine->has_failed |= machine->depth == DEPTH_MAX;
    if (machine->depth < DEPTH_MAX)
        machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
    machine->has_failed |= machine->depth == 0;
    return machine->depth > 0 ? machine->stack[--machine->depth] : 0;
}

static void push_register(struct machine *machine, const struct wtri_register_set *registers,
                          uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    machine->has_failed |= !wtri_register_get(registers, number, &value);
    push(machine, value + offset);
}

static void dereference(struct machine *machine, const struct wtri_memory_copy *memory)
{
    uint64_t word;
    machine->has_failed |= !wtri_memory_copy_read(memory, pop(machine), &word);
    push(machine, word);
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
    const uint64_t b = pop(machine);
    const uint64_t a = pop(machine);
    switch (operation) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        machine->has_failed = true;
        return 0;
    }
}

/* It knows what compilers, linkers and hand-written libraries use: there are no jumps. */
static void execute(struct machine *machine, const struct wtri_expression_context *context,
                    const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        push(machine, op->atom - (unsigned)DW_OP_lit0);
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        push(machine, op->number);
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        push_register(machine, context->registers, op->atom - (unsigned)DW_OP_breg0, op->number);
    } else if (op->atom == DW_OP_bregx) {
        push_register(machine, context->registers, op->number, op->number2);
    } else if (op->atom == DW_OP_regx) {
        push_register(machine, context->registers, op->number, 0);
        machine->is_location = false;
    } else if (op->atom == DW_OP_call_frame_cfa) {
        push(machine, context->cfa);
    } else if (op->atom == DW_OP_plus_uconst) {
        push(machine, pop(machine) + op->number);
    } else if (op->atom == DW_OP_deref) {
        dereference(machine, context->memory);
    } else if (op->atom == DW_OP_drop) {
        pop(machine);
    } else if (op->atom == DW_OP_stack_value) {
        machine->is_location = false;
    } else {
        push(machine, combine(machine, op->atom));
    }
}

bool wtri_expression_evaluate(const struct wtri_expression_context *context, const Dwarf_Op *ops,
                              size_t count, bool is_location, uint64_t *value)
{
    struct machine machine = {.is_location = is_location};
    for (size_t i = 0; i < count; i++)
        execute(&machine, context, &ops[i]);
    if (machine.is_location)
        dereference(&machine, context->memory);
    *value = pop(&machine);
    return !machine.has_failed;
}
