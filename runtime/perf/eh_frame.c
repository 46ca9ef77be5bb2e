/* The formats are those of DWARF 5, section 6.4, and of the LSB's chapter "Exception Frames". */
#include "perf/eh_frame.h"

#include <elf.h>

enum {
    PE_OMIT = 0xFF,
    PE_PCREL = 0x10,
    PE_TABLE = 0x3B,         /* 32-bit offsets from the header, which is what linkers write */
    HEADER_SIZE = 20,        /* with the widest encodings; no module's is shorter, with its table */
    CONSTANT = WTRI_CFA + 1, /* as the base of an expression's operand */
    OPERANDS_MAX = 4,
    REMEMBERED_MAX = 4
};

static const struct wtri_unwind_rule unknown = {.kind = WTRI_RULE_UNKNOWN};

/* The rules so far. The last register stands for all that we ignore. */
struct rules {
    struct wtri_unwind_rule cfa, registers[WTRI_REGISTERS + 1];
};

struct program {
    uint64_t ip; /* whose row is wanted */
    uint64_t code_factor, data_factor, link_register;
    uint8_t encoding;
    bool has_augmentation, is_signal_frame;
    uint64_t location;
    struct rules rules, initial, remembered[REMEMBERED_MAX];
    size_t depth;
};

static uint64_t take_leb128(struct wtri_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = wtri_take(cursor, 1);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift << 7 : value;
    }
    return value;
}

static uint64_t take_signed32(struct wtri_cursor *cursor)
{
    return (uint64_t)(int64_t)(int32_t)wtri_take32(cursor);
}

/* `address` is where the pointer itself lies in the module. */
static uint64_t take_pointer(struct wtri_cursor *cursor, uint8_t encoding, uint64_t address)
{
    const uint64_t base = (encoding & 0x70) == PE_PCREL ? address : 0;
    switch (encoding & 0x0F) {
    case 0x03:
        return base + wtri_take32(cursor);
    case 0x0B:
        return base + take_signed32(cursor);
    case 0x00:
    case 0x04:
    case 0x0C:
        return base + wtri_take(cursor, 8);
    default:
        cursor->failed |= encoding != PE_OMIT;
        return 0;
    }
}

static bool copy(struct wtri_memory *memory, uint64_t address, void *out, size_t size)
{
    const struct wtri_cursor bytes = memory->view(memory, address, size);
    wtri_store_bytes(out, bytes.at, bytes.left);
    return !bytes.failed;
}

uint64_t wtri_eh_frame_header(struct wtri_memory *memory, uint64_t start)
{
    Elf64_Ehdr elf = {0};
    if (!copy(memory, start, &elf, sizeof elf) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    uint64_t base = UINT64_MAX;
    uint64_t header = 0;
    for (size_t i = 0; i < elf.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (!copy(memory, start + elf.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return 0;
        if (segment.p_type == PT_LOAD)
            base = wtri_min(base, segment.p_vaddr);
        else if (segment.p_type == PT_GNU_EH_FRAME)
            header = segment.p_vaddr;
    }
    return header ? start - base + header : 0;
}

/* Returns the address of the last FDE that begins at or before `ip`, or 0. */
static uint64_t find_fde(struct wtri_memory *memory, uint64_t header, uint64_t ip)
{
    struct wtri_cursor bytes = memory->view(memory, header, HEADER_SIZE);
    const uint32_t encodings = wtri_take32(&bytes);
    take_pointer(&bytes, (uint8_t)(encodings >> 8), 0);
    const uint64_t count = take_pointer(&bytes, (uint8_t)(encodings >> 16), 0);
    if (bytes.failed || encodings >> 24 != PE_TABLE)
        return 0;
    const uint64_t table = header + HEADER_SIZE - bytes.left;
    uint64_t fde = 0;
    for (uint64_t low = 0, high = count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        struct wtri_cursor item = memory->view(memory, table + 8 * middle, 8);
        if (item.failed)
            return 0;
        if (header + take_signed32(&item) > ip) {
            high = middle;
        } else {
            fde = header + take_signed32(&item);
            low = middle + 1;
        }
    }
    return fde;
}

/* The bytes of a CIE or an FDE, after its length. */
static struct wtri_cursor entry_at(struct wtri_memory *memory, uint64_t address)
{
    struct wtri_cursor length = memory->view(memory, address, 4);
    return memory->view(memory, address + 4, wtri_take32(&length));
}

/* Leaves the cursor at the CIE's instructions. */
static void take_cie(struct wtri_cursor *cie, struct program *program)
{
    wtri_take32(cie);
    const uint64_t version = wtri_take(cie, 1);
    const char *letter = wtri_take_string(cie);
    program->code_factor = take_leb128(cie, false);
    program->data_factor = take_leb128(cie, true);
    program->link_register = version == 1 ? wtri_take(cie, 1) : take_leb128(cie, false);
    program->has_augmentation = *letter == 'z';
    struct wtri_cursor data = wtri_take_part(cie, *letter == 'z' ? take_leb128(cie, false) : 0);
    for (; *letter; letter++) {
        const uint8_t encoding = strchr("LPR", *letter) ? (uint8_t)wtri_take(&data, 1) : 0;
        if (*letter == 'P')
            take_pointer(&data, encoding, 0);
        else if (*letter == 'R')
            program->encoding = encoding;
        program->is_signal_frame |= *letter == 'S';
    }
    cie->failed |= data.failed || program->link_register >= WTRI_REGISTERS;
}

static struct wtri_unwind_rule sum(uint64_t base, uint64_t offset)
{
    return (int64_t)offset == (int32_t)offset
               ? (struct wtri_unwind_rule){WTRI_RULE_SUM, (uint8_t)base, 0, (int32_t)offset}
               : unknown;
}

static struct wtri_unwind_rule register_plus(uint64_t number, uint64_t offset)
{
    return number < WTRI_REGISTERS ? sum(number, offset) : unknown;
}

static struct wtri_unwind_rule plus(struct wtri_unwind_rule rule, uint64_t number)
{
    if (rule.kind == WTRI_RULE_SUM)
        return sum(rule.base, (uint64_t)rule.offset + number);
    number += (uint64_t)rule.addend;
    rule.addend = (int16_t)number;
    return (int64_t)number == rule.addend ? rule : unknown;
}

static struct wtri_unwind_rule loaded(struct wtri_unwind_rule address)
{
    address.kind = address.kind == WTRI_RULE_SUM ? WTRI_RULE_LOADED : WTRI_RULE_UNKNOWN;
    return address;
}

static bool is_constant(struct wtri_unwind_rule operand)
{
    return operand.kind == WTRI_RULE_SUM && operand.base == CONSTANT;
}

static struct wtri_unwind_rule operate(unsigned op, struct wtri_unwind_rule left,
                                       struct wtri_unwind_rule right)
{
    const uint64_t a = (uint64_t)left.offset;
    const uint64_t b = (uint64_t)right.offset;
    if (!is_constant(right) || (op != 0x22 && !is_constant(left)))
        return unknown;
    switch (op) {
    case 0x1A: /* and */
        return sum(CONSTANT, a & b);
    case 0x22: /* plus */
        return plus(left, b);
    case 0x24: /* shl */
        return sum(CONSTANT, a << b % 64);
    case 0x2A: /* ge */
        return sum(CONSTANT, left.offset >= right.offset);
    default:
        return unknown;
    }
}

static struct wtri_unwind_rule register_operand(uint64_t number, uint64_t offset, uint64_t ip)
{
#if defined(__x86_64__)
    if (number == WTRI_REGISTER_LINK) /* the PLT asks only where in its 16-byte stub we are */
        return sum(CONSTANT, (ip + offset) % 16);
#endif
    (void)ip;
    return register_plus(number, offset);
}

/*
 * Reduces an expression to a rule. That is possible for those of signal frames, realigned stacks,
 * the PLT, and assembly that keeps its stack pointer in memory.
 */
static struct wtri_unwind_rule take_expression(struct wtri_cursor *code, uint64_t ip)
{
    struct wtri_cursor bytes = wtri_take_part(code, take_leb128(code, false));
    struct wtri_unwind_rule operands[OPERANDS_MAX];
    size_t count = 0;
    while (bytes.left > 0) {
        const unsigned op = (unsigned)wtri_take(&bytes, 1);
        if (op >= 0x30 && op < 0x50 && count < OPERANDS_MAX) { /* lit0 to lit31 */
            operands[count++] = sum(CONSTANT, op - 0x30);
        } else if (op >= 0x70 && op < 0x90 && count < OPERANDS_MAX) { /* breg0 to breg31 */
            operands[count++] = register_operand(op - 0x70, take_leb128(&bytes, true), ip);
        } else if (op == 0x06 && count > 0) { /* deref */
            operands[count - 1] = loaded(operands[count - 1]);
        } else if (op == 0x23 && count > 0) { /* plus_uconst */
            operands[count - 1] = plus(operands[count - 1], take_leb128(&bytes, false));
        } else if (count > 1) {
            count--;
            operands[count - 1] = operate(op, operands[count - 1], operands[count]);
        } else {
            return unknown;
        }
        if (operands[count - 1].kind == WTRI_RULE_UNKNOWN)
            return unknown;
    }
    return !bytes.failed && count == 1 && operands[0].base != CONSTANT ? operands[0] : unknown;
}

static void set_rule(struct program *program, struct wtri_cursor *code, unsigned op,
                     uint64_t number)
{
    number = wtri_min(number, WTRI_REGISTERS);
    struct wtri_unwind_rule *const rule = &program->rules.registers[number];
    switch (op) {
    case 0x05: /* offset_extended */
    case 0x11: /* offset_extended_sf */
        *rule = loaded(sum(WTRI_CFA, take_leb128(code, op == 0x11) * program->data_factor));
        break;
    case 0x14: /* val_offset */
    case 0x15: /* val_offset_sf */
        *rule = sum(WTRI_CFA, take_leb128(code, op == 0x15) * program->data_factor);
        break;
    case 0x06: /* restore_extended */
        *rule = program->initial.registers[number];
        break;
    case 0x07: /* undefined */
    case 0x08: /* same_value */
        rule->kind = op == 0x07 ? WTRI_RULE_UNKNOWN : WTRI_RULE_SAME;
        break;
    case 0x09: /* register */
        *rule = register_plus(take_leb128(code, false), 0);
        break;
    case 0x10: /* expression */
        *rule = loaded(take_expression(code, program->ip));
        break;
    case 0x16: /* val_expression */
        *rule = take_expression(code, program->ip);
        break;
    default:
        code->failed = true;
    }
}

static void run_instruction(struct program *program, struct wtri_cursor *code, unsigned op)
{
    struct wtri_unwind_rule *const cfa = &program->rules.cfa;
    const bool is_factored = op == 0x12 || op == 0x13;
    switch (op) {
    case 0x00: /* nop */
    case 0x2D: /* AARCH64_negate_ra_state; a step strips every return address */
        break;
    case 0x02: /* advance_loc1, 2 and 4 */
    case 0x03:
    case 0x04:
        program->location += wtri_take(code, (size_t)1 << (op - 2)) * program->code_factor;
        break;
    case 0x0A: /* remember_state */
        code->failed |= program->depth == REMEMBERED_MAX;
        program->remembered[program->depth++ % REMEMBERED_MAX] = program->rules;
        break;
    case 0x0B: /* restore_state */
        code->failed |= program->depth == 0;
        program->rules = program->remembered[--program->depth % REMEMBERED_MAX];
        break;
    case 0x0D: /* def_cfa_register */
        *cfa = register_plus(take_leb128(code, false), (uint64_t)cfa->offset);
        break;
    case 0x0C: /* def_cfa */
    case 0x12: /* def_cfa_sf */
        *cfa = register_plus(take_leb128(code, false), 0);
        __attribute__((fallthrough));
    case 0x0E: /* def_cfa_offset */
    case 0x13: /* def_cfa_offset_sf */
        cfa->offset = 0;
        *cfa =
            plus(*cfa, take_leb128(code, is_factored) * (is_factored ? program->data_factor : 1));
        break;
    case 0x0F: /* def_cfa_expression */
        *cfa = take_expression(code, program->ip);
        break;
    case 0x2E: /* GNU_args_size */
        take_leb128(code, false);
        break;
    default:
        set_rule(program, code, op, take_leb128(code, false));
    }
}

/* Runs the instructions until the rules are those that are wanted. */
static bool run(struct program *program, struct wtri_cursor code)
{
    while (!code.failed && code.left > 0 && program->location <= program->ip) {
        const unsigned op = (unsigned)wtri_take(&code, 1);
        if (op >= 0x80) /* offset and restore, with the register in the low bits */
            set_rule(program, &code, op >= 0xC0 ? 0x06 : 0x05, op & 0x3F);
        else if (op >= 0x40) /* advance_loc */
            program->location += (op & 0x3F) * program->code_factor;
        else
            run_instruction(program, &code, op);
    }
    return !code.failed;
}

/* An FDE has a length, the distance back to its CIE, and then the range of its code. */
static bool run_fde(struct wtri_memory *memory, uint64_t address, struct program *program)
{
    struct wtri_cursor distance = memory->view(memory, address + 4, 4);
    struct wtri_cursor cie = entry_at(memory, address + 4 - wtri_take32(&distance));
    take_cie(&cie, program);
    if (!run(program, cie))
        return false;
    program->initial = program->rules;
    struct wtri_cursor fde = entry_at(memory, address);
    wtri_take32(&fde);
    program->location = take_pointer(&fde, program->encoding, address + 8);
    const uint64_t size = take_pointer(&fde, program->encoding, 0);
    if (program->has_augmentation)
        wtri_take_bytes(&fde, take_leb128(&fde, false));
    return program->ip - program->location < size && run(program, fde);
}

bool wtri_eh_frame_find(struct wtri_memory *memory, uint64_t header, uint64_t ip,
                        struct wtri_unwind_row *out)
{
    struct program program = {.ip = ip};
    const uint64_t fde = header ? find_fde(memory, header, ip) : 0;
    if (!fde || !run_fde(memory, fde, &program) || program.rules.cfa.kind < WTRI_RULE_SUM)
        return false;
    const struct wtri_unwind_rule link = program.rules.registers[program.link_register];
    *out = (struct wtri_unwind_row){
        .cfa = program.rules.cfa,
        .return_address = link.kind == WTRI_RULE_SAME ? sum(program.link_register, 0) : link,
        .is_signal_frame = program.is_signal_frame};
    memcpy(out->registers, program.rules.registers, sizeof out->registers);
    return true;
}
