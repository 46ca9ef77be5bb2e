#include "perf/chains.h"

#include <elf.h>

/* These are newer than the oldest headers that we build with. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* a cookie follows */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

enum note {
    NOTE_DEFERRED,
    NOTE_MACHINE
};

enum {
    BRANCH_SIZE = 24, /* from, to and flags */
    NO_NUMBER = 0xFF
};

/* What follows a sample's raw data. */
struct sample_end {
    struct wtri_cursor branches;
    uint64_t abi;
    struct wtri_cursor registers, stack;
};

/* For each of perf's registers, its number in DWARF. `mask` is what perf asks for. */
static const struct register_map {
    uint16_t machine;
    uint64_t mask;
    unsigned pc;
    uint8_t numbers[WTRI_UNWIND_REGISTERS + 1];
    size_t count;
} register_maps[] = {
    {EM_X86_64,
     0xFF0FFF,
     8,
     {0,         3,         2,         1,         4, 5, 6,  7,  16, NO_NUMBER, NO_NUMBER, NO_NUMBER,
      NO_NUMBER, NO_NUMBER, NO_NUMBER, NO_NUMBER, 8, 9, 10, 11, 12, 13,        14,        15},
     24},
    {EM_AARCH64,
     0x1FFFFFFFF,
     32,
     {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,       16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, NO_NUMBER},
     33},
};

bool wtri_perf_chains_add(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                          const struct wtri_perf_event *event)
{
    if (event->type == WTRI_PERF_RECORD_CALLCHAIN_DEFERRED)
        wtri_perf_deferred_add(&chains->deferred, event);
    return !file->has_stack_copies || wtri_perf_spaces_add(&chains->spaces, event);
}

void wtri_perf_chains_index(struct wtri_perf_chains *chains, const struct wtri_perf_file *file)
{
    wtri_perf_deferred_index(&chains->deferred);
    wtri_perf_spaces_index(&chains->spaces, file->source);
}

static void note_once(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                      enum note note)
{
    static const char *const texts[] = {
        [NOTE_DEFERRED] = "some samples have no user frames, since their deferred call chains are "
                          "not in the file",
        [NOTE_MACHINE] = "some copies of stacks are not unwound, since they are not of x86-64 or "
                         "AArch64 code"};
    if (file->source->notices->muted || chains->noted >> note & 1)
        return;
    chains->noted |= 1U << note;
    wtri_source_notice(file->source, WTR_NOTE, "%s", texts[note]);
}

static struct sample_end take_sample_end(const struct wtri_perf_attr *attr, struct wtri_cursor rest)
{
    const uint64_t type = attr->shape.sample_type;
    struct sample_end end = {.stack = wtri_cursor_over(rest.at, 0)};
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t count = wtri_min(wtri_take(&rest, 8), WTRI_PERF_RECORD_MAX);
        wtri_take_bytes(&rest, attr->branch_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0);
        end.branches = wtri_take_part(&rest, count * BRANCH_SIZE);
        wtri_take_bytes(&rest, attr->branch_type & BRANCH_COUNTERS ? count * 8 : 0);
    }
    if ((type & PERF_SAMPLE_REGS_USER) && (end.abi = wtri_take(&rest, 8)))
        end.registers =
            wtri_take_part(&rest, 8 * (size_t)__builtin_popcountll(attr->user_registers));
    if (type & PERF_SAMPLE_STACK_USER) {
        end.stack = wtri_take_part(&rest, wtri_take(&rest, 8));
        end.stack.left = wtri_min(end.stack.left, wtri_take(&rest, 8)); /* how much was copied */
    }
    return end;
}

/* A recording that perf did not finish does not name its machine, but its registers tell. */
static const struct register_map *find_register_map(const struct wtri_perf_file *file,
                                                    const struct wtri_perf_attr *attr)
{
    for (size_t i = 0; i < WTRI_COUNT(register_maps); i++) {
        const struct register_map *const map = &register_maps[i];
        if (file->machine ? file->machine == map->machine
                          : (uint32_t)attr->user_registers == (uint32_t)map->mask)
            return map;
    }
    return NULL;
}

static size_t unwind(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                     const struct wtri_perf_attr *attr, const struct wtri_perf_event *event,
                     struct sample_end end, uint64_t *frames, size_t room)
{
    const struct register_map *const map = find_register_map(file, attr);
    if (end.registers.left == 0) /* a thread of the kernel */
        return 0;
    if (!map || end.abi != PERF_SAMPLE_REGS_ABI_64) {
        note_once(chains, file, NOTE_MACHINE);
        return 0;
    }
    struct wtri_perf_process process = {&chains->spaces, file, map->machine, event->pid,
                                        event->time};
    struct wtri_stack_copy copy = {.machine = map->machine,
                                   .bytes = end.stack,
                                   .find_code = wtri_perf_find_code,
                                   .context = &process};
    for (unsigned i = 0; i < map->count; i++) {
        if (!(attr->user_registers >> i & 1))
            continue;
        const uint64_t value = wtri_take(&end.registers, 8);
        if (i == map->pc)
            copy.registers.pc = value;
        if (map->numbers[i] != NO_NUMBER)
            wtri_register_put(&copy.registers, map->numbers[i], value);
    }
    /* A precise event puts the address of the instruction that has just run into the registers. */
    copy.is_pc_early = map->machine == EM_X86_64 && (event->misc & PERF_RECORD_MISC_EXACT_IP) &&
                       copy.registers.pc == event->ip;
    return wtri_unwind(&chains->unwinder, &copy, frames, room);
}

/* The CPU keeps the address of each call. One more is as good as the return address. */
static size_t copy_calls(struct wtri_cursor branches, uint64_t *frames, size_t room)
{
    size_t depth = 0;
    for (; depth < room && branches.left > 0; depth++) {
        struct wtri_cursor branch = wtri_take_part(&branches, BRANCH_SIZE);
        frames[depth] = wtri_take(&branch, 8) + 1;
    }
    return depth;
}

/* What the sample itself has. */
struct own_chain {
    size_t depth, kernel_depth;
    bool is_deferred;
    uint64_t cookie;
};

static struct own_chain copy_own(struct wtri_cursor chain, uint64_t *frames, size_t room)
{
    struct own_chain own = {0};
    for (bool is_user = false; chain.left > 0 && own.depth < room && !own.is_deferred;) {
        const uint64_t address = wtri_take(&chain, 8);
        is_user |= address == (uint64_t)PERF_CONTEXT_USER;
        own.is_deferred = address == CONTEXT_USER_DEFERRED;
        if (address < (uint64_t)PERF_CONTEXT_MAX) {
            frames[own.depth++] = address;
            own.kernel_depth += !is_user;
        }
    }
    own.cookie = wtri_take(&chain, 8);
    return own;
}

void wtri_perf_chain_complete(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                              const struct wtri_perf_attr *attr, bool starts_at_ip,
                              struct wtri_perf_event *event)
{
    uint64_t *frames = chains->frames + 1; /* leaves room for the sample's address */
    const size_t room = wtri_max((WTRI_PERF_RECORD_MAX - event->raw.left) / 8, 2) - 1;
    const struct sample_end end = take_sample_end(attr, event->rest);
    const struct own_chain own = copy_own(event->chain, frames, room);
    size_t depth = own.depth;
    if (own.is_deferred) {
        depth += wtri_perf_deferred_find(&chains->deferred, event->tid, own.cookie, frames + depth,
                                         room - depth);
        if (depth == own.depth)
            note_once(chains, file, NOTE_DEFERRED);
    } else if ((attr->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK) && depth > own.kernel_depth) {
        depth = own.kernel_depth + 1; /* the others came from frame pointers that it may not have */
        depth += copy_calls(end.branches, frames + depth, room - depth);
    } else if ((attr->shape.sample_type & PERF_SAMPLE_STACK_USER) && depth == own.kernel_depth) {
        depth += unwind(chains, file, attr, event, end, frames + depth, room - depth);
    }

    /* With --user-callchains, a sample in the kernel has a chain that begins outside it. */
    const bool is_in_user = (event->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    if (starts_at_ip && !is_in_user && own.kernel_depth == 0 && depth > 0 && *frames != event->ip) {
        *--frames = event->ip;
        depth++;
    }
    event->chain = wtri_cursor_over(frames, depth * sizeof *frames);
}

void wtri_perf_chains_free(struct wtri_perf_chains *chains)
{
    wtri_spill_free(&chains->deferred.spill);
    wtri_unwinder_free(&chains->unwinder);
    wtri_perf_spaces_free(&chains->spaces);
}
