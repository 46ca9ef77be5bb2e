#include "cli/tools/counts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct shard {
    wtr_cache *cache;
    struct wtri_table events;
};

struct entry {
    struct wtri_count_key key;
    wtr_finding finding;
    size_t run_hint; /* for a run that ends here */

    /*
     * Caches the counter that was used last. Most traces have one event, so it nearly always hits.
     */
    const struct wtri_event_counts *event;
    struct wtri_count *count;
};

struct walk {
    struct wtri_event_counts *event;
    struct wtri_instruction_run run; /* so far */
    struct entry *last;
};

struct wtri_count *wtri_count_add(struct wtri_table *counts, const void *key, size_t key_size,
                                  uint64_t count)
{
    struct wtri_count *const row = wtri_table_find_or_add(counts, key, key_size, sizeof *row);
    if (row) {
        row->order = row->order ? row->order : counts->count;
        row->count += count;
    }
    return row;
}

static struct wtri_count *add_key(struct wtri_event_counts *event, const struct wtri_count_key *key,
                                  uint64_t count)
{
    struct wtri_count *const row = wtri_count_add(&event->counts, key, sizeof *key, count);
    if (row)
        row->key = *key;
    return row;
}

static int filter(const wtr_record *record, void *user)
{
    const struct wtri_counting_tool *const tool = user;
    uint64_t address;
    uint64_t size;
    wtri_analysis_tick(tool->analysis);
    return wtr_record_ran(record, &address, &size) != WTR_RAN_NOTHING;
}

static int fill(const wtr_instruction *instruction, void *entry, void *user)
{
    const struct wtri_counting_tool *const tool = user;
    *(struct entry *)entry = (struct entry){.key = tool->classify(instruction),
                                            .finding = wtr_instruction_finding(instruction)};
    return 0;
}

static int begin_shard(wtr_shard *handle, void *state, void *user)
{
    const wtr_cache_options options = {sizeof options, sizeof(struct entry), fill, user, 0};
    return wtr_cache_open(handle, &options, &((struct shard *)state)->cache);
}

static int end_run(struct walk *walk, size_t *hint)
{
    const bool is_added = wtri_runs_add(&walk->event->runs, walk->run, hint);
    walk->run.length = 0;
    return is_added ? 0 : -ENOMEM;
}

static int count_instruction(void *found, void *user)
{
    struct entry *const entry = found;
    struct walk *const walk = user;
    struct wtri_event_counts *const event = walk->event;
    event->findings[entry->finding]++;
    /* The previous entry, with its hint, may have moved by now. */
    if (walk->run.length > 0 && entry->key.function != walk->run.function &&
        end_run(walk, &(size_t){0}))
        return -ENOMEM;
    if (entry->key.function) {
        if (walk->run.length++ == 0) {
            walk->run.function = entry->key.function;
            walk->run.offset = entry->key.offset;
        }
        walk->last = entry;
        return 0;
    }
    if (entry->event != event && !(entry->count = add_key(event, &entry->key, 0)))
        return -ENOMEM;
    entry->event = event;
    entry->count->count++;
    return 0;
}

static int count_record(const wtr_record *record, void *state, void *user)
{
    struct shard *const shard = state;
    const char *const label = wtr_record_tracepoint(record);
    struct wtri_event_counts *const event =
        wtri_table_find_or_add(&shard->events, label, strlen(label) + 1, sizeof *event);
    (void)user;
    if (!event)
        return -ENOMEM;
    uint64_t address;
    uint64_t size;
    const wtr_ran ran = wtr_record_ran(record, &address, &size);
    event->is_sampled |= ran != WTR_RAN_BLOCK;
    event->inexact += ran == WTR_RAN_NEAR;
    event->records++;
    struct walk walk = {.event = event};
    const int error = wtr_cache_walk(shard->cache, address, size, count_instruction, &walk);
    return error || walk.run.length == 0 ? error : end_run(&walk, &walk.last->run_hint);
}

static bool merge(struct wtri_table *events, struct wtri_event_counts *part)
{
    const struct wtri_cursor label = wtri_table_key(part);
    struct wtri_event_counts *const event =
        wtri_table_find_or_add(events, label.at, label.left, sizeof *event);
    if (!event)
        return false;
    event->is_sampled |= part->is_sampled;
    event->records += part->records;
    event->inexact += part->inexact;
    for (size_t i = 0; i < WTRI_FINDINGS; i++) {
        event->findings[i] += part->findings[i];
        event->total += part->findings[i];
    }
    for (const struct wtri_count *row = wtri_table_first(&part->counts); row;
         row = wtri_table_next(row))
        if (!add_key(event, &row->key, row->count))
            return false;
    return wtri_runs_merge(&event->runs, &part->runs);
}

static void free_events(struct wtri_table *events)
{
    for (struct wtri_event_counts *event = wtri_table_first(events); event;
         event = wtri_table_next(event)) {
        wtri_table_free(&event->counts);
        wtri_runs_free(&event->runs);
    }
    wtri_table_free(events);
}

static int end_shard(void *state, void *user)
{
    struct shard *const shard = state;
    struct wtri_counting_tool *const tool = user;
    struct wtri_event_counts *event = wtri_table_first(&shard->events);
    while (event && merge(&tool->events, event))
        event = wtri_table_next(event);
    free_events(&shard->events);
    return event ? -ENOMEM : 0;
}

static void put_summary_json(struct wtri_tool_output *output, const struct wtri_event_counts *event)
{
    wtri_tool_print_name(output, "{\"tracepoint\":", (const char *)wtri_table_key(event).at);
    wtri_tool_printf(
        output,
        ",\"kind\":\"%s\",\"records\":%" PRIu64 ",\"inexact\":%" PRIu64 ",\"total\":%" PRIu64,
        event->is_sampled ? "sample" : "block", event->records, event->inexact, event->total);
    for (wtr_finding i = 0; i <= WTR_FOUND_VDSO; i++)
        wtri_tool_printf(output, ",\"%s\":%" PRIu64, wtri_finding_name(i), event->findings[i]);
}

static void put_summary_text(struct wtri_tool_output *output, const struct wtri_event_counts *event)
{
    static const char *const phrases[WTRI_FINDINGS] = {
        [WTR_FOUND_CODE] = "decoded",
        [WTR_FOUND_UNDECODABLE] = "undecodable",
        [WTR_FOUND_NO_BYTES] = "in code whose bytes are missing",
        [WTR_FOUND_UNKNOWN] = "at unknown addresses",
        [WTR_FOUND_KERNEL] = "in the kernel",
        [WTR_FOUND_VDSO] = "in the vDSO",
    };
    wtri_tool_print_name(output, "", (const char *)wtri_table_key(event).at);
    if (event->is_sampled)
        wtri_tool_printf(output, ": %" PRIu64 " samples\n", event->records);
    else
        wtri_tool_printf(output, ": %" PRIu64 " instructions in %" PRIu64 " blocks\n", event->total,
                         event->records);
    for (size_t i = 0; i < WTRI_FINDINGS; i++) {
        if (event->findings[i] > 0) {
            wtri_tool_print_share(output, event->findings[i], event);
            wtri_tool_printf(output, "  %s\n", phrases[i]);
        }
    }
    if (event->inexact > 0)
        wtri_tool_printf(output,
                         "Note: %" PRIu64 " samples are not exact. With skid, the cost that one "
                         "shows belongs to an\ninstruction that ran shortly before.\n",
                         event->inexact);
}

static int report(void *user)
{
    struct wtri_counting_tool *const tool = user;
    struct wtri_tool_output *const output = &tool->analysis->output;
    struct wtri_event_counts *const first = wtri_table_first(&tool->events);
    if (output->is_json)
        wtri_tool_printf(output, "{\"events\":[");
    else if (!first)
        wtri_tool_printf(output, "There are no samples and no code_run records.\n");
    for (struct wtri_event_counts *event = first; event; event = wtri_table_next(event)) {
        if (event != first)
            wtri_tool_printf(output, output->is_json ? "," : "\n");
        (output->is_json ? put_summary_json : put_summary_text)(output, event);
        wtri_runs_sort(&event->runs);
        const int error = tool->report(tool, event);
        if (error)
            return error;
        if (output->is_json)
            wtri_tool_printf(output, "}");
    }
    if (output->is_json)
        wtri_tool_printf(output, "]}\n");
    return 0;
}

int wtri_counting_tool_run(struct wtri_counting_tool *tool)
{
    const wtr_tool callbacks = {.size = sizeof callbacks,
                                .user = tool,
                                .state_size = sizeof(struct shard),
                                .filter = filter,
                                .shard_begin = begin_shard,
                                .record = count_record,
                                .shard_end = end_shard,
                                .report = report};
    const int error =
        wtr_analysis_run(tool->analysis->reader, &callbacks, &tool->analysis->options);
    free_events(&tool->events);
    return error;
}

struct wtri_count *wtri_counts_sorted(const struct wtri_table *counts,
                                      int (*compare)(const void *, const void *))
{
    struct wtri_count *const sorted = calloc(counts->count + 1, sizeof *sorted);
    if (!sorted)
        return NULL;
    struct wtri_count *end = sorted;
    for (const struct wtri_count *row = wtri_table_first(counts); row; row = wtri_table_next(row))
        *end++ = *row;
    qsort(sorted, counts->count, sizeof *sorted, compare);
    return sorted;
}

int wtri_count_compare(const void *first, const void *second)
{
    const struct wtri_count *const a = first;
    const struct wtri_count *const b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void wtri_tool_print_share(struct wtri_tool_output *output, uint64_t count,
                           const struct wtri_event_counts *event)
{
    const double share = (double)count / (double)event->total;
    if (output->is_json)
        wtri_tool_printf(output, "\"count\":%" PRIu64 ",\"share\":%.9g", count, share);
    else if (count > 0)
        wtri_tool_printf(output, "%11" PRIu64 " %6.1f%%", count, 100 * share);
    else
        wtri_tool_printf(output, "%19s", "");
}
