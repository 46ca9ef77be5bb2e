/* A perf.data file as an input: merges the segments of its index by time. */
#include "perf/perf_data.h"

#include "common/util/min_heap.h"
#include "perf/index.h"

#include <errno.h>
#include <stdlib.h>

/* Two inputs whose clocks differ by more than this are not from the same boot. */
#define SAME_BOOT_MAX UINT64_C(10000000000)

/* A record to give. */
struct entry {
    struct wtri_perf_key key;          /* first, so that wtri_perf_key_compare can sort entries */
    const uint8_t *bytes;              /* NULL for the late loss */
    const struct wtri_perf_attr *attr; /* in a group, the member's */
    uint64_t period;
};

/* A segment in memory. */
struct loaded_segment {
    struct wtri_buffer entries; /* sorted */
    size_t left;
    const struct entry *next;
    uint8_t bytes[];
};

struct perf_data {
    struct wtri_input input;
    struct wtri_perf_index *index;
    bool is_second;              /* it borrows the index */
    struct wtri_buffer segments; /* a copy of the index's */
    struct wtri_timeline timeline;
    const struct wtri_slice *slice;
    struct wtri_min_heap min_heap;
    size_t next_segment; /* to load; the segments are sorted for the direction */

    struct wtri_perf_key latest;    /* of the record given last; zeros at the end */
    struct wtri_perf_key skip_upto; /* after a turn, only records after this key are given */

    /* What the records of a batch point to. */
    struct wtri_thread threads[WTRI_BATCH];
    uint8_t args[2 * WTRI_PERF_ARGS_MAX];
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static int no_memory(const struct perf_data *data)
{
    return wtri_perf_no_memory(&data->index->file);
}

static size_t segment_count(const struct perf_data *data)
{
    return data->segments.size / sizeof(struct wtri_perf_segment);
}

/* Records that perf synthesises have no true time. They get the earliest or the latest. */
static uint64_t ticks_of(const struct perf_data *data, struct wtri_perf_key key)
{
    return wtri_min(wtri_max(key.time, data->index->first_time), data->index->last_time);
}

static int64_t time_of(const struct perf_data *data, struct wtri_perf_key key)
{
    return (int64_t)(ticks_of(data, key) + data->index->file.wall_offset);
}

static bool loaded_less(const void *a, const void *b)
{
    return wtri_perf_key_compare(((const struct loaded_segment *)a)->next,
                                 ((const struct loaded_segment *)b)->next) < 0;
}

static void free_loaded(struct loaded_segment *loaded)
{
    wtri_buffer_free(&loaded->entries, heap);
    free(loaded);
}

static struct wtri_cursor record_at(const uint8_t *bytes)
{
    return wtri_cursor_over(bytes, wtri_load(bytes + WTRI_PERF_HEADER_SIZE - 2, 2));
}

static bool add_entry(const struct perf_data *data, struct loaded_segment *loaded,
                      struct entry entry)
{
    return wtri_perf_key_compare(&entry.key, &data->skip_upto) <= 0 ||
           wtri_buffer_append(&loaded->entries, &entry, sizeof entry, heap);
}

/* Adds a sample for each of `count` counters that has increased. */
static bool add_group(const struct perf_data *data, struct loaded_segment *loaded,
                      struct entry entry, uint64_t first, size_t count)
{
    for (size_t i = 0; i < count; i++, entry.key.position++) {
        const struct wtri_perf_increase increase =
            wtri_perf_increase_at(&data->index->counters, first + i);
        entry.attr = wtri_perf_attr_at(&data->index->file, increase.attr);
        entry.period = increase.period;
        if (entry.period > 0 && !add_entry(data, loaded, entry))
            return false;
    }
    return true;
}

/* The lengths are checked again, since the file may have changed after it was indexed. */
static bool list_entries(const struct perf_data *data, const struct wtri_perf_segment *segment,
                         struct loaded_segment *loaded)
{
    if (!segment->source)
        return add_entry(data, loaded, (struct entry){.key = segment->first});
    uint64_t increase = segment->increase;
    for (struct wtri_cursor rest = wtri_cursor_over(loaded->bytes, segment->size);
         rest.left >= WTRI_PERF_HEADER_SIZE;) {
        const uint64_t position = segment->position + segment->size - rest.left;
        const struct wtri_cursor record = record_at(rest.at);
        if (record.left < WTRI_PERF_HEADER_SIZE || !wtri_take_bytes(&rest, record.left))
            break;
        struct wtri_perf_event event;
        const struct wtri_perf_attr *const attr =
            wtri_perf_file_decode(&data->index->file, record, &event);
        if (!attr || !wtri_perf_index_tracepoint(data->index, attr, &event))
            continue;
        const struct entry entry = {{event.time, position}, record.at, attr, event.period};
        const size_t count = wtri_perf_counter_count(attr, &event);
        if (!(count > 0 ? add_group(data, loaded, entry, increase, count)
                        : add_entry(data, loaded, entry)))
            return false;
        increase += count;
    }
    return true;
}

static int load(struct perf_data *data, const struct wtri_perf_segment *segment)
{
    struct loaded_segment *const loaded = malloc(sizeof *loaded + segment->size);
    if (!loaded)
        return no_memory(data);
    *loaded = (struct loaded_segment){0};
    int error = segment->source ? wtri_source_read(segment->source, segment->offset, loaded->bytes,
                                                   segment->size)
                                : 0;
    if (!error && !list_entries(data, segment, loaded))
        error = no_memory(data);
    if (!error && (loaded->left = loaded->entries.size / sizeof *loaded->next) > 0) {
        qsort(loaded->entries.bytes, loaded->left, sizeof *loaded->next, wtri_perf_key_compare);
        loaded->next = (const struct entry *)loaded->entries.bytes;
        loaded->next += data->min_heap.reversed ? loaded->left - 1 : 0;
        if (wtri_min_heap_push(&data->min_heap, loaded, loaded_less))
            return 0;
        error = no_memory(data);
    }
    free_loaded(loaded);
    return error;
}

static bool is_wanted(const struct perf_data *data, const struct wtri_perf_segment *segment)
{
    const struct wtri_slice *const slice = data->slice;
    return wtri_perf_key_compare(&segment->last, &data->skip_upto) > 0 &&
           (!slice || (time_of(data, segment->last) >= slice->since &&
                       time_of(data, segment->first) <= slice->until));
}

/* Loads every segment that may hold the next record. */
static int load_ahead(struct perf_data *data)
{
    int error = 0;
    for (; !error && data->next_segment < segment_count(data); data->next_segment++) {
        const struct wtri_perf_segment *const segment =
            (const struct wtri_perf_segment *)data->segments.bytes + data->next_segment;
        const struct loaded_segment *const top = wtri_min_heap_top(&data->min_heap);
        if (top &&
            (data->min_heap.reversed ? wtri_perf_key_compare(&segment->last, top->next) < 0
                                     : wtri_perf_key_compare(&segment->first, top->next) > 0))
            break;
        error = is_wanted(data, segment) ? load(data, segment) : 0;
    }
    return error;
}

static size_t pack_sample(const struct perf_data *data, const struct entry *entry,
                          const struct wtri_perf_attr *leader, struct wtri_perf_event *event,
                          uint8_t *args)
{
    const bool is_sample = entry->attr->tracepoint->definition.kind == WTR_KIND_SAMPLE;
    event->period = entry->period;
    if (leader->has_chain && !data->is_second)
        wtri_perf_chain_complete(&data->index->chains, &data->index->file, leader, is_sample,
                                 event);
    return wtri_perf_pack_sample(event, !is_sample, args);
}

static void decode_record(const struct perf_data *data, const struct entry *entry,
                          struct wtri_thread *thread, uint8_t *args, wtr_record *record)
{
    const struct wtri_perf_index *const index = data->index;
    struct wtri_perf_event event;
    const struct wtri_perf_attr *leader = NULL;
    if (entry->bytes)
        leader = wtri_perf_file_decode(&index->file, record_at(entry->bytes), &event);
    else
        event = (struct wtri_perf_event){
            .type = PERF_RECORD_LOST, .pid = index->pid, .lost = index->late_loss};
    const struct wtri_tracepoint *const tracepoint =
        wtri_perf_index_tracepoint(index, entry->attr, &event);
    *thread = wtri_perf_thread_of(&index->threads, &event, entry->key);
    *record = (wtr_record){.tracepoint = tracepoint,
                           .thread = thread,
                           .args = args,
                           .ticks = ticks_of(data, entry->key),
                           .time = time_of(data, entry->key),
                           .lost = event.lost,
                           .id = tracepoint->definition.id};
    if (tracepoint->meaning == WTRI_MEANS_MAP)
        event.build_id = wtri_perf_build_id(&index->file, event.name, event.build_id);
    record->args_size = event.type == PERF_RECORD_SAMPLE
                            ? pack_sample(data, entry, leader, &event, args)
                            : wtri_perf_pack_other(&event, record->ticks, args);
}

static int next(struct wtri_input *input, wtr_record *records, int room)
{
    struct perf_data *const data = (struct perf_data *)input;
    int count = 0;
    data->latest = (struct wtri_perf_key){0};
    for (size_t used = 0; count < room && count < WTRI_BATCH && used <= WTRI_PERF_ARGS_MAX;) {
        const int error = load_ahead(data);
        struct loaded_segment *const loaded = wtri_min_heap_top(&data->min_heap);
        if (error)
            return error;
        if (!loaded)
            break;
        decode_record(data, loaded->next, &data->threads[count], data->args + used,
                      &records[count]);
        used += records[count++].args_size;
        data->latest = loaded->next->key;
        if (--loaded->left > 0) {
            loaded->next += data->min_heap.reversed ? -1 : 1;
            wtri_min_heap_sink(&data->min_heap, loaded_less);
        } else {
            wtri_min_heap_pop(&data->min_heap, loaded_less);
            free_loaded(loaded);
        }
    }
    const int error = wtri_perf_index_error(data->index);
    return error ? error : count;
}

static void free_all_loaded(struct perf_data *data)
{
    while (data->min_heap.count > 0)
        free_loaded(wtri_min_heap_items(&data->min_heap)[--data->min_heap.count]);
}

static int by_first(const void *a, const void *b)
{
    return wtri_perf_key_compare(&((const struct wtri_perf_segment *)a)->first,
                                 &((const struct wtri_perf_segment *)b)->first);
}

static int by_last_backward(const void *a, const void *b)
{
    return wtri_perf_key_compare(&((const struct wtri_perf_segment *)b)->last,
                                 &((const struct wtri_perf_segment *)a)->last);
}

static int seek(struct wtri_input *input, bool backward, const struct wtri_slice *slice)
{
    struct perf_data *const data = (struct perf_data *)input;
    free_all_loaded(data);
    data->min_heap.reversed = backward;
    data->slice = slice;
    data->next_segment = 0;
    data->skip_upto = (struct wtri_perf_key){0};
    if (segment_count(data) > 0)
        qsort(data->segments.bytes, segment_count(data), sizeof(struct wtri_perf_segment),
              backward ? by_last_backward : by_first);
    return 0;
}

static int turn(struct wtri_input *input)
{
    struct perf_data *const data = (struct perf_data *)input;
    seek(input, false, data->slice);
    data->skip_upto = data->latest;
    return 0;
}

static const struct wtri_catalog *catalog(struct wtri_input *input)
{
    return &((const struct perf_data *)input)->index->file.catalog;
}

static double progress(const struct wtri_input *input)
{
    const struct perf_data *const data = (const struct perf_data *)input;
    return (double)data->next_segment / (double)wtri_max(segment_count(data), 1);
}

static void close_data(struct wtri_input *input)
{
    struct perf_data *const data = (struct perf_data *)input;
    free_all_loaded(data);
    wtri_buffer_free(&data->min_heap.storage, heap);
    wtri_buffer_free(&data->timeline.points.items, heap);
    wtri_buffer_free(&data->segments, heap);
    if (!data->is_second) {
        wtri_perf_index_free(data->index);
        free(data->index);
    }
    free(data);
}

/* Expresses time_of's linear mapping as two sync points, for the exporters. */
static int make_timeline(struct perf_data *data)
{
    const uint64_t offset = data->index->file.wall_offset;
    const uint64_t start = data->index->first_time;
    const uint64_t end = data->index->last_time + 1;
    const struct wtri_checkpoint line = {.origin = {start, start, start + offset},
                                         .sync = {end, end, end + offset}};
    data->timeline = (struct wtri_timeline){.points.items = data->timeline.points.items};
    data->timeline.points.items.size = 0;
    data->input.origin.header.origin = line.origin;
    return wtri_timeline_add(&data->timeline, &line, heap) ? 0 : no_memory(data);
}

int wtri_perf_data_align(struct wtri_input *input, const struct wtri_sync *sync)
{
    struct perf_data *const data = (struct perf_data *)input;
    struct wtri_perf_file *const file = &data->index->file;
    const uint64_t offset = sync->wall - sync->monotonic;
    if (file->knows_wall &&
        (!file->is_monotonic || offset - file->wall_offset + SAME_BOOT_MAX > 2 * SAME_BOOT_MAX))
        return 0;
    if (!file->is_monotonic)
        wtri_source_notice(file->source, WTR_NOTE,
                           "its clock is not CLOCK_MONOTONIC, so its place among the other inputs "
                           "is a guess; record with 'perf record -k CLOCK_MONOTONIC'");
    file->wall_offset = offset;
    return make_timeline(data);
}

static struct perf_data *new_input(struct wtri_perf_index *index)
{
    static const struct wtri_input_ops ops = {next, seek, turn, catalog, progress, close_data};
    struct perf_data *const data = calloc(1, sizeof *data);
    if (data) {
        data->input =
            (struct wtri_input){&ops, {.timeline = &data->timeline, .is_perf_data = true}};
        data->index = index;
    }
    return data;
}

static int start(struct perf_data *data, bool backward)
{
    const struct wtri_perf_index *const index = data->index;
    struct wtri_header *const header = &data->input.origin.header;
    header->machine = index->file.machine;
    header->pid = index->pid;
    memcpy(header->process, index->program, sizeof header->process);
    if (!wtri_buffer_append(&data->segments, index->segments.bytes, index->segments.size, heap))
        return no_memory(data);
    const int error = make_timeline(data);
    return error ? error : seek(&data->input, backward, NULL);
}

static int hand_over(struct perf_data *data, int error, struct wtri_input **out)
{
    if (error)
        close_data(&data->input);
    else
        *out = &data->input;
    return error;
}

int wtri_perf_data_open(struct wtri_source *source, bool backward, struct wtri_input **out)
{
    struct wtri_perf_index *const index = calloc(1, sizeof *index);
    struct perf_data *const data = index ? new_input(index) : NULL;
    if (!data) {
        free(index);
        return wtri_source_errno(source, -ENOMEM);
    }
    index->file.source = source;
    const int error = wtri_perf_index_build(index);
    return hand_over(data, error ? error : start(data, backward), out);
}

int wtri_perf_data_reopen(struct wtri_input *first, struct wtri_input **out)
{
    const struct perf_data *const owner = (const struct perf_data *)first;
    struct perf_data *const data = new_input(owner->index);
    if (!data)
        return no_memory(owner);
    data->is_second = true;
    return hand_over(data, start(data, false), out);
}
