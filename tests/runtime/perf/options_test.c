#include "perf/probe.h"
#include "perf/tracefs.h"
#include "support/perf.h"

#include <fcntl.h>
#include <sched.h>
#include <wraptrace/wraptrace.h>

SUITE(sample_options);

static const char *parsed(const char *text)
{
    struct wtri_sample_syntax syntax;
    wtri_option_set_origin(text);
    if (wtri_sample_syntax_parse(wtri_str_from(text), &syntax) != 0)
        return wtr_error_message();
    return text_of("%.*s [%s] %s%" PRIu64, (int)syntax.name.size, syntax.name.text,
                   wtri_precise_suffix(syntax.precise), syntax.is_frequency ? "f" : "",
                   syntax.rate);
}

Test(sample_options, only_a_final_suffix_counts)
{
    assert_text(parsed("cs"), "cs [] f1000");
    assert_text(parsed("cs:p@f99"), "cs [:p] f99");
    assert_text(parsed("cycles::popo:peer"), "cycles::popo:peer [] f1000");
    assert_text(parsed("cycles::popo:peer:ppp@5050"), "cycles::popo:peer [:ppp] 5050");
    assert_text(parsed("cs:P@10000"), "cs [:P] 10000");
    assert_text(parsed("cs:Pp"), "cs:Pp [] f1000");
    assert_text(parsed("cs@9223372036854775807"), "cs [] 9223372036854775807");
}

Test(sample_options, errors_say_why)
{
    const char *const long_name = text_of("%0100000d", 7);
    const char *const cases[][2] = {
        {"sample=cs:pppp", "the highest precision is ':ppp'"},
        {"sample=cs@f", "'@f' needs a frequency"},
        {"sample=cs@", "'@' needs a period"},
        {"sample=cs@0", "a period of 0"},
        {"sample=cs@f0", "a frequency of 0"},
        {"sample=cs@18446744073709551617", "the period is too large"},
        {"sample=cs:Pp", "unknown event 'cs:Pp'"},
        {"sample=cycels", "the nearest is 'cycles'"},
        {"sample=:p", "the name of an event is missing"},
        {"sample=callchain", "an event is missing"},
        {"sample={r1,r2,r3,r4,r5,r6,r7,r8,r9}", "at most 8 events"},
        {text_of("sample=r%s:p", long_name), "unknown event 'r000"},
        {"kernel=sched", "a kernel event is SYSTEM:EVENT"},
        {"kernel=callchain", "an event is missing"},
        {"sample={cs,dwarf=64k}", "63k"},
        {"kernel={switches,dwarf=}", "size"},
        {"kernel=../a:b", "a kernel event is SYSTEM:EVENT"},
        {text_of("kernel=a:%s", long_name), "so long a name"},
        {text_of("kernel={a:b,n == %s}", long_name), "a filter has at most 511 bytes"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_count(wtr_configure(cases[i][0]), -EINVAL);
        assert_contains(wtr_error_message(), cases[i][1]);
    }
}

Test(sample_options, the_fields_of_a_filter_are_checked)
{
    static const char format[] =
        "field:int common_pid; offset:4; size:4;\nfield:int fd; offset:8; size:4;\n";
    assert_count(
        wtri_filter_check(
            &(struct wtri_kernel_option){
                .label = "a:b", .filter = "!(fd != 3 || common_pid & 1) && comm ~ \"&& x\""},
            format),
        0);
    assert_count(
        wtri_filter_check(
            &(struct wtri_kernel_option){.label = "a:b", .filter = "fd == 1 && (f == 2)"}, format),
        -EINVAL);
    assert_text(wtr_error_message(),
                "kernel=a:b: the filter names 'f', which is no field of it; it has fd");
}

/* A PMU that has precision up to `best`, or that fails with `refusal`. The clock does its work. */
static int (*real_open)(struct perf_event_attr *attr, pid_t tid, int cpu);
static unsigned best;
static int refusal;
static pid_t refused_thread;
static char probed[64];

static int open_fake(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    struct perf_event_attr clock = *attr;
    if (refusal == -EACCES)
        return refusal;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return real_open(attr, tid, cpu);
    if (cpu == -1 &&
        (attr->exclude_kernel || !*probed || probed[strlen(probed) - 1] != '0' + attr->precise_ip))
        probed[strlen(probed)] = (char)('0' + attr->precise_ip);
    if (refusal || attr->precise_ip > best)
        return refusal ? refusal : -EOPNOTSUPP;
    if (!attr->exclude_kernel)
        return -EACCES;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = PERF_COUNT_SW_CPU_CLOCK;
    return real_open(&clock, tid, cpu);
}

/* From now on, standard error goes to the file `said`. */
static void stand_in_with(int (*open_event)(struct perf_event_attr *attr, pid_t tid, int cpu))
{
    real_open = wtri_perf_event_open;
    wtri_perf_event_open = open_event;
    cr_assert(dup2(open("said", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO) ==
              STDERR_FILENO);
}

/* Returns what was said on standard error, and what the trace says of the sampling. */
static const char *outcome_of(const char *options, unsigned best_precision, int error)
{
    require_sampling();
    stand_in_with(open_fake);
    best = best_precision;
    refusal = error;
    configure("%s", options);
    WTR_EVENT(t, goes_on, "");
    assert_count(wtr_snap("t.wtr"), 0);
    configure("sample=none");
    assert_count(number_from("--select t t.wtr", "length"), 1);
    return output_of("cat said; wraptrace format --select perf.sampling t.wtr | sed 's/.*sampling "
                     "//; s/ kernel=.//'");
}

Test(sample_options, automatic_precision_probes_downward_and_takes_the_first)
{
    assert_text(outcome_of("sample=cycles:P@1000000", 1, 0),
                "event=cycles precise_asked=auto precise=1 period=1000000 frequency=0\n");
    assert_text(probed, "3211"); /* the last again, without the kernel */
}

Test(sample_options, a_precision_that_is_insisted_on_is_had_or_refused)
{
    assert_text(outcome_of("sample={r1A2:pp,instructions:ppp}", 2, 0),
                "wraptrace: sample=instructions:ppp is left out: the PMU refuses this precision; "
                "':P' takes the best it has\n"
                "event=r1A2 precise_asked=2 precise=2 period=0 frequency=1000\n");
}

Test(sample_options, the_environment_applies_without_a_suffix_and_falls_back_to_0)
{
    setenv("WRAPTRACE_PRECISE_IP", "3", 1);
    assert_text(outcome_of("sample={cycles,branches:p,cpu-clock}", 2, 0),
                "wraptrace: sample=cycles: the kernel refuses $WRAPTRACE_PRECISE_IP=3; using 0\n"
                "event=cycles precise_asked=3 precise=0 period=0 frequency=1000\n"
                "event=branches precise_asked=1 precise=1 period=0 frequency=1000\n"
                "event=cpu-clock precise_asked=3 precise=3 period=0 frequency=1000\n");
}

Test(sample_options, without_a_pmu_only_cycles_falls_back_on_the_clock)
{
    setenv("WRAPTRACE_PRECISE_IP", "4", 1);
    const char *const outcome = outcome_of("sample={cycles:pp@5050,cache-misses}", 3, -ENOENT);
    assert_contains(outcome, "$WRAPTRACE_PRECISE_IP is ignored: it must be from 0 to 3");
    assert_contains(outcome, "sample=cycles: this machine has no PMU that can sample it; sampling "
                             "cpu-clock@f1000 instead");
    assert_contains(outcome, "sample=cache-misses is left out: this machine has no PMU");
    assert_contains(outcome,
                    "\nevent=cpu-clock precise_asked=2 precise=0 period=0 frequency=1000\n");
}

Test(sample_options, without_permission_the_remedy_is_named_and_tracing_goes_on)
{
    assert_contains(
        outcome_of("sample=cpu-clock", 3, -EACCES),
        "no permission; give the process CAP_PERFMON or lower kernel.perf_event_paranoid");
}

/* A raw event that only the cores of one kind have. CPU 0 is of the other. */
static int open_hybrid(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    struct perf_event_attr clock = *attr;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = PERF_COUNT_SW_CPU_CLOCK;
    if (attr->type != PERF_TYPE_RAW)
        return tid == refused_thread ? -EACCES : real_open(attr, tid, cpu);
    return cpu == 0 ? -ENOENT : real_open(&clock, tid, cpu);
}

static pthread_barrier_t configured;

static void *work_on_cpu_0(void *tid)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(0, &cpus);
    cr_assert(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    *(pid_t *)tid = gettid();
    pthread_barrier_wait(&configured);
    pthread_barrier_wait(&configured);
    usleep(1000);
    for (struct timespec used = {0}; used.tv_nsec < 30000000;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

Test(sample_options, a_cpu_or_thread_that_refuses_an_event_costs_nothing_else)
{
    pthread_t threads[3];
    pid_t tids[COUNT(threads)];
    require_sampling();
    require("taskset -c 0 true", "CPU 0 may not be used");
    pthread_barrier_init(&configured, NULL, COUNT(threads) + 1);
    for (size_t i = 0; i < COUNT(threads); i++)
        cr_assert(pthread_create(&threads[i], NULL, work_on_cpu_0, &tids[i]) == 0);
    pthread_barrier_wait(&configured);
    refused_thread = tids[0];
    stand_in_with(open_hybrid);
    configure("sample={r1a2,cpu-clock},kernel=switches");
    pthread_barrier_wait(&configured);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_count(wtr_snap("t.wtr"), 0);
    for (size_t i = 1; i < COUNT(threads); i++)
        assert_text(query(text_of("--thread %d t.wtr", tids[i]), "map(.tracepoint) | unique"),
                    "[\"perf.cpu-clock\",\"perf.off_cpu\"]\n");
    assert_text(output_of("cut -d';' -f1 said"),
                "wraptrace: r1a2 is left out on CPU 0 and any like it, whose PMU does not have it\n"
                "wraptrace: some threads have no samples or kernel events: no permission\n");
}

Test(sample_options, a_kind_of_chain_applies_to_the_events_in_its_braces)
{
    assert_contains(
        shell("WRAPTRACE='sample={dwarf,cs,callchain},sample={faults,dwarf=3000},kernel={callchain,"
              "a:b},kernel={switches,c:d,s == \"x,y\",dwarf=8k},kernel=switches,what' workload")
            .err,
        ",sample={cs@f1000,dwarf=16k},sample={faults@f1000,dwarf=3k},kernel={a:b,callchain},"
        "kernel={c:d,s == \"x,y\",dwarf=8k},kernel={switches,dwarf=8k}");
}

Test(sample_options, the_options_in_force_are_printed_as_they_can_be_given)
{
    assert_contains(
        shell("WRAPTRACE='sample={cs@5,faults:P,callchain},sample=cs@f7,kernel={a:b,c:d,n == "
              "1},what' workload")
            .err,
        ",sample={cs@f7},sample={faults:P@f1000,callchain},kernel={a:b},kernel={c:d,n == 1}");
}
