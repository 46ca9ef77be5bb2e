/* The page in a browser. Each test makes a trace, and page.mjs has its check. */
#include "formatter/report/report.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <wraptrace/wraptrace.h>

SUITE(report_page);

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

static void check(const char *name)
{
    require_browser();
    output_of("wraptrace report t.wtr -o report.html");
    check_page(name);
}

static void add_span(uint64_t stream, const char *entry, const char *exit, uint64_t start,
                     uint64_t end)
{
    script_add((struct cue){start, stream, entry, 0});
    script_add((struct cue){end, stream, exit, 0});
}

static void add_request(uint64_t start)
{
    script_add((struct cue){start, 1, ">app.request", 0});
    add_span(1, ">app.parse", "<app.parse", start + 1 * US, start + 2 * US);
    add_span(1, ">db.query", "<db.query", start + 3 * US, start + 8 * US);
    script_add((struct cue){start + 10 * US, 1, "<app.request", 0});
}

/* Of 100 requests of 10 us, one takes 10 ms. It is blocked in its query while the store is saved.
 */
static void write_stall(void)
{
    const uint64_t stall = 50 * MS;
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 49; i++)
        add_request(i * MS);
    script_add((struct cue){stall - MS, 2, ">store.save", 0});
    script_add((struct cue){stall, 1, ">app.request", 0});
    for (uint64_t at = stall + 100 * US; at < stall + 200 * US; at += 20 * US)
        add_span(1, ">app.parse", "<app.parse", at, at + 10 * US);
    script_add((struct cue){stall + 500 * US, 1, ">db.query", 0});
    script_add((struct cue){stall + 1 * MS, KERNEL(1), "off", 0});
    script_add((struct cue){stall + 8 * MS, 2, "<store.save", 0});
    script_add((struct cue){stall + 9 * MS, KERNEL(1), "on", 0});
    script_add((struct cue){stall + 9200 * US, 1, "-db.retry", 0});
    script_add((struct cue){stall + 9500 * US, 1, "<db.query", 0});
    script_add((struct cue){stall + 10 * MS, 1, "<app.request", 0});
    for (uint64_t i = 61; i < 111; i++)
        add_request(i * MS);
    script_close();
}

Test(report_page, figures_and_answers_are_those_of_stats_spans_and_explain)
{
    cr_assert(shell("wraptrace record -o t.wtr -- stalls lock 5000 5 5000").status == 0);
    check("figures");
}

Test(report_page, so_are_those_of_a_slice_and_of_a_ring_that_has_wrapped)
{
    require_browser();
    write_stall();
    output_of(
        "wraptrace report --since +20005us --until +80005us --thread t1 t.wtr -o report.html");
    check_page("figures '--since +20005us --until +80005us --thread t1'");
    output_of("WRAPTRACE=persist=t.wtr.new,ring=64k stalls lock 5000 5 5000 && mv t.wtr.new t.wtr");
    check("figures");
    assert_text(data_of(".lost > 0"), "true\n");
}

Test(report_page, clicks_sort_find_and_choose_and_each_view_has_a_link)
{
    write_stall();
    check("clicks");
}

Test(report_page, the_heat_map_leads_to_a_moment_and_to_an_instance)
{
    write_stall();
    check("heatMap");
}

Test(report_page, a_waterfall_has_spans_events_waits_other_threads_and_a_command_that_works)
{
    write_stall();
    check("waterfall");
}

Test(report_page, the_flame_graph_zooms_and_searches)
{
    write_stall();
    check("flame");
}

Test(report_page, with_samples_the_flame_graph_has_functions)
{
    require_sampling();
    const struct result result = shell(
        "wraptrace record -o t.wtr -x 'sample={cpu-clock,callchain}' -- stalls burn 1000 15 20000");
    cr_assert(result.status == 0, "%s", result.err);
    check("samples");
}

Test(report_page, the_keyboard_reaches_everything)
{
    write_stall();
    check("keyboard");
}

Test(report_page, text_is_legible_in_light_and_dark_and_fits_a_small_window)
{
    write_stall();
    check("themes");
}

Test(report_page, recorded_text_stays_text)
{
    static const char text[] = "</script><img src=x onerror=alert(1)><!--\n\033[2J\xff\"'&amp;";
    static const char name[] = "</script><svg/onload=alert(2)>";
    require_browser();
    wtr_tracepoint *const entry = define_tracepoint("page", name, WTR_KIND_ENTRY, "text=%s%c!");
    wtr_tracepoint *const exit = define_tracepoint("page", name, WTR_KIND_EXIT, "");
    pthread_setname_np(pthread_self(), "</script><i>");
    configure("output=live.wtr");
    wtr_emit(NULL, entry, text, 0);
    WTR_EVENT(page, event, "%s", text);
    usleep(1000);
    wtr_emit(NULL, exit);
    WTR_ENTRY(page, open, "%s", text);
    configure("output=none");
    output_of(
        "mv live.wtr './-<script> $(exit 1)'\\''.wtr'; wraptrace report -o report.html -- -*.wtr");
    check_page("hostile");
}

Test(report_page, a_crash_is_at_the_top_with_the_view_of_threads)
{
    require_browser();
    const pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGABRT, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        configure("crash=t.wtr");
        WTR_SCOPE(app, request, "verb=%s", "get");
        abort();
    }
    assert_count(waitpid(child, NULL, 0), child);
    check("ending '^It crashed. Thread .* took SIGABRT in app.request.$'");
}

Test(report_page, so_is_a_hang)
{
    SCRIPT("t.wtr", {0, 1, ">app.loop", 0}, {10, 2, ">app.lock", 0}, {20, 2, "<app.lock", 0},
           {100 * MS, 2, ">app.lock", 0}, {2100 * MS, 1, "-app.tick", 0});
    check("ending '^It seems to hang. Thread t2 .102. has been in app.lock for 2.00 s.$'");
}

Test(report_page, and_idle_threads_do_not_push_it_out_of_sight)
{
    script_open("t.wtr", "app");
    for (uint64_t i = 1; i <= 20; i++)
        script_add((struct cue){i, i, ">jvm.park", 0});
    script_add((struct cue){100 * MS, 21, ">app.lock", 0});
    script_add((struct cue){2100 * MS, 22, "-app.tick", 0});
    script_close();
    check("ending '^It seems to hang. Thread t21 '");
}

Test(report_page, counters_are_charts_and_a_trace_needs_no_spans)
{
    static const int depths[] = {3, -5, 1000000, 7};
    configure("output=t.wtr");
    for (size_t i = 0; i < COUNT(depths); i++) {
        WTR_COUNTER(queue, size, "depth=%d load=%f name=%s", depths[i], 0.25, "inbox");
        usleep(50000);
    }
    configure("output=none");
    check("counters");
}

/* Ten threads share 1,000 records a second. One more has as many alone, since its ring wrapped. */
Test(report_page, history_follows_from_the_rate_of_each_ring)
{
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 1000; i++) {
        if (i == 900)
            script_add((struct cue){i * MS, 2, "?", 5000});
        if (i >= 900)
            script_add((struct cue){i * MS, 2, "-a.wrapped", 0});
        script_add((struct cue){i < 999 ? i * MS : 1000 * MS, 10 + i % 10, "-a.spread", 0});
    }
    script_close();
    check("history");
}

Test(report_page, a_trace_with_no_records_or_just_one_says_so)
{
    script_all("t.wtr", NULL, 0);
    check("says 'There are no records.*wraptrace list t.wtr'");
    SCRIPT("t.wtr", {10, 1, ">a.open", 0});
    check("says 'No entry of this span has its exit.*too short to have rates.*> a.open'");
    SCRIPT("t.wtr", {10, 1, ">a.instant", 0}, {10, 1, "<a.instant", 0});
    check("says 'a.instant took 0 ns'");
}

Test(report_page, damage_is_shown_with_what_could_be_read)
{
    require_browser();
    write_stall();
    output_of("printf damage | dd of=t.wtr bs=1 seek=20000 conv=notrunc status=none");
    assert_count(shell("wraptrace report t.wtr -o report.html").status, 1);
    check_page("says 'The input is damaged.* t.wtr: .*app.request'");
}
