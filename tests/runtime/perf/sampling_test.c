#include "support/perf.h"

#include <sys/mman.h>
#include <wraptrace/wraptrace.h>

SUITE(sampling);

#define SAMPLES "map(select(.kind == \"sample\"))"
#define IN(function) SAMPLES " | map(select(.stack[0].function == \"" function "\"))"

/* The functions of the samples in order, of those that match, without repeats. */
#define PHASES(pattern)                                                                   \
    SAMPLES " | map(.stack[0] | .function // .module | select(test(\"" pattern "\"))) | " \
            "reduce .[] as $f ([]; if .[-1] == $f then . else . + [$f] end)"

/* The kernel may throttle a busy machine, which is said but is no failure. */
static void run(const char *options, const char *command)
{
    require_sampling();
    const struct result result = shell("WRAPTRACE='%s' %s", options, command);
    cr_assert(result.status == 0 && (!*result.err || strstr(result.err, "throttles")), "%s",
              result.err);
}

static void check_threads(void)
{
    assert_about(number_from("t.wtr", IN("spin") " | map(select(.thread == \"early\")) | length"),
                 100);
    assert_about(number_from("t.wtr", IN("spin") " | map(select(.thread == \"late\")) | length"),
                 100);
    assert_text(query("t.wtr", "map(select(.thread | startswith(\"wtr-\"))) | length"), "0\n");
    assert_text(query("t.wtr", "map(select(.tracepoint == \"work.all\").ticks)[1] as $last | " IN(
                                   "spin") " | all(.ticks < $last)"),
                "true\n");
    assert_contains(output_of("wraptrace check t.wtr"), "ok");
    assert_mirrored(&(const char *){"t.wtr"}, 1);
}

Test(sampling, threads_older_and_younger_than_the_option_are_sampled_with_their_stacks)
{
    run("output=t.wtr",
        "workload threads 'sample={cpu-clock@f1000,callchain},sample=page-faults@1'");
    assert_text(query("t.wtr", SAMPLES " | map([.tracepoint, .args.period, .args.exact]) | unique"),
                "[[\"perf.cpu-clock\",1000000,0],[\"perf.page-faults\",1,0]]\n");
    check_threads();
    assert_contains(output_of("wraptrace stats t.wtr | grep -A1 'BY perf.cpu-clock'"),
                    "%  spin in workload\n");
    assert_text(output_of("wraptrace stats --json t.wtr | jq -c '.functions | map(select(.function "
                          "== \"run_thread\"))[0] | "
                          "[.self_share < 0.1, .total_share > 0.5]'"),
                "[true,true]\n");
    assert_text(output_of("wraptrace export --to folded t.wtr | grep -c "
                          "'^perf.cpu-clock;.*;run_thread;repeat;spin [0-9]*000000$'"),
                "1\n");
    assert_contains(output_of("wraptrace export --to chrome t.wtr"), "\"@function\":\"spin\"");
}

/* As nobody, from copies that nobody can reach. */
static struct result run_unprivileged(const char *options, const char *scenario)
{
    require_sampling();
    require("test $(cat /proc/sys/kernel/perf_event_paranoid) -le 2",
            "ordinary users may not sample here");
    output_of("chmod 777 . && cp $BUILD/bin/workload $BUILD/lib/libwraptrace.so.0 .");
    return shell("%s env LD_LIBRARY_PATH=. WRAPTRACE='%s' ./workload %s",
                 geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : "",
                 options, scenario);
}

Test(sampling, an_ordinary_user_can_sample)
{
    assert_count(run_unprivileged("output=t.wtr", "threads 'sample={cpu-clock,callchain}'").status,
                 0);
    check_threads();
}

Test(sampling, an_ordinary_user_gets_off_cpu_time)
{
    assert_count(run_unprivileged("output=t.wtr,kernel=sched:sched_switch", "sleeps").status, 0);
    output_of("wraptrace export --to chrome t.wtr -o t.json");
    assert_text(
        output_of(
            "jq '[.traceEvents[] | select(.name == \"perf.off_cpu\").ts] as $t | "
            "[range(1; $t | length; 2) | select($t[.] - $t[. - 1] > 10000)] | length >= 3' t.json"),
        "true\n");
    assert_contains(output_of("wraptrace export --to folded t.wtr"), "perf.off_cpu ");
}

Test(sampling, names_do_not_depend_on_the_slice_the_direction_or_a_pipe)
{
    run("output=t.wtr,sample=cpu-clock",
        "workload modules $BUILD/lib/libapple.so $BUILD/lib/libmelon.so");
    assert_text(query("t.wtr", PHASES("^spin_")), "[\"spin_apple\",\"spin_melon\"]\n");
    assert_text(query("--reverse t.wtr", PHASES("^spin_")), "[\"spin_melon\",\"spin_apple\"]\n");
    const char *const all = output_of("wraptrace format t.wtr | grep ' @ ' | tail -n 20");
    assert_contains(all, "spin_melon+0x");
    assert_text(output_of("wraptrace tail -n 20 --select 'all{sample}' t.wtr"), all);
    assert_text(output_of("cat t.wtr | wraptrace format --skip 15 --since +1ms --thread workload - "
                          "| grep ' @ ' | tail -n 20"),
                all);
    assert_text(
        output_of(
            "wraptrace export --to wtr t.wtr | wraptrace tail -n 20 --select 'all{sample}' -"),
        all);
}

Test(sampling, a_file_that_no_longer_matches_is_not_believed)
{
    run("output=t.wtr,sample=cpu-clock",
        "sh -c 'cp $BUILD/lib/libapple.so m.so; workload modules ./m.so'");
    const struct result result = shell("cp $BUILD/lib/libmelon.so m.so; wraptrace format t.wtr");
    assert_count(result.status, 0);
    assert_text(strstr(result.err, "/m.so"),
                "/m.so: it no longer matches the recorded build id; its functions are not named\n");
    cr_assert(strstr(result.out, " in m.so+0x") && !strstr(result.out, " spin_"));
}

Test(sampling, generated_code_is_named_by_its_events)
{
    run("output=t.wtr,sample=cpu-clock", "workload generated");
    assert_text(query("--select 'all{sample}' t.wtr", PHASES("^first|^second|anonymous")),
                "[\"first\",\"second\",\"[anonymous]\"]\n");
    assert_about(number_from("t.wtr", IN("second") " | length"), 80);
}

Test(sampling, the_modules_outlast_wrapping_and_rotation)
{
    run("sample=cpu-clock@f4000,ring=4k,buffers=1k", "workload snap t.wtr");
    assert_text(
        query("t.wtr", "[any(.kind == \"lost\"), any(.tracepoint == \"perf.sampling\"), (" IN(
                           "spin") " | length > 30)]"),
        "[true,true,true]\n");
    run("sample={cpu-clock@f4000,callchain},buffers=1k,ring=256k,output={g#.wtr,16k,2}",
        "workload threads");
    assert_text(query("g#.wtr", "[all(.tracepoint != \"work.all\" or .kind == \"exit\"), (" IN(
                                    "spin") " | length > 30)]"),
                "[true,true]\n");
}

Test(sampling, samples_outlive_a_kill_in_the_ring_file)
{
    require_sampling();
    assert_count(shell("WRAPTRACE=persist=t.wtr,sample=cpu-clock workload killed").status, 128 + 9);
    assert_about(number_from("t.wtr", IN("spin") " | length"), 100);
}

Test(sampling, a_follower_names_functions_too)
{
    run("output=t.wtr,sample=cpu-clock",
        "sh -c 'workload modules $BUILD/lib/libapple.so $BUILD/lib/libmelon.so & until test -s "
        "t.wtr; do sleep 0.01; done;"
        " wraptrace tail -f -n 9999 t.wtr >out; wait'");
    assert_contains(output_of("cat out"), "spin_melon+0x");
    assert_text(shell("wraptrace format t.wtr | diff - out").out, "");
}

Test(sampling, a_child_is_sampled_on_its_own_once_it_records)
{
    /* In a child, LeakSanitizer remarks on the threads that are gone. */
    run("output=t.wtr,sample=cpu-clock", "workload forks 2>said");
    assert_text(query("t.wtr", SAMPLES " | map([.pid, .tid]) | unique | length"), "1\n");
    assert_about(number_from("t.wtr", IN("spin") " | length"), 30);
    assert_about(number_from("t.wtr.*", IN("spin") " | length"), 80);
}

Test(sampling, the_host_sees_no_descriptor_or_signal_and_cannot_close_ours)
{
    run("output=t.wtr", "workload hostile");
    assert_about(number_from("t.wtr", IN("spin") " | length"), 80);
}

Test(sampling, it_stops_and_starts_again_with_the_engine)
{
    run("", "workload restarts");
    assert_about(number_from("a.wtr", IN("spin") " | length"), 100);
    assert_about(number_from("b.wtr", IN("spin") " | length"), 50);
}

struct tally {
    _Atomic uint64_t samples, lost;
    _Atomic bool is_held;
};

static int count(const wtr_record *record, void *user)
{
    struct tally *const tally = user;
    while (tally->is_held)
        usleep(1000);
    tally->samples += wtr_record_kind(record) == WTR_KIND_SAMPLE;
    tally->lost += wtr_record_lost(record);
    return 0;
}

/* The subscriber holds up the collector, until the kernel's rings overflow. */
static void overflow(const char *options)
{
    static struct tally tally = {.is_held = true};
    const uint64_t faults = 40000;
    require_sampling();
    char *const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    configure("ring=64k,wait=forever,%s", options);
    wtr_subscription *const subscription = subscribe(count, &tally);
    for (uint64_t i = 0; i < faults; i++) {
        *(volatile char *)page = 1;
        madvise(page, 4096, MADV_DONTNEED);
    }
    tally.is_held = false;
    configure("sample=none");
    assert_count(wtr_flush(), 0);
    assert_count(wtr_unsubscribe(subscription), 0);
    const uint64_t sum = tally.samples + tally.lost;
    cr_assert(tally.samples > 0 && tally.lost > 0 && sum >= faults && sum < faults + 2000,
              "%" PRIu64 " samples, %" PRIu64 " lost", tally.samples, tally.lost);
}

Test(sampling, what_the_kernel_loses_is_counted)
{
    overflow("sample=page-faults@1");
}

Test(sampling, so_are_lost_samples_with_a_copy_of_the_stack)
{
    overflow("sample={page-faults@1,dwarf}");
}

static void run_traced(const char *options, const char *command)
{
    require_tracepoints();
    output_of(WITH_TRACEFS "env WRAPTRACE='%s' %s", options, command);
}

Test(sampling, kernel_events_are_filtered_complete_and_in_their_place)
{
    run_traced("output=t.wtr,wait=forever,kernel={syscalls:sys_enter_write,fd == 77}",
               "workload writes 20000");
    assert_text(output_of("wraptrace format t.wtr | awk '{ print $5 }' | uniq -c | xargs"),
                "1 work.writes 20000 syscalls:sys_enter_write 1 work.writes\n");
    assert_text(query("--where 'count == 4' --limit 1 t.wtr",
                      ".[] | [.pid == .tid, .args.fd, .args.__buf_val // \"a\\u0000b\\u0000\"]"),
                "[true,77,\"a\\u0000b\\u0000\"]\n");
}

Test(sampling, a_thread_with_an_id_of_the_hosts_has_its_waits_too)
{
    run_traced("output=t.wtr,kernel=switches", "workload attached");
    assert_text(output_of("wraptrace spans --json t.wtr | "
                          "jq -sc 'map(select(.blocked_ns + .preempted_ns > 1e7) | .tid > 1e12)'"),
                "[false,false,false,true,true,true]\n");
}

Test(sampling, a_blocked_stretch_is_on_its_span_with_the_stack_at_which_it_began)
{
    run_traced("output=t.wtr,kernel={switches,callchain}", "workload sleeps");
    assert_text(
        output_of("wraptrace spans --json t.wtr | jq '.blocked_ns + .preempted_ns | . > 1e7'"),
        "true\ntrue\ntrue\n");
    assert_text(output_of("wraptrace export --to folded t.wtr | "
                          "grep -c '^work.nap;perf.off_cpu;[^[].*nanosleep'"),
                "1\n");
    assert_text(
        output_of("wraptrace export --to chrome t.wtr | jq -c '[.traceEvents[] | select("
                  ".args[\"@stack\"] // \"\" | test(\"nanosleep\")) | .tid == .pid] | unique'"),
        "[true]\n");
}

Test(sampling, sched_switch_comes_with_off_cpu_time_and_prints_as_the_kernel_does)
{
    run_traced("output=t.wtr,kernel=sched:sched_switch", "workload sleeps");
    assert_contains(output_of("wraptrace format --kernel-style t.wtr"),
                    " prev_state=S ==> next_comm=");
    assert_text(
        query("t.wtr",
              "map(select(.tracepoint == \"sched:sched_switch\")) | all(.args.prev_pid == .pid)"),
        "true\n");
    assert_text(output_of("wraptrace export --to chrome t.wtr | grep -c '\"B\".*off_cpu'"),
                output_of("wraptrace format t.wtr | grep -c '> perf.off_cpu'"));
    assert_text(output_of("wraptrace stats --json t.wtr | jq '.spans[] | select(.tracepoint == "
                          "\"perf.off_cpu\").total_ns > 3e7'"),
                "true\n");
}

Test(sampling, threads_born_while_the_events_are_opened_are_seen_once)
{
    run_traced("output=t.wtr", "workload churn 'kernel={syscalls:sys_enter_write,fd == 77}'");
    assert_text(query("t.wtr", "[length, (map(.tid) | unique | length)]"), "[32,32]\n");
}

Test(sampling, a_wrong_kernel_event_or_filter_is_named)
{
    require_tracepoints();
    assert_contains(shell(WITH_TRACEFS "workload threads kernel=sched:nothing").err,
                    "this kernel has no such event");
    assert_contains(
        shell(WITH_TRACEFS "workload threads 'kernel={sched:sched_switch,pid == 1}'").err,
        "the filter names 'pid', which is no field of it; it has prev_comm, prev_pid");
    const struct result result =
        shell(WITH_TRACEFS "env WRAPTRACE='output=t.wtr,kernel={syscalls:sys_enter_write,fd = = "
                           "1}' workload writes 1");
    assert_contains(result.err, "the kernel refuses the filter 'fd = = 1'");
    assert_count(number_from("t.wtr", "length"), 2);
}

Test(sampling, a_switch_has_the_stack_at_which_the_thread_blocked)
{
    require_tracepoints(); /* which need the same privilege */
    run("output=t.wtr,kernel={switches,callchain}", "workload sleeps");
    assert_text(query("t.wtr",
                      "map(select(.tid == .pid)) | [range(1; length) as $i | "
                      "select(.[$i].args.preempted == 0) | .[$i - 1] | "
                      "select(.tracepoint == \"perf.switch_stack\") | .stack[0].function | "
                      "select(. != null and test(\"nanosleep\"))] | length"),
                "3\n");
}
