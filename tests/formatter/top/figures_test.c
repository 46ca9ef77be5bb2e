/* The figures of `wraptrace top`, on traces whose times and losses are known. */
#include "formatter/spans/script.h"
#include "formatter/top/top.h"

SUITE(top_figures);

#define MS UINT64_C(1000000)
#define SECOND (1000 * MS)

static const char *table(const char *options)
{
    return output_of("wraptrace top %s t.wtr | tr -s ' '", options);
}

static void add_span(uint64_t time, uint64_t stream, const char *name, uint64_t duration)
{
    script_add((struct cue){time, stream, text_of(">%s", name), 0});
    script_add((struct cue){time + duration, stream, text_of("<%s", name), 0});
}

Test(top_figures, they_equal_those_of_stats)
{
    uint64_t random = 1;
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 8000; i++)
        add_span(i * MS, 1 + i % 3, i % 5 ? "app.get" : "app.set",
                 next_random(&random) % MS >> i % 9);
    script_close();
    const char *const text = table("");
    assert_match(text, text_of("^app.get 800 %s", figures_in_stats("t.wtr", "app.get")));
    assert_match(text, text_of("^app.set 200 %s", figures_in_stats("t.wtr", "app.set")));
    assert_match(text, "^app pid 7 end of the trace 2026-01-01T00:00:07Z\n"
                       "2001 records/s, 0 lost; durations of the last 8.00 s$");
}

Test(top_figures, a_finished_file_shows_its_end_and_a_long_interval_all_of_it)
{
    script_open("t.wtr", "app");
    add_span(0, 1, "app.start", 5 * MS);
    for (uint64_t time = SECOND; time < 100 * SECOND;
         time += time < 85 * SECOND ? SECOND : 100 * MS)
        add_span(time, 1, "app.get", time < 85 * SECOND ? 7 * MS : 3 * MS);
    script_close();
    assert_match(table(""), "^app.get 10.5 3.00 ms 3.00 ms 3.00 ms 330 ms 234 [.]{6}#{14}$");
    assert_match(table(""), "^app.start 0 - - - - 1$");
    assert_match(table("-d 1h"), text_of("^app.get 2.34 %s", figures_in_stats("t.wtr", "app.get")));
    assert_match(output_of("LC_ALL=C.UTF-8 wraptrace top t.wtr"), " (\u2582)+(\u2586){14}$");
}

Test(top_figures, a_loss_scales_the_rates_of_its_own_thread_and_marks_them_all)
{
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 300; i++) {
        add_span(i * 10 * MS, 1, "app.lossy", MS);
        add_span(i * 10 * MS + 2 * MS, 2, "app.whole", MS);
        script_add((struct cue){(i + 1) * 10 * MS - 1, 1, "?", 6});
    }
    script_close();
    assert_match(table(""), "^1000 records/s, 1800 lost; durations of the last 3.00 s, with gaps\n"
                            "~ 60% of the records are missing");
    assert_match(table(""), "^app.lossy ~400 1.00 ms .* 300 ");
    assert_match(table(""), "^app.whole ~100 1.00 ms .* 300 ");
}

Test(top_figures, a_long_gap_is_not_counted_in_the_interval_in_which_it_ends)
{
    script_open("t.wtr", "app");
    add_span(0, 1, "app.get", 0);
    script_add((struct cue){20 * SECOND, 1, "?", 4000});
    for (uint64_t i = 0; i < 200; i++)
        add_span(20 * SECOND + i * 10 * MS, 1, "app.get", 10 * MS - 1);
    script_close();
    assert_match(table(""), "^app.get ~100 ");
}

Test(top_figures, no_span_pairs_across_a_loss_or_stays_open_over_one)
{
    SCRIPT("t.wtr", {0, 1, ">app.cut", 0}, {1, 2, ">app.task", 9}, {2, 3, ">app.hang", 0},
           {MS, 1, "?", 2}, {SECOND, 1, "<app.cut", 0});
    assert_match(table(""), "^app.cut ~1 - - - - 0");
    assert_match(table(""), "OPEN SPANS \\(1 of 1\\)\n 1.00 s 103 t3 app.hang task=0$");
}

Test(top_figures, a_loss_that_names_no_thread_makes_older_open_spans_uncertain)
{
    SCRIPT("t.wtr", {0, 1, ">app.old", 0}, {SECOND, 0, "?", 2}, {2 * SECOND, 2, ">app.new", 0});
    assert_match(table(""), "^ 2.00 s\\? 101 t1 app.old task=0\n 1 ns 102 t2 app.new");
}

Test(top_figures, a_deep_nest_does_not_hide_other_threads)
{
    script_open("t.wtr", "app");
    script_add((struct cue){0, 1, ">app.main", 0});
    for (uint64_t i = 1; i <= 3000; i++)
        script_add((struct cue){i, 1, i < 3000 ? ">app.recurse" : ">app.lock", 0});
    script_add((struct cue){MS, 2, ">app.other", 0});
    script_close();
    assert_match(table(""), "\\(10 of 3002\\)\n.* app.main .*\n(.*app.recurse.*\n){7}"
                            ".* app.lock .*\n.* app.other");
}

Test(top_figures, intervals_go_on_when_the_wall_clock_is_set_back)
{
    script_open("t.wtr", "app");
    for (uint64_t time = 0; time < 8 * SECOND; time += time < 4 * SECOND ? 100 * MS : 10 * MS) {
        if (time == 4 * SECOND)
            script_add((struct cue){time, 1, "=", 3600 * SECOND});
        add_span(time + 1, 1, "app.get", MS);
    }
    script_close();
    assert_match(table(""), "^app.get 10[01] ");
}

Test(top_figures, memory_does_not_grow_with_the_intervals_of_a_trace)
{
    skip_under_asan("it keeps freed memory");
    skip_under_qemu("its own memory dwarfs ours");
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 100000; i++)
        add_span(i * SECOND, 1 + i % 7, "app.get", i);
    script_close();
    assert_match(table(""), "^app.get .* 100000 ");
    cr_assert(peak_of_commands() < 40, "%ld MiB", peak_of_commands());
}

Test(top_figures, kinds_of_span_beyond_the_limit_share_a_row)
{
    output_of("WRAPTRACE=output=t.wtr,wait=forever actor vary=5000");
    assert_text(output_of("wraptrace top t.wtr | grep -c ^many"), "4096\n");
    assert_match(output_of("wraptrace top t.wtr | grep ^.other"), "^\\(other spans\\) .* 904( |$)");
}

Test(top_figures, any_input_of_the_reader_has_an_end)
{
    script_open("t.wtr", "app");
    script_close();
    assert_match(table(""), "^- records/s, 0 lost.*\n\nSPAN .*\nNo span has ended.$");
    output_of("WRAPTRACE=persist=r.wtr actor serve=8 enter=last");
    assert_match(output_of("wraptrace top r.wtr"), "app.job name=last$");
    assert_match(output_of("wraptrace export --to wtr r.wtr -o - | wraptrace top -"),
                 "^app.query .* 2 ");
    assert_match(shell("wraptrace top $SOURCE/tests/formatter/omr/traces/threads.trc").out,
                 "end of the trace");
    const struct result damaged =
        shell("wraptrace export --to wtr r.wtr -o t.wtr; printf xxxx | dd of=t.wtr bs=1 seek=200 "
              "conv=notrunc status=none; wraptrace top t.wtr");
    assert_count(damaged.status, 1);
    assert_contains(damaged.err, "damaged at offset");
}
