#include "perf/threads.h"

#include <stdlib.h>

struct change {
    struct wtri_perf_key key; /* first, so that wtri_perf_key_compare can sort changes */
    uint32_t tid, parent;
    uint32_t incarnation; /* how many threads have had this tid */
    bool is_fork;
    const char *name;
};

/* The kernel's names have 15 bytes at most, but simpleperf puts in those of Android's packages. */
static const char *keep_name(struct wtri_perf_threads *threads, struct wtri_cursor name)
{
    if (name.left == 0)
        return "";
    char *const text = wtri_table_find_or_add(&threads->texts, name.at, name.left, name.left + 1);
    return text ? memcpy(text, name.at, name.left) : NULL;
}

bool wtri_perf_threads_add(struct wtri_perf_threads *threads, const struct wtri_perf_event *event,
                           struct wtri_perf_key key)
{
    const bool is_fork = event->type == PERF_RECORD_FORK;
    const struct change change = {.key = key,
                                  .tid = is_fork ? event->child_tid : event->tid,
                                  .parent = event->tid,
                                  .is_fork = is_fork,
                                  .name = keep_name(threads, event->name)};
    return change.name &&
           wtri_buffer_append(&threads->changes, &change, sizeof change, &wtri_libc_allocator);
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *const a = first;
    const struct change *const b = second;
    return a->tid != b->tid ? (a->tid < b->tid ? -1 : 1) : wtri_perf_key_compare(a, b);
}

/* A new thread inherits its parent's name at that time, so the changes are replayed in order. */
bool wtri_perf_threads_resolve(struct wtri_perf_threads *threads)
{
    struct change *const changes = (struct change *)threads->changes.bytes;
    const size_t count = threads->changes.size / sizeof *changes;
    struct wtri_table latest = {0}; /* by tid */
    size_t done = 0;
    if (count == 0)
        return true;
    qsort(changes, count, sizeof *changes, wtri_perf_key_compare);
    for (; done < count; done++) {
        struct change *const change = &changes[done];
        const struct change *const parent =
            wtri_table_find(&latest, &change->parent, sizeof change->parent);
        struct change *const previous =
            wtri_table_find_or_add(&latest, &change->tid, sizeof change->tid, sizeof *previous);
        if (!previous)
            break;
        if (change->is_fork && parent)
            change->name = parent->name;
        change->incarnation = previous->incarnation + change->is_fork;
        *previous = *change;
    }
    wtri_table_free(&latest);
    qsort(changes, count, sizeof *changes, compare_changes);
    return done == count;
}

struct wtri_thread wtri_perf_thread_of(const struct wtri_perf_threads *threads,
                                       const struct wtri_perf_event *event,
                                       struct wtri_perf_key key)
{
    if (event->lost > 0) /* a CPU's ring overflowed, so the loss may be any thread's */
        return (struct wtri_thread){.pid = event->pid};
    if (event->tid == 0 && event->pid == 0) /* each CPU has an idle thread of its own */
        return (struct wtri_thread){.stream = UINT64_C(1) << 31 | event->cpu, .name = "swapper"};
    const struct change *const changes = (const struct change *)threads->changes.bytes;
    const struct change wanted = {.key = key, .tid = event->tid};
    size_t low = 0;
    for (size_t high = threads->changes.size / sizeof *changes; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_changes(&changes[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct wtri_thread thread = {wtri_max(event->tid, 1), event->tid, event->pid, "", NULL};
    if (low > 0 && changes[low - 1].tid == event->tid) {
        const struct change *const change = &changes[low - 1];
        const struct wtri_cursor fitting = wtri_utf8_prefix(change->name, sizeof thread.name - 1);
        wtri_store_bytes((uint8_t *)thread.name, fitting.at, fitting.left);
        thread.long_name = change->name[fitting.left] ? change->name : NULL;
        thread.stream |= (uint64_t)(wtri_max(change->incarnation, 1) - 1) << 32;
    }
    return thread;
}

void wtri_perf_threads_free(struct wtri_perf_threads *threads)
{
    wtri_buffer_free(&threads->changes, &wtri_libc_allocator);
    wtri_table_free(&threads->texts);
}
