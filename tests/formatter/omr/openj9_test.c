/* What only a real JVM's traces show. openj9/README.md describes the one used here. */
#include "formatter/omr/omr.h"

#include <wraptrace/omr.h>

enum {
    JVM_HEADER_SIZE = 480,
    JVM_BUFFERS = 53,
    WRITTEN_OFFSET = 16
};

static const char all_methods[] =
    "mt.Work$1.<init> 4 0 0\nmt.Work$1.run 4 0 0\nmt.Work.add 64 0 0\n"
    "mt.Work.deep 128 0 0\nmt.Work.fib 480 0 0\nmt.Work.main 1 0 0\n"
    "mt.Work.request 32 0 0\nmt.Work.slow 4 0 0\n";

static void enter_openj9(void)
{
    enter_omr();
    output_of("ln -s \"$SOURCE\"/tests/formatter/omr/openj9/methods.trc .; wraptrace gen mt.tdf");
}

TestSuite(openj9, .init = enter_openj9, .fini = leave_scratch);

Test(openj9, a_step_back_by_one_tick_is_shown_as_it_is_and_is_no_damage)
{
    assert_text(
        output_of("wraptrace format --json methods.trc | jq -sc 'group_by(.stream) | "
                  "map(map(.ticks) | range(1; length) as $i | .[$i] - .[$i - 1] | select(. < 0))';"
                  "wraptrace check methods.trc"),
        "[-1,-1]\nmethods.trc: ok, 1439 records, 0 lost, 0 cut\n");
    assert_count(assert_mirrored((const char *[]){"methods.trc"}, 1), 1439);
}

Test(openj9, a_step_back_by_two_ticks_is_damage)
{
    /* The first record has 14 bytes, then "Work$1", "run" and "()V" with their sizes, and `this`.
     */
    const struct bytes trace = read_file("methods.trc");
    uint8_t *const first = trace.data + JVM_HEADER_SIZE + 64 + sizeof "Thread-1" + 1;
    uint8_t *const second = first + 14 + 8 + 5 + 5 + 8;
    for (uint32_t back = 1; back <= 2; back++) {
        uint32_t ticks;
        memcpy(&ticks, first + 3, sizeof ticks);
        memcpy(second + 3, &(uint32_t){ticks - back}, sizeof ticks);
        write_file("back.trc", trace.data, trace.size);
        assert_count(shell("wraptrace check back.trc").status, back - 1);
        assert_contains(output_of("wraptrace stats --json back.trc | " SPANS),
                        back == 1 ? all_methods : "mt.Work$1.run 3 1 1\n");
    }
}

Test(openj9, start_up_options_are_lines_and_other_control_characters_are_escaped)
{
    const struct bytes trace = read_file("methods.trc");
    memcpy(memmem(trace.data, trace.size, "-Xint", 5), "-X\033\r", 4);
    write_file("odd.trc", trace.data, trace.size);
    assert_contains(output_of("wraptrace format --style traceformat odd.trc"),
                    "JVM startup options:\n-X\\x1b\\rt\n"
                    "-Xtrace:none,maximal=mt,methods={Work*.*},buffers=1k,output=methods.trc\n\n"
                    "Processor information:\n");
}

/* Leaves out one buffer, and hands each over a tick later, as a finer clock would show it. */
static struct bytes without_buffer(size_t missing)
{
    struct bytes trace = read_file("methods.trc");
    uint8_t *const buffers = trace.data + JVM_HEADER_SIZE;
    for (size_t i = 0; i < JVM_BUFFERS; i++) {
        uint64_t written;
        memcpy(&written, buffers + i * BUFFER_SIZE + WRITTEN_OFFSET, sizeof written);
        memcpy(buffers + i * BUFFER_SIZE + WRITTEN_OFFSET, &(uint64_t){written + 1},
               sizeof written);
    }
    if (missing < JVM_BUFFERS) {
        memmove(buffers + missing * BUFFER_SIZE, buffers + (missing + 1) * BUFFER_SIZE,
                (JVM_BUFFERS - missing - 1) * BUFFER_SIZE);
        trace.size -= BUFFER_SIZE;
    }
    write_file("gap.trc", trace.data, trace.size);
    return trace;
}

Test(openj9, a_missing_buffer_is_a_gap_and_invents_nothing)
{
    without_buffer(JVM_BUFFERS);
    output_of(COMPARING "wraptrace format --json gap.trc | got >truth");
    /* All but the first and last buffers of each id. Buffers 24 and 25 end their threads. */
    for (size_t missing = 2; missing < 50; missing++) {
        without_buffer(missing);
        const struct result result =
            shell(COMPARING
                  "wraptrace format --json gap.trc >out; echo $? $(got <out | grep -cvxFf truth)");
        const bool is_certain = missing != 24 && missing != 25;
        assert_text(result.out, is_certain ? "1 0\n" : "0 0\n");
        assert_contains(result.err, is_certain ? " are missing before offset "
                                               : " may be missing before offset ");
        assert_text(strchr(result.err, '\n'), "\n");
    }
}

Test(openj9, so_it_is_among_buffers_from_memory)
{
    for (size_t missing = 2; missing < 50; missing++) {
        const struct bytes trace = without_buffer(missing);
        wtr_omr *omr;
        int gaps = 0;
        assert_count(wtr_omr_open(trace.data, JVM_HEADER_SIZE, NULL, &omr), 0);
        for (size_t at = JVM_HEADER_SIZE; at < trace.size; at += BUFFER_SIZE) {
            if (wtr_omr_feed(omr, trace.data + at, BUFFER_SIZE) != 0) {
                assert_contains(wtr_reader_error_message(), "are missing before this one");
                gaps++;
            }
        }
        wtr_omr_close(omr);
        assert_count(gaps, missing != 24 && missing != 25);
    }
}

Test(openj9, spans_are_named_by_their_method_and_records_by_their_tracepoint)
{
    assert_text(output_of("wraptrace stats --json methods.trc | " SPANS), all_methods);
    assert_text(
        output_of("wraptrace export --to wtr methods.trc | wraptrace stats --json - | " SPANS),
        all_methods);
    assert_text(
        output_of("wraptrace stats --json methods.trc | jq -r '.tracepoints[].tracepoint' | xargs;"
                  "wraptrace format --json --limit 1 methods.trc | jq -r .tracepoint"),
        "mt.3 mt.9 mt.0 mt.22 mt.6 dg.262\nmt.3\n");
    assert_text(output_of("wraptrace spans --json --limit 2 methods.trc | jq -r .tracepoint"),
                "mt.Work.main\nmt.Work$1.<init>\n");
    assert_contains(output_of("wraptrace export --to folded methods.trc"),
                    "mt.Work$1.run;mt.Work.request;mt.Work.fib;mt.Work.fib ");
    assert_text(
        output_of(
            "wraptrace export --to chrome methods.trc | "
            "jq '[.traceEvents[] | select(.ph == \"B\" and .name == \"mt.Work.slow\")] | length';"
            "wraptrace export --to perfetto methods.trc | grep -aq mt.Work.slow"),
        "4\n");
    assert_text(output_of("for name in mt.Work.request Work.request; do wraptrace explain --json "
                          "$name methods.trc |"
                          "jq -c '[.tracepoint, .causes[0].span]'; done | uniq"),
                "[\"mt.Work.request\",\"mt.Work.slow\"]\n");
}

Test(openj9, a_spec_selects_spans_by_method_or_by_tracepoint)
{
    static const char *const cases[][2] = {{"mt.Work.slow", "slow"},
                                           {"mt.*.de*", "deep"},
                                           {"mt.22", "deep"},
                                           {"mt.Trc_MethodEntryS", "fib main request slow"},
                                           {"mt.3,!mt.Work.fib", "main request slow"},
                                           {"!mt.Work.*", "<init> run"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(
            output_of("wraptrace spans --json --select '%s' methods.trc | jq -r .tracepoint |"
                      "sed 's/.*\\.//' | LC_ALL=C sort -u | xargs",
                      cases[i][0]),
            text_of("%s\n", cases[i][1]));
}
