/*
 * The fast paths: a short record that fits the open buffer, on an attached thread. They take no
 * lock, make no atomic read-modify-write and no system call. Anything else, and any doubt, goes to
 * wtri_write_record before a byte is committed.
 */
#include "configure.h"
#include "process.h"

#include <wraptrace/site.h>

#define INLINE static inline __attribute__((always_inline))

INLINE struct wtri_writer *begin(void)
{
    if (WTRI_UNLIKELY(wtri_local.fast_generation != WTRI_GET(wtri_process.generation)))
        return NULL;
    struct wtri_writer *const writer = wtri_local.writers[0];
    if (WTRI_UNLIKELY(WTRI_GET(writer->busy)))
        return NULL;
    wtri_writer_begin(writer);
    return writer;
}

/* One comparison finds a clock that went back, a delta beyond 32 bits and upkeep that is due. */
INLINE bool commit(struct wtri_writer *writer, uint8_t *trailer_at, uint64_t trailer, uint64_t step)
{
    const uint64_t now = wtri_counter();
    const uint64_t delta = now - writer->ticks;
    if (WTRI_UNLIKELY(delta >= writer->deadline - writer->ticks))
        return false;
    wtri_store(trailer_at, trailer | delta, 8);
    writer->ticks = now;
    writer->commit += step;
    WTRI_RELEASE(writer->slot->commit, writer->commit); /* [D] */
    wtri_writer_end(writer);
    return true;
}

/* Where the record starts, if `length` bytes are free there. */
INLINE bool reserve(const struct wtri_writer *writer, uint32_t length, uint8_t **at)
{
    const uint32_t offset = (uint32_t)writer->commit;
    *at = writer->buffer + offset;
    return WTRI_LIKELY(offset + length <= writer->fast_size);
}

/* Every word is stored as 8 bytes, and what follows overwrites the excess of a 4-byte one. */
INLINE bool write_words(struct wtri_writer *writer, const struct wtri_point *point,
                        const uint64_t *words)
{
    uint8_t *at;
    if (!reserve(writer, (uint32_t)point->commit_step, &at))
        return false;
    for (size_t i = 0; i < point->op_count; i++) {
        wtri_store(at, words[i], 8);
        at += point->ops[i].kind;
    }
    return commit(writer, at, point->trailer, point->commit_step);
}

/* Packs in one pass, into room for the longest short record and all the words after a string. */
INLINE bool write_bytes(struct wtri_writer *writer, const struct wtri_point *point,
                        const uint64_t *words)
{
    const size_t args_max = WTRI_GET(wtri_limits.short_record) - WTRI_SHORT_TRAILER;
    uint8_t *start;
    if (!reserve(writer, WTRI_SHORT_RECORD_MAX + point->args_size, &start))
        return false;
    size_t used = 0;
    const struct wtri_op *const end = point->ops + point->op_count;
    for (const struct wtri_op *op = point->ops; op < end; op++, words++) {
        if (op->kind <= WTRI_OP_WORD8) {
            wtri_store(start + used, *words, 8);
            used += (size_t)op->kind;
            continue;
        }
        const bool is_blob = op->kind == WTRI_OP_BLOB;
        const char *const bytes = wtri_word_pointer(is_blob ? *++words : *words);
        if (WTRI_UNLIKELY(!bytes))
            return false;
        const size_t size =
            is_blob ? words[-1] : strnlen(bytes, wtri_string_bound(op, words, args_max));
        if (WTRI_UNLIKELY(size >= args_max || used + size >= args_max))
            return false;
        start[used] = (uint8_t)size;
        wtri_copy(start + used + 1, bytes, size);
        used += 1 + size;
    }
    const uint32_t length = (uint32_t)used + WTRI_SHORT_TRAILER;
    return used <= args_max &&
           commit(writer, start + used, point->trailer | wtri_trailer_word(0, length),
                  WTRI_COMMIT_RECORD + length);
}

void wtr_site_emit(const wtr_site *site, const uint64_t *words)
{
    const struct wtri_point *const point = site->point;
    const unsigned path = WTRI_GET(point->path);
    struct wtri_writer *const writer = path == WTRI_PATH_GENERAL ? NULL : begin();
    if (WTRI_LIKELY(writer)) {
        if (path == WTRI_PATH_BYTES ? write_bytes(writer, point, words)
                                    : write_words(writer, point, words))
            return;
        wtri_writer_end(writer);
    }
    wtri_write_record(point, words);
}

/* Out of line, so that the array costs wtr_site_emit4 no stack frame. */
__attribute__((noinline)) static void emit_spilled(const wtr_site *site, uint64_t a, uint64_t b,
                                                   uint64_t c, uint64_t d)
{
    const uint64_t words[] = {a, b, c, d};
    wtr_site_emit(site, words);
}

void wtr_site_emit4(const wtr_site *site, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    const struct wtri_point *const point = site->point;
    struct wtri_writer *const writer =
        WTRI_LIKELY(WTRI_GET(point->path) == WTRI_PATH_WORDS) ? begin() : NULL;
    if (WTRI_LIKELY(writer)) {
        uint8_t *at;
        if (reserve(writer, (uint32_t)point->commit_step, &at)) {
            /* No branch on the count: unused words land where the trailer is about to go. */
            wtri_store(at, a, 8);
            wtri_store(at + point->offsets[1], b, 8);
            wtri_store(at + point->offsets[2], c, 8);
            wtri_store(at + point->offsets[3], d, 8);
            if (commit(writer, at + point->args_size, point->trailer, point->commit_step))
                return;
        }
        wtri_writer_end(writer);
    }
    emit_spilled(site, a, b, c, d);
}
