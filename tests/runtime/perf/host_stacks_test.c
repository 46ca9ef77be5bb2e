/* The frames that a runtime gives to samples, through `on_sample`. */
#include "support/embedding.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

SUITE(host_stacks);

#define SAMPLES "select(.kind == \"sample\") | "
#define OF_RUNTIME "select(any(.stack[]; .module == \"[runtime]\")) | "
#define FRAMES "(.stack | map(select(.module != \"[kernel]\")))"

static _Thread_local const char *_Atomic running; /* the function that the "runtime" is in */
static _Thread_local _Atomic bool is_walk_due;
static wtr_sample_frames answer;

static void walk(wtr_stack *stack, void *unused)
{
    (void)unused;
    wtr_stack_add(stack, running, "shop.vm", 12);
    wtr_stack_add(stack, "caf\xc3\xa9\n", NULL, 0);
}

static wtr_sample_frames on_sample(wtr_stack *stack, void *context, void *unused)
{
    (void)context;
    if (!running)
        return WTR_FRAMES_REPLACE;
    errno = EDOM; /* the thread must not see this */
    wtr_stack_name_thread(stack, "a fiber with a long name");
    if (answer == WTR_FRAMES_LATER)
        is_walk_due = true;
    else
        walk(stack, unused);
    return answer;
}

static void start(wtr_sample_frames frames, const char *options)
{
    require_sample_signal();
    answer = frames;
    assert_done(START(.options = options, .on_sample = on_sample, .walk_stack = walk));
}

static int64_t cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Uses 100 ms of CPU time. */
__attribute__((noinline)) static void interpret(const char *function)
{
    running = function;
    errno = 0;
    for (const int64_t end = cpu_milliseconds() + 100; cpu_milliseconds() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        if (atomic_exchange(&is_walk_due, false))
            wtr_sample_stack();
    }
    assert_count(*(volatile int *)&errno, 0);
    running = NULL;
}

/* The result that most samples give. */
static const char *commonest(const char *path, const char *filter)
{
    return output_of("wraptrace format --json %s | jq -cs 'map(%s%s) | group_by(.) | "
                     "max_by(length) | select(length > 10)[0]'",
                     path, SAMPLES, filter);
}

static void check_replaced(const char *path)
{
    assert_text(commonest(path, OF_RUNTIME FRAMES " | map([.function, .file, .line])"),
                "[[\"buy\",\"shop.vm\",12],[\"caf\xc3\xa9\\n\",null,null]]\n");
}

Test(host_stacks, they_replace_the_native_ones_in_every_output)
{
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample=cpu-clock");
    interpret("buy");
    assert_done(wtr_shutdown());
    check_replaced("t.wtr");
    assert_text(commonest("t.wtr", OF_RUNTIME ".thread"), "\"a fiber with a long name\"\n");
    assert_contains(output_of("wraptrace format t.wtr"), "in buy at shop.vm:12 < caf\xc3\xa9\\n\n");
    assert_contains(output_of("wraptrace stats t.wtr"), "buy in [runtime]");
    assert_contains(output_of("wraptrace export --to folded t.wtr"), ";buy ");
    assert_contains(output_of("wraptrace export --to chrome t.wtr"), "\"@function\":\"buy\"");
    output_of("wraptrace export --to wtr t.wtr -o copy.wtr");
    check_replaced("copy.wtr");
}

Test(host_stacks, a_slice_keeps_the_names_that_came_before_it)
{
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample=cpu-clock");
    for (int i = 0; i < 3; i++)
        interpret("buy");
    assert_done(wtr_shutdown());
    check_replaced("--since +150ms t.wtr");
    output_of("wraptrace export --to wtr --since +150ms t.wtr -o slice.wtr");
    check_replaced("slice.wtr");
}

Test(host_stacks, they_can_follow_a_dwarf_chain)
{
    start(WTR_FRAMES_FOLLOW, "output=t.wtr,sample={cpu-clock,dwarf}");
    interpret("buy");
    assert_done(wtr_shutdown());
    assert_text(commonest("t.wtr", OF_RUNTIME FRAMES " | [.[0, -3, -2].function]"),
                "[\"interpret\",\"_start\",\"buy\"]\n");
}

Test(host_stacks, they_can_follow_the_native_ones)
{
    start(WTR_FRAMES_FOLLOW, "output=t.wtr,sample=cpu-clock");
    interpret("buy");
    assert_done(wtr_shutdown());
    assert_text(commonest("t.wtr", OF_RUNTIME FRAMES " | [.[0, -2].function]"),
                "[\"interpret\",\"buy\"]\n");
}

Test(host_stacks, they_can_come_at_the_next_safe_point)
{
    start(WTR_FRAMES_LATER, "output=t.wtr,sample=cpu-clock");
    interpret("buy");
    assert_done(wtr_shutdown());
    check_replaced("t.wtr");
}

static void *run_named(void *index)
{
    static const char *const functions[] = {"buy", "sell", "count", "audit"};
    static _Atomic size_t next;
    (void)index;
    const char *const function = functions[next++];
    wtr_thread *thread;
    assert_done(wtr_thread_attach(0, function, &thread));
    interpret(function);
    return NULL;
}

Test(host_stacks, each_thread_gets_its_own)
{
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample=cpu-clock");
    run_threads(4, run_named, 0);
    assert_done(wtr_shutdown());
    assert_text(output_of("wraptrace format --json t.wtr | jq -r '" SAMPLES OF_RUNTIME
                          "\"\\(.thread) \\(" FRAMES "[0].function)\"' | sort -u"),
                "audit audit\nbuy buy\ncount count\nsell sell\n");
}

Test(host_stacks, a_ring_that_has_wrapped_still_has_the_names)
{
    start(WTR_FRAMES_REPLACE, "buffers=1k,ring=4k,sample=cpu-clock");
    for (int i = 0; i < 4; i++)
        interpret("buy");
    assert_done(wtr_snap("snap.wtr"));
    assert_contains(query("snap.wtr 2>/dev/null", ".kind"), "lost");
    check_replaced("snap.wtr 2>/dev/null");
}

Test(host_stacks, a_later_generation_has_the_names_too)
{
    start(WTR_FRAMES_REPLACE, "output={t#.wtr,192k,9},sample=cpu-clock@f10000");
    while (shell("test -s t2.wtr").status != 0)
        interpret("buy");
    assert_done(wtr_shutdown());
    check_replaced("t1.wtr 2>/dev/null");
}

static void block_trap(int how)
{
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(how, &trap, NULL);
}

Test(host_stacks, a_thread_that_blocks_the_signal_keeps_its_native_frames)
{
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample=cpu-clock");
    block_trap(SIG_BLOCK);
    interpret("buy");
    assert_done(wtr_shutdown());
    running = "sell";
    block_trap(SIG_UNBLOCK);
    assert_text(commonest("t.wtr", FRAMES "[0].function"), "\"interpret\"\n");
    assert_text(query("t.wtr", SAMPLES OF_RUNTIME "1"), "");
}

static _Atomic int traps;

static void count_trap(int signal)
{
    (void)signal;
    traps++;
}

Test(host_stacks, an_earlier_handler_gets_its_own_traps_and_no_others)
{
    (void)signal(SIGTRAP, count_trap);
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample=cpu-clock");
    interpret("buy");
    (void)raise(SIGTRAP);
    assert_done(wtr_shutdown());
    assert_count(traps, 1);
    check_replaced("t.wtr");
}

Test(host_stacks, without_a_handler_another_trap_still_kills)
{
    start(WTR_FRAMES_REPLACE, "sample=cpu-clock");
    const pid_t child = fork(); /* it inherits our handler */
    if (child == 0)
        _exit(raise(SIGTRAP));
    int status = 0;
    assert_count(waitpid(child, &status, 0), child);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP, "the status is %#x", status);
}

static _Atomic uint64_t notices;

static void count_notice(const char *message, void *unused)
{
    (void)unused;
    notices += strstr(message, "whose handler the program has replaced") != NULL;
}

Test(host_stacks, sampling_goes_on_without_signals_once_the_handler_is_replaced)
{
    require_sample_signal();
    assert_done(START(.options = "output=t.wtr,sample=cpu-clock", .on_sample = on_sample,
                      .on_error = count_notice));
    (void)signal(SIGTRAP, count_trap);
    await_at_least(&notices, 1);
    traps = 0;
    interpret("buy");
    assert_done(wtr_shutdown());
    assert_count(traps, 0);
    assert_text(commonest("t.wtr", FRAMES "[0].function"), "\"interpret\"\n");
}

Test(host_stacks, the_signal_interrupts_no_system_call_and_reaches_no_other_program)
{
    start(WTR_FRAMES_REPLACE, "output=t.wtr,sample={cpu-clock@f10000,context-switches@1}");
    running = "wait";
    for (int i = 0; i < 500; i++)
        assert_count(nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL), 0);
    for (int i = 0; i < 20; i++)
        assert_text(output_of("for i in {1..2000}; do :; done; echo done"), "done\n");
}

Test(host_stacks, the_lua_example_names_functions_and_lines_across_coroutines)
{
    require_sample_signal();
    require("command -v lua_host", "lua_host was not built: there is no Lua 5.4");
    assert_text(output_of("cp $SOURCE/examples/words.lua . && "
                          "lua_host output=t.wtr,sample=cpu-clock words.lua | wc -c"),
                "9\n");
    assert_text(commonest("t.wtr", FRAMES " | map(select(.line)) | select(.[0].function == "
                                          "\"make_word\") | .[1:] | map([.function, .line])"),
                "[[\"function <words.lua:13>\",15],[\"sorted\",22],[\"main chunk\",29]]\n");
    assert_contains(shell("lua_host none missing.lua").err, "cannot open missing.lua");
}
