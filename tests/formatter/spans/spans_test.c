/* The pairing, as `wraptrace stats` shows it. */
#include "common/spans/spans.h"
#include "formatter/spans/script.h"

SUITE(spans);

/* A line for each: name, pairs, total and self time, unmatched entries and exits. */
static const char *spans_of(const char *inputs)
{
    return output_of("wraptrace stats --json %s | jq -r '.spans | sort_by(.tracepoint)[] | "
                     "\"\\(.tracepoint) n=\\(.count) total=\\(.total_ns) self=\\(.self_ns) "
                     "unmatched=\\(.unmatched_entries),\\(.unmatched_exits)\"'",
                     inputs);
}

Test(spans, recursion_nests_and_self_time_leaves_out_inner_spans)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 0}, {20, 1, ">a.f", 0}, {25, 1, ">a.g", 0}, {28, 1, "<a.g", 0},
           {40, 1, "<a.f", 0}, {110, 1, "<a.f", 0});
    assert_text(spans_of("t.wtr"), "a.f n=2 total=120 self=97 unmatched=0,0\n"
                                   "a.g n=1 total=3 self=3 unmatched=0,0\n");
}

Test(spans, streams_components_and_inputs_are_kept_apart)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 0}, {20, 2, ">a.f", 0}, {25, 1, "<b.f", 0}, {30, 1, "<a.f", 0});
    SCRIPT("u.wtr", {40, 2, "<a.f", 0});
    assert_text(spans_of("t.wtr u.wtr"), "a.f n=1 total=20 self=20 unmatched=1,1\n"
                                         "b.f n=0 total=0 self=0 unmatched=0,1\n");
}

Test(spans, an_outer_exit_cuts_the_entries_within_it)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 0}, {20, 1, ">a.leak", 0}, {30, 1, ">a.g", 0},
           {35, 1, "<a.g", 0}, {50, 1, "<a.f", 0}, {60, 1, "<a.leak", 0});
    assert_text(spans_of("t.wtr"), "a.f n=1 total=40 self=35 unmatched=0,0\n"
                                   "a.g n=1 total=5 self=5 unmatched=0,0\n"
                                   "a.leak n=0 total=0 self=0 unmatched=1,1\n");
}

Test(spans, a_loss_cuts_its_own_stream_and_no_other)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 0}, {11, 2, ">a.f", 0}, {500, 1, "?", 2}, {505, 0, "?", 1},
           {510, 1, "<a.f", 0}, {511, 2, "<a.f", 0});
    assert_text(spans_of("t.wtr"), "a.f n=1 total=500 self=500 unmatched=1,1\n");
}

Test(spans, tasks_pair_across_threads_and_overlap)
{
    SCRIPT("t.wtr", {5, 1, ">a.poll", 0}, {10, 1, ">a.f", 1}, {20, 1, ">a.f", 2},
           {25, 1, "<a.poll", 0}, {30, 2, "<a.f", 1}, {35, 1, "<a.f", 0}, {70, 3, "<a.f", 2});
    assert_text(spans_of("t.wtr"), "a.f n=2 total=70 self=70 unmatched=0,1\n"
                                   "a.poll n=1 total=20 self=20 unmatched=0,0\n");
}

Test(spans, a_loss_on_any_thread_cuts_the_tasks_of_that_process)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 1}, {20, 2, "?", 2}, {30, 1, "<a.f", 1}, {40, 1, ">a.f", 1},
           {47, 1, "<a.f", 1});
    SCRIPT("u.wtr", {10, 1, ">b.f", 1}, {30, 1, "<b.f", 1});
    assert_text(spans_of("t.wtr u.wtr"), "a.f n=1 total=7 self=7 unmatched=1,1\n"
                                         "b.f n=1 total=20 self=20 unmatched=0,0\n");
}

Test(spans, a_clock_that_is_set_back_gives_no_duration)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 0}, {15, 1, "=", 5000000000}, {20, 1, "<a.f", 0},
           {30, 1, ">a.f", 0}, {34, 1, "<a.f", 0});
    assert_text(spans_of("t.wtr"), "a.f n=1 total=4 self=4 unmatched=1,1\n");
}

Test(spans, omr_exits_go_by_stem_and_else_by_component)
{
    SCRIPT("t.wtr", {10, 1, ">s.Trc_Buy_Entry#1", 0}, {11, 1, ">s.Trc_Leak_Entry#2", 0},
           {12, 1, "<s.Trc_Buy_Exit_NoEntry#3", 0}, /* by stem, past the leak */
           {20, 1, ">s.Trc_MethodENTRYC#4", 0}, {21, 1, ">s.Trc_Leak_Entry#2", 0},
           {24, 1, "<s.Trc_MethodexitCX#5", 0}, /* in any case */
           {30, 1, ">s.Trc_Pay_Entry#6", 0}, {31, 1, ">t.Trc_Pay_Entry#1", 0},
           {38, 1, "<s.Trc_Pay_Fail#7", 0},                                      /* no stem */
           {40, 1, ">s.Trc_Pay_Entry#6", 0}, {56, 1, "<s.Trc_Other_Exit2#8", 0}, /* none open */
           {60, 1, "<s.Trc_Pay_Fail#7", 0});
    assert_text(spans_of("t.wtr"), "s.1 n=1 total=2 self=2 unmatched=0,0\n"
                                   "s.2 n=0 total=0 self=0 unmatched=2,0\n"
                                   "s.4 n=1 total=4 self=4 unmatched=0,0\n"
                                   "s.6 n=2 total=24 self=24 unmatched=0,0\n"
                                   "s.7 n=0 total=0 self=0 unmatched=0,1\n"
                                   "t.1 n=0 total=0 self=0 unmatched=1,0\n");
    assert_contains(output_of("wraptrace stats t.wtr"), "  s.6 Trc_Pay_Entry\n");
}

Test(spans, an_omr_exit_whose_entry_is_known_closes_no_other)
{
    SCRIPT("t.wtr", {10, 1, ">s.Trc_Pay_Card_entered#1", 0},
           {11, 1, "<s.Trc_Pay_Card_exiting#2", 0}, {20, 1, ">s.Trc_Pay_Entry#3", 0},
           {21, 1, "<s.Trc_Pay_Card_exiting#2", 0}, {22, 1, "<s.Trc_Pay_Card_declined#4", 0},
           {28, 1, "<s.Trc_Pay_early_Exit#5", 0});
    assert_text(spans_of("t.wtr"), "s.1 n=1 total=1 self=1 unmatched=0,0\n"
                                   "s.2 n=0 total=0 self=0 unmatched=0,1\n"
                                   "s.3 n=1 total=8 self=8 unmatched=0,0\n"
                                   "s.4 n=0 total=0 self=0 unmatched=0,1\n");
}

static const char *counts_of(const char *input)
{
    return output_of("wraptrace stats --json %s | jq -c '.spans | sort_by(.tracepoint) | "
                     "map([.count, .unmatched_entries, .unmatched_exits])'",
                     input);
}

Test(spans, a_wrapped_ring_leaves_one_stray_for_each_lost_entry)
{
    configure("ring=4k");
    {
        WTR_SCOPE(a, outer, "");
        for (int i = 0; i < 5000; i++) {
            WTR_ENTRY(b, inner, "i=%d", i);
            WTR_EXIT(b, inner, "");
        }
    }
    assert_count(wtr_snap("t.wtr"), 0);
    const char *const expected = output_of(
        "wraptrace format --json t.wtr | jq -sc 'map(select(.tracepoint == \"b.inner\").kind) | "
        "[[0, 0, 1], [(length / 2 | floor), 0, length %% 2]]'");
    assert_text(counts_of("t.wtr"), expected);
}

Test(spans, recursion_beyond_the_limit_pairs_only_the_inner_levels)
{
    const uint64_t depth = WTRI_DEPTH_MAX + 3;
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 2 * depth; i++)
        script_add((struct cue){1 + i, 1, i < depth ? ">a.f" : "<a.f", 0});
    script_close();
    assert_text(spans_of("t.wtr"), text_of("a.f n=3 total=9 self=5 unmatched=%d,%d\n",
                                           WTRI_DEPTH_MAX, WTRI_DEPTH_MAX));
}

Test(spans, any_jumble_of_records_is_accounted_for_alike_in_all_outputs)
{
    static const char *const whats[] = {">a.f", "<a.f",         ">a.g",
                                        "<a.g", ">a.F_Entry#1", "<a.Fail#2"};
    uint64_t random = 1;
    uint64_t counts[2] = {0, 0};
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 5000; i++) {
        const uint64_t stream = 1 + next_random(&random) % 3;
        const size_t what = next_random(&random) % COUNT(whats);
        if (i % 97 == 0)
            script_add((struct cue){1 + i / 2, stream, "?", 1});
        script_add((struct cue){1 + i / 2, stream, whats[what], next_random(&random) % 3});
        counts[what % 2]++;
    }
    script_close();
    output_of("wraptrace stats --json t.wtr >s.json; wraptrace export --to chrome t.wtr >c.json");
    assert_text(output_of("jq '.spans | (map(.count + .unmatched_entries), "
                          "map(.count + .unmatched_exits)) | add' s.json"),
                text_of("%" PRIu64 "\n%" PRIu64 "\n", counts[0], counts[1]));
    assert_text(
        output_of("wraptrace export --to folded t.wtr | awk '{ n += $NF } END { print n }'"),
        output_of("jq '.spans | map(.self_ns) | add' s.json"));
    /* On each track, the edges are in order of time and every end closes the latest begin. */
    assert_text(output_of("jq -c '.traceEvents | map(select(.ph == \"B\" or .ph == \"E\")) | "
                          "group_by(.tid) | map((map(.ts) | . == sort), reduce .[] as $e ([]; "
                          "if $e.ph == \"E\" and .[-1] == $e.name then .[:-1] "
                          "else . + [$e.name] end) == []) | [length, all]' c.json"),
                "[10,true]\n");
}

static void assert_small(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(LAUNCHERS) /* their memory would count too */
    cr_assert(peak_of_commands() < 64, "%ld MiB", peak_of_commands());
#endif
}

Test(spans, entries_and_tasks_that_never_exit_take_bounded_memory)
{
    configure("output=t.wtr,wait=forever");
    for (unsigned i = 0; i < 600000; i++) {
        WTR_ENTRY(a, leak, "");
        WTR_ENTRY(b, shallow, "task=%u" WTR_TASK, 1000 + i);
    }
    for (unsigned i = 0; i < 1500000; i++)
        WTR_ENTRY(c, deep, "task=%u" WTR_TASK, 1 + i % 999);
    assert_count(wtr_flush(), 0);
    assert_text(counts_of("t.wtr 2>/dev/null"), "[[0,600000,0],[0,600000,0],[0,1500000,0]]\n");
    assert_small();
}

Test(spans, a_long_task_outlasts_a_flood_of_short_ones)
{
    configure("output=t.wtr,wait=forever");
    WTR_ENTRY(a, serve, "task=%u" WTR_TASK, 1U);
    for (unsigned i = 0; i < 600000; i++) {
        WTR_ENTRY(b, request, "task=%u" WTR_TASK, 2 + i);
        WTR_EXIT(b, request, "task=%u" WTR_TASK, 2 + i);
    }
    WTR_EXIT(a, serve, "task=%u" WTR_TASK, 1U);
    assert_count(wtr_flush(), 0);
    assert_text(counts_of("t.wtr 2>/dev/null"), "[[1,0,0],[600000,0,0]]\n");
    assert_small();
}
