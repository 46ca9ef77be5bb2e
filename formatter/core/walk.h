/*
 * From chunks to records. A wrap buffer collects the parts of a record that crosses chunks; a run
 * is the records that end in one chunk, found by walking backward along their trailing lengths.
 */
#ifndef WTRI_WALK_H
#define WTRI_WALK_H

#include "core/block.h"

struct wtri_wrap {
    struct wtri_buffer bytes;
    uint64_t stream, record; /* whose bytes they are */
};

/* Whether the wrap buffer holds all the earlier parts of the record that continues in `chunk`. */
static inline bool wtri_wrap_leads_to(const struct wtri_wrap *wrap, const struct wtri_chunk *chunk)
{
    return wrap->bytes.size == chunk->carried && wrap->record == chunk->record &&
           wrap->stream == chunk->thread.stream;
}

/* Takes the chunk's tail, the `chunk->tail` bytes at `tail`. Returns 0 or -ENOMEM. */
int wtri_wrap_keep(struct wtri_wrap *wrap, const struct wtri_chunk *chunk, const uint8_t *tail,
                   const struct wtri_allocator *allocator);

/* Its items are, oldest first: a loss notice, a record joined from its parts, whole records. */
struct wtri_run {
    struct wtri_thread thread;
    uint64_t lost, lost_ticks;
    struct wtri_buffer joined;
    const uint8_t *whole;
    struct wtri_buffer ends;                   /* a uint32_t for each whole record: where it ends */
    uint32_t first_record, first_whole, count; /* item numbers */
    uint64_t first_ticks, last_ticks;
    bool start_missing; /* a record ends here whose earlier parts did not come */
};

/*
 * Finds the records in `payload`, which it borrows. A record that ends here is taken out of `wrap`;
 * the tail is left for wtri_wrap_keep. Returns 0, -ENOMEM, or -EBADMSG if lengths or times do not
 * add up. After a failure the run is empty.
 */
int wtri_run_open(struct wtri_run *run, const struct wtri_chunk *chunk, const uint8_t *payload,
                  struct wtri_wrap *wrap, const struct wtri_allocator *allocator);

void wtri_run_free(struct wtri_run *run, const struct wtri_allocator *allocator);

/* A place in a run. */
struct wtri_walk {
    uint32_t left;
    uint32_t item;
    uint64_t ticks; /* of `item` */
    bool backward;
    struct wtri_trailer trailer; /* of `item`, unless it is the notice */
    const uint8_t *end;
};

static inline void wtri_walk_load(struct wtri_walk *walk, const struct wtri_run *run)
{
    const uint8_t *bytes = run->joined.bytes;
    size_t size = run->joined.size;
    if (WTRI_LIKELY(walk->item >= run->first_whole)) {
        bytes = run->whole;
        size = wtri_load(run->ends.bytes + (size_t)4 * (walk->item - run->first_whole), 4);
    } else if (walk->item < run->first_record) {
        walk->ticks = run->lost_ticks;
        return;
    }
    wtri_trailer_decode(bytes, size, &walk->trailer);
    walk->end = bytes + size;
}

static inline struct wtri_walk wtri_walk_start(const struct wtri_run *run, bool backward)
{
    struct wtri_walk walk = {.left = run->count, .backward = backward};
    if (walk.left > 0) {
        walk.item = backward ? run->count - 1 : 0;
        walk.ticks = backward ? run->last_ticks : run->first_ticks;
        wtri_walk_load(&walk, run);
    }
    return walk;
}

/* Fills in all but the wall time and steps on. There must be an item left. */
static inline void wtri_walk_take(struct wtri_walk *walk, const struct wtri_run *run,
                                  const struct wtri_catalog *catalog, wtr_record *record)
{
    const struct wtri_trailer *const trailer = &walk->trailer;
    *record = (wtr_record){.thread = &run->thread, .ticks = walk->ticks};
    if (WTRI_UNLIKELY(walk->item < run->first_record)) {
        record->tracepoint = &wtri_lost_tracepoint;
        record->lost = run->lost;
    } else {
        record->tracepoint = wtri_catalog_find(catalog, trailer->id);
        record->args = walk->end - trailer->length;
        record->args_size = trailer->args_size;
        record->id = trailer->id;
        record->cut = trailer->cut;
    }
    if (--walk->left == 0)
        return;
    if (walk->backward) {
        walk->ticks -= trailer->delta;
        walk->item--;
        wtri_walk_load(walk, run);
    } else {
        walk->item++;
        wtri_walk_load(walk, run);
        walk->ticks =
            walk->item == run->first_record ? run->first_ticks : walk->ticks + trailer->delta;
    }
}

#endif
