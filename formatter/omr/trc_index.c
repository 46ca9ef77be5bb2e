#include "omr/trc_index.h"

#include "common/util/crc32c.h"
#include "omr/walk.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

/*
 * Reads the header of the file at `base`. Returns 0, -EBADMSG with `*refusal` set, or another
 * negative errno with the message set.
 */
static int read_header(struct wtri_source *source, uint64_t base, uint64_t size,
                       struct wtri_buffer *bytes, struct wtri_omr_header *header,
                       const char **refusal)
{
    uint8_t start[WTRI_OMR_HEADER_START];
    int error = wtri_source_read(source, base, start, wtri_min(size, sizeof start));
    if (error || (*refusal = wtri_omr_header_begin(start, wtri_min(size, sizeof start), header)))
        return error ? error : -EBADMSG;
    if (header->size > size) {
        *refusal = "the OMR trace is cut short inside its header";
        return -EBADMSG;
    }
    if (!wtri_buffer_reserve(bytes, header->size, heap))
        return wtri_source_errno(source, -ENOMEM);
    if (!(error = wtri_source_read(source, base, bytes->bytes, header->size)))
        wtri_omr_header_finish(bytes->bytes, header);
    return error;
}

uint64_t wtri_trc_identity(struct wtri_source *source)
{
    struct wtri_buffer bytes = {0};
    struct wtri_omr_header header;
    const char *refusal;
    const int error = read_header(source, 0, source->size, &bytes, &header, &refusal);
    wtri_buffer_free(&bytes, heap);
    if (error || header.is_damaged || (header.is_circular && header.generations == 0))
        return 0;
    const uint64_t layout =
        (uint64_t)header.buffer_size << 8 | header.pointer_size | header.is_swapped;
    return (header.start_ticks ^ (header.start_millis + (layout << 24)) * 0x9E3779B97F4A7C15U) | 1;
}

/* Returns 1 if a buffer's header starts at `offset`, 0 if not, or a negative errno. */
static int probe_buffer(struct wtri_trc_index *index, uint64_t offset, uint64_t end,
                        bool is_searching, struct wtri_omr_buffer *out)
{
    const size_t size = wtri_min(end - offset, WTRI_OMR_BUFFER_HEADER_MAX);
    const uint8_t *bytes = index->bytes.bytes;
    if (is_searching)
        bytes = wtri_source_view(index->source, offset, size, false);
    else
        wtri_source_read(index->source, offset, index->bytes.bytes, size);
    if (index->source->error)
        return index->source->error;
    if (!wtri_omr_buffer_decode(&index->header, bytes, size, out))
        return 0;
    /* When searching after damage, the fields must also be plausible. */
    const uint64_t ten_years = UINT64_C(10) * 365 * 86400 * 1000;
    return !is_searching ||
           (out->data_offset == WTRI_OMR_NAME_OFFSET + strlen(out->name) + 1 &&
            out->written_millis - index->header.start_millis < ten_years &&
            out->started >= index->header.start_ticks && out->latest >= out->started);
}

static void report_skipped(const struct wtri_trc_index *index, uint64_t start, uint64_t end,
                           bool is_last)
{
    uint64_t local = start;
    const struct wtri_source *const file = wtri_source_locate(index->source, &local);
    wtri_source_notice(file, WTR_DAMAGE, "%s at offset %" PRIu64 ": %" PRIu64 " bytes skipped",
                       is_last ? "cut short or damaged" : "damaged", local, end - start);
}

/*
 * After damage, moves `*offset` to the next buffer, or to `end`. `first` is the number of slots
 * from earlier files.
 */
static int resynchronise(struct wtri_trc_index *index, uint64_t *offset, uint64_t end, size_t first)
{
    /* If bytes were removed, the next buffer begins inside what seemed to be the previous one. */
    const struct wtri_trc_slot *const slots = (struct wtri_trc_slot *)index->slot_bytes.bytes;
    const uint64_t expected = *offset;
    const uint64_t previous = index->count > first ? slots[index->count - 1].offset : expected;
    struct wtri_omr_buffer buffer = {0};
    int result = 0;
    for (*offset = previous + 1; *offset < end; ++*offset)
        if (*offset != expected && (result = probe_buffer(index, *offset, end, true, &buffer)) != 0)
            break;
    if (*offset < expected)
        index->slot_bytes.size = --index->count * sizeof *slots;
    if (result >= 0)
        report_skipped(index, *offset < expected ? previous : expected, *offset, *offset == end);
    return result < 0 ? result : 0;
}

static int add_slot(struct wtri_trc_index *index, const struct wtri_omr_buffer *buffer,
                    uint64_t offset, uint64_t end)
{
    if (end - offset < index->header.buffer_size) {
        /* A buffer is read from the end of its last record, so without that it is all lost. */
        const bool is_usable = buffer->end_offset != 0 && buffer->end_offset <= end - offset;
        report_skipped(index, offset + (is_usable ? buffer->end_offset : 0), end, true);
        if (!is_usable)
            return 0;
    }
    const struct wtri_trc_slot slot = {.thread = buffer->thread,
                                       .started = buffer->started,
                                       .written = buffer->written,
                                       .offset = offset,
                                       .has_end = buffer->end_offset != 0};
    if (!wtri_buffer_append(&index->slot_bytes, &slot, sizeof slot, heap))
        return wtri_source_errno(index->source, -ENOMEM);
    index->count++;
    wtri_omr_rate_update(&index->rate, &index->header, buffer);
    return 0;
}

static int scan_file(struct wtri_trc_index *index, uint64_t offset, uint64_t end)
{
    const size_t first = index->count;
    int error = 0;
    while (!error && offset < end) {
        struct wtri_omr_buffer buffer = {0};
        const int result = probe_buffer(index, offset, end, false, &buffer);
        if (result <= 0) {
            error = result < 0 ? result : resynchronise(index, &offset, end, first);
            continue;
        }
        if (index->header.start_millis ==
            0) { /* the header's section with the start time is damaged */
            index->header.start_ticks = buffer.written;
            index->header.start_millis = buffer.written_millis;
        }
        error = add_slot(index, &buffer, offset, end);
        offset += index->header.buffer_size;
    }
    return error;
}

static int scan_files(struct wtri_trc_index *index)
{
    uint64_t base = 0;
    int error = 0;
    for (const struct wtri_source *file = index->source; file && !error; file = file->next_file) {
        const uint64_t size = file->next_file ? file->own_size : file->size;
        struct wtri_omr_header later;
        struct wtri_omr_header *const header = base == 0 ? &index->header : &later;
        const char *refusal = NULL;
        error = read_header(index->source, base, size,
                            base == 0 ? &index->header_bytes : &index->bytes, header, &refusal);
        if (error)
            return refusal ? wtri_source_fail(file, error, "%s", refusal) : error;
        if (header->is_damaged)
            wtri_source_notice(file, WTR_DAMAGE,
                               "damaged header at offset 0: the times and the "
                               "size of pointers may be wrong");
        error = wtri_buffer_reserve(&index->bytes, WTRI_OMR_BUFFER_HEADER_MAX, heap)
                    ? scan_file(index, base + header->size, base + size)
                    : wtri_source_errno(file, -ENOMEM);
        base += size;
    }
    return error;
}

int wtri_trc_read(struct wtri_trc_index *index, size_t slot, bool is_whole,
                  struct wtri_omr_buffer *out)
{
    const uint64_t offset = index->slots[slot].offset;
    uint64_t local = offset;
    const struct wtri_source *const file = wtri_source_locate(index->source, &local);
    const size_t size = wtri_min(is_whole ? index->header.buffer_size : WTRI_OMR_BUFFER_HEADER_MAX,
                                 (file->next_file ? file->own_size : file->size) - local);
    if (!wtri_buffer_reserve(&index->bytes, size, heap))
        return wtri_source_errno(file, -ENOMEM);
    const int error = wtri_source_read(index->source, offset, index->bytes.bytes, size);
    if (error)
        return error;
    if (!wtri_omr_buffer_decode(&index->header, index->bytes.bytes, size, out) ||
        (is_whole && wtri_max(out->end_offset, out->data_offset) > size) ||
        (out->end_offset != 0) != index->slots[slot].has_end)
        return wtri_source_fail(file, -ESTALE, "it was rewritten while it was being read");
    if (is_whole)
        out->size = (uint32_t)size;
    return 0;
}

static int compare_slots(const void *first, const void *second)
{
    const struct wtri_trc_slot *const a = first;
    const struct wtri_trc_slot *const b = second;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->started != b->started)
        return a->started < b->started ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Returns 1 if the two buffers have the same bytes, 0 if not, or a negative errno. */
static int is_repeated(struct wtri_trc_index *index, size_t earlier, size_t later)
{
    const struct wtri_trc_slot *const a = &index->slots[earlier];
    const struct wtri_trc_slot *const b = &index->slots[later];
    if (a->thread != b->thread || a->started != b->started || a->written != b->written)
        return 0;
    struct wtri_omr_buffer buffer = {0};
    int error = wtri_trc_read(index, earlier, true, &buffer);
    if (error)
        return error;
    const uint32_t checksum = wtri_crc32c(index->bytes.bytes, buffer.size);
    error = wtri_trc_read(index, later, true, &buffer);
    return error ? error : checksum == wtri_crc32c(index->bytes.bytes, buffer.size);
}

static int drop_repeats(struct wtri_trc_index *index)
{
    size_t kept = wtri_min(index->count, 1);
    for (size_t i = 1; i < index->count; i++) {
        const int result = is_repeated(index, kept - 1, i);
        if (result < 0)
            return result;
        if (result == 0)
            index->slots[kept++] = index->slots[i];
    }
    if (kept < index->count)
        wtri_source_notice(index->source, WTR_NOTE, "%zu buffers come twice, and are read once",
                           index->count - kept);
    index->count = kept;
    return 0;
}

/*
 * A header that was made before the output began says circular even for a streamed trace. Then some
 * buffer continues another, as it cannot if an id was only reused.
 */
static bool is_circular(const struct wtri_trc_index *index)
{
    for (const struct wtri_trc_slot *slot = index->slots + 1; slot < index->slots + index->count;
         slot++)
        if (slot[-1].thread == slot->thread && !wtri_omr_is_gap(slot[-1].written, slot->started))
            return false;
    return index->header.is_circular;
}

/* Finds where each thread's buffers begin and have gaps. */
static int link_slots(struct wtri_trc_index *index)
{
    index->is_circular = is_circular(index);
    for (size_t i = 0; i < index->count; i++) {
        struct wtri_trc_slot *const slot = &index->slots[i];
        slot->begins_stream = i == 0 || slot[-1].thread != slot->thread || index->is_circular;
        if (slot->begins_stream || !wtri_omr_is_gap(slot[-1].written, slot->started))
            continue;
        struct wtri_omr_buffer previous = {0};
        const int error = wtri_trc_read(index, i - 1, true, &previous);
        if (error)
            return error;
        slot->begins_stream = wtri_omr_ends_thread(&previous, index->bytes.bytes);
        slot->follows_gap = true;
        slot->follows_full = !slot->begins_stream &&
                             wtri_omr_seems_full(&index->header, &previous, index->bytes.bytes);
    }
    return 0;
}

int wtri_trc_index_build(struct wtri_trc_index *index)
{
    int error = scan_files(index);
    index->slots = (struct wtri_trc_slot *)index->slot_bytes.bytes;
    if (error || index->count == 0)
        return error;
    qsort(index->slots, index->count, sizeof *index->slots, compare_slots);
    return (error = drop_repeats(index)) ? error : link_slots(index);
}

void wtri_trc_index_free(struct wtri_trc_index *index)
{
    wtri_buffer_free(&index->header_bytes, heap);
    wtri_buffer_free(&index->slot_bytes, heap);
    wtri_buffer_free(&index->bytes, heap);
}
