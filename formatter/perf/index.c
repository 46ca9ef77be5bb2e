#include "perf/index.h"

/* The sums of `perf record --off-cpu` get times from here on, so that they come last. */
#define OFF_CPU_TIME (UINT64_MAX << 32)

enum {
    SEGMENT_SIZE = 128 << 10,
    MISC_FILTERED = 1 << 15 /* the samples were not lost, but dropped by --filter */
};

struct builder {
    struct wtri_perf_index *index;
    struct wtri_perf_segment segment; /* empty if its size is 0 */
    uint32_t meanings;                /* a bit for each enum wtri_meaning that was seen */
    bool has_addresses;
    uint64_t lost, lost_total; /* by the kernel's LOST records, and by perf's closing sums */
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static bool end_segment(struct builder *builder)
{
    const struct wtri_perf_segment segment = builder->segment;
    builder->segment = (struct wtri_perf_segment){.position = segment.position + segment.size};
    return segment.size == 0 ||
           wtri_buffer_append(&builder->index->segments, &segment, sizeof segment, heap);
}

static bool is_continued_at(const struct wtri_perf_segment *segment,
                            const struct wtri_source *source, uint64_t offset)
{
    return segment->source == source && segment->offset + segment->size == offset &&
           segment->size < SEGMENT_SIZE;
}

static bool extend_segment(struct builder *builder, struct wtri_source *source, uint64_t offset,
                           struct wtri_perf_key key, size_t length)
{
    struct wtri_perf_segment *const segment = &builder->segment;
    if (!is_continued_at(segment, source, offset)) {
        if (!end_segment(builder))
            return false;
        *segment = (struct wtri_perf_segment){
            key, key, source, offset, 0, key.position, builder->index->counters.count};
    }
    if (wtri_perf_key_compare(&key, &segment->first) < 0)
        segment->first = key;
    key.position += length - 1; /* the samples of a group take the positions after its leader's */
    if (wtri_perf_key_compare(&key, &segment->last) > 0)
        segment->last = key;
    segment->size += length;
    return true;
}

/* When perf ends, it gives the sum of each event's losses in a record without a time. */
static bool is_sum_of_losses(const struct wtri_perf_event *event)
{
    return event->type == PERF_RECORD_LOST_SAMPLES && event->time == 0;
}

static void add_to_summary(struct builder *builder, const struct wtri_perf_attr *attr,
                           const struct wtri_perf_event *event)
{
    struct wtri_perf_index *const index = builder->index;
    if (event->type == PERF_RECORD_COMM && (event->misc & PERF_RECORD_MISC_COMM_EXEC) &&
        index->pid == 0) {
        index->pid = event->pid;
        memcpy(index->program, event->name.at,
               wtri_min(event->name.left, sizeof index->program - 1));
    }
    builder->meanings |= 1U << wtri_perf_event_meaning(event);
    if (event->type == PERF_RECORD_SAMPLE)
        builder->has_addresses |=
            attr->type != PERF_TYPE_TRACEPOINT || attr->has_chain || event->counts.left > 0;
    if (event->type == PERF_RECORD_LOST)
        builder->lost += event->lost;
    else if (is_sum_of_losses(event) && !(event->misc & MISC_FILTERED))
        builder->lost_total += event->lost;
    if (event->time == 0 || event->time >= OFF_CPU_TIME)
        return;
    if (index->first_time == 0 || event->time < index->first_time)
        index->first_time = event->time;
    index->last_time = wtri_max(index->last_time, event->time);
}

static int add_record(void *user, struct wtri_source *source, uint64_t offset,
                      struct wtri_cursor record)
{
    struct builder *const builder = user;
    struct wtri_perf_index *const index = builder->index;
    struct wtri_perf_segment *const segment = &builder->segment;
    if (wtri_load(record.at, 4) == WTRI_PERF_FINISHED_ROUND) { /* which need not end a segment */
        segment->size += is_continued_at(segment, source, offset) ? record.left : 0;
        return 0;
    }
    struct wtri_perf_event event;
    const struct wtri_perf_attr *const attr = wtri_perf_file_decode(&index->file, record, &event);
    if (!attr)
        return -EBADMSG;
    const struct wtri_perf_key key = {event.time, segment->position + segment->size};
    const bool names_thread = event.type == PERF_RECORD_COMM || event.type == PERF_RECORD_FORK;
    add_to_summary(builder, attr, &event);
    return extend_segment(builder, source, offset, key, record.left) &&
                   (!names_thread || wtri_perf_threads_add(&index->threads, &event, key)) &&
                   wtri_perf_counters_add(&index->counters, &index->file, attr, &event) &&
                   wtri_perf_chains_add(&index->chains, &index->file, &event)
               ? 0
               : wtri_perf_no_memory(&index->file);
}

/*
 * The kernel tells of a loss only before the next record that fits into that ring. If none came,
 * the loss is in perf's sums alone. It then becomes the last record.
 */
static bool add_late_loss(const struct builder *builder)
{
    struct wtri_perf_index *const index = builder->index;
    const struct wtri_perf_key key = {index->last_time, builder->segment.position};
    const struct wtri_perf_segment segment = {.first = key, .last = key};
    index->late_loss = builder->lost_total - wtri_min(builder->lost, builder->lost_total);
    return index->late_loss == 0 ||
           wtri_buffer_append(&index->segments, &segment, sizeof segment, heap);
}

/* Mappings and the like are shown only if there are addresses for them to explain. */
static int define_meanings(const struct builder *builder)
{
    const uint32_t switches = 1U << WTRI_MEANS_OFF_CPU | 1U << WTRI_MEANS_ON_CPU;
    const uint32_t shown = builder->meanings & (builder->has_addresses ? UINT32_MAX : switches);
    int error = 0;
    for (unsigned meaning = WTRI_MEANS_NOTHING + 1; !error && meaning < WTRI_MEANINGS; meaning++)
        if (shown >> meaning & 1)
            error = wtri_perf_define_meaning(&builder->index->file, meaning);
    return error;
}

int wtri_perf_index_build(struct wtri_perf_index *index)
{
    struct wtri_perf_file *const file = &index->file;
    struct builder builder = {.index = index, .segment.position = 1};
    int error;
    if ((error = wtri_perf_file_open(file)) ||
        (error = wtri_perf_scan(file, &index->storage, add_record, &builder)))
        return error;
    if (!end_segment(&builder) || !add_late_loss(&builder) ||
        !wtri_perf_threads_resolve(&index->threads))
        return wtri_perf_no_memory(file);
    wtri_perf_chains_index(&index->chains, file);
    if ((error = wtri_perf_index_error(index)) || (error = wtri_perf_define_events(file)))
        return error;
    return file->source->error ? file->source->error : define_meanings(&builder);
}

int wtri_perf_index_error(const struct wtri_perf_index *index)
{
    const int error = index->counters.increases.error ? index->counters.increases.error
                                                      : index->chains.deferred.spill.error;
    return error ? wtri_source_fail(index->file.source, error, "cannot use a file in $TMPDIR: %s",
                                    strerror(-error))
                 : 0;
}

const struct wtri_tracepoint *wtri_perf_index_tracepoint(const struct wtri_perf_index *index,
                                                         const struct wtri_perf_attr *attr,
                                                         const struct wtri_perf_event *event)
{
    if (event->type == PERF_RECORD_SAMPLE)
        return attr->tracepoint;
    if (event->lost > 0)
        return is_sum_of_losses(event) ? NULL : &wtri_lost_tracepoint;
    return wtri_map_find(&index->file.catalog.by_id, wtri_perf_event_meaning(event));
}

void wtri_perf_index_free(struct wtri_perf_index *index)
{
    wtri_perf_file_free(&index->file);
    wtri_perf_storage_free(&index->storage);
    wtri_buffer_free(&index->segments, heap);
    wtri_perf_threads_free(&index->threads);
    wtri_perf_counters_free(&index->counters);
    wtri_perf_chains_free(&index->chains);
}
