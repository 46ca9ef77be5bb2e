#include "formatter/export/forge.h"
#include "formatter/spans/script.h"

#include <math.h>
#include <wraptrace/embed.h>

SUITE(chrome);

static const char *events(const char *inputs, const char *filter)
{
    return output_of(
        "wraptrace export --to chrome %s -o t.json; iconv -f utf-8 -t utf-8 t.json >/dev/null;"
        "jq -acr '.traceEvents[] | %s' t.json",
        inputs, filter);
}

static const char *outline(const char *inputs)
{
    return output_of("wraptrace export --to chrome %s | jq -r '.traceEvents[] | [.ph, .pid, .tid, "
                     "(.ts * 1000 | round), .name, .args.name, .args[\"@unmatched\"] | values] "
                     "| join(\" \")'",
                     inputs);
}

Test(chrome, slices_nest_and_gaps_show)
{
    SCRIPT("t.wtr", {1000, 1, "?", 4}, {1000, 1, "<a.old", 0}, {1010, 1, ">a.f", 0},
           {1020, 1, ">a.leak", 0}, {1030, 1, "<a.f", 0}, {1040, 1, ">a.f", 0}, {3500, 1, "?", 1},
           {3600, 1, ">a.f", 0}, {3700, 1, "*a.oops", 0});
    assert_text(outline("t.wtr"), "M 7 0 0 process_name app\n"
                                  "M 7 101 0 thread_name t1\n"
                                  "i 7 101 0 4 records lost\n"
                                  "i 7 101 0 a.old no entry\n"
                                  "B 7 101 10 a.f\n"
                                  "B 7 101 20 a.leak\n"
                                  "E 7 101 30 a.leak no exit before that of an outer span\n"
                                  "E 7 101 30 a.f\n"
                                  "B 7 101 40 a.f\n"
                                  "E 7 101 41 a.f no exit before records were lost\n"
                                  "B 7 101 41 1 record lost\n"
                                  "E 7 101 2500 1 record lost\n"
                                  "B 7 101 2600 a.f\n"
                                  "i 7 101 2700 a.oops\n"
                                  "E 7 101 2700 a.f no exit before the end of the trace\n");
    assert_text(output_of("wraptrace export --to chrome t.wtr | jq -r .otherData.start"),
                "2026-01-01T00:00:00.000001000Z\n");
}

Test(chrome, tasks_and_processes_with_the_same_ids_get_tracks_of_their_own)
{
    SCRIPT("t.wtr", {10, 1, ">a.f", 9}, {30, 2, "<a.f", 9});
    SCRIPT("u.wtr", {20, 1, "-b.e", 0});
    assert_text(outline("t.wtr u.wtr"), "M 7 0 0 process_name app\n"
                                        "M 7 101 0 thread_name t1\n"
                                        "M 7 4194304 0 thread_name task 9\n"
                                        "B 7 4194304 0 a.f\n"
                                        "M 4194305 0 10 process_name app (pid 7)\n"
                                        "M 4194305 4194306 10 thread_name t1 (tid 101)\n"
                                        "i 4194305 4194306 10 b.e\n"
                                        "M 7 102 20 thread_name t2\n"
                                        "E 7 4194304 20 a.f\n");
}

Test(chrome, only_a_main_thread_has_the_id_of_a_process)
{
    SCRIPT("t.wtr", {10, 1, "-a.e", 0});
    forge_threads("u.wtr", 1); /* the same pid and tid */
    struct forge *const forge = forge_open("v.wtr", 101);
    forge_define(forge, 1, "main", "", "");
    forge_record(forge, (struct forged){.ticks = 5, .stream = 1, .id = 1});
    forge_close(forge);
    assert_text(events("t.wtr u.wtr v.wtr v.wtr", "select(.ph == \"i\") | [.name, .pid == .tid]"),
                "[\"forged.visit\",false]\n[\"forged.main\",true]\n[\"forged.main\",true]\n"
                "[\"a.e\",false]\n");
    assert_text(output_of("jq -c '[.traceEvents[] | select(.ph == \"i\") | .pid, .tid] | unique | "
                          "length' t.json"),
                "6\n");
}

Test(chrome, spans_too_deep_for_perfetto_are_left_out_and_counted)
{
    script_open("t.wtr", "app");
    for (uint64_t i = 0; i < 1201; i++)
        script_add((struct cue){10 * i, 1, i < 600 ? ">a.f" : i > 600 ? "<a.f" : "-a.e", 0});
    script_close();
    const struct result result = shell("wraptrace export --to chrome t.wtr -o t.json");
    assert_count(result.status, 0);
    assert_contains(result.err, "spans more than 511 deep are left out");
    assert_text(
        output_of("jq -r '.traceEvents[] | select(.ph != \"M\") | [.ph, .args[\"@omitted\"] "
                  "| values] | join(\" \")' t.json | uniq -c | xargs"),
        "511 B 1 i 1 E 89 510 E\n");
    assert_text(output_of("jq '.traceEvents[-1].ts' t.json"), "12\n");
}

Test(chrome, arguments_keep_their_types_and_cannot_break_the_json)
{
    pthread_setname_np(pthread_self(), "a\"\n\xff");
    WTR_ENTRY(a, f, "size=%d path=%s", -1, "\"};\n\\");
    WTR_EVENT(a, e, "bad=%s p=%p x=%g b=%*ph" WTR_MEDIA_TYPE("image/png"), "\xff", (void *)16, NAN,
              3, "a\0b");
    WTR_EVENT(a, e, "the cache is cold after %d tries", 3);
    WTR_EXIT(a, f, "size=%d rc=%d", 5, 0);
    assert_count(wtr_snap("t.wtr"), 0);
    assert_text(events("t.wtr", "select(.name != \"process_name\").args"),
                "{\"name\":\"a\\\"\\n\\ufffd\"}\n"
                "{\"size\":-1,\"path\":\"\\\"};\\n\\\\\"}\n"
                "{\"bad\":{\"hex\":\"ff\"},\"p\":\"0x10\",\"x\":\"nan\",\"b\":{\"hex\":\"610062\"},"
                "\"b@type\":\"image/png\"}\n"
                "{\"arg0\":3,\"@text\":\"the cache is cold after 3 tries\"}\n"
                "{\"size@exit\":5,\"rc\":0}\n");
}

Test(chrome, each_number_of_a_counter_is_a_series_and_the_rest_are_instants)
{
    WTR_COUNTER(pool, state, "busy=%d load=%g", 3, 0.5);
    WTR_COUNTER(pool, load, "load=%g", INFINITY);
    configure("none,minimal=pool");
    WTR_COUNTER(pool, state, "busy=%d load=%g", 4, 0.5);
    assert_count(wtr_snap("t.wtr"), 0);
    assert_text(events("t.wtr", "select(.cat == \"pool\") | [.ph, .name, .args]"),
                "[\"C\",\"pool.state\",{\"busy\":3,\"load\":0.5}]\n"
                "[\"i\",\"pool.load\",{\"load\":\"inf\"}]\n"
                "[\"i\",\"pool.state\",null]\n");
}

Test(chrome, slices_stay_in_order_under_a_coarse_clock_and_follow_one_that_is_set_back)
{
    script_open("t.wtr", "app");
    for (int i = 0; i < 4000; i++)
        script_add((struct cue){10, 1, i % 2 ? "<a.f" : ">a.f", 0});
    script_add((struct cue){15, 1, "=", 2000000000});
    script_add((struct cue){20, 1, ">a.g", 0});
    script_close();
    output_of("wraptrace export --to chrome t.wtr -o t.json");
    assert_text(output_of("jq -c '.traceEvents | (map(select(.name == \"a.f\").ts * 1000 | round) "
                          "== [range(4000) | (. + 1) / 2 | floor]), "
                          "map(select(.name == \"a.g\").ts)[0]' t.json"),
                "true\n-1999999.99\n");
}

Test(chrome, a_trace_without_records_is_valid)
{
    script_all("t.wtr", NULL, 0);
    assert_text(output_of("wraptrace export --to chrome t.wtr | jq -c ."),
                "{\"traceEvents\":[]}\n");
}

Test(chrome, a_full_disk_is_an_error)
{
    output_of("host snap 5000 t.wtr");
    const struct result result = shell("wraptrace export --to chrome t.wtr -o /dev/full");
    assert_count(result.status, 2);
    assert_text(result.err, "wraptrace: /dev/full: No space left on device\n");
}

Test(chrome, samples_and_waits_are_on_the_threads_own_track_whichever_comes_first)
{
    SCRIPT("t.wtr", {10, KERNEL(1), "sample", 1}, {20, 1, ">a.f", 0}, {30, KERNEL(1), "off", 0},
           {50, KERNEL(1), "on", 0}, {60, KERNEL(1), "off", 0}, {70, 1, "<a.f", 0},
           {71, KERNEL(1), "on", 0});
    assert_text(outline("t.wtr"),
                "M 7 0 0 process_name app\n"
                "M 7 101 0 thread_name t1\n"
                "i 7 101 0 perf.cpu-clock\n"
                "M 7 101 10 thread_name t1\n"
                "B 7 101 10 a.f\n"
                "B 7 101 20 perf.off_cpu\n"
                "E 7 101 40 perf.off_cpu\n"
                "B 7 101 50 perf.off_cpu no switch back before the thread's next record\n"
                "E 7 101 60 perf.off_cpu\n"
                "E 7 101 60 a.f\n");
}

Test(chrome, a_task_shows_its_sleep_and_an_id_that_is_named_again_gets_a_new_track)
{
    for (int i = 0; i < 2; i++) {
        wtr_task_switch(NULL, 9);
        wtr_task_name(NULL, 9, i == 0 ? "reader" : "writer");
        WTR_ENTRY(a, f, "");
        wtr_task_switch(NULL, 0);
        usleep(1);
        wtr_task_switch(NULL, 9);
        wtr_unwind(NULL, NULL, 0);
        wtr_task_switch(NULL, 0);
    }
    assert_count(wtr_snap("t.wtr"), 0);
    assert_text(events("t.wtr", "select(.tid >= 4194304 and .ph != \"i\" and .ph != \"E\") | "
                                "[.tid % 2, .args.name // .name]"),
                "[0,\"reader (task 9)\"]\n[0,\"a.f\"]\n[0,\"asleep\"]\n"
                "[1,\"writer (task 9)\"]\n[1,\"a.f\"]\n[1,\"asleep\"]\n");
    assert_text(output_of("grep -c '\"E\".*a.f.*@unwound' t.json"), "2\n");
}
