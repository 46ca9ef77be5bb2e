/* `dwarf` call chains, as `wraptrace record` gets them from a program without frame pointers. */
#include "support/perf.h"

SUITE(dwarf);

#define SAMPLES "sample={cpu-clock@f2000,dwarf}"

/* The kernel may throttle a busy machine, which is said but is no failure. */
static void record(const char *prefix, const char *options, const char *scenario)
{
    require_sampling();
    const struct result result =
        shell("%s wraptrace record -o t.wtr -x '%s' -- frameless %s", prefix, options, scenario);
    cr_assert(result.status == 0 && (!*result.err || strstr(result.err, "throttles")), "%s",
              result.err);
}

/*
 * The distinct chains of the records that have a frame like `inner`, from that frame on. Those of
 * the C library, and any of a sanitizer, are left out.
 */
static const char *chains_from(const char *inner)
{
    return query("t.wtr",
                 text_of("[.[] | [.stack[]? | select(.module | test(\"^lib[ac][.s]\") | not)"
                         " | if .module == \"[vdso]\" then .module else .function // .module"
                         " end] | (map(test(\"%s\")) | index(true)) as $i | select($i) | "
                         ".[$i:] | join(\" \")] | unique",
                         inner));
}

Test(dwarf, chains_go_through_signal_frames_and_the_vdso_to_each_threads_start)
{
    record("", SAMPLES, "threads");
    assert_text(chains_from("^spin$"), "[\"spin repeat on_signal threads main _start\"]\n");
    assert_text(chains_from("^ask_time$"), "[\"ask_time repeat run_thread\"]\n");
    assert_text(query("t.wtr", "map(select(.stack[0].module == \"[vdso]\" and .tid != .pid) | "
                               "any(.stack[]; .function == \"run_thread\")) | unique"),
                "[true]\n");
    /* No record holds a stack's contents. */
    cr_assert(read_file("t.wtr").size < 20000 + 400 * (size_t)number_from("t.wtr", "length"));
}

Test(dwarf, a_stack_beyond_the_copy_gives_a_short_chain)
{
    record("", SAMPLES, "deep");
    assert_text(chains_from("^spin$"), "[\"spin repeat large_frame\"]\n");
    record("", "sample={cpu-clock,dwarf=32k}", "deep");
    assert_text(chains_from("^spin$"), "[\"spin repeat large_frame deep main _start\"]\n");
}

Test(dwarf, generated_code_is_passed_by_its_frame_pointer)
{
    record("", SAMPLES, "generated");
    assert_text(chains_from("^spin$"), "[\"spin [anonymous] generated main _start\"]\n");
}

Test(dwarf, modules_may_come_and_go_at_one_address)
{
    record("", SAMPLES, "modules $BUILD/lib/libapple.so $BUILD/lib/libmelon.so");
    write_file("chains", chains_from("^spin_"), strlen(chains_from("^spin_")));
    /* Some are cut short, where a module had gone before it was read. */
    assert_text(output_of("jq -r '.[]' chains | grep -vxE 'spin_[a-z]*( run)?'"),
                "spin_apple run modules main _start\nspin_melon run modules main _start\n");
}

Test(dwarf, switches_and_kernel_events_have_chains_too)
{
    require_tracepoints();
    record("", "kernel={switches,dwarf}", "naps");
    assert_text(chains_from("^nap$"), "[\"nap naps main _start\"]\n");
    record(WITH_TRACEFS, "kernel={syscalls:sys_enter_write,fd == 77,dwarf}", "naps");
    assert_text(chains_from("^nap$"), "[\"nap naps main _start\"]\n");
    assert_text(query("t.wtr", "map(select(.stack) | [.tracepoint, .args.fd]) | [length, unique]"),
                "[3,[[\"syscalls:sys_enter_write\",77]]]\n");
    const char *const text = output_of("wraptrace format --select syscalls --limit 1 t.wtr");
    cr_assert(strstr(text, " fd=77 ") && strstr(text, " < nap+0x") && !strstr(text, "callchain"),
              "%s", text);
}

/* Whether the stack of the slow requests' wait reaches the program, and whether `dwarf` is advised.
 */
static const char *explained_with(const char *chain)
{
    return output_of(
        "wraptrace record -o t.wtr -x 'kernel={switches,%s}' -- frameless_stalls sleep 300 15 "
        "20000\n"
        "wraptrace explain app.request --json --where 'tenant == \"acme\"' t.wtr | jq -c "
        "'[any(.causes[0].stack[]; . == \"query\"), any(.hints[]; . == "
        "\"kernel={switches,dwarf}\")]'",
        chain);
}

Test(dwarf, explain_advises_it_and_then_shows_where_a_thread_blocked)
{
    require_tracepoints(); /* which need the same privilege */
    skip_under_asan("its interceptors keep frame pointers");
    assert_text(explained_with("callchain"), "[false,true]\n");
    assert_text(explained_with("dwarf"), "[true,false]\n");
}
