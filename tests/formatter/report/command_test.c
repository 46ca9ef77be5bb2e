/* The command's inputs, output and messages, and its verdict on how a trace ends. */
#include "formatter/perf/recording.h"
#include "formatter/report/report.h"

SUITE(report_command);

#define MS UINT64_C(1000000)

static const char *verdict(void)
{
    output_of("wraptrace report t.wtr -o report.html");
    return data_of(".ending | [.state, .tid, .span]");
}

Test(report_command, a_span_that_is_merely_open_is_no_hang)
{
    SCRIPT("t.wtr", {0, 1, ">a.main", 0}, {5000 * MS, 1, "-a.tick", 0});
    assert_text(verdict(), "[\"busy\",\"101\",\"a.main\"]\n");
    SCRIPT("t.wtr", {0, 1, ">a.poll", 0}, {1000 * MS, 1, "<a.poll", 0},
           {1001 * MS, 1, ">a.poll", 0}, {2500 * MS, 2, "-a.tick", 0});
    assert_text(verdict(), "[\"busy\",\"101\",\"a.poll\"]\n");
    SCRIPT("t.wtr", {0, 1, ">jvm.park", 0}, {5000 * MS, 2, "-a.tick", 0});
    assert_text(verdict(), "[\"idle\",\"0\",null]\n");
    SCRIPT("t.wtr", {0, 1, ">a.done", 0}, {10, 1, "<a.done", 0});
    assert_text(verdict(), "[\"idle\",\"0\",null]\n");
}

Test(report_command, a_silent_thread_a_span_that_spins_and_a_stuck_trigger_are)
{
    SCRIPT("t.wtr", {0, 1, ">a.request", 0}, {10, 1, ">a.lock", 0}, {200 * MS, 2, "-a.tick", 0});
    assert_text(verdict(), "[\"hung\",\"101\",\"a.lock\"]\n");
    SCRIPT("t.wtr", {0, 1, ">a.call", 0}, {10, 1, "<a.call", 0}, {20, 1, ">a.call", 0},
           {200 * MS, 1, "-a.retry", 0});
    assert_text(verdict(), "[\"hung\",\"101\",\"a.call\"]\n");
    SCRIPT("t.wtr", {0, 1, ">a.request", 0}, {10, 1, ">jvm.park", 0}, {200 * MS, 2, "-a.tick", 0});
    assert_text(verdict(), "[\"hung\",\"101\",\"jvm.park\"]\n");
    SCRIPT("t.wtr", {0, 1, ">a.call", 0}, {20, 2, "-wtr.stuck", 0});
    assert_text(verdict(), "[\"hung\",\"101\",\"a.call\"]\n");
}

Test(report_command, it_reads_pipes_several_inputs_and_other_formats)
{
    SCRIPT("t.wtr", {0, 1, ">a.b", 0}, {10, 1, "<a.b", 0});
    output_of("cat t.wtr | wraptrace report - >report.html");
    assert_text(data_of("[.records, .instances.rows[0].duration]"), "[2,10]\n");
    const char *const inputs = "t.wtr \"$SOURCE\"/tests/formatter/perf/recordings/cpu-clock.data "
                               "--dat \"$SOURCE\"/tests/formatter/omr/traces/shop.dat "
                               "\"$SOURCE\"/tests/formatter/omr/traces/threads.trc";
    assert_count(shell("wraptrace report %s -o report.html", inputs).status, 0);
    assert_text(
        data_of("[.records, .spans.rows[].total]"),
        output_of("wraptrace stats --json %s 2>notes | jq -c '[.records, .spans[].total_ns]'",
                  inputs));
    assert_text(data_of(".trees.rows[0].samples"), "128\n");
}

Test(report_command, the_kernel_is_none_of_the_processes)
{
    FILE *const file = forge_samples((struct perf_event_attr){0});
    put_named(file, PERF_RECORD_MMAP, (const uint64_t[]){UINT32_MAX, 0x1000, 0x1000, 0}, 4,
              "[kernel.kallsyms]_text");
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x9000, THREAD(8), 2, 1);
    cr_assert(fclose(file) == 0);
    assert_text(output_of("wraptrace format --json t.data | jq .pid"), "4294967295\n7\n");
    output_of("wraptrace report t.data -o report.html");
    assert_text(data_of(".processes.rows[].pid"), "7\n");
}

Test(report_command, the_methods_of_an_openj9_trace_are_its_spans)
{
    const char *const input = "--dat mt.dat \"$SOURCE\"/tests/formatter/omr/openj9/methods.trc";
    output_of("wraptrace gen \"$SOURCE\"/tests/formatter/omr/traces/mt.tdf -o . && "
              "wraptrace report %s -o report.html 2>notes",
              input);
    assert_text(data_of(". as $data | [.details.rows[] | select(.explanation) | "
                        "$data.spans.rows[.span].name] | index(\"mt.Work.fib\") != null"),
                "true\n");
    assert_text(data_of(".tracepoints.rows[0] | [.name[:3], .ring_rate > 0]"), "[\"mt.\",true]\n");
}

Test(report_command, a_failure_names_its_cause_and_leaves_files_alone)
{
    SCRIPT("t.wtr", {0, 1, "-a.b", 0});
    write_file("report.html", "kept", 4);
    const struct result missing = shell("wraptrace report none.wtr -o report.html");
    assert_count(missing.status, 2);
    assert_contains(missing.err, "none.wtr: No such file");
    assert_text(output_of("cat report.html"), "kept");
    assert_count(shell("wraptrace report t.wtr -o t.wtr").status, 2);
    output_of("wraptrace check t.wtr");
    assert_contains(shell("wraptrace report t.wtr -o /dev/full").err, "No space left");
    assert_contains(shell("script -qc 'wraptrace report t.wtr' /dev/null").out,
                    "name a file with -o");
    assert_text(output_of("wraptrace report t.wtr -o new.html; stat -c %%a new.html"), "600\n");
}
