/*
 * Each event is opened for each thread that exists and each CPU. Later threads inherit it from
 * their creator, and an event that can be inherited must be bound to a CPU to have a ring.
 */
#include "perf/session.h"

#include "base/report.h"
#include "perf/sample_signal.h"
#include "ring/clock_sync.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LISTINGS_MAX = 8,
    SAMPLES_RING = 256 << 10,
    STACKS_RING = 1 << 20, /* the least for samples with a copy of the stack */
    EVENTS_RING = 4 << 20, /* tracepoints come in bursts */
    ALL_RINGS = 16 << 20
};

static size_t opened_count(const struct wtri_session *session)
{
    return session->opened.size / sizeof(struct wtri_opened);
}

static const struct wtri_opened *opened_at(const struct wtri_session *session, size_t index)
{
    return (const struct wtri_opened *)session->opened.bytes + index;
}

static int open_event(struct wtri_session *session, uint32_t index, uint32_t tid, size_t ring)
{
    struct wtri_event *const event = &session->events[index];
    const int fd = wtri_perf_event_open(&event->attr, (pid_t)tid, session->rings.rings[ring].cpu);
    struct wtri_opened opened = {.fd = fd, .event = index};
    if (fd < 0)
        return fd;
    int error = 0;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &opened.id) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, session->rings.owners[ring].fd) != 0 ||
        (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0) ||
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        error = -errno;
    else if (!wtri_buffer_append(&session->opened, &opened, sizeof opened, &wtri_page_allocator))
        error = -ENOMEM;
    if (error)
        wtri_close(fd);
    return error;
}

/*
 * A hybrid CPU has a PMU for each kind of core, and an event may belong to only one of them. A CPU
 * may also have gone offline. The other events, and the side band, must go on without it.
 */
static int open_where_offered(struct wtri_session *session, uint32_t index, uint32_t tid,
                              size_t ring)
{
    struct wtri_event *const event = &session->events[index];
    const int error = open_event(session, index, tid, ring);
    if (error != -ENOENT && error != -EOPNOTSUPP && error != -EINVAL && error != -ENODEV)
        return error;
    if (error != -ENODEV && !event->has_reported_cpus) {
        event->has_reported_cpus = true;
        wtri_report("%s is left out on CPU %d and any like it, whose PMU does not have it",
                    event->name, session->rings.rings[ring].cpu);
    }
    return index == 0 && error != -ENODEV
               ? open_event(session, (uint32_t)session->event_count, tid, ring)
               : 0;
}

/* Returns an error only if no further thread could be attached either. */
static int attach(struct wtri_session *session, struct wtri_perf_thread *thread)
{
    const size_t first = opened_count(session);
    int error = 0;
    thread->attach_time = wtri_monotonic();
    for (uint32_t event = 0; !error && event < session->event_count; event++)
        for (size_t ring = 0; !error && ring < session->rings.count; ring++)
            error = open_where_offered(session, event, thread->tid, ring);
    if (opened_count(session) > first)
        thread->first_id = opened_at(session, first)->id;
    if (error && error != -ESRCH) /* which means that it has just ended */
        session->thread_error = error;
    return error == -EMFILE || error == -ENFILE ? error : 0;
}

/* Returns 1 if the thread was new, 0 if not, or a negative errno. */
static int attach_if_new(struct wtri_session *session, const char *name)
{
    uint64_t tid;
    if (wtri_parse_decimal(name, SIZE_MAX, &tid) == 0 ||
        wtri_thread_table_find(&session->threads, (uint32_t)tid))
        return 0;
    struct wtri_perf_thread *const thread =
        wtri_thread_table_add(&session->threads, (uint32_t)tid, "");
    const int error = !thread ? -ENOMEM : thread->is_own ? 0 : attach(session, thread);
    return error ? error : 1;
}

/*
 * Returns how many threads were new, or a negative errno. opendir would call malloc, for which
 * glibc reserves 64 MiB of address space on each new thread.
 */
static int attach_new_threads(struct wtri_session *session)
{
    const int fd = wtri_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return -ENOTDIR;
    _Alignas(struct dirent64) char listing[4096];
    int count = 0;
    for (ssize_t size; count >= 0 && (size = getdents64(fd, listing, sizeof listing)) > 0;) {
        for (const char *at = listing; count >= 0 && at < listing + size;) {
            const struct dirent64 *const item = (const struct dirent64 *)at;
            const int result = attach_if_new(session, item->d_name);
            count = result < 0 ? result : count + result;
            at += item->d_reclen;
        }
    }
    wtri_close(fd);
    return count;
}

/* A thread that was not attached yet may have made another meanwhile, so it looks again. */
static void attach_all(struct wtri_session *session)
{
    int result = 1;
    for (int listings = 0; result > 0 && listings < LISTINGS_MAX; listings++)
        result = attach_new_threads(session);
    if (result >= 0)
        result = session->thread_error;
    if (result < 0)
        wtri_report("some threads have no samples or kernel events: %s",
                    result == -ENOTDIR ? "they cannot be listed without /proc"
                                       : wtri_perf_explain(result));
}

static void probe_all(struct wtri_session *session, const struct wtri_event *idle)
{
    const struct wtri_perf_options *const sources = &session->sources;
    struct wtri_event *next = session->events;
    for (size_t i = 0; i < sources->sampled_count; i++) {
        struct wtri_sample_option *const sampled = &session->sources.sampled[i];
        sampled->chain.is_wanted |= session->host_stacks != NULL;
        *next = *idle;
        if (!wtri_probe_sampled(sampled, next))
            continue;
        if (session->host_stacks)
            wtri_sample_signal_request(next);
        next++;
    }
    if (sources->switch_chain.is_wanted) {
        *next = *idle;
        next += wtri_probe_switch_stacks(sources->switch_chain, next);
    }
    session->sampled_count = (size_t)(next - session->events);
    for (size_t i = 0; i < sources->traced_count; i++) {
        *next = *idle;
        next += wtri_probe_traced(&sources->traced[i], next);
    }
    if (next == session->events && sources->has_switches)
        *next++ = *idle;
    session->event_count = (size_t)(next - session->events);
    *next = *idle;
}

static bool any_event_has(const struct wtri_session *session, uint64_t sample_type)
{
    for (size_t i = 0; i < session->event_count; i++)
        if (session->events[i].attr.sample_type & sample_type)
            return true;
    return false;
}

/* One event also reports threads, their names, mappings and context switches. */
static void request_side_band(const struct wtri_session *session, struct perf_event_attr *attr)
{
    attr->task = attr->comm = 1;
    attr->mmap = session->has_addresses;
    attr->context_switch = session->sources.has_switches;
}

static void define(struct wtri_session *session, enum wtri_meaning meaning)
{
    const struct wtri_point *const point = wtri_perf_point(wtri_perf_definition(meaning));
    session->ids[meaning] = point ? point->id : 0;
}

static size_t ring_size(const struct wtri_session *session)
{
    const bool has_bursts =
        session->sources.has_switches || session->event_count > session->sampled_count;
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    const size_t least = session->dwarf_chain ? STACKS_RING : SAMPLES_RING;
    size_t size = has_bursts || session->dwarf_chain ? EVENTS_RING : SAMPLES_RING;
    while (size > least && size * cpus > ALL_RINGS)
        size /= 2;
    return size;
}

static void open_host_stacks(struct wtri_session *session)
{
    if (!session->wants_host_stacks || !wtri_sample_signal_prepare())
        return;
    session->host_stacks = wtri_host_stacks_open((size_t)sysconf(_SC_NPROCESSORS_CONF));
    if (!session->host_stacks)
        wtri_report("samples have only native frames: %s", wtri_strerror(-ENOMEM));
}

static bool open_dwarf_chain(struct wtri_session *session)
{
    const int error = any_event_has(session, PERF_SAMPLE_STACK_USER)
                          ? wtri_dwarf_chain_open(&session->dwarf_chain)
                          : 0;
    if (error)
        wtri_report("no samples or kernel events: %s", wtri_strerror(error));
    return !error;
}

bool wtri_session_open(struct wtri_session *session)
{
    struct wtri_event idle;
    if (!wtri_probe_kernel(&idle))
        return false;
    open_host_stacks(session);
    probe_all(session, &idle);
    if (session->event_count == 0 || !open_dwarf_chain(session) ||
        wtri_cpu_rings_open(&session->rings, &idle, ring_size(session)) != 0)
        return false;
    session->has_addresses =
        session->sampled_count > 0 || any_event_has(session, PERF_SAMPLE_CALLCHAIN);
    request_side_band(session, &session->events[0].attr);
    request_side_band(session, &session->events[session->event_count].attr);
    if (session->has_addresses)
        define(session, WTRI_MEANS_MAP);
    if (session->sources.has_switches) {
        define(session, WTRI_MEANS_OFF_CPU);
        define(session, WTRI_MEANS_ON_CPU);
    }
    session->later = wtri_sync_now();
    session->watermark = wtri_max(session->later.ticks, 1);
    return true;
}

void wtri_session_start(struct wtri_session *session)
{
    attach_all(session);
    wtri_session_describe(session, session->watermark);
}

void wtri_session_stop(const struct wtri_session *session)
{
    for (size_t i = 0; i < opened_count(session); i++)
        ioctl(opened_at(session, i)->fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t wtri_session_count_lost(const struct wtri_session *session)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < opened_count(session); i++) {
        uint64_t values[2]; /* the count, then PERF_FORMAT_LOST */
        if (wtri_read(opened_at(session, i)->fd, values, sizeof values) == sizeof values)
            lost += values[1];
    }
    return lost;
}

static int compare_ids(const void *id, const void *item)
{
    const uint64_t a = *(const uint64_t *)id;
    const uint64_t b = ((const struct wtri_opened *)item)->id;
    return (a > b) - (a < b);
}

const struct wtri_event *wtri_session_event(const struct wtri_session *session, uint64_t id)
{
    const struct wtri_opened *const opened =
        bsearch(&id, session->opened.bytes, opened_count(session), sizeof *opened, compare_ids);
    return opened ? &session->events[opened->event] : NULL;
}

void wtri_session_close(struct wtri_session *session)
{
    for (size_t i = 0; i < opened_count(session); i++)
        wtri_close(opened_at(session, i)->fd);
    wtri_buffer_free(&session->opened, &wtri_page_allocator);
    wtri_cpu_rings_close(&session->rings);
    wtri_thread_table_clear(&session->threads);
    wtri_dwarf_chain_close(session->dwarf_chain);
    wtri_host_stacks_close(session->host_stacks);
    wtri_host_chain_free(&session->host_chain);
    wtri_buffer_free(&session->waiting, &wtri_page_allocator);
}
