/*
 * Merges the rings of a trace file by time.
 *
 * The scan puts each data block into its ring's queue, and a min-heap orders the queues by their
 * next record. That record may be given once a checkpoint promises that no unscanned block has an
 * earlier one: going forward by its watermark, going backward by its high mark. The scan runs only
 * that far ahead, which bounds memory.
 */
#include "wtr/follow.h"
#include "wtr/trace.h"

#include <errno.h>
#include <inttypes.h>

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static bool queue_less(const void *a, const void *b)
{
    return wtri_merge_key_less(&((const struct wtri_chunk_queue *)a)->key,
                               &((const struct wtri_chunk_queue *)b)->key);
}

static int add_chunk(struct wtri_trace *trace, const struct wtri_stored_chunk *stored)
{
    const bool backward = trace->scanner.backward;
    struct wtri_chunk_queue *const queue = wtri_table_find_or_add(
        &trace->merge.queues, &stored->chunk.ring, sizeof stored->chunk.ring, sizeof *queue);
    if (!queue)
        return wtri_source_errno(trace->source, -ENOMEM);
    const int error = wtri_chunk_queue_add(queue, stored, backward, trace->source);
    if (error || queue->is_merging || !wtri_chunk_queue_unload(queue, backward))
        return error;
    queue->is_merging = true;
    return wtri_min_heap_push(&trace->merge.min_heap, queue, queue_less)
               ? 0
               : wtri_source_errno(trace->source, -ENOMEM);
}

static int handle_data(struct wtri_trace *trace, const struct wtri_block *block, uint64_t offset)
{
    struct wtri_stored_chunk stored = {.block_offset = offset};
    if (!wtri_chunk_decode(block, &stored.chunk))
        return -EBADMSG;
    stored.payload_offset =
        offset + block->length - WTRI_FRAME_END - wtri_stored_size(&stored.chunk);
    trace->merge.records += stored.chunk.count + stored.chunk.lost;
    return add_chunk(trace, &stored);
}

int wtri_merge_add_catalog(struct wtri_trace *trace, struct wtri_cursor body, uint64_t *previous)
{
    *previous = wtri_take(&body, 8);
    const int error = wtri_catalog_add(&trace->catalog, body, heap);
    if (error == -EFBIG)
        return wtri_source_fail(trace->source, error, "its catalog is over the limit of 16 MiB");
    return error == -ENOMEM ? wtri_source_errno(trace->source, error) : error;
}

static void release_spool(struct wtri_trace *trace, uint64_t offset)
{
    const struct wtri_min_heap *const merging = &trace->merge.min_heap;
    /* A muted pass will be repeated, and symbols/ rereads a trace that has code or mappings. */
    if (trace->source->notices->muted ||
        (trace->catalog.has_address_events && !trace->is_read_once))
        return;
    if (!wtri_source_last_file(trace->source)->is_spool)
        return;
    for (size_t i = 0; i < merging->count; i++)
        offset = wtri_min(offset, wtri_chunk_queue_offset(wtri_min_heap_items(merging)[i]));
    wtri_source_release(trace->source, offset);
}

static int handle_checkpoint(struct wtri_trace *trace, struct wtri_cursor body, uint64_t offset)
{
    struct wtri_merge *const merge = &trace->merge;
    struct wtri_checkpoint checkpoint;
    if (!wtri_checkpoint_decode(body, &checkpoint))
        return -EBADMSG;
    if (!wtri_timeline_add(&merge->timeline, &checkpoint, heap))
        return wtri_source_errno(trace->source, -ENOMEM);
    if (trace->scanner.backward) {
        /* Waiting for the sync point too gives every record a sync point on each side. */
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

int wtri_merge_add_block(struct wtri_trace *trace, const struct wtri_block *block, uint64_t offset)
{
    uint64_t previous;
    int error = 0;
    if (block->kind == WTRI_BLOCK_DATA)
        error = handle_data(trace, block, offset);
    else if (block->kind == WTRI_BLOCK_CATALOG)
        error = wtri_merge_add_catalog(trace, block->body, &previous);
    else if (block->kind == WTRI_BLOCK_CHECKPOINT || block->kind == WTRI_BLOCK_END)
        error = handle_checkpoint(trace, block->body, offset);
    if (error != -EBADMSG)
        return error;
    wtri_source_notice(trace->source, WTR_DAMAGE,
                       "impossible content at offset %" PRIu64 ": %" PRIu32 " bytes skipped",
                       offset, block->length);
    trace->merge.counts_are_known = false;
    return 0;
}

/*
 * Adds a loss notice for the records that the writer could not write. It stores their count in the
 * header when it gives up, so a forward reader calls this at the end.
 */
int wtri_merge_add_unwritten(struct wtri_trace *trace)
{
    struct wtri_header header = {0};
    if (wtri_source_header(wtri_source_last_file(trace->source), &header) != 0 ||
        header.unwritten == 0)
        return trace->source->error;
    const struct wtri_stored_chunk stored = {.chunk = {
                                                 .thread.pid = header.pid,
                                                 .ring = WTRI_RING_UNWRITTEN,
                                                 .record = header.unwritten,
                                                 .lost = header.unwritten,
                                                 .first_ticks = header.unwritten_ticks,
                                                 .last_ticks = header.unwritten_ticks,
                                             }};
    return add_chunk(trace, &stored);
}

/* Called where the scan meets the end of the source: last if forward, first if backward. */
static void check_ending(const struct wtri_trace *trace)
{
    const struct wtri_scanner *const scanner = &trace->scanner;
    const struct wtri_source *const last = wtri_source_last_file(trace->source);
    /* If the newest generation is only a header, the end block is that of the one before. */
    const bool is_complete =
        trace->merge.is_at_end_block && scanner->cut_size == 0 && last->size > WTRI_HEADER_SIZE;
    if (!is_complete && !scanner->skipped) /* damage at the end has had its own notice */
        wtri_notice_unfinished(last, scanner->cut_size);
}

/* A follower stops at the end block, even if the writer still holds the file's lock. */
static bool has_followed_to_end(const struct wtri_trace *trace)
{
    struct wtri_source *const source = trace->source;
    return source->follow && !wtri_source_last_file(source)->is_spool && !trace->scanner.backward &&
           trace->merge.is_at_end_block && trace->scanner.offset == source->size;
}

static int scan_block(struct wtri_trace *trace)
{
    struct wtri_merge *const merge = &trace->merge;
    const bool backward = trace->scanner.backward;
    struct wtri_block block = {0};
    uint64_t offset = 0;
    const int result = has_followed_to_end(trace) ? 0 : wtri_scan(&trace->scanner, &block, &offset);
    if (result < 0)
        return result;
    const int has_more = result == 0 && !backward ? wtri_follow_generations(trace->source) : 0;
    if (has_more != 0)
        return has_more < 0 ? has_more : 0;
    if (result > 0)
        merge->is_at_end_block = block.kind == WTRI_BLOCK_END;
    merge->counts_are_known &= !trace->scanner.skipped;
    if (backward ? merge->blocks++ == 0 : result == 0)
        check_ending(trace);
    if (result > 0)
        return wtri_merge_add_block(trace, &block, offset);
    merge->is_scanned = true;
    return backward ? 0 : wtri_merge_add_unwritten(trace);
}

static bool is_ready(const struct wtri_trace *trace, struct wtri_chunk_queue *queue)
{
    const struct wtri_merge *const merge = &trace->merge;
    if (merge->is_scanned)
        return true;
    if (!trace->scanner.backward)
        return queue->key.ticks < merge->limit;
    return queue->key.ticks > merge->limit &&
           (queue->walk.left > 0 || wtri_chunk_queue_has_record_start(queue));
}

/* Moves the top queue to where its next record belongs in the min-heap. */
static void resort_top(struct wtri_trace *trace, struct wtri_chunk_queue *queue)
{
    struct wtri_merge *const merge = &trace->merge;
    if (WTRI_LIKELY(queue->walk.left > 0)) {
        queue->key.ticks = queue->walk.ticks;
    } else {
        wtri_timeline_pass(&merge->timeline, queue->key.ticks);
        queue->is_merging = wtri_chunk_queue_unload(queue, trace->scanner.backward);
    }
    if (queue->is_merging)
        wtri_min_heap_sink(&merge->min_heap, queue_less);
    else
        wtri_min_heap_pop(&merge->min_heap, queue_less);
}

static struct wtri_merge_position next_position(const struct wtri_chunk_queue *queue)
{
    const uint64_t number = queue->run_record + queue->walk.item - queue->run.first_record;
    return (struct wtri_merge_position){
        queue->key, 2 * (number + 1) + (queue->walk.item < queue->run.first_record), true};
}

static bool is_before_turn(struct wtri_trace *trace, const struct wtri_chunk_queue *queue)
{
    const struct wtri_merge_position position = next_position(queue);
    const struct wtri_merge_position *const last = &trace->skip_upto;
    trace->skip_upto.is_set =
        wtri_merge_key_less(&position.key, &last->key) ||
        (!wtri_merge_key_less(&last->key, &position.key) && position.rank <= last->rank);
    return trace->skip_upto.is_set;
}

static void note_unknown(struct wtri_trace *trace, const wtr_record *record)
{
    if (!trace->merge.has_reported_unknown)
        wtri_source_notice(trace->source, WTR_DAMAGE,
                           "tracepoint %" PRIu32
                           " is not in the catalog; such records are shown as wtr.unknown",
                           record->id);
    trace->merge.has_reported_unknown = true;
}

static int finish(struct wtri_trace *trace)
{
    uint64_t partial = 0;
    for (struct wtri_chunk_queue *queue = wtri_table_first(&trace->merge.queues); queue;
         queue = wtri_table_next(queue)) {
        partial += !trace->scanner.backward && queue->carry.bytes.size > 0;
        queue->carry.bytes.size = 0;
    }
    if (partial > 0)
        wtri_source_notice(trace->source, WTR_NOTE,
                           "it ends inside a record of %" PRIu64 " thread%s", partial,
                           partial == 1 ? "" : "s");
    trace->latest.is_set = false;
    return 0;
}

static bool is_before_since(struct wtri_trace *trace, uint64_t ticks)
{
    return trace->slice && wtri_timeline_time(&trace->merge.timeline, ticks) < trace->slice->since;
}

/*
 * Whether the chunk need not be decoded. A time counts only once the sync points on both sides of
 * it have been scanned.
 */
static bool is_outside_slice(struct wtri_trace *trace, const struct wtri_chunk *chunk)
{
    struct wtri_merge *const merge = &trace->merge;
    if (!wtri_slice_has_thread(trace->slice, &chunk->thread))
        return true;
    if (!trace->scanner.backward)
        return is_before_since(trace, chunk->last_ticks);
    return (merge->is_scanned || chunk->first_ticks > merge->limit) &&
           wtri_timeline_time(&merge->timeline, chunk->first_ticks) > trace->slice->until;
}

static int load(struct wtri_trace *trace, struct wtri_chunk_queue *queue)
{
    if (trace->slice && is_outside_slice(trace, wtri_chunk_queue_peek(queue)))
        return wtri_chunk_queue_skip(queue, trace->scanner.backward, trace->source);
    const bool is_wanted =
        (!trace->skip_upto.is_set || queue->key.ticks > trace->skip_upto.key.ticks) &&
        !is_before_since(trace, queue->key.ticks);
    const int error = wtri_chunk_queue_load(queue, trace->scanner.backward, trace->source);
    if (!error && queue->run.start_missing && is_wanted)
        wtri_source_notice(trace->source, WTR_NOTE,
                           "a record of stream %" PRIu64 " is left out: its start is not there",
                           queue->key.stream);
    return error;
}

/*
 * The ticks up to which the top queue stays on top: the nearer of the scan's limit and the next
 * record of any other queue. Going backward, ticks are complemented.
 */
static uint64_t top_limit(const struct wtri_trace *trace)
{
    const struct wtri_merge *const merge = &trace->merge;
    const uint64_t flip = trace->scanner.backward ? UINT64_MAX : 0;
    uint64_t ticks_limit = merge->is_scanned ? UINT64_MAX : merge->limit ^ flip;
    for (size_t i = 1; i < wtri_min(merge->min_heap.count, 3); i++) {
        const struct wtri_chunk_queue *const other = wtri_min_heap_items(&merge->min_heap)[i];
        ticks_limit = wtri_min(ticks_limit, other->key.ticks ^ flip);
    }
    return ticks_limit;
}

/* Reads the top queue's next record, and those after it that precede all other queues'. */
static int read_records(struct wtri_trace *trace, struct wtri_chunk_queue *queue,
                        wtr_record *records, int room)
{
    const uint64_t flip = trace->scanner.backward ? UINT64_MAX : 0;
    const struct wtri_decode_context context = {&trace->catalog, &trace->merge.timeline,
                                                top_limit(trace)};
    int count = 0;
    if (room == 1)
        trace->latest = next_position(queue);
    do {
        wtr_record *const first = &records[count];
        count +=
            (int)wtri_walk_next(&queue->walk, &queue->run, &context, first, (size_t)(room - count));
        if (WTRI_UNLIKELY(first->tracepoint == &wtri_unknown_tracepoint))
            note_unknown(trace, first);
    } while (count < room && queue->walk.left > 0 &&
             (queue->walk.ticks ^ flip) < context.ticks_limit);
    return count;
}

/*
 * Threads that run at once take turns every few records. This reads those one at a time, going
 * forward, and leaves the min-heap in order. It stops for read_records at a long turn.
 */
static int read_interleaved(struct wtri_trace *trace, wtr_record *records, int room)
{
    enum {
        LONG_TURN = 12
    };
    struct wtri_merge *const merge = &trace->merge;
    const struct wtri_decode_context context = {&trace->catalog, &merge->timeline,
                                                merge->is_scanned ? UINT64_MAX : merge->limit};
    wtr_record *record = records;
    const struct wtri_chunk_queue *previous = NULL;
    for (int turn = 0; record < records + room && turn < LONG_TURN; record++) {
        struct wtri_chunk_queue *const queue = wtri_min_heap_items(&merge->min_heap)[0];
        if (queue->key.ticks >= context.ticks_limit ||
            !wtri_walk_try_next(&queue->walk, &queue->run, &context, record))
            break;
        turn = queue == previous ? turn + 1 : 0;
        previous = queue;
        queue->key.ticks = queue->walk.ticks;
        wtri_min_heap_sink(&merge->min_heap, queue_less);
    }
    return (int)(record - records);
}

int wtri_merge_next(struct wtri_input *input, wtr_record *records, int room)
{
    struct wtri_trace *const trace = (struct wtri_trace *)input;
    struct wtri_merge *const merge = &trace->merge;
    for (int count = 0;;) {
        /* Records point into a queue's payload, so the batch ends before that is unloaded. */
        if (count > 0 && (count == room || merge->current->walk.left == 0))
            return count;
        if (merge->current)
            resort_top(trace, merge->current);
        merge->current = NULL;
        /* After the batch's first turn, if that ended early. */
        if (count > 0 && merge->min_heap.count > 1 && !trace->scanner.backward &&
            !trace->skip_upto.is_set &&
            (count += read_interleaved(trace, records + count, room - count)) == room)
            return count;
        struct wtri_chunk_queue *const queue = wtri_min_heap_top(&merge->min_heap);
        const bool ready = queue && is_ready(trace, queue);
        int error = 0;
        if (WTRI_LIKELY(ready && queue->walk.left > 0)) {
            if (WTRI_UNLIKELY(trace->skip_upto.is_set) && is_before_turn(trace, queue))
                read_records(trace, queue, records, 1);
            else
                count += read_records(trace, queue, records + count, room - count);
        } else if (count > 0) {
            return count;
        } else if (ready) {
            error = load(trace, queue);
        } else if (merge->is_scanned) {
            return finish(trace);
        } else {
            error = scan_block(trace);
        }
        if (error)
            return error;
        merge->current = ready ? queue : NULL;
    }
}

void wtri_merge_free(struct wtri_merge *merge)
{
    for (struct wtri_chunk_queue *queue = wtri_table_first(&merge->queues); queue;
         queue = wtri_table_next(queue))
        wtri_chunk_queue_free(queue);
    wtri_table_free(&merge->queues);
    wtri_buffer_free(&merge->min_heap.storage, heap);
    wtri_buffer_free(&merge->timeline.points.items, heap);
}
