#include "core/walk.h"

#include <errno.h>

/* A buffer that one large record has grown beyond this is not kept for the next. */
enum {
    KEPT_CAPACITY_MAX = 256 << 10
};

static void empty(struct wtri_buffer *buffer, const struct wtri_allocator *allocator)
{
    if (buffer->capacity > KEPT_CAPACITY_MAX)
        wtri_buffer_free(buffer, allocator);
    buffer->size = 0;
}

int wtri_wrap_keep(struct wtri_wrap *wrap, const struct wtri_chunk *chunk, const uint8_t *tail,
                   const struct wtri_allocator *allocator)
{
    const bool continues = chunk->count == 0 && chunk->carried > 0;
    if (!continues || !wtri_wrap_leads_to(wrap, chunk)) {
        empty(&wrap->bytes, allocator);
        if (continues)
            return 0;
    }
    wrap->stream = chunk->thread.stream;
    wrap->record = chunk->record + chunk->count;
    return wtri_buffer_append(&wrap->bytes, tail, chunk->tail, allocator) ? 0 : -ENOMEM;
}

static int join(struct wtri_run *run, const struct wtri_chunk *chunk, const uint8_t *payload,
                struct wtri_wrap *wrap, const struct wtri_allocator *allocator)
{
    if (!wtri_buffer_append(&wrap->bytes, payload, chunk->head, allocator))
        return -ENOMEM;
    const struct wtri_buffer spare = run->joined;
    run->joined = wrap->bytes;
    wrap->bytes = spare;
    struct wtri_trailer trailer;
    const bool decoded = wtri_trailer_decode(run->joined.bytes, run->joined.size, &trailer);
    return decoded && trailer.length == run->joined.size ? 0 : -EBADMSG;
}

/* The backward walk. It notes where each whole record ends, and sets the first one's ticks. */
static int find_whole(struct wtri_run *run, const struct wtri_chunk *chunk, uint32_t count)
{
    size_t end = chunk->size - chunk->head - chunk->tail;
    uint64_t elapsed = chunk->last_ticks - chunk->first_ticks;
    for (uint32_t i = count; i-- > 0;) {
        struct wtri_trailer trailer;
        if (!wtri_trailer_decode(run->whole, end, &trailer))
            return -EBADMSG;
        wtri_store(run->ends.bytes + (size_t)4 * i, end, 4);
        end -= trailer.length;
        if (i == 0)
            run->first_ticks = chunk->first_ticks + elapsed;
        if ((i > 0 || chunk->head > 0) && __builtin_sub_overflow(elapsed, trailer.delta, &elapsed))
            return -EBADMSG;
    }
    return end == 0 && elapsed == 0 ? 0 : -EBADMSG;
}

int wtri_run_open(struct wtri_run *run, const struct wtri_chunk *chunk, const uint8_t *payload,
                  struct wtri_wrap *wrap, const struct wtri_allocator *allocator)
{
    const bool joins = chunk->head > 0 && wtri_wrap_leads_to(wrap, chunk);
    const uint32_t whole_count = chunk->count - (chunk->head > 0);
    empty(&run->joined, allocator);
    run->count = 0;
    run->thread = chunk->thread;
    run->lost = chunk->lost;
    run->lost_ticks = run->first_ticks = chunk->first_ticks;
    run->last_ticks = chunk->last_ticks;
    run->whole = payload + chunk->head;
    run->start_missing = chunk->head > 0 && !joins;
    if (!wtri_buffer_reserve(&run->ends, (size_t)4 * whole_count, allocator))
        return -ENOMEM;
    int error = find_whole(run, chunk, whole_count);
    if (!error && joins) {
        error = join(run, chunk, payload, wrap, allocator);
        run->first_ticks = chunk->first_ticks;
    }
    if (error)
        return error;
    run->first_record = chunk->lost > 0;
    run->first_whole = run->first_record + joins;
    run->count = run->first_whole + whole_count;
    return 0;
}

void wtri_run_free(struct wtri_run *run, const struct wtri_allocator *allocator)
{
    wtri_buffer_free(&run->joined, allocator);
    wtri_buffer_free(&run->ends, allocator);
    run->count = 0;
}
