/*
 * A trace file as an input: merges its rings by time.
 *
 * The scan runs ahead of the merge only as far as the next checkpoint that vouches for the record
 * on top: forward by its watermark, backward by its high mark. That bounds memory.
 */
#include "core/timeline.h"
#include "input/heap.h"
#include "input/input.h"
#include "input/lane.h"
#include "input/scanner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* How far into a file with a damaged header its first intact block is looked for. */
enum {
    RESCUE_SIZE = 1 << 20
};

/* All that starts afresh when the input turns around. */
struct merge {
    struct wtri_map lanes;
    struct wtri_heap heap;
    struct wtri_timeline timeline;
    struct wtri_lane *current; /* gave the latest record, and is still on top */
    uint64_t limit;            /* records before it, in the order of reading, are safe to give */
    uint64_t blocks;
    uint64_t records;      /* those reported as lost too */
    bool counts_are_known; /* the scan began at the start and has missed nothing */
    bool is_finished, is_scanned, knows_of_unknown;
};

/* A record's place in the total order. */
struct place {
    struct wtri_key key;
    uint64_t rank; /* in its ring; a notice ranks between the records around it */
    bool is_set;
};

struct trace {
    struct wtri_input input;
    struct wtri_source *source;
    struct wtri_scanner scanner;
    struct wtri_catalog catalog;
    struct merge merge;
    struct place latest;    /* of the record given last, if they are taken one at a time */
    struct place skip_upto; /* after a turn */
    int (*produce)(struct wtri_source *source); /* set aside until then */
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static bool lane_less(const void *a, const void *b)
{
    return wtri_key_less(&((const struct wtri_lane *)a)->key, &((const struct wtri_lane *)b)->key);
}

static int add_part(struct trace *trace, const struct wtri_part *part)
{
    const bool backward = trace->scanner.backward;
    struct wtri_lane *const lane =
        wtri_map_obtain(&trace->merge.lanes, part->chunk.ring, sizeof *lane, heap);
    if (!lane)
        return wtri_source_errno(trace->source, -ENOMEM);
    const int error = wtri_lane_add(lane, part, backward, trace->source);
    if (error || lane->is_merging || !wtri_lane_unload(lane, backward))
        return error;
    lane->is_merging = true;
    return wtri_heap_push(&trace->merge.heap, lane, lane_less)
               ? 0
               : wtri_source_errno(trace->source, -ENOMEM);
}

static int take_data(struct trace *trace, const struct wtri_block *block, uint64_t offset)
{
    struct wtri_cursor body = block->body;
    struct wtri_part part = {.block_offset = offset};
    if (!wtri_chunk_decode(&body, &part.chunk))
        return -EBADMSG;
    part.payload_offset = offset + block->length - WTRI_FRAME_END - part.chunk.size;
    trace->merge.records += part.chunk.count + part.chunk.lost;
    return add_part(trace, &part);
}

static int take_catalog(struct trace *trace, struct wtri_cursor body, uint64_t *previous)
{
    *previous = wtri_take(&body, 8);
    const int error = wtri_catalog_add(&trace->catalog, body, heap);
    if (error == -EFBIG)
        return wtri_source_fail(trace->source, error, "its catalog is over the limit of 16 MiB");
    return error == -ENOMEM ? wtri_source_errno(trace->source, error) : error;
}

static void release_spool(struct trace *trace, uint64_t offset)
{
    const struct wtri_heap *const merging = &trace->merge.heap;
    for (size_t i = 0; trace->source->is_spool && i < merging->count; i++)
        offset = wtri_min(offset, wtri_lane_offset(wtri_heap_items(merging)[i]));
    wtri_source_release(trace->source, offset);
}

static int take_checkpoint(struct trace *trace, struct wtri_cursor body, uint64_t offset)
{
    struct merge *const merge = &trace->merge;
    struct wtri_checkpoint checkpoint;
    if (!wtri_checkpoint_decode(body, &checkpoint))
        return -EBADMSG;
    if (!wtri_timeline_add(&merge->timeline, &checkpoint, heap))
        return wtri_source_errno(trace->source, -ENOMEM);
    if (trace->scanner.backward) {
        /* Waiting for the sync point too means that every record has both of its neighbours. */
        merge->limit = wtri_max(checkpoint.high, checkpoint.sync.ticks);
        return 0;
    }
    merge->limit = checkpoint.watermark;
    if (merge->counts_are_known && checkpoint.records + checkpoint.lost != merge->records) {
        wtri_source_notice(trace->source, WTR_DAMAGE,
                           "%" PRIu64 " records and losses were written before offset %" PRIu64
                           ", but %" PRIu64 " are there",
                           checkpoint.records + checkpoint.lost, offset, merge->records);
        merge->counts_are_known = false;
    }
    release_spool(trace, offset);
    return 0;
}

static int take_block(struct trace *trace, const struct wtri_block *block, uint64_t offset)
{
    uint64_t previous;
    int error = 0;
    if (block->kind == WTRI_BLOCK_DATA)
        error = take_data(trace, block, offset);
    else if (block->kind == WTRI_BLOCK_CATALOG)
        error = take_catalog(trace, block->body, &previous);
    else if (block->kind == WTRI_BLOCK_CHECKPOINT || block->kind == WTRI_BLOCK_END)
        error = take_checkpoint(trace, block->body, offset);
    if (error != -EBADMSG)
        return error;
    wtri_source_notice(trace->source, WTR_DAMAGE,
                       "impossible content at offset %" PRIu64 ": %" PRIu32 " bytes skipped",
                       offset, block->length);
    trace->merge.counts_are_known = false;
    return 0;
}

/* The writer notes this last, so a forward reader looks at the end. */
static int take_unwritten(struct trace *trace)
{
    struct wtri_header header = {0};
    struct wtri_source *last = trace->source;
    while (last->sequel)
        last = last->sequel;
    if (wtri_source_header(last, &header) != 0 || header.unwritten == 0)
        return trace->source->error;
    const struct wtri_part part = {.chunk = {
                                       .thread.pid = header.pid,
                                       .ring = WTRI_RING_UNWRITTEN,
                                       .record = header.unwritten,
                                       .lost = header.unwritten,
                                       .first_ticks = header.unwritten_ticks,
                                       .last_ticks = header.unwritten_ticks,
                                   }};
    return add_part(trace, &part);
}

static void note_unfinished(const struct trace *trace)
{
    if (!trace->merge.is_finished)
        wtri_source_notice(trace->source, WTR_NOTE, "unfinished: %s",
                           wtri_source_has_writer(trace->source)
                               ? "it is still being written"
                               : "its writer did not get to end it");
}

static int scan_block(struct trace *trace)
{
    struct merge *const merge = &trace->merge;
    const bool backward = trace->scanner.backward;
    struct wtri_block block = {0};
    uint64_t offset = 0;
    const int result = wtri_scan(&trace->scanner, &block, &offset);
    if (result < 0)
        return result;
    if (result > 0 || trace->scanner.skipped) /* damage at the end has had its own message */
        merge->is_finished = result > 0 ? block.kind == WTRI_BLOCK_END : true;
    merge->counts_are_known &= !trace->scanner.skipped;
    if (backward ? merge->blocks++ == 0 && !trace->scanner.skipped : result == 0)
        note_unfinished(trace);
    if (result > 0)
        return take_block(trace, &block, offset);
    merge->is_scanned = true;
    return backward ? 0 : take_unwritten(trace);
}

static bool is_ready(const struct trace *trace, struct wtri_lane *lane)
{
    const struct merge *const merge = &trace->merge;
    if (merge->is_scanned)
        return true;
    if (!trace->scanner.backward)
        return lane->key.ticks < merge->limit;
    return lane->key.ticks > merge->limit && (lane->walk.left > 0 || wtri_lane_is_gathered(lane));
}

/* Puts the lane on top where its next record belongs. */
static void reorder(struct trace *trace, struct wtri_lane *lane)
{
    struct merge *const merge = &trace->merge;
    if (WTRI_LIKELY(lane->walk.left > 0)) {
        lane->key.ticks = lane->walk.ticks;
    } else {
        wtri_timeline_pass(&merge->timeline, lane->key.ticks);
        lane->is_merging = wtri_lane_unload(lane, trace->scanner.backward);
    }
    if (lane->is_merging)
        wtri_heap_sink(&merge->heap, lane_less);
    else
        wtri_heap_pop(&merge->heap, lane_less);
}

static struct place place_of_next(const struct wtri_lane *lane)
{
    const uint64_t number = lane->run_record + lane->walk.item - lane->run.first_record;
    return (struct place){lane->key, 2 * (number + 1) + (lane->walk.item < lane->run.first_record),
                          true};
}

static bool is_skipped(struct trace *trace, const struct wtri_lane *lane)
{
    const struct place place = place_of_next(lane);
    const struct place *const last = &trace->skip_upto;
    trace->skip_upto.is_set = wtri_key_less(&place.key, &last->key) ||
                              (!wtri_key_less(&last->key, &place.key) && place.rank <= last->rank);
    return trace->skip_upto.is_set;
}

static void note_unknown(struct trace *trace, const wtr_record *record)
{
    if (!trace->merge.knows_of_unknown)
        wtri_source_notice(trace->source, WTR_DAMAGE,
                           "tracepoint %" PRIu32
                           " is not in the catalog; such records are shown as wtr.unknown",
                           record->id);
    trace->merge.knows_of_unknown = true;
}

static int finish(struct trace *trace)
{
    uint64_t partial = 0;
    for (uint32_t i = 0; i < trace->merge.lanes.capacity; i++) {
        struct wtri_lane *const lane = trace->merge.lanes.slots[i].value;
        if (lane) {
            partial += !trace->scanner.backward && lane->wrap.bytes.size > 0;
            lane->wrap.bytes.size = 0;
        }
    }
    if (partial > 0)
        wtri_source_notice(trace->source, WTR_NOTE,
                           "it ends inside a record of %" PRIu64 " thread%s", partial,
                           partial == 1 ? "" : "s");
    trace->latest.is_set = false;
    return 0;
}

static int load(struct trace *trace, struct wtri_lane *lane)
{
    const bool is_wanted = !trace->skip_upto.is_set || lane->key.ticks > trace->skip_upto.key.ticks;
    const int error = wtri_lane_load(lane, trace->scanner.backward, trace->source);
    if (!error && lane->run.start_missing && is_wanted)
        wtri_source_notice(trace->source, WTR_NOTE,
                           "a record of stream %" PRIu64 " is left out: its start is not there",
                           lane->key.stream);
    return error;
}

/* The lane on top stays there while its ticks, complemented when going backward, are below this. */
static uint64_t lead_of_top(const struct trace *trace)
{
    const struct merge *const merge = &trace->merge;
    const uint64_t flip = trace->scanner.backward ? UINT64_MAX : 0;
    uint64_t lead = merge->is_scanned ? UINT64_MAX : merge->limit ^ flip;
    for (size_t i = 1; i < wtri_min(merge->heap.count, 3); i++) {
        const struct wtri_lane *const rival = wtri_heap_items(&merge->heap)[i];
        lead = wtri_min(lead, rival->key.ticks ^ flip);
    }
    return lead;
}

/* Takes the next record of the lane on top, and those after it that need no look at the heap. */
static int take_records(struct trace *trace, struct wtri_lane *lane, wtr_record *records, int room)
{
    const uint64_t flip = trace->scanner.backward ? UINT64_MAX : 0;
    const uint64_t lead = lead_of_top(trace);
    struct wtri_walk walk = lane->walk;
    int count = 0;
    trace->latest = place_of_next(lane);
    do {
        wtr_record *const record = &records[count++];
        wtri_walk_take(&walk, &lane->run, &trace->catalog, record);
        record->time = wtri_timeline_time(&trace->merge.timeline, record->ticks);
        if (WTRI_UNLIKELY(record->tracepoint == &wtri_unknown_tracepoint))
            note_unknown(trace, record);
    } while (count < room && walk.left > 0 && (walk.ticks ^ flip) < lead);
    lane->walk = walk;
    return count;
}

static int next(struct wtri_input *input, wtr_record *records, int room)
{
    struct trace *const trace = (struct trace *)input;
    struct merge *const merge = &trace->merge;
    for (int count = 0;;) {
        /* The records point into their lanes' payloads, so a batch ends before one is unloaded. */
        if (count > 0 && (count == room || merge->current->walk.left == 0))
            return count;
        if (merge->current)
            reorder(trace, merge->current);
        merge->current = NULL;
        struct wtri_lane *const lane = wtri_heap_top(&merge->heap);
        const bool ready = lane && is_ready(trace, lane);
        int error = 0;
        if (WTRI_LIKELY(ready && lane->walk.left > 0)) {
            if (WTRI_UNLIKELY(trace->skip_upto.is_set) && is_skipped(trace, lane))
                take_records(trace, lane, records, 1);
            else
                count += take_records(trace, lane, records + count, room - count);
        } else if (count > 0) {
            return count;
        } else if (ready) {
            error = load(trace, lane);
        } else if (merge->is_scanned) {
            return finish(trace);
        } else {
            error = scan_block(trace);
        }
        if (error)
            return error;
        merge->current = ready ? lane : NULL;
    }
}

/* Returns 1 if the chain from the last checkpoint leads to the first catalog block. */
static int follow_catalog_chain(struct trace *trace, struct wtri_scanner scanner)
{
    struct wtri_checkpoint checkpoint = {0};
    struct wtri_block block = {0};
    uint64_t offset = 0;
    int result;
    while ((result = wtri_scan(&scanner, &block, &offset)) > 0 &&
           block.kind != WTRI_BLOCK_CATALOG) {
        if (block.kind != WTRI_BLOCK_CHECKPOINT && block.kind != WTRI_BLOCK_END)
            continue;
        if (!wtri_checkpoint_decode(block.body, &checkpoint))
            return 0;
        break;
    }
    const uint64_t base = wtri_source_file_base(trace->source, offset);
    offset = block.kind == WTRI_BLOCK_CATALOG ? offset - base : checkpoint.catalog_offset;
    while (result > 0 && offset != 0) {
        uint64_t previous;
        if ((result = wtri_scan_at(&scanner, base + offset, &block)) <= 0)
            break;
        if (block.kind != WTRI_BLOCK_CATALOG)
            return 0;
        const int error = take_catalog(trace, block.body, &previous);
        if (error || previous >= offset)
            return error == -EBADMSG ? 0 : error;
        offset = previous;
    }
    return result;
}

static int load_catalog(struct trace *trace)
{
    struct wtri_scanner scanner = trace->scanner;
    int result = follow_catalog_chain(trace, scanner);
    if (result != 0)
        return result < 0 ? result : 0;
    scanner.backward = false;
    scanner.offset = scanner.first;
    struct wtri_block block = {0};
    for (uint64_t offset = 0; (result = wtri_scan(&scanner, &block, &offset)) > 0;)
        if (block.kind == WTRI_BLOCK_CATALOG && (result = take_block(trace, &block, offset)) != 0)
            break;
    return result;
}

static void free_merge(struct merge *merge)
{
    for (uint32_t i = 0; i < merge->lanes.capacity; i++)
        if (merge->lanes.slots[i].value)
            wtri_lane_free(merge->lanes.slots[i].value);
    wtri_map_free(&merge->lanes, heap);
    wtri_buffer_free(&merge->heap.storage, heap);
    wtri_buffer_free(&merge->timeline.points.items, heap);
}

/* The backward scan has passed all blocks of the newer records, so the forward one starts there. */
static int turn(struct wtri_input *input)
{
    struct trace *const trace = (struct trace *)input;
    const struct wtri_timeline old = trace->merge.timeline;
    free_merge(&trace->merge);
    trace->merge = (struct merge){.timeline = {.origin = old.origin, .latest = old.latest}};
    trace->scanner.backward = false;
    trace->skip_upto = trace->latest;
    trace->source->produce = trace->produce;
    return 0;
}

static const struct wtri_catalog *catalog(const struct wtri_input *input)
{
    return &((const struct trace *)input)->catalog;
}

static void close_trace(struct wtri_input *input)
{
    struct trace *const trace = (struct trace *)input;
    free_merge(&trace->merge);
    wtri_map_free(&trace->catalog.by_id, heap);
    free(trace);
}

/* Blocks repeat all that matters of the header, so a trace without one is still read. */
static int rescue(struct trace *trace, bool has_magic)
{
    struct wtri_source *const source = trace->source;
    struct wtri_block block;
    int result = 0;
    uint64_t offset = 0;
    for (; result == 0 && offset < RESCUE_SIZE &&
           wtri_source_need(source, offset + WTRI_FRAME_SIZE) > 0;
         offset += result == 0)
        result = wtri_scan_at(&trace->scanner, offset, &block);
    if (source->error)
        return source->error;
    if (result <= 0 && !has_magic)
        return wtri_source_fail(source, -EBADMSG, "%s",
                                source->size == 0 ? "it is empty"
                                                  : "not a trace, ring file or core file");
    trace->scanner.first = result > 0 ? offset : wtri_min(source->size, WTRI_HEADER_SIZE);
    wtri_source_notice(source, WTR_DAMAGE, "damaged header at offset 0: %" PRIu64 " bytes skipped",
                       trace->scanner.first);
    return 0;
}

static int take_header(struct trace *trace)
{
    struct wtri_header header = {0};
    const int error = wtri_source_header(trace->source, &header);
    if (error == -ENOTSUP)
        return wtri_source_fail(trace->source, error,
                                "trace format version %" PRIu32
                                " needs a newer wraptrace; this one reads up to version %d",
                                header.version, WTRI_FORMAT_VERSION);
    if (error == -ENOMSG || error == -EBADMSG)
        return rescue(trace, error == -EBADMSG);
    trace->scanner.first = WTRI_HEADER_SIZE;
    trace->input.origin.header = header;
    trace->scanner.trace = header.trace;
    trace->scanner.knows_trace = trace->merge.counts_are_known = true;
    trace->merge.timeline.origin = header.origin;
    trace->merge.records = header.earlier;
    if (header.earlier > 0)
        wtri_source_notice(
            trace->source, WTR_NOTE,
            "%" PRIu64
            " earlier records are in older generations, or were dropped for the size limit",
            header.earlier);
    return error;
}

static int start_backward(struct trace *trace)
{
    struct wtri_source *const source = trace->source;
    /* What is followed has no end to wait for, and is taken as it is now. */
    int error = source->follow ? 0 : wtri_source_need(source, UINT64_MAX);
    if (error < 0)
        return error;
    trace->produce = source->produce;
    source->produce = NULL;
    trace->scanner.backward = trace->merge.heap.reversed = trace->merge.timeline.backward = true;
    trace->scanner.offset = source->size;
    trace->merge.limit = UINT64_MAX;
    source->notices->muted++;
    error = load_catalog(trace);
    source->notices->muted--;
    return error ? error : take_unwritten(trace);
}

int wtri_trace_open(struct wtri_source *source, bool backward, struct wtri_input **out)
{
    static const struct wtri_input_ops ops = {next, turn, catalog, close_trace};
    struct trace *const trace = calloc(1, sizeof *trace);
    if (!trace)
        return wtri_source_errno(source, -ENOMEM);
    trace->input = (struct wtri_input){&ops, {.timeline = &trace->merge.timeline}};
    trace->source = trace->scanner.source = source;
    int error = take_header(trace);
    trace->scanner.offset = trace->scanner.first;
    if (!error && backward)
        error = start_backward(trace);
    if (error)
        close_trace(&trace->input);
    else
        *out = &trace->input;
    return error;
}
