#include "formatter/perf/recording.h"

SUITE(perf_data);

#define SECONDS "(.ticks | tostring | .[:-9] + \".\" + .[-9:])"
#define SQUEEZED " | sed -E 's/[ \\t]+/ /g; s/^ //; s/ $//'"
#define AS_PERF_SCRIPT \
    " | jq -r '\"\\(.thread) \\(.tid) [00\\(.cpu)] \\" SECONDS ": \\(.tracepoint): \\(.text)\"'"

Test(perf_data, tracepoints_in_the_kernels_style_are_what_perf_prints)
{
    assert_text(output_of("wraptrace format --json --kernel-style " RECORDINGS
                          "/sched.data" AS_PERF_SCRIPT SQUEEZED),
                output_of("cat " RECORDINGS "/sched.expected.txt" SQUEEZED));
    assert_text(
        output_of("wraptrace format --json --kernel-style --select '!*:sys_enter_write' " RECORDINGS
                  "/syscalls.data" AS_PERF_SCRIPT SQUEEZED),
        output_of("grep -v sys_enter_write " RECORDINGS "/syscalls.expected.txt" SQUEEZED));
}

Test(perf_data, fields_are_arguments)
{
    const char *const syscalls = RECORDINGS "/syscalls.data";
    assert_text(query(syscalls, ".[] | select(.args.__buf_val).args.__buf_val"),
                "{\"hex\":\"6162006364ff0a\"}\n");
    assert_text(query(syscalls, "map(.args.__filename_val // empty)"),
                "[\"first.txt\",\"\",\"café.txt\"]\n");
    assert_contains(output_of("wraptrace format --where 'id == 257' --limit 1 %s", syscalls),
                    "- raw_syscalls:sys_enter id=257 args=[4294967196,4767789,577,420,0,0]\n");
    assert_text(
        query(
            "--select sched:sched_switch --where 'next_pid == 15919 && common_cpu == 1' " RECORDINGS
            "/sched.data",
            ".[] | [.ticks, .args.prev_state, .args.next_comm]"),
        "[519383836293,1,\"demo\"]\n");
}

Test(perf_data, samples_chains_switches_and_mappings_are_what_perf_prints)
{
    const char *const data = RECORDINGS "/cpu-clock.data";
    query(data, "length");
    assert_text(
        output_of(
            "jq -r '\"\\(.thread) \\(.pid)/\\(.tid) \\" SECONDS ": \" as $start | "
            "if .kind == \"sample\" then $start + \"\\(.args.period) cpu-clock:u:\", (.stack[] | "
            "\"\\(.offset[2:]) (\\(.module | sub(\"^demo\"; \"/app/fx/demo\")))\") "
            "elif .kind == \"exit\" then $start + \"PERF_RECORD_SWITCH IN\" "
            "elif .kind == \"entry\" then $start + \"PERF_RECORD_SWITCH OUT\" + "
            "[\"\", \" preempt\"][.args.preempted] else empty end' all.json"),
        output_of("grep -Ev '^$|RECORD_(COMM|MMAP|FORK|EXIT)' " RECORDINGS
                  "/cpu-clock.expected.txt" SQUEEZED));
    assert_text(
        query(text_of("--select perf.mmap %s", data),
              ".[].args | [.address, .size, .offset, .path]"),
        "[\"0x401000\",569344,4096,\"/app/fx/demo\"]\n[\"0x7fa502df4000\",8192,0,\"[vdso]\"]\n");
    assert_count(number_from(text_of("--select 'all{sample}' %s", data), "length"), 128);
}

Test(perf_data, the_file_of_simpleperf_is_read)
{
    require("test -d $SOURCE/../shared/perf/simpleperf", "simpleperf's test file is not here");
    assert_text(output_of("wraptrace format --json --kernel-style "
                          "$SOURCE/../shared/perf/simpleperf/"
                          "perf_with_tracepoint_event_dynamic_field.data | jq -r "
                          "'\"\\(.pid)/\\(.tid) [00\\(.cpu)] \\" SECONDS
                          ": \\(.tracepoint): \\(.text)\"'"),
                output_of("cat $SOURCE/../shared/perf/simpleperf/expected.txt"));
}

#define COUNTING "name: ev\nID: 9\nformat:\n\tfield:u32 n;\toffset:0;\tsize:4;\tsigned:0;\n"

/* As perf writes it: in rounds, and in each a long run from every CPU in turn. */
static void forge_rounds(uint32_t rounds)
{
    const uint32_t cpus = 4;
    const uint32_t run = 2500;
    FILE *const file = forge_perf_data("t.data", COUNTING);
    for (uint32_t i = 0; i < rounds * cpus * run; i++) {
        const uint32_t cpu = i / run % cpus;
        const uint32_t n = i / (run * cpus) * run * cpus + i % run * cpus + cpu;
        forge_event(file, 10 + cpu, 1000000000 + 1000 * (uint64_t)n, &n, sizeof n);
    }
    forge_end(file);
}

Test(perf_data, records_come_in_time_order_in_either_direction_and_in_slices)
{
    forge_rounds(3);
    assert_text(output_of("wraptrace format t.data | sed 's/.*n=//' | md5sum"),
                output_of("seq 0 29999 | md5sum"));
    assert_count(assert_mirrored(&(const char *){"t.data"}, 1), 30000);
    assert_text(output_of("wraptrace tail -n 12345 - <t.data | md5sum"),
                output_of("cat t.data | wraptrace format - | tail -n 12345 | md5sum"));
    assert_text(output_of("wraptrace tail -n 99999 t.data | wc -l"), "30000\n");
    assert_text(
        query("--since +20ms --until +20007us --thread 11 --reverse t.data", "map(.args.n)"),
        "[20005,20001]\n");
}

Test(perf_data, memory_does_not_grow_with_the_file)
{
    skip_under_qemu("its own memory dwarfs ours");
    skip_under_asan("its own memory dwarfs ours");
    require("test -x /usr/bin/time", "GNU time is not installed");
    forge_rounds(100); /* 32 MB */
    const struct result result = shell("/usr/bin/time -f %%M wraptrace check t.data");
    assert_contains(result.out, "ok, 1000000 records");
    cr_assert(strtol(result.err, NULL, 10) < 16000, "%s KB", result.err);
}

Test(perf_data, damage_is_skipped_and_reported_with_its_place)
{
    const struct bytes good =
        read_file(SOURCE_DIRECTORY "/tests/formatter/perf/recordings/cpu-clock.data");
    write_file("short.data", good.data, 6000);
    memset(good.data + 5000, 0xEE, 300);
    write_file("holed.data", good.data, good.size);
    struct result result = shell("wraptrace check holed.data");
    assert_count(result.status, 1);
    assert_contains(result.err, "damaged record at offset 50");
    assert_contains(result.out, "damaged, 146 records");
    result = shell("wraptrace check short.data");
    assert_count(result.status, 1);
    assert_contains(result.err, "it is cut short at offset 6000");
    assert_text(
        shell("wraptrace format --json --until +10ms short.data | jq .ticks").out,
        shell("wraptrace format --json --until +10ms " RECORDINGS "/cpu-clock.data | jq .ticks")
            .out);
    assert_contains(shell("head -c 60 short.data | wraptrace format -").err,
                    "its header is damaged or cut short");
}

Test(perf_data, lost_records_are_counted)
{
    FILE *const file = forge_perf_data("t.data", COUNTING);
    put_header(file, PERF_RECORD_LOST, 32);
    put_bytes(file, (const uint64_t[]){1, 42, 7, 5000}, 32);
    forge_end(file);
    assert_text(query("t.data", ".[] | [.kind, .count, .ticks]"), "[\"lost\",42,5000]\n");
}

static void assert_refused(const char *path, const char *why)
{
    const struct result result = shell("wraptrace format %s", path);
    assert_count(result.status, 2);
    assert_contains(result.err, why);
}

Test(perf_data, a_file_of_version_1_is_read_unless_it_is_big_endian)
{
    output_of("{ printf PERFFILE; tail -c +9 " RECORDINGS "/sched.data; } >old");
    assert_text(output_of("wraptrace format old"),
                output_of("wraptrace format " RECORDINGS "/sched.data"));
    output_of("printf 2ELIFREP%%200s >swapped; printf 'PERFFILE\\0\\0\\0\\0\\0\\0\\0h%%200s' >old");
    assert_refused("swapped", "big-endian");
    assert_refused("old", "big-endian");
}

Test(perf_data, long_thread_names_are_whole_and_are_inherited)
{
    const char *const name = text_of("com.example.%070d", 5);
    FILE *const file = forge_samples((struct perf_event_attr){0});
    put_named(file, PERF_RECORD_COMM, (const uint64_t[]){THREAD(8)}, 1, name);
    PUT_RECORD(file, PERF_RECORD_FORK, 0, THREAD(7), UINT64_C(8) << 32 | 9, 2, THREAD(8), 2, 1);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(9), 3, 1);
    forge_end(file);
    assert_text(query("t.data", "map(.thread) | unique[]"), text_of("\"%s\"\n", name));
    assert_count(number_from(text_of("--thread %s t.data", name), "length"), 3);
}

Test(perf_data, the_thread_names_of_simpleperf_are_whole)
{
    require_public_files();
    assert_contains(
        query(PUBLIC "/simpleperf/perf_with_generic_git_symbols.data", "map(.thread) | unique"),
        "\"/data/nativetest64/simpleperf_generic_jit_test/simpleperf_generic_jit_test\"");
}

Test(perf_data, mappings_are_read_with_and_without_their_protection)
{
    const uint64_t words[] = {THREAD(8), 0x1000, 0x2000, 0, 8, 99, 1, UINT64_C(2) << 32 | 5};
    FILE *const file = forge_samples((struct perf_event_attr){0});
    put_named(file, PERF_RECORD_MMAP2, words, 7, "[vdso]");
    put_named(file, PERF_RECORD_MMAP2, words, 7, "/system/lib/libold.so");
    put_named(file, PERF_RECORD_MMAP2, words, 8, "/system/lib/libnew.so");
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 2, 1);
    forge_end(file);
    assert_text(query("t.data", "map(.args.path // empty)"),
                "[\"[vdso]\",\"/system/lib/libold.so\",\"/system/lib/libnew.so\"]\n");
}

Test(perf_data, sched_switch_alone_gives_off_cpu_time_in_the_exports)
{
    output_of("wraptrace export --to chrome " RECORDINGS "/sched.data -o t.json");
    assert_text(output_of("jq -c '[.traceEvents[] | select(.name == \"perf.off_cpu\")][:2][] | "
                          "[.ph, .tid, .ts]' t.json"),
                "[\"B\",15918,1488.561]\n[\"E\",15918,2467.617]\n");
}

Test(perf_data, a_real_recording_has_names_and_merges_with_a_trace)
{
    require_perf();
    output_of("WRAPTRACE=output=t.wtr " RECORD
              "-k CLOCK_MONOTONIC -g -e cpu-clock/freq=1000/,page-faults/period=5/ "
              "-o t.data workload threads");
    assert_count(number_from("--select 'all{sample}' t.data", "length"),
                 strtol(output_of("perf script -G -F tid -i t.data | wc -l"), NULL, 10));
    assert_contains(shell("wraptrace export --to folded t.data").out, ";run_thread;repeat;spin ");
    assert_contains(query("--select perf.mmap t.data",
                          "map(select(.args.path | endswith(\"/workload\")))[0].args.build_id.hex"),
                    output_of("readelf -n $BUILD/bin/workload | awk '/Build ID/ { printf $3 }'"));
    assert_text(query("t.wtr t.data",
                      "map(select(.tracepoint == \"work.all\"))[0].pid as $main | "
                      "map(select(.tracepoint == \"work.all\" or .stack[0].function == \"spin\" or "
                      "(.tracepoint == \"perf.exit\" and .tid == $main)) | .kind)[-3:]"),
                "[\"sample\",\"exit\",\"event\"]\n");
}

Test(perf_data, a_real_pipe_with_tracepoints_chains_and_samples_is_read)
{
    require_perf();
    require_tracepoints();
    output_of(WITH_TRACEFS RECORD
              "-g -e syscalls:sys_enter_write --filter 'fd == 77' -e cpu-clock -o - "
              "workload writes 500 >t.data 2>said");
    assert_text(
        query("--select 'syscalls:*' - <t.data",
              "[length, (map([.thread, .args.count, (.args.callchain | length > 0)]) | unique)]"),
        "[500,[[\"workload\",4,true]]]\n");
}

Test(perf_data, the_counts_of_perf_stat_are_refused_by_name)
{
    require_perf();
    require("perf stat record -e task-clock -o s.data true", "this perf cannot count");
    assert_refused("s.data", "perf stat record");
}
