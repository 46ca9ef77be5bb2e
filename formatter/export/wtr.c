/*
 * The exporter for trace files. A trace stores ticks, not times. So each record needs ticks and
 * sync points from which a reader computes the record's original time.
 *
 * Records are written in batches. All records of a batch lie between the same two sync points, and
 * the checkpoints after the batch hold both. So a reader that starts anywhere, in either direction,
 * gets both sync points by reading at most one batch ahead.
 */
#include "export/code_context.h"
#include "export/export.h"
#include "export/instances.h"
#include "export/synthetic_record.h"
#include "export/wtr_packer.h"
#include "output/buffered_writer.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 4 << 20
};

/* The sync points before and after a record. Past the last sync point, both are that one. */
struct segment {
    struct wtri_sync early, late;
};

struct wtr {
    const wtr_reader *reader;
    struct wtri_bufwriter writer;
    struct wtri_synthetic_record synthetic;
    struct wtri_instances instances;
    struct wtri_code_context context;
    bool has_begun;
    struct segment segment; /* of the current batch */

    /* The values of the latest record. */
    uint64_t ticks, stream;
    int64_t time;

    struct wtri_packer packer;
};

static int send_checkpoint(struct wtri_encoder *encoder, enum wtri_block_kind kind,
                           struct wtri_sync sync, uint64_t watermark)
{
    encoder->totals.sync = sync; /* otherwise the encoder would refuse an earlier sync point */
    return wtri_encode_checkpoint(encoder, kind, sync, watermark);
}

/*
 * Writes the batch and its sync points. The watermark lets a reader return the batch's records, so
 * it rises only with the later sync point.
 */
static int end_batch(struct wtr *wtr, enum wtri_block_kind kind, uint64_t watermark)
{
    struct wtri_encoder *const encoder = &wtr->packer.encoder;
    const struct segment *const segment = &wtr->segment;
    int error = wtri_packer_flush(&wtr->packer);
    if (!error && segment->early.ticks != encoder->totals.sync.ticks &&
        segment->early.ticks != segment->late.ticks)
        error = send_checkpoint(encoder, WTRI_BLOCK_CHECKPOINT, segment->early,
                                encoder->totals.watermark);
    return error ? error : send_checkpoint(encoder, kind, segment->late, watermark);
}

static struct segment segment_around(const struct wtri_timeline *timeline, uint64_t ticks)
{
    const struct wtri_sync *late;
    const struct wtri_sync *const early = wtri_timeline_around(timeline, ticks, &late);
    return (struct segment){*early, late ? *late : *early};
}

/*
 * For a single input, which keeps its ticks and sync points. Sets `wtr->ticks` for the record, and
 * ends the batch if the record cannot join it. Ticks go back only in a damaged input.
 */
static int follow_ticks(struct wtr *wtr, const wtr_record *record,
                        const struct wtri_timeline *timeline)
{
    wtr->ticks = wtri_max(wtr->ticks, record->ticks);
    const struct segment segment =
        wtr->ticks < wtr->segment.late.ticks ? wtr->segment : segment_around(timeline, wtr->ticks);
    if (segment.late.ticks == wtr->segment.late.ticks && wtr->packer.unflushed < BATCH_SIZE)
        return 0;
    const int error = end_batch(wtr, WTRI_BLOCK_CHECKPOINT, wtr->ticks);
    wtr->segment = segment;
    return error;
}

static struct wtri_sync sync_at(uint64_t nanoseconds, uint64_t wall)
{
    return (struct wtri_sync){nanoseconds, nanoseconds, wall};
}

/*
 * For several inputs, which get a new clock that counts nanoseconds. Sets `wtr->ticks` for the
 * record, and ends the batch if the record cannot join it. The clock gains a tick where a reader
 * would reorder equal ticks, and gets new sync points where wall time goes back.
 */
static int follow_time(struct wtr *wtr, const wtr_record *record)
{
    const int64_t previous = wtr->time;
    const bool goes_back = record->time < previous;
    const bool is_in_order =
        record->time > previous || (!goes_back && record->thread->stream >= wtr->stream);
    wtr->time = record->time;
    wtr->stream = record->thread->stream;
    if (is_in_order) {
        const uint64_t elapsed = (uint64_t)record->time - (uint64_t)previous;
        if (__builtin_add_overflow(wtr->ticks, elapsed, &wtr->ticks))
            return -EOVERFLOW;
        if (wtr->packer.unflushed < BATCH_SIZE)
            return 0;
        wtr->segment.late = sync_at(wtr->ticks, (uint64_t)record->time);
    } else {
        /* The extra tick keeps the previous record out of the segment in which the clock steps. */
        wtr->segment.late = sync_at(wtr->ticks + goes_back, (uint64_t)previous + goes_back);
        wtr->ticks = wtr->segment.late.ticks + 1;
    }
    const int error = end_batch(wtr, WTRI_BLOCK_CHECKPOINT, wtr->ticks);
    wtr->segment.early = wtr->segment.late = sync_at(wtr->ticks, (uint64_t)record->time);
    return error;
}

static void begin(struct wtr *wtr, const wtr_record *first, const struct wtri_origin *origin)
{
    struct wtri_header *const header = &wtr->packer.encoder.header;
    /* With the input's own trace id, the result could be mistaken for one of its generations. */
    header->trace = origin->header.trace + 1;
    if (wtr->instances.has_several_inputs) {
        header->origin = sync_at(0, (uint64_t)first->time);
        wtr->segment = (struct segment){header->origin, header->origin};
    } else {
        header->machine = origin->header.machine;
        header->clock = origin->header.clock;
        header->pid = origin->header.pid;
        memcpy(header->process, origin->header.process, sizeof header->process);
        header->origin = origin->timeline->origin;
        wtr->segment = segment_around(origin->timeline, first->ticks);
    }
    wtr->time = first->time;
    wtr->has_begun = true;
}

static int pack(struct wtr *wtr, const wtr_record *record)
{
    const struct wtri_origin *const origin = wtri_reader_origin(wtr->reader);
    if (!wtr->has_begun)
        begin(wtr, record, origin);
    const int error = wtr->instances.has_several_inputs
                          ? follow_time(wtr, record)
                          : follow_ticks(wtr, record, origin->timeline);
    if (error)
        return error;
    if (record->tracepoint == &wtri_lost_buffers_tracepoint ||
        record->tracepoint == &wtri_unknown_tracepoint)
        record = wtri_synthetic_record_from(&wtr->synthetic, record);
    return record ? wtri_packer_add(&wtr->packer, record, origin->index, wtr->ticks) : -ENOMEM;
}

/* Puts the instance number of the record's process into its stream id. See decode/instance.h. */
static int add(const wtr_record *record, void *state)
{
    struct wtr *const wtr = state;
    if (!wtr->instances.has_several_inputs)
        return pack(wtr, record);
    uint32_t instance;
    const int error = wtri_instances_get(&wtr->instances, record, &instance);
    if (error)
        return error;
    struct wtri_thread thread = *record->thread;
    wtr_record renumbered = *record;
    thread.stream = (uint64_t)instance << WTRI_INSTANCE_SHIFT | wtri_local_stream(&thread);
    renumbered.thread = &thread;
    return pack(wtr, &renumbered);
}

static int add_of_slice(const wtr_record *record, void *state)
{
    const int error = wtri_code_context_send(&((struct wtr *)state)->context, record);
    return error ? error : add(record, state);
}

static int write_block(const void *block, size_t size, void *writer)
{
    return wtri_bufwriter_write(writer, block, size);
}

static int open_wtr(const wtr_reader *reader, int fd, void **state)
{
    struct wtr *const wtr = calloc(1, sizeof *wtr);
    if (!wtr)
        return -ENOMEM;
    wtr->reader = reader;
    wtr->writer.fd = fd;
    wtr->packer.encoder.sink = write_block;
    wtr->packer.encoder.user = &wtr->writer;
    wtr->context.symbols.reader = reader;
    wtr->context.sink = add;
    wtr->context.user = wtr;
    wtri_instances_open(&wtr->instances, reader);
    *state = wtr;
    return 0;
}

static int close_wtr(void *state)
{
    struct wtr *const wtr = state;
    end_batch(wtr, WTRI_BLOCK_END, wtr->ticks + 1); /* a failure is kept in the writer */
    const int error = wtri_bufwriter_close(&wtr->writer);
    wtri_packer_free(&wtr->packer);
    wtri_synthetic_record_free(&wtr->synthetic);
    wtri_code_context_free(&wtr->context);
    wtri_instances_free(&wtr->instances);
    free(wtr);
    return error;
}

const struct wtri_exporter wtri_export_wtr = {.name = "wtr",
                                              .is_binary = true,
                                              .open = open_wtr,
                                              .add = add,
                                              .close = close_wtr,
                                              .add_of_slice = add_of_slice};
