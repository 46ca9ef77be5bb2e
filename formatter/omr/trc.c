/* An OMR or OpenJ9 trace as an input: merges its threads by time. */
#include "omr/trc.h"

#include "common/util/min_heap.h"
#include "omr/decoder.h"
#include "omr/trc_index.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    ROOM_SIZE = 2 * WTRI_OMR_CARRY_MAX /* for the arguments of a batch */
};

/* The buffers of one thread, from its start to its end. */
struct stream {
    uint64_t ticks; /* the next record's order; a bound for it while no run is loaded */
    struct wtri_thread thread;
    const struct wtri_omr_item *item; /* the next record */
    size_t left;                      /* how many of the run's records have not been given */
    struct wtri_omr_run run;
    struct wtri_omr_carry carry;
    size_t first, end; /* its range in the index's slots */
    size_t at;         /* the boundary between the slots that were loaded and the others */
    size_t skip;       /* after a turn, how many records of the next run to skip */
    bool has_carry;    /* `carry` leads up to the slot `at` */
    uint64_t latest;
    char *long_name;
};

struct trc {
    struct wtri_input input;
    struct wtri_trc_index index;
    struct wtri_omr_decoder decoder;
    struct wtri_timeline timeline;
    const struct wtri_slice *slice;
    struct stream *streams;
    size_t stream_count, loads;
    struct wtri_min_heap min_heap;
    struct stream *latest; /* gave the latest record */
    bool has_reported_cut;
    uint8_t room[ROOM_SIZE];
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static int no_memory(const struct trc *trc)
{
    return wtri_source_errno(trc->index.source, -ENOMEM);
}

static int64_t time_of(const struct trc *trc, uint64_t ticks)
{
    return wtri_omr_time(&trc->index.header, &trc->index.rate, ticks);
}

static bool stream_less(const void *first, const void *second)
{
    const struct stream *const a = first;
    const struct stream *const b = second;
    return (a->ticks < b->ticks) | ((a->ticks == b->ticks) & (a < b)); /* without branches */
}

/* The slot in which the first record that ends in `slot` may have begun. */
static size_t start_of_carry(const struct trc *trc, const struct stream *stream, size_t slot)
{
    const struct wtri_trc_slot *const slots = trc->index.slots;
    const size_t most =
        WTRI_OMR_CARRY_MAX / (trc->index.header.buffer_size - WTRI_OMR_BUFFER_HEADER_MAX) + 2;
    size_t start = slot;
    while (start > stream->first && !slots[start].follows_gap && slot - start < most)
        if (slots[--start].has_end)
            break;
    return start;
}

static int rebuild_carry(struct trc *trc, struct stream *stream, size_t slot)
{
    stream->carry.is_set = false;
    for (size_t i = start_of_carry(trc, stream, slot); i < slot; i++) {
        struct wtri_omr_buffer buffer;
        const int error = wtri_trc_read(&trc->index, i, true, &buffer);
        if (error)
            return error;
        if (!wtri_omr_carry_keep(&stream->carry, &buffer, trc->index.bytes.bytes))
            return no_memory(trc);
    }
    return 0;
}

static bool begins_with_loss(const struct wtri_omr_run *run)
{
    const size_t count = wtri_omr_run_count(run);
    return count > 0 && wtri_omr_run_item(run, count - 1)->length == WTRI_OMR_SPECIAL_SIZE;
}

static void report_start(struct trc *trc, const struct stream *stream, size_t slot)
{
    const struct wtri_trc_slot *const slots = trc->index.slots;
    uint64_t offset = slots[slot].offset;
    uint64_t previous = slots[slot - slots[slot].follows_gap].offset;
    const struct wtri_source *const file = wtri_source_locate(trc->index.source, &offset);
    if (stream->run.start == WTRI_OMR_START_DAMAGED) {
        wtri_source_notice(file, WTR_DAMAGE,
                           "damaged record in the buffer at offset %" PRIu64 ": %" PRIu32
                           " bytes of thread 0x%" PRIx64 " skipped",
                           offset, stream->run.unread, stream->thread.tid);
    } else if (stream->run.start != WTRI_OMR_START_FRESH && slots[slot].follows_gap) {
        const bool is_same_file = wtri_source_locate(trc->index.source, &previous) == file;
        wtri_source_notice(file, is_same_file ? WTR_DAMAGE : WTR_NOTE,
                           "buffers of thread 0x%" PRIx64 " are missing before offset %" PRIu64,
                           stream->thread.tid, offset);
    } else if (slots[slot].follows_full && !begins_with_loss(&stream->run)) {
        wtri_source_notice(file, WTR_NOTE,
                           "buffers of thread 0x%" PRIx64 " may be missing before offset %" PRIu64,
                           stream->thread.tid, offset);
    } else if (stream->run.start == WTRI_OMR_START_CUT && !trc->index.is_circular &&
               !trc->has_reported_cut) {
        wtri_source_notice(file, WTR_NOTE, "it begins inside a record, which is left out");
        trc->has_reported_cut = !file->notices->muted;
    }
}

/* Reads the first bytes of the next buffer's data. Returns 1, 0 if there are none, or an error. */
static int peek(struct trc *trc, const struct stream *stream, size_t slot,
                uint8_t out[WTRI_OMR_SPECIAL_SIZE])
{
    struct wtri_omr_buffer next;
    if (slot + 1 == stream->end || trc->index.slots[slot + 1].follows_gap)
        return 0;
    const int error = wtri_trc_read(&trc->index, slot + 1, true, &next);
    if (error || next.size - next.data_offset < WTRI_OMR_SPECIAL_SIZE)
        return error;
    memcpy(out, trc->index.bytes.bytes + next.data_offset, WTRI_OMR_SPECIAL_SIZE);
    return 1;
}

static int open_run(struct trc *trc, struct stream *stream, size_t slot)
{
    struct wtri_trc_index *const index = &trc->index;
    struct wtri_omr_buffer buffer;
    uint8_t next[WTRI_OMR_SPECIAL_SIZE];
    int has_next = 0;
    int error = wtri_trc_read(index, slot, true, &buffer);
    if (!error && !index->is_circular && wtri_omr_needs_next(&buffer)) {
        has_next = peek(trc, stream, slot, next);
        error = has_next < 0 ? has_next : wtri_trc_read(index, slot, true, &buffer);
    }
    if (error)
        return error;
    if (!wtri_omr_name_thread(&stream->thread, &stream->long_name, &buffer))
        return no_memory(trc);
    const uint8_t *const bytes = index->bytes.bytes;
    if (!trc->slice || wtri_slice_has_thread(trc->slice, &stream->thread)) {
        if (index->is_circular
                ? !wtri_omr_run_circular(&stream->run, &index->header, &buffer, bytes)
                : !wtri_omr_run_streamed(&stream->run, &index->header, &buffer, bytes,
                                         &stream->carry, has_next ? next : NULL))
            return no_memory(trc);
        stream->left = wtri_omr_run_count(&stream->run);
        report_start(trc, stream, slot);
    }
    return trc->min_heap.reversed || wtri_omr_carry_keep(&stream->carry, &buffer, bytes)
               ? 0
               : no_memory(trc);
}

static void free_stream(struct stream *stream)
{
    wtri_omr_run_free(&stream->run);
    wtri_buffer_free(&stream->carry.bytes, heap);
}

/* Loads the top stream's next records, or removes it from the min-heap if it has none. */
static int load(struct trc *trc, struct stream *stream)
{
    const bool backward = trc->min_heap.reversed;
    while (stream->left == 0) {
        if (stream->at == (backward ? stream->first : stream->end)) {
            free_stream(stream);
            wtri_min_heap_pop(&trc->min_heap, stream_less);
            return 0;
        }
        const size_t slot = backward ? --stream->at : stream->at++;
        int error = stream->has_carry && !trc->index.slots[slot].follows_gap
                        ? 0
                        : rebuild_carry(trc, stream, slot);
        if (error || (error = open_run(trc, stream, slot)))
            return error;
        stream->has_carry = !backward;
        stream->left -= wtri_min(stream->skip, stream->left);
        stream->skip = 0;
        trc->loads++;
    }
    stream->item = wtri_omr_run_item(&stream->run, backward ? 0 : stream->left - 1);
    stream->ticks = wtri_omr_item_order(stream->item);
    wtri_min_heap_sink(&trc->min_heap, stream_less);
    return 0;
}

static int next(struct wtri_input *input, wtr_record *records, int room)
{
    struct trc *const trc = (struct trc *)input;
    uint8_t *arguments = trc->room;
    struct stream *stream;
    int count = 0;
    while ((stream = wtri_min_heap_top(&trc->min_heap)) && stream->left == 0)
        if ((count = load(trc, stream)) < 0)
            return count;
    /* Records point into a stream's run, so the batch ends before another run is loaded. */
    for (trc->latest = NULL; stream && stream->left > 0 && count < room;
         stream = wtri_min_heap_top(&trc->min_heap)) {
        const struct wtri_omr_record omr_record =
            wtri_omr_run_record(&stream->run, stream->item, trc->index.header.is_swapped);
        if (omr_record.args_size + WTRI_OMR_GROWTH_MAX >
            (size_t)(trc->room + ROOM_SIZE - arguments))
            break;
        wtr_record *const record = &records[count++];
        if (!wtri_omr_decode(&trc->decoder, &omr_record, &arguments, record))
            return no_memory(trc);
        record->thread = &stream->thread;
        record->ticks = stream->item->ticks;
        record->time = time_of(trc, record->ticks);
        trc->latest = stream;
        if (--stream->left > 0) {
            stream->item += trc->min_heap.reversed ? 1 : -1;
            stream->ticks = wtri_omr_item_order(stream->item);
            wtri_min_heap_sink(&trc->min_heap, stream_less);
        }
    }
    return count;
}

/* No record of `slot` or a later one has fewer ticks. */
static uint64_t earliest_from(const struct trc *trc, const struct stream *stream, size_t slot)
{
    return trc->index.is_circular ? 0 : trc->index.slots[start_of_carry(trc, stream, slot)].started;
}

/* No record of `slot` or an earlier one has more ticks. */
static uint64_t latest_until(const struct trc *trc, const struct stream *stream, size_t slot)
{
    return (slot + 1 < stream->end ? trc->index.slots[slot + 1].started : stream->latest) +
           WTRI_OMR_TICKS_EARLY;
}

/* Starts the merge, with each stream at its slot `at`. */
static int start_merge(struct trc *trc, bool backward)
{
    trc->min_heap.count = 0;
    trc->min_heap.reversed = backward;
    trc->latest = NULL;
    for (struct stream *stream = trc->streams; stream < trc->streams + trc->stream_count;
         stream++) {
        free_stream(stream);
        stream->left = 0;
        stream->has_carry = false;
        if (stream->at == (backward ? stream->first : stream->end))
            continue;
        stream->ticks = backward ? latest_until(trc, stream, stream->end - 1)
                                 : earliest_from(trc, stream, stream->at);
        if (!wtri_min_heap_push(&trc->min_heap, stream, stream_less))
            return no_memory(trc);
    }
    return 0;
}

static int seek(struct wtri_input *input, bool backward, const struct wtri_slice *slice)
{
    struct trc *const trc = (struct trc *)input;
    trc->slice = slice;
    trc->loads = 0;
    for (struct stream *stream = trc->streams; stream < trc->streams + trc->stream_count;
         stream++) {
        stream->at = backward ? stream->end : stream->first;
        stream->skip = 0;
        while (slice && backward && stream->at > stream->first &&
               time_of(trc, earliest_from(trc, stream, stream->at - 1)) > slice->until)
            stream->at--;
        while (slice && !backward && stream->at < stream->end &&
               time_of(trc, latest_until(trc, stream, stream->at)) < slice->since)
            stream->at++;
        trc->loads += backward ? stream->end - stream->at : stream->at - stream->first;
    }
    return start_merge(trc, backward);
}

static int turn(struct wtri_input *input)
{
    struct trc *const trc = (struct trc *)input;
    for (struct stream *stream = trc->streams; stream < trc->streams + trc->stream_count; stream++)
        stream->skip = stream->left + (stream == trc->latest);
    return start_merge(trc, false);
}

static const struct wtri_catalog *catalog(struct wtri_input *input)
{
    struct wtri_omr_decoder *const decoder = &((struct trc *)input)->decoder;
    return wtri_omr_decoder_list(decoder) ? &decoder->catalog : NULL;
}

static double progress(const struct wtri_input *input)
{
    const struct trc *const trc = (const struct trc *)input;
    return (double)trc->loads / (double)wtri_max(trc->index.count, 1);
}

static void close_trc(struct wtri_input *input)
{
    struct trc *const trc = (struct trc *)input;
    for (size_t i = 0; i < trc->stream_count; i++) {
        free_stream(&trc->streams[i]);
        free(trc->streams[i].long_name);
    }
    free(trc->streams);
    wtri_buffer_free(&trc->min_heap.storage, heap);
    wtri_buffer_free(&trc->timeline.points.items, heap);
    wtri_omr_decoder_free(&trc->decoder);
    wtri_trc_index_free(&trc->index);
    free(trc);
}

static int make_streams(struct trc *trc)
{
    struct wtri_trc_index *const index = &trc->index;
    size_t count = 0;
    for (size_t i = 0; i < index->count; i++)
        count += index->slots[i].begins_stream;
    if (!(trc->streams = calloc(count + 1, sizeof *trc->streams)))
        return no_memory(trc);
    for (size_t first = 0, end = 1; first < index->count; first = end++) {
        while (end < index->count && !index->slots[end].begins_stream)
            end++;
        struct wtri_omr_buffer last;
        const int error = wtri_trc_read(index, end - 1, false, &last);
        if (error)
            return error;
        trc->streams[trc->stream_count] = (struct stream){.thread.stream = trc->stream_count + 1,
                                                          .first = first,
                                                          .end = end,
                                                          .latest = last.latest};
        trc->stream_count++;
    }
    return 0;
}

/* Expresses wtri_omr_time's linear mapping as two sync points, for the exporters. */
static bool make_timeline(struct trc *trc)
{
    const struct wtri_trc_index *const index = &trc->index;
    const uint64_t per_milli = wtri_max(index->rate.per_milli, 1);
    const uint64_t start = index->header.start_ticks;
    const uint64_t end = start + ((index->rate.latest_ticks - start) / per_milli + 1) * per_milli;
    const uint64_t times[] = {(uint64_t)time_of(trc, start), (uint64_t)time_of(trc, end)};
    const struct wtri_checkpoint line = {.origin = {start, times[0], times[0]},
                                         .sync = {end, times[1], times[1]}};
    trc->input.origin.header.origin = line.origin;
    trc->input.origin.step_back =
        WTRI_OMR_TICKS_EARLY * wtri_omr_tick_time(&index->header, &index->rate);
    return wtri_timeline_add(&trc->timeline, &line, heap);
}

int wtri_trc_open(struct wtri_source *source, bool backward, struct wtri_input **out)
{
    static const struct wtri_input_ops ops = {next, seek, turn, catalog, progress, close_trc};
    struct trc *const trc = calloc(1, sizeof *trc);
    if (!trc)
        return wtri_source_errno(source, -ENOMEM);
    trc->input = (struct wtri_input){&ops, {.timeline = &trc->timeline, .omr = &trc->index}};
    trc->index.source = source;
    trc->decoder.source = source;
    trc->decoder.header = &trc->index.header;
    int error = wtri_trc_index_build(&trc->index);
    if (!error &&
        (!make_timeline(trc) || !wtri_messages_load(&trc->decoder.messages, source->settings->dat,
                                                    source->name, source->notices)))
        error = no_memory(trc);
    if (error || (error = make_streams(trc)) || (error = seek(&trc->input, backward, NULL)))
        close_trc(&trc->input);
    else
        *out = &trc->input;
    return error;
}
