#include "perf/probe.h"

#include "base/process.h"
#include "base/report.h"
#include "perf/dwarf_chain.h"
#include "perf/tracefs.h"
#include "ring/publish.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <wraptrace/wraptrace.h>

enum {
    FORMAT_LOST = 1 << 4 /* PERF_FORMAT_LOST, from Linux 6.0 */
};

void wtri_perf_set_flag(struct perf_event_attr *attr, enum wtri_perf_flag flag, bool is_set)
{
    uint8_t *const flags =
        (uint8_t *)attr + offsetof(struct perf_event_attr, read_format) + sizeof attr->read_format;
    const uint64_t bit = UINT64_C(1) << flag;
    wtri_store(flags, (wtri_load(flags, 8) & ~bit) | (is_set ? bit : 0), 8);
}

static int open_in_kernel(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    const long fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int (*wtri_perf_event_open)(struct perf_event_attr *attr, pid_t tid, int cpu) = open_in_kernel;

const struct wtri_point *wtri_perf_point(struct wtri_definition definition)
{
    wtri_lock();
    struct wtri_description *const description = wtri_catalog_scratch();
    description->definition = definition;
    description->has_number = false;
    description->views = 0;
    wtri_template_parse(definition.format, &description->parsed);
    const struct wtri_point *const point = wtri_point_publish(description);
    wtri_unlock();
    return point;
}

static bool is_forbidden(int error)
{
    return error == -EACCES || error == -EPERM;
}

static bool is_missing(int error)
{
    return error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV;
}

const char *wtri_perf_explain(int error)
{
    if (is_forbidden(error))
        return "no permission; give the process CAP_PERFMON or lower kernel.perf_event_paranoid, "
               "and in a container let seccomp allow perf_event_open";
    if (is_missing(error))
        return "this machine has no PMU that can sample it, as is usual in a virtual machine; "
               "use cpu-clock";
    if (error == -ENOSYS)
        return "this kernel has no perf_event_open; it needs CONFIG_PERF_EVENTS, and a sandbox "
               "that allows the call";
    if (error == -EMFILE)
        return "too many open files; each thread takes one for each CPU and event, so raise "
               "'ulimit -n'";
    return wtri_strerror(error);
}

/* Opens it disabled, and closes it again. Returns 0, -EBADMSG for the filter, or open's error. */
static int try_to_open(struct wtri_event *event)
{
    const int fd = wtri_perf_event_open(&event->attr, 0, -1);
    if (fd < 0)
        return fd;
    const bool is_refused =
        event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0;
    wtri_close(fd);
    return is_refused ? -EBADMSG : 0;
}

/* An ordinary user may look at a thread only while it runs outside the kernel. */
static int try_or_user_only(struct wtri_event *event)
{
    const int error = try_to_open(event);
    if (!is_forbidden(error) || event->attr.exclude_kernel)
        return error;
    event->attr.exclude_kernel = event->attr.exclude_hv = event->attr.exclude_callchain_kernel = 1;
    return try_to_open(event);
}

bool wtri_probe_kernel(struct wtri_event *out)
{
    *out = (struct wtri_event){.attr = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof out->attr,
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .sample_type = WTRI_SAMPLE_TYPE,
                                        .read_format = FORMAT_LOST,
                                        .disabled = 1,
                                        .inherit = 1,

                                        .exclude_kernel = 1,
                                        .exclude_hv = 1,
                                        .sample_id_all = 1,
                                        .use_clockid = 1,
                                        .clockid = CLOCK_MONOTONIC},
                               .name = "switches"};
    wtri_perf_set_flag(&out->attr, WTRI_PERF_INHERIT_THREAD, true);
    int error = try_to_open(out);
    if (error == -EINVAL) { /* before Linux 6.0 */
        out->attr.read_format = 0;
        error = try_to_open(out);
    }
    if (error == -EINVAL) { /* before 5.13, children inherit too, and are told apart by their pid */
        wtri_perf_set_flag(&out->attr, WTRI_PERF_INHERIT_THREAD, false);
        error = try_to_open(out);
    }
    if (error)
        wtri_report("no samples or kernel events: %s",
                    wtri_perf_explain(is_missing(error) ? -ENOSYS : error));
    return !error;
}

static unsigned precision_from_environment(void)
{
    const char *const text = secure_getenv("WRAPTRACE_PRECISE_IP");
    if (text && text[0] >= '0' && text[0] <= '0' + WTRI_PRECISE_MAX && !text[1])
        return (unsigned)(text[0] - '0');
    if (text && *text)
        wtri_report("$WRAPTRACE_PRECISE_IP is ignored: it must be from 0 to 3, not '%.40s'", text);
    return 0;
}

static int try_precision(struct wtri_event *event, unsigned precise)
{
    event->attr.precise_ip = precise & 3;
    return try_or_user_only(event);
}

/* Returns as try_to_open does, or -EDOM if only a precision that was insisted on is refused. */
static int find_precision(const struct wtri_sample_option *sampled, struct wtri_event *event)
{
    static const char *const words[] = {"0", "1", "2", "3", "auto"};
    const bool is_unsaid = sampled->precise == WTRI_PRECISE_UNSAID;
    const unsigned asked = is_unsaid ? precision_from_environment() : sampled->precise;
    unsigned precise = (unsigned)wtri_min(asked, WTRI_PRECISE_MAX);
    int error = try_precision(event, precise);
    event->precise_asked = words[asked];
    while (error && asked == WTRI_PRECISE_AUTOMATIC && precise > 0)
        error = try_precision(event, --precise);
    if (!error || precise == 0)
        return error;
    if ((error = try_precision(event, 0)) != 0)
        return error;
    if (is_unsaid)
        wtri_report("sample=%s: the kernel refuses $WRAPTRACE_PRECISE_IP=%u; using 0",
                    sampled->name, asked);
    return is_unsaid ? 0 : -EDOM;
}

static void set_rate(struct perf_event_attr *attr, uint64_t rate, bool is_frequency)
{
    attr->sample_period = rate;
    attr->freq = is_frequency;
    /* Asked for its period, a software event ignores the one that was set and samples every hit. */
    attr->sample_type |= is_frequency ? PERF_SAMPLE_PERIOD : 0;
}

static void set_chain(struct perf_event_attr *attr, struct wtri_chain_option chain)
{
    attr->sample_type |= chain.is_wanted ? PERF_SAMPLE_CALLCHAIN : 0;
    if (chain.stack_copy)
        wtri_dwarf_chain_request(attr, chain.stack_copy);
}

/* A period in cycles means nothing to a clock. */
static int fall_back_on_clock(const struct wtri_sample_option *sampled, struct wtri_event *event)
{
    event->name = "cpu-clock";
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    set_rate(&event->attr, sampled->is_frequency ? sampled->rate : WTRI_DEFAULT_FREQUENCY, true);
    const int error = try_precision(event, 0);
    if (!error)
        wtri_report("sample=%s: this machine has no PMU that can sample it; sampling "
                    "cpu-clock@f%" PRIu64 " instead",
                    sampled->name, (uint64_t)event->attr.sample_freq);
    return error;
}

static bool define(struct wtri_event *event, struct wtri_definition definition)
{
    const struct wtri_point *const point = wtri_perf_point(definition);
    if (point)
        event->id = point->id;
    else
        wtri_report("%s: there is no room in the catalog", event->name);
    return point != NULL;
}

bool wtri_probe_sampled(const struct wtri_sample_option *sampled, struct wtri_event *out)
{
    struct perf_event_attr *const attr = &out->attr;
    out->name = sampled->name;
    attr->type = sampled->type;
    attr->config = sampled->config;
    attr->exclude_kernel = attr->exclude_hv = 0;
    set_chain(attr, sampled->chain);
    set_rate(attr, sampled->rate, sampled->is_frequency);
    int error = find_precision(sampled, out);
    if (is_missing(error) && attr->type == PERF_TYPE_HARDWARE &&
        attr->config == PERF_COUNT_HW_CPU_CYCLES)
        error = fall_back_on_clock(sampled, out);
    if (error)
        wtri_report(
            "sample=%s%s is left out: %s", sampled->name, wtri_precise_suffix(sampled->precise),
            error == -EDOM ? "the PMU refuses this precision; ':P' takes the best it has"
            : error == -EINVAL && attr->freq ? "the kernel refuses it; is the frequency above "
                                               "kernel.perf_event_max_sample_rate?"
                                             : wtri_perf_explain(error));
    else if (attr->exclude_kernel && attr->type == PERF_TYPE_SOFTWARE &&
             (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
              attr->config == PERF_COUNT_SW_CPU_MIGRATIONS))
        wtri_report("sample=%s happens in the kernel, which this user has no permission to sample; "
                    "give the process CAP_PERFMON, or use kernel=switches",
                    sampled->name);
    return !error && define(out, wtri_sample_definition(out->name, sampled->chain.is_wanted));
}

bool wtri_probe_switch_stacks(struct wtri_chain_option chain, struct wtri_event *out)
{
    out->name = WTRI_SWITCH_STACK;
    out->attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    out->attr.exclude_kernel = out->attr.exclude_hv = 0; /* a switch happens in the kernel */
    out->attr.exclude_callchain_kernel = 1;
    set_chain(&out->attr, chain);
    set_rate(&out->attr, 1, false);
    const int error = try_to_open(out);
    if (error)
        wtri_report("kernel=switches has no call chains: %s",
                    is_forbidden(error) ? "no permission; give the process CAP_PERFMON, or lower "
                                          "kernel.perf_event_paranoid to 1"
                                        : wtri_perf_explain(error));
    return !error && define(out, wtri_sample_definition(out->name, true));
}

static bool probe_format(const struct wtri_kernel_option *traced, const char *format,
                         struct wtri_event *out)
{
    char system[sizeof traced->label] = "";
    uint32_t number = 0;
    memcpy(system, traced->label, strcspn(traced->label, ":"));
    wtri_event_format_id(format, &number);
    out->name = traced->label;
    out->filter = *traced->filter ? traced->filter : NULL;
    out->attr.type = PERF_TYPE_TRACEPOINT;
    out->attr.config = number;
    out->attr.exclude_kernel = out->attr.exclude_hv = 0;
    out->attr.sample_period = 1;
    out->attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
    set_chain(&out->attr, traced->chain);
    /* Without the right to see the kernel, any other event would open and stay silent. */
    const int error = strstr(system, "syscalls") ? try_or_user_only(out) : try_to_open(out);
    if (error == -EBADMSG)
        wtri_report("kernel=%s is left out: the kernel refuses the filter '%.300s'", traced->label,
                    traced->filter);
    else if (error)
        wtri_report("kernel=%s is left out: %s", traced->label,
                    is_missing(error) ? "perf cannot trace it" : wtri_perf_explain(error));
    return !error && define(out, wtri_kernel_definition(system, traced->label, format,
                                                        traced->chain.is_wanted));
}

bool wtri_probe_traced(const struct wtri_kernel_option *traced, struct wtri_event *out)
{
    struct wtri_buffer format = {0};
    const int error = wtri_tracefs_read(traced, &format);
    if (error)
        wtri_report("%s%s", wtr_error_message(),
                    strcmp(traced->label, "sched:sched_switch") == 0
                        ? "; only off-CPU time is recorded"
                        : "");
    const bool is_ready = !error && probe_format(traced, (const char *)format.bytes, out);
    wtri_buffer_free(&format, &wtri_page_allocator);
    return is_ready;
}
