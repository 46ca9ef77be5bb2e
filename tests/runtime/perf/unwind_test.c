/* The unwinder of samples, given registers and stacks that no perf event is needed for. */
#include "perf/dwarf_chain.h"
#include "support/support.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/time.h>
#include <ucontext.h>

SUITE(unwind);

/* Calls its argument. It keeps a frame pointer, and has no call frame information. */
void call_undescribed(void (*function)(void));

#if defined(__x86_64__)
__asm__(".pushsection .text; call_undescribed: push %rbp; mov %rsp, %rbp; sub $32, %rsp;"
        "call *%rdi; leave; ret; .popsection");
#else
__asm__(".pushsection .text; .balign 4; call_undescribed: stp x29, x30, [sp, -48]!; mov x29, sp;"
        "blr x0; ldp x29, x30, [sp], 48; ret; .popsection");
#endif

static struct wtri_dwarf_chain *chain;

static size_t unwind(struct wtri_native_frame frame, const void *stack, size_t size, uint64_t *out)
{
    return wtri_dwarf_chain_unwind(chain, frame, wtri_cursor_over(stack, size), 1, out);
}

/* What glibc's unwinder says of the callers of `work`, and where the stack lies. */
static void *callers[64];
static size_t caller_count;
static const char *stack_start;
static size_t stack_size;

static volatile bool is_working;
static volatile uint64_t checked, first_wrong;

extern const char __start_work_text[], __stop_work_text[];

static bool ends_with_work_and_its_callers(const uint64_t *frames, size_t depth)
{
    const uint64_t work = depth > caller_count ? frames[depth - caller_count - 1] : 0;
    return work >= (uintptr_t)__start_work_text && work <= (uintptr_t)__stop_work_text &&
           memcmp(frames + depth - caller_count, callers, caller_count * sizeof *frames) == 0;
}

static void check(const ucontext_t *context)
{
    const struct wtri_native_frame frame = wtri_frame_interrupted(context);
    const size_t offset = frame.registers[WTRI_REGISTER_SP] - (uintptr_t)stack_start;
    uint64_t whole[WTRI_DWARF_DEPTH_MAX];
    uint64_t cut[WTRI_DWARF_DEPTH_MAX];
    const size_t depth = unwind(frame, stack_start + offset, stack_size - offset, whole);
    const size_t cut_depth =
        unwind(frame, stack_start + offset, checked * 8 % wtri_min(512, stack_size - offset), cut);
    if (!first_wrong && (!ends_with_work_and_its_callers(whole, depth) || cut_depth > depth ||
                         memcmp(cut, whole, cut_depth * sizeof *cut) != 0))
        first_wrong = frame.ip;
}

static void on_interrupt(int signal, siginfo_t *info, void *context)
{
    ucontext_t own;
    (void)signal, (void)info;
    if (!is_working)
        return;
    check(context);
    getcontext(&own);
    check(&own);
    checked++;
}

static int compare(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

/* Its stack is realigned, so its frame is described by expressions. */
__attribute__((noinline)) static void use_libraries(void)
{
    _Alignas(64) char text[32];
    struct timespec resolution;
    char *const room = __builtin_alloca(16 + checked % 2);
    __asm__ volatile("" : : "r"(room) : "memory");
    clock_getres(CLOCK_MONOTONIC, &resolution);
    (void)snprintf(text, sizeof text, "%ld and %s", resolution.tv_nsec, "more");
    qsort(text, strlen(text), 1, compare);
}

/* On x86-64, SIGTRAP comes after each instruction. Elsewhere a timer must do. */
static void interrupt_often(bool is_on)
{
    const struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO};
#if defined(__x86_64__)
    sigaction(SIGTRAP, &action, NULL);
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; andl $~0x100, (%%rsp); orl %0, (%%rsp); popf;"
                     "lea 128(%%rsp), %%rsp"
                     :
                     : "r"(is_on << 8)
                     : "memory", "cc");
#else
    const struct timeval interval = {.tv_usec = is_on ? 1000 : 0};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
#endif
}

__attribute__((noinline, section("work_text"))) static void work(void)
{
    void *frames[COUNT(callers)];
    caller_count = (size_t)backtrace(frames, COUNT(frames)) - 1;
    memcpy(callers, frames + 1, caller_count * sizeof *frames);
    interrupt_often(true);
    is_working = true;
    while (checked < 2000)
        call_undescribed(use_libraries);
    is_working = false;
    interrupt_often(false);
}

Test(unwind, any_instruction_gives_the_whole_chain_and_a_cut_stack_a_part_of_it)
{
    skip_under_asan("its interceptors have frames of their own, and cannot be interrupted");
    pthread_attr_t attributes;
    void *start;
    cr_assert(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
              pthread_attr_getstack(&attributes, &start, &stack_size) == 0);
    pthread_attr_destroy(&attributes);
    stack_start = start;
    assert_count(wtri_dwarf_chain_open(&chain), 0);
    work();
    cr_assert(!first_wrong, "at %#" PRIx64 ", and work is at %p", first_wrong,
              (const void *)__start_work_text);
    wtri_dwarf_chain_close(chain);
}

/* The depth of a sample at `ip`, if all of its stack and registers hold `word`. */
static size_t depth_at(const void *ip, const void *word)
{
    const void *const stack[] = {word, word};
    struct wtri_native_frame frame = {.ip = (uintptr_t)ip, .is_interrupted = true};
    uint64_t frames[WTRI_DWARF_DEPTH_MAX];
    frame.registers[WTRI_REGISTER_LINK] = (uintptr_t)word;
    frame.registers[WTRI_REGISTER_SP] = frame.registers[WTRI_REGISTER_FP] = (uintptr_t)stack;
    return unwind(frame, stack, sizeof stack, frames);
}

static const void *return_address;

__attribute__((noinline)) static void note_return_address(void)
{
    return_address = __builtin_return_address(0);
}

Test(unwind, a_frame_pointer_is_believed_only_if_it_leads_to_a_call)
{
    call_undescribed(note_return_address);
    assert_count(wtri_dwarf_chain_open(&chain), 0);
    cr_assert(depth_at((const char *)return_address - 4, return_address) > 1);
    assert_count(depth_at((const char *)return_address - 4, (const void *)call_undescribed), 1);
    assert_count(depth_at((const char *)return_address - 4, &chain), 1);
    wtri_dwarf_chain_close(chain);
}

Test(unwind, a_module_that_is_gone_or_replaced_ends_the_chain)
{
    void *module = dlopen(BUILD_DIRECTORY "/lib/libapple.so", RTLD_NOW);
    cr_assert(module);
    const void *const run = dlsym(module, "run");
    call_undescribed(note_return_address);
    struct wtri_dwarf_chain *chains[3];
    for (size_t i = 0; i < COUNT(chains); i++)
        assert_count(wtri_dwarf_chain_open(&chains[i]), 0);
    chain = chains[0];
    cr_assert(depth_at(run, return_address) > 1);

    dlclose(module);
    chain = chains[1];
    assert_count(depth_at(run, return_address), 1);

    cr_assert((module = dlopen(BUILD_DIRECTORY "/lib/libmelon.so", RTLD_NOW)));
    chain = chains[2];
    assert_count(depth_at(run, return_address), 1);
    wtri_code_map_add_all(&chain->code, 1);
    cr_assert(depth_at(dlsym(module, "run"), return_address) > 1);
    for (size_t i = 0; i < COUNT(chains); i++)
        wtri_dwarf_chain_close(chains[i]);
}
