/*
 * Writes a perf.data with a sample of its own registers and stack, as `perf record --call-graph
 * dwarf` would. It needs no perf events, so it runs under qemu-user too. The chain goes through
 * libc, a signal and generated code. With the argument "precise", it is the sample of a precise
 * event at a call. With a number, it is taken in a stub at that distance from main.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define MUST(condition) ((condition) ? (void)0 : abort())

/* Such functions keep their names and frames: they are neither inlined, cloned nor left by a jump.
 */
#define FRAME __attribute__((noinline, used))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#define THREAD UINT64_C(0x700000007)

#if defined(__x86_64__)
#define REGISTER_MASK UINT64_C(0xFF0FFF)
enum {
    CALL_SIZE = 5,
    REGISTERS = 20,
    SP = 7,
    PC = 8
};
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char thunk[] = {0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD7, 0x5D, 0xC3};
#else
#define REGISTER_MASK UINT64_C(0x1FFFFFFFF)
enum {
    CALL_SIZE = 4,
    REGISTERS = 33,
    LR = 30,
    SP = 31,
    PC = 32
};
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
static const uint32_t thunk[] = {0xA9BF7BFD, 0x910003FD, 0xD63F0000, 0xA8C17BFD, 0xD65F03C0};
#endif

static uintptr_t stack_end, trampoline;
static uint16_t misc = PERF_RECORD_MISC_USER;
static uint64_t registers[REGISTERS];
static uint64_t stack[4096];
static size_t stack_size;

static void put(const void *bytes, size_t size)
{
    MUST(fwrite(bytes, 1, size, stdout) == size);
}

static void put_header(uint32_t type, size_t body_size)
{
    const struct perf_event_header header = {type, misc, (uint16_t)(8 + body_size)};
    put(&header, sizeof header);
}

static void copy_registers(const mcontext_t *context)
{
#if defined(__x86_64__)
    static const int order[REGISTERS] = {REG_RAX,    REG_RBX,    REG_RCX, REG_RDX, REG_RSI,
                                         REG_RDI,    REG_RBP,    REG_RSP, REG_RIP, REG_EFL,
                                         REG_CSGSFS, REG_CSGSFS, REG_R8,  REG_R9,  REG_R10,
                                         REG_R11,    REG_R12,    REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < REGISTERS; i++)
        registers[i] = (uint64_t)context->gregs[order[i]];
#else
    memcpy(registers, context->regs, sizeof context->regs);
    registers[SP] = context->sp;
    registers[PC] = registers[LR];
#endif
}

/* Changes the sample as if its last call had just been made, and `pc` were the address. */
static void repeat_call(uint64_t pc)
{
#if defined(__x86_64__)
    memmove(stack + 1, stack, stack_size);
    stack[0] = registers[PC];
    registers[SP] -= 8;
    stack_size += 8;
#endif
    registers[PC] = pc;
}

FRAME __attribute__((no_sanitize_address)) static void take_sample(void)
{
    static ucontext_t context;
    MUST(getcontext(&context) == 0);
    copy_registers(&context.uc_mcontext);
    stack_size = (stack_end - registers[SP]) / 8 * 8;
    MUST(stack_size < sizeof stack);
    for (size_t i = 0; i < stack_size / 8; i++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the context gives it */
        stack[i] = ((const volatile uint64_t *)registers[SP])[i];
}

FRAME static void handler(int number)
{
    (void)number;
    trampoline = (uintptr_t)__builtin_return_address(0);
    take_sample();
    KEEP_FRAME();
}

FRAME static int compare(const void *a, const void *b)
{
    MUST(raise(SIGUSR1) == 0);
    return *(const int *)a - *(const int *)b;
}

FRAME static void sort(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    MUST(numbers[0] == 1);
}

FRAME static void run_generated(void)
{
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    char *const page = mmap(NULL, 4096, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(page != MAP_FAILED);
    memcpy(page, thunk, sizeof thunk);
    __builtin___clear_cache(page, page + sizeof thunk);
    ((void (*)(void (*)(void)))page)(sort);
    KEEP_FRAME();
}

/* qemu-user's trampoline begins a page without a name. The kernel's is inside its vDSO. */
static void put_mappings(void)
{
    FILE *const maps = fopen("/proc/self/maps", "r");
    MUST(maps);
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        char *at = line;
        uint64_t start = strtoul(at, &at, 16);
        start -= start == trampoline ? 4 : 0;
        const uint64_t end = strtoul(at + 1, &at, 16);
        const uint64_t words[] = {THREAD, start, end - start, strtoul(at + 5, NULL, 16)};
        const char *name = strpbrk(at, "/[");
        char padded[sizeof line] = "";
        if (!name)
            name = trampoline - start < end - start ? "[vdso]" : "//anon";
        memcpy(padded, name, strcspn(name, "\n"));
        if (at[3] == 'x') {
            const size_t size = strlen(padded) / 8 * 8 + 8;
            put_header(PERF_RECORD_MMAP, sizeof words + size);
            put(words, sizeof words);
            put(padded, size);
        }
    }
    MUST(fclose(maps) == 0);
}

int main(int argc, char **argv)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                        PERF_SAMPLE_REGS_USER |
                                                        PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = REGISTER_MASK};
    stack_end = (uintptr_t)argv;
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    run_generated();
    put("PERFILE2\x10\0\0\0\0\0\0\0", 16);
    put_header(64, sizeof attr);
    put(&attr, sizeof attr);
    put_mappings();
    if (argc > 1 && strcmp(argv[1], "precise") == 0) {
        misc |= PERF_RECORD_MISC_EXACT_IP;
        repeat_call(registers[PC] - CALL_SIZE);
    } else if (argc > 1) {
        repeat_call((uintptr_t)main + strtoul(argv[1], NULL, 10));
    }
    put_header(PERF_RECORD_SAMPLE, 24 + sizeof registers + 16 + stack_size);
    put((const uint64_t[]){registers[PC], THREAD, PERF_SAMPLE_REGS_ABI_64}, 24);
    put(registers, sizeof registers);
    put(&stack_size, 8);
    put(stack, stack_size);
    put(&stack_size, 8);
    return 0;
}
