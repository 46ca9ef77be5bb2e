/* What a perf.data counts: the members of groups, and losses. */
#include "formatter/perf/recording.h"

SUITE(perf_counts);

#define PERIODS "map([.ticks, .tracepoint[5:], .args.period])"
#define LOSSES "map(select(.kind == \"lost\") | [.ticks, .count])"

/* cpu-clock leads page-faults. */
static FILE *forge_group(bool is_inherited)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .sample_type = PERF_SAMPLE_READ,
                                   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .inherit = is_inherited};
    FILE *const file = forge_samples(attr);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    put_attr(file, attr, 2);
    return file;
}

static void put_values(FILE *file, uint32_t tid, uint64_t time, uint64_t clock, uint64_t faults)
{
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0x1000, THREAD(tid), time, 1, 2, 999, clock, 1, faults,
               2);
}

Test(perf_counts, each_member_that_has_counted_gets_a_sample_with_its_increase)
{
    FILE *const file = forge_group(false);
    put_values(file, 8, 1, 100, 5);
    put_values(file, 9, 2, 210, 5);
    put_values(file, 8, 3, 330, 12);
    forge_end(file);
    assert_text(query("t.data", PERIODS),
                "[[1,\"cpu-clock\",100],[1,\"page-faults\",5],[2,\"cpu-clock\",110],"
                "[3,\"cpu-clock\",120],[3,\"page-faults\",7]]\n");
    assert_count(assert_mirrored(&(const char *){"t.data"}, 1), 5);
    assert_text(output_of("wraptrace tail -n 1 --json t.data | jq .args.period"), "7\n");
}

Test(perf_counts, inherited_counters_count_for_each_thread)
{
    FILE *const file = forge_group(true);
    put_values(file, 8, 1, 100, 0);
    put_values(file, 9, 2, 110, 0);
    put_values(file, 8, 3, 220, 0);
    put_values(file, 9, 4, 30, 0); /* a new thread with that tid */
    forge_end(file);
    assert_text(query("t.data", "map(.args.period)"), "[100,110,120,30]\n");
}

Test(perf_counts, rings_that_were_written_backward_give_the_same_increases)
{
    FILE *const file = forge_group(false);
    put_values(file, 8, 3, 60, 0);
    put_values(file, 8, 2, 30, 0);
    put_values(file, 8, 1, 10, 0);
    put_values(file, 8, 5, 150, 0);
    put_values(file, 8, 4, 100, 0);
    forge_end(file);
    assert_text(query("t.data", "map(.args.period)"), "[10,20,30,40,50]\n");
}

Test(perf_counts, a_slice_of_a_long_recording_has_the_right_increases)
{
    FILE *const file = forge_group(false);
    for (uint64_t i = 1; i <= 200000; i++) /* more increases than stay in memory */
        put_values(file, 8, i * 1000, i * (i + 1) / 2, 3 * i);
    forge_end(file);
    assert_text(query("--since +100ms --limit 2 t.data", "map(.args.period)"), "[100001,3]\n");
    assert_text(query("--reverse --limit 2 t.data", "map(.args.period)"), "[3,200000]\n");
}

Test(perf_counts, real_groups_have_what_perf_prints)
{
    require_perf();
    output_of(RECORD "-g -e '{cpu-clock,task-clock,page-faults}:S' -o t.data workload snap s.wtr");
    assert_samples_are_perfs("t.data");
    assert_contains(shell("wraptrace export --to folded --select '*.task-clock*' t.data").out,
                    ";repeat;spin ");
}

Test(perf_counts, a_tracepoint_among_the_members_is_a_count)
{
    require_perf();
    require_tracepoints();
    output_of(WITH_TRACEFS RECORD "-e '{cpu-clock,raw_syscalls:sys_enter}:S' -o t.data "
                                  "workload writes 100000");
    assert_samples_are_perfs("t.data");
}

Test(perf_counts, the_added_counters_of_simpleperf_are_samples)
{
    require_public_files();
    assert_text(query("--select 'all{sample}' " PUBLIC "/simpleperf/perf_with_add_counter.data",
                      "group_by(.tracepoint) | map(length)"),
                "[12,12]\n");
}

static void forge_losses(uint64_t sum)
{
    const uint16_t filtered = 1 << 15;
    FILE *const file = forge_samples((struct perf_event_attr){0});
    PUT_RECORD(file, PERF_RECORD_LOST, 0, 1, 40, THREAD(8), 5, 1);
    PUT_RECORD(file, PERF_RECORD_LOST_SAMPLES, 0, 3, THREAD(8), 6, 1); /* by the hardware */
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 9, 1);
    PUT_RECORD(file, PERF_RECORD_LOST_SAMPLES, 0, sum - 10, 0, 0, 1);
    PUT_RECORD(file, PERF_RECORD_LOST_SAMPLES, 0, 10, 0, 0, 1);
    PUT_RECORD(file, PERF_RECORD_LOST_SAMPLES, filtered, 7000, 0, 0, 1);
    forge_end(file);
}

Test(perf_counts, the_closing_sums_add_only_the_loss_that_no_record_told_of)
{
    forge_losses(40);
    assert_text(query("t.data", LOSSES), "[[5,40],[6,3]]\n");
    forge_losses(100);
    assert_text(query("t.data", LOSSES), "[[5,40],[6,3],[9,60]]\n");
    assert_contains(output_of("wraptrace check t.data"), "ok, 1 record");
    assert_text(output_of("wraptrace stats --json t.data | jq .lost"), "103\n");
    assert_contains(output_of("wraptrace export --to wtr t.data | wraptrace check -"), " 103 lost");
    assert_mirrored(&(const char *){"t.data"}, 1);
}

Test(perf_counts, the_closing_sums_of_time_off_the_cpu_get_the_last_time)
{
    FILE *const file = forge_samples((struct perf_event_attr){0});
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 9, 1);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), UINT64_MAX << 32, 1);
    forge_end(file);
    assert_text(query("t.data", "map(.ticks)"), "[9,9]\n");
}
