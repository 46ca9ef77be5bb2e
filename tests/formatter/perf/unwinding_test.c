/* Unwinding the copies of stacks that `perf record --call-graph dwarf` makes. */
#include "formatter/perf/recording.h"

SUITE(perf_unwinding);

#define BUILD_COPY " -w -D_GNU_SOURCE $SOURCE/tests/programs/stack_copy.c -o copy"
#define CROSS_CC "aarch64-linux-gnu-gcc -O2"
#define QEMU "qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu "

/* The frames in the program. libc's differ from one release to the next. */
#define OWN_FRAMES \
    ".[].stack // empty | map(select(.module | endswith(\"copy\")).function) | join(\" \")"
#define WHOLE_CHAIN "\"take_sample handler compare sort run_generated main _start\"\n"

static const char *quiet_chain_of(const char *inputs)
{
    output_of("wraptrace check %s", inputs);
    return query(inputs, OWN_FRAMES);
}

Test(perf_unwinding, a_chain_goes_through_a_signal_libc_and_generated_code)
{
    output_of("stack_copy >t.data");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
    output_of("wraptrace export --to wtr t.data -o t.wtr");
    assert_text(query("t.wtr", OWN_FRAMES), WHOLE_CHAIN);
    assert_contains(output_of("wraptrace export --to folded t.data"), ";handler;take_sample 1\n");
    assert_contains(output_of("wraptrace format t.data"), " < handler+0x");
}

Test(perf_unwinding, rules_are_found_in_debug_frame_and_in_a_separate_debug_file)
{
    output_of("cc -O2 -g -fno-asynchronous-unwind-tables -Wl,--build-id" BUILD_COPY
              " && ./copy >t.data");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
    output_of("objcopy --only-keep-debug copy copy.debug && "
              "objcopy --strip-all --add-gnu-debuglink=copy.debug copy");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
}

Test(perf_unwinding, a_stripped_program_and_one_under_a_sysroot_give_the_same_chain)
{
    output_of("cc -O2 -static" BUILD_COPY " && ./copy >t.data");
    const char *const chain = query("t.data", ".[].args.callchain // empty");
    assert_contains(query("t.data", OWN_FRAMES), " sort run_generated main ");
    output_of("mkdir -p root$PWD && strip -o root$PWD/copy copy && rm copy");
    assert_text(query("--sysroot root t.data", ".[].args.callchain // empty"), chain);
}

Test(perf_unwinding, a_missing_or_changed_program_ends_the_chain_with_a_note)
{
    output_of("cc -O2" BUILD_COPY " && ./copy >t.data && rm copy");
    assert_contains(shell("wraptrace check t.data").err,
                    "/copy: No such file or directory; call chains end in it\n");
    assert_text(query("t.data", ".[].stack // empty | length"), "1\n");
    output_of("cc -O0" BUILD_COPY);
    assert_contains(shell("wraptrace check t.data").err, "/copy: a stack does not fit it");
    assert_text(query("t.data", ".[].stack // empty | length"), "1\n");
}

Test(perf_unwinding, a_precise_sample_has_the_stack_from_after_its_instruction)
{
    output_of("cc -O2" BUILD_COPY " && ./copy precise >t.data");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
}

/* Takes the sample in the program's PLT. */
#define IN_STUB                                                                                   \
    "./copy $((0x$(readelf -SW copy | sed -n 's/.* .plt  *PROGBITS *\\([0-9a-f]*\\).*/\\1/p') + " \
    "32 - 0x$(readelf -sW copy | awk '$8 == \"main\" { print $2 }'))) >t.data"

Test(perf_unwinding, stubs_are_left_with_and_without_rules)
{
    output_of("cc -O2" BUILD_COPY " && " IN_STUB);
    assert_contains(quiet_chain_of("t.data"), "@plt take_sample handler ");
    output_of("cc -O2 -Wl,--no-ld-generated-unwind-info" BUILD_COPY " && " IN_STUB);
    assert_contains(quiet_chain_of("t.data"), "@plt take_sample handler ");
}

Test(perf_unwinding, aarch64_is_unwound_on_any_machine_with_signed_return_addresses_too)
{
    require("command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64",
            "there is no compiler or qemu-user for AArch64");
    output_of(CROSS_CC BUILD_COPY " && " QEMU "./copy >t.data");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
    output_of(CROSS_CC " -mbranch-protection=pac-ret" BUILD_COPY " && " QEMU "./copy >t.data");
    assert_text(quiet_chain_of("t.data"), WHOLE_CHAIN);
    output_of(QEMU IN_STUB);
    assert_contains(quiet_chain_of("t.data"), "@plt take_sample handler ");
}

Test(perf_unwinding, stacks_of_other_processors_get_a_note)
{
    FILE *const file = forge_samples((struct perf_event_attr){
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER, .sample_regs_user = 1});
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0xA00, THREAD(8), 1, 1, PERF_SAMPLE_REGS_ABI_32, 0, 8,
               0, 8);
    forge_end(file);
    const struct result result = shell("wraptrace check t.data");
    assert_contains(result.out, "ok, 1 record");
    assert_contains(result.err, "not of x86-64 or AArch64 code");
}

/* A ring holds the whole recording, so that nothing is lost on a busy machine. */
#define RECORD_CHAINS RECORD "-e cpu-clock:u -F 400 -m 512 --call-graph dwarf,16384 "

/* The program's frames of each chain that ends in a loop, outermost first. */
static const char *chains_of(const char *path)
{
    return query(text_of("--select 'all{sample}' %s", path),
                 "map(.stack | select(.[0].module == \"[vdso]\" or "
                 "(.[0].function // \"\" | startswith(\"spin\"))) | "
                 "map(select(.module | test(\"call_chains|apple|melon\")).function | "
                 "select(. != \"run\")) | select(.[0] // \"\" | test(\"^(spin|read_clock)\")) | "
                 "reverse | join(\" \")) | unique[]");
}

Test(perf_unwinding, real_recordings_follow_threads_forks_execs_modules_signals_and_the_vdso)
{
    static const char expected[] = "\"_start main after_exec repeat spin\"\n"
                                   "\"_start main in_child repeat spin\"\n"
                                   "\"_start main into_module repeat spin_apple\"\n"
                                   "\"_start main into_module repeat spin_melon\"\n"
                                   "\"_start main into_vdso repeat read_clock\"\n"
                                   "\"_start main through_libc compare repeat spin\"\n"
                                   "\"_start main through_signal handler repeat spin\"\n"
                                   "\"in_thread repeat spin\"\n";
    require_perf();
    require(RECORD_CHAINS "-o probe.data true", "perf may not lock 2 MiB for each CPU");
    output_of(
        "cc -O2 -w -pthread -Wl,--build-id $SOURCE/tests/programs/call_chains.c -o call_chains "
        "&& for name in apple melon; do "
        "cc -O2 -shared -fPIC -DSPIN=spin_$name $SOURCE/tests/programs/module.c -o $name; done");
    output_of(RECORD_CHAINS "-o t.data ./call_chains ./apple ./melon");
    assert_text(chains_of("t.data"), expected);
    assert_samples_are_perfs("t.data");
    output_of(RECORD_CHAINS "-o - ./call_chains ./apple ./melon >pipe.data");
    assert_text(chains_of("pipe.data"), expected);

    output_of("cc -O1 -shared -fPIC -Wl,--build-id -DSPIN=other $SOURCE/tests/programs/module.c -o "
              "apple");
    assert_contains(shell("wraptrace check t.data").err,
                    "/apple: it no longer matches the recorded build id; call chains end in it\n");
    assert_text(query("t.data", "map(.stack | select(.[0].module == \"apple\") | length) | unique"),
                "[1]\n");
}
