/* What a report keeps of a trace that has too much of everything, and what it says of the rest. */
#include "formatter/report/report.h"

SUITE(report_limits);

enum {
    CROWDED_SPANS = 3000
};

/* Each '<' takes six bytes in the page. */
static const char *long_name(size_t number)
{
    char brackets[101] = "";
    memset(brackets, '<', sizeof brackets - 1);
    return text_of("%zu%s", number, brackets);
}

static void record_crowd(void)
{
    static wtr_tracepoint *entries[CROWDED_SPANS], *exits[CROWDED_SPANS];
    const char *const text = long_name(0);
    uint64_t random = 1;
    configure("output=t.wtr,wait=forever");
    for (size_t i = 0; i < CROWDED_SPANS; i++) {
        entries[i] = define_tracepoint("a", long_name(i), WTR_KIND_ENTRY, "%s");
        exits[i] = define_tracepoint("a", long_name(i), WTR_KIND_EXIT, "");
    }
    for (size_t i = 0; i < 300; i++)
        wtr_emit(NULL, define_tracepoint("b", long_name(i), WTR_KIND_COUNTER, "n=%d"), 1);
    for (size_t outer = 0; outer < 500; outer++) {
        wtr_emit(NULL, entries[outer % 100], text);
        for (size_t i = 0; i < 120; i++) {
            const size_t inner = 100 + next_random(&random) % (CROWDED_SPANS - 100);
            wtr_emit(NULL, entries[inner], text);
            wtr_emit(NULL, exits[inner]);
        }
        wtr_emit(NULL, exits[outer % 100]);
    }
    configure("output=none");
    output_of("wraptrace report t.wtr -o report.html");
}

Test(report_limits, the_page_fills_its_10_MB_but_no_more)
{
    record_crowd();
    const size_t size = read_file("report.html").size;
    cr_assert(size > 9500000 && size < 10000000, "%zu bytes", size);
    assert_text(data_of("[.spans, .frames, .instances] | map(.left_out > 0)"),
                "[true,true,true]\n");
    /* Each has only its slowest. About 45 outer spans fit, and any inner ones that were preempted.
     */
    assert_text(data_of("[.instances.rows[].span] | [. == [range(length)], length > 40]"),
                "[true,true]\n");
}

Test(report_limits, the_page_says_what_it_has_left_out)
{
    require_browser();
    record_crowd();
    check_page("crowded");
}

Test(report_limits, memory_is_bounded_for_many_spans_that_each_have_many_instances)
{
    skip_under_asan("its quarantine hides what is freed");
    configure("output=t.wtr,wait=forever,compress");
    for (size_t i = 0; i < 1000; i++) {
        const char *const name = text_of("s%zu", i);
        wtr_tracepoint *const entry = define_tracepoint("a", name, WTR_KIND_ENTRY, "%d %d %d");
        wtr_tracepoint *const exit = define_tracepoint("a", name, WTR_KIND_EXIT, "");
        for (int j = 0; j < 2000; j++) {
            wtr_emit(NULL, entry, j, j, j);
            wtr_emit(NULL, exit);
        }
    }
    configure("output=none");
    output_of("wraptrace report t.wtr -o report.html");
    cr_assert(peak_of_commands() < 150, "%ld MiB", peak_of_commands());
    assert_text(data_of("[.details.rows[0].explanation != null, .details.rows[-1].explanation]"),
                "[true,null]\n");
    assert_text(data_of("[.instances.rows[].span] | unique | length"), "200\n");
}

Test(report_limits, a_waterfall_keeps_the_longest_spans_and_the_events_after_silences)
{
    uint64_t time = 0;
    script_open("t.wtr", "app");
    script_add((struct cue){time, 1, ">a.outer", 0});
    for (uint64_t i = 0; i < 1000; i++) {
        script_add((struct cue){time += 10, 1, i == 700 ? ">a.long" : ">a.short", 0});
        script_add(
            (struct cue){time += i == 700 ? 500 : 10, 1, i == 700 ? "<a.long" : "<a.short", 0});
        script_add(
            (struct cue){time += i == 900 ? 300 : 1, 1, i == 900 ? "-a.late" : "-a.tick", 0});
    }
    script_add((struct cue){time, 1, "<a.outer", 0});
    script_close();
    output_of("wraptrace report t.wtr -o report.html");
    assert_text(data_of(".instances.rows[0] | [.all_inside, (.inside | length, .[-1].name), "
                        ".all_events, (.events | length, .[-1].name), .parts[1].count]"),
                "[1000,100,\"a.long\",1000,40,\"a.late\",999]\n");
}

Test(report_limits, many_who_wait_do_not_hide_the_thread_that_holds_them_up)
{
    script_open("t.wtr", "app");
    for (uint64_t stream = 2; stream < 300; stream++)
        script_add((struct cue){stream, stream, ">a.wait", 0});
    script_add((struct cue){1000, 1, ">a.hold", 0});
    script_add((struct cue){5000, 1, "<a.hold", 0});
    for (uint64_t stream = 2; stream < 300; stream++)
        script_add((struct cue){10000 + stream, stream, "<a.wait", 0});
    script_close();
    output_of("wraptrace report t.wtr -o report.html");
    assert_text(
        data_of("[.instances.rows[0].elsewhere[].name] | group_by(.) | map([.[0], length])"),
        "[[\"a.hold\",1],[\"a.wait\",16]]\n");
}

Test(report_limits, many_samples_are_thinned_without_changing_their_shares)
{
    script_open("t.wtr", "app");
    script_add((struct cue){0, 1, ">a.one", 0});
    script_add((struct cue){0, 2, ">a.two", 0});
    for (uint64_t i = 1; i <= 200000; i++)
        script_add((struct cue){i, KERNEL(i % 4 == 0 ? 1 : 2), "sample", 1000});
    script_close();
    output_of("wraptrace report t.wtr -o report.html");
    assert_text(data_of("[(.trees.rows[0] | .samples, (.picked / 5000 | round)), "
                        "(.frames.rows[] | select(.[3] == 1) | .[1], (.[2] / 5e6 | round))]"),
                "[200000,10,\"a.two\",30,\"a.one\",10]\n");
}

Test(report_limits, a_deep_recursion_counts_for_the_deepest_frame_that_is_drawn)
{
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 20000; i++)
        script_add((struct cue){i, 1, i < 10000 ? ">a.deep" : "<a.deep", 0});
    script_close();
    output_of("wraptrace report t.wtr -o report.html");
    assert_text(data_of("[.flame_is_full, (.frames.rows | length, .[0][2], .[-1][2])]"),
                "[true,201,19999,19601]\n");
}
