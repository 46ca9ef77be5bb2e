/* Inputs that share a pid stay apart in every output, and the generations of one trace join. */
#include "formatter/export/babeltrace.h"
#include "formatter/spans/script.h"

SUITE(same_pid);

/* Leaves a, b and c from three images of one process, and `merged`, their export. */
static void record_execs(void)
{
    skip_under_qemu("the emulator cannot exec the program");
    assert_text(output_of("host exec_inside_spans a b c\n"
                          "wraptrace export --to wtr a b c -o merged\n"
                          "wraptrace format --json merged | jq .pid | sort -u | wc -l"),
                "1\n");
}

/* A line for each span: its name, count, entries without an exit, and exits without an entry. */
static const char *pairings(const char *inputs)
{
    return output_of("wraptrace stats --json %s | jq -r '.spans | sort_by(.tracepoint)[] | "
                     "\"\\(.tracepoint) \\(.count) \\(.unmatched_entries) \\(.unmatched_exits)\"'",
                     inputs);
}

static void assert_same_output(const char *command, const char *inputs, const char *other_inputs)
{
    assert_text(output_of("set -- %s; %s", other_inputs, command),
                output_of("set -- %s; %s", inputs, command));
}

static void assert_same_spans(const char *inputs, const char *merged)
{
    assert_same_output("wraptrace stats --json $@ | jq -c '.spans, (.threads | length)'", inputs,
                       merged);
    assert_same_output("wraptrace export --to folded $@", inputs, merged);
    assert_same_output("wraptrace format --indent $@", inputs, merged);
    assert_same_output("wraptrace analyze invariants $@", inputs, merged);
}

Test(same_pid, spans_and_tasks_do_not_pair_across_an_exec)
{
    record_execs();
    assert_text(pairings("a b c"), "job.run 0 3 3\njob.step 3 0 0\njob.task 0 3 3\n");
    assert_same_spans("a b c", "merged");
    assert_text(output_of("wraptrace export --to folded merged | cut -d ' ' -f 1"), "job.step\n");
}

Test(same_pid, a_merge_of_merges_keeps_them_apart)
{
    record_execs();
    output_of("wraptrace export --to wtr a c -o ac; wraptrace export --to wtr ac b -o all\n"
              "wraptrace export --to wtr all -o copy; wraptrace export --to wtr ac ac -o twice");
    assert_same_spans("a b c", "all");
    assert_same_spans("a b c", "copy");
    assert_text(pairings("twice"), "job.run 0 4 4\njob.step 4 0 0\njob.task 0 4 4\n");
}

Test(same_pid, each_input_is_indented_on_its_own)
{
    record_execs();
    assert_same_output("for input; do wraptrace format --indent $input; done", "a b c", "merged");
}

Test(same_pid, viewers_get_a_process_for_each)
{
    record_execs();
    require("command -v protoc", "protoc is not installed");
    for (const char *const *inputs = (const char *[]){"a b c", "merged", NULL}; *inputs; inputs++) {
        assert_text(output_of("wraptrace export --to chrome %s | jq -c '[.traceEvents[] | "
                              "select(.name == \"job.step\" and .ph == \"B\")] | "
                              "[(map(.pid), map(.tid)) | unique | length]'",
                              *inputs),
                    "[3,3]\n");
        assert_text(output_of("wraptrace export --to perfetto %s | protoc --decode=Trace "
                              "-I \"$SOURCE\"/tests/formatter/export perfetto.proto | "
                              "grep -A 1 'process {' | grep pid: | sort -u | wc -l",
                              *inputs),
                    "3\n");
    }
}

Test(same_pid, ctf_numbers_the_later_processes)
{
    record_execs();
    for (const char *const *inputs = (const char *[]){"a b c", "merged", NULL}; *inputs; inputs++) {
        assert_count(export_ctf(*inputs).status, 0);
        assert_text(output_of(BABELTRACE " | grep 'job.task.*entry'" NAME_AND_FIELDS),
                    "job.task: { id = 7 }\n"
                    "job.task: { instance = 1 }, { id = 7 }\n"
                    "job.task: { instance = 2 }, { id = 7 }\n");
    }
}

Test(same_pid, two_containers_keep_their_durations)
{
    /* The leak check finds a process's threads in /proc. */
    require("unshare -rpf --mount-proc true", "namespaces cannot be made here");
    output_of(
        "for name in a b; do\n"
        "    WRAPTRACE=output=$name,wait=forever unshare -rpf --mount-proc host long_span 20000 &\n"
        "done; wait; wraptrace export --to wtr a b -o merged");
    assert_text(pairings("merged"), "job.run 2 0 0\njob.task 2 0 0\n");
    assert_same_spans("a b", "merged");
}

Test(same_pid, code_in_one_does_not_overlap_code_in_the_other)
{
    disable_leak_check();
    require("unshare -rpf true", "namespaces cannot be made here");
    output_of("WRAPTRACE=output=a,maximal=all unshare -rpf host load_code 4096\n"
              "WRAPTRACE=output=b,maximal=all unshare -rpf host load_code 4100\n"
              "wraptrace export --to wtr a b -o merged");
    assert_text(output_of("wraptrace format merged | grep -c code_load"), "2\n");
    assert_text(output_of("wraptrace analyze invariants --json merged | jq .violations[]"), "");
}

Test(same_pid, overlapping_spans_and_losses_stay_with_their_own_process)
{
    SCRIPT("a", {10, 1, ">a.b", 0}, {11, 1, ">a.task", 5}, {30, 1, "<a.b", 0},
           {50, 1, "<a.task", 5});
    SCRIPT("b", {20, 1, ">a.b", 0}, {21, 1, ">a.task", 5}, {25, 0, "?", 3}, {70, 1, "<a.b", 0},
           {80, 1, "<a.task", 5});
    output_of("wraptrace export --to wtr a b -o merged");
    assert_text(pairings("merged"), "a.b 2 0 0\na.task 1 1 1\n");
    assert_same_spans("a b", "merged");
    /* A loss that is charged to no thread may be that of the thread asked for. */
    assert_contains(output_of("wraptrace format --thread 101 merged"), "3 records lost");
}

Test(same_pid, generations_still_join_beside_another_input)
{
    output_of("WRAPTRACE='output={g#,64k,20},buffers=4k,wait=forever' host long_span 10000\n"
              "WRAPTRACE=output=other host long_span 1; test -f g1\n"
              "wraptrace export --to wtr g? other -o merged");
    assert_text(pairings("merged"), "job.run 2 0 0\njob.task 2 0 0\n");
    assert_same_spans("g? other", "merged");
}
