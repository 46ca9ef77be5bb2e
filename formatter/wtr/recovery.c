#include "wtr/recovery.h"

#include "common/format/ring_reader.h"
#include "util/clock.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_PREFIX = 8 /* its magic and its length */
};

/* Returns 1, 0 if the input ends first, or a negative errno. */
static int read_exactly(int fd, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = read(fd, bytes + done, size - done);
        if (count <= 0)
            return count == 0 ? 0 : -errno;
        done += (size_t)count;
    }
    return 1;
}

static int write_to(const void *bytes, size_t size, void *fd)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(*(const int *)fd, (const uint8_t *)bytes + done, size - done);
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

bool wtri_trace_is_finished(int fd)
{
    uint8_t bytes[WTRI_CHECKPOINT_BLOCK_SIZE];
    struct stat status;
    struct wtri_block block;
    return fstat(fd, &status) == 0 &&
           pread(fd, bytes, sizeof bytes, status.st_size - (off_t)sizeof bytes) == sizeof bytes &&
           wtri_block_open(bytes, sizeof bytes, true, &block) == 0 && block.kind == WTRI_BLOCK_END;
}

static const struct wtri_position *position_in(const struct wtri_trace_end *end, uint32_t ring)
{
    return wtri_table_find(&end->positions, &ring, sizeof ring);
}

static int note_chunk(struct wtri_trace_end *end, const struct wtri_block *block)
{
    struct wtri_checkpoint *const totals = &end->encoder.totals;
    struct wtri_chunk chunk;
    if (!wtri_chunk_decode(block, &chunk))
        return -EBADMSG;
    struct wtri_position *const position =
        wtri_table_find_or_add(&end->positions, &chunk.ring, sizeof chunk.ring, sizeof *position);
    if (!position)
        return -ENOMEM;
    *position =
        (struct wtri_position){.record = chunk.record + chunk.count,
                               .ticks = chunk.last_ticks,
                               .carried = chunk.tail + (chunk.count == 0 ? chunk.carried : 0),
                               .chunks = chunk.sequence + 1};
    totals->records += chunk.count;
    totals->lost += chunk.lost;
    totals->high = wtri_max(totals->high, chunk.last_ticks);
    return 0;
}

static int note_block(struct wtri_trace_end *end, const uint8_t *bytes, size_t size)
{
    struct wtri_encoder *const encoder = &end->encoder;
    struct wtri_block block;
    if (wtri_block_open(bytes, size, false, &block) != 0)
        return -EBADMSG;
    end->is_finished = block.kind == WTRI_BLOCK_END;
    if (block.kind == WTRI_BLOCK_DATA)
        return note_chunk(end, &block);
    if (block.kind == WTRI_BLOCK_CHECKPOINT &&
        !wtri_checkpoint_decode(block.body, &encoder->totals))
        return -EBADMSG;
    if (block.kind == WTRI_BLOCK_CATALOG) {
        wtri_take(&block.body, 8); /* the link to the previous one */
        encoder->catalog_sent += block.body.left;
        encoder->totals.catalog_offset = encoder->offset;
    }
    return 0;
}

/* Reads the header if that is due, and else a block. Returns as read_exactly does. */
static int read_next(struct wtri_trace_end *end, int in, struct wtri_buffer *buffer)
{
    const bool is_header = end->encoder.offset == 0;
    uint8_t prefix[BLOCK_PREFIX];
    int result = read_exactly(in, prefix, sizeof prefix);
    if (result <= 0)
        return result;
    const size_t size = is_header ? WTRI_HEADER_SIZE : wtri_block_claimed_length(prefix);
    if (size == 0)
        return -EBADMSG;
    if (!wtri_buffer_reserve(buffer, size, &wtri_libc_allocator))
        return -ENOMEM;
    buffer->size = size;
    memcpy(buffer->bytes, prefix, sizeof prefix);
    if ((result = read_exactly(in, buffer->bytes + sizeof prefix, size - sizeof prefix)) <= 0)
        return result;
    const int error = is_header ? wtri_header_decode(buffer->bytes, size, &end->encoder.header)
                                : note_block(end, buffer->bytes, size);
    return error ? error : 1;
}

int wtri_trace_end_read(struct wtri_trace_end *end, int in, int out)
{
    struct wtri_buffer buffer = {0};
    int result;
    while ((result = read_next(end, in, &buffer)) > 0 &&
           (out < 0 || (result = write_to(buffer.bytes, buffer.size, &out)) == 0))
        end->encoder.offset += buffer.size;
    wtri_buffer_free(&buffer, &wtri_libc_allocator);
    return result;
}

/* Moves each of the image's positions to where the trace has left off. */
static void resume(const struct wtri_trace_end *end, struct wtri_arena_image *image)
{
    for (size_t i = 0; i < image->rings.count; i++) {
        struct wtri_image_ring *const ring = wtri_arena_image_ring(image, i);
        const struct wtri_position *const position = position_in(end, ring->view.id);
        if (position) {
            ring->position = *position;
            wtri_ring_seek(&ring->view, &ring->position);
        }
    }
    const struct wtri_position *const unrecorded = position_in(end, WTRI_RING_UNRECORDED);
    if (unrecorded)
        image->unrecorded = *unrecorded;
}

static int append_rest(struct wtri_trace_end *end, struct wtri_arena_image *image,
                       const struct wtri_crash_report *crash)
{
    struct wtri_encoder *const encoder = &end->encoder;
    struct wtri_header header;
    if (!wtri_arena_offsets_are_valid(image->arena) ||
        wtri_header_decode(image->arena->header, sizeof image->arena->header, &header) != 0)
        return -EBADMSG;
    if (encoder->offset == 0)
        encoder->header = header;
    /* A later part does not say how far the earlier ones got in the rings that it lacks. */
    if (encoder->header.origin.wall != header.origin.wall || encoder->header.part > 0 ||
        encoder->header.unwritten > 0)
        return -ENOMSG;
    wtri_arena_image_init(image, encoder);
    int error = wtri_arena_image_find_rings(image);
    resume(end, image);
    if (!error)
        error = wtri_arena_image_copy(image);
    if (!error && crash)
        error = wtri_crash_report_send(crash, image);
    return error ? error
                 : wtri_arena_image_checkpoint(image, WTRI_BLOCK_END, encoder->totals.watermark);
}

int wtri_trace_end_recover(struct wtri_trace_end *end, int arena_fd,
                           const struct wtri_crash_report *crash, int out)
{
    struct stat status;
    if (fstat(arena_fd, &status) != 0 || (size_t)status.st_size < WTRI_ARENA_ALIGNMENT)
        return -EBADMSG;
    struct wtri_arena_image image = {.size = (size_t)status.st_size,
                                     .end_wall = wtri_clock_ns(CLOCK_REALTIME)};
    if ((image.arena = mmap(NULL, image.size, PROT_READ, MAP_SHARED, arena_fd, 0)) == MAP_FAILED)
        return -errno;
    end->encoder.sink = write_to;
    end->encoder.user = &out;
    const int error = append_rest(end, &image, crash);
    end->encoder.user = NULL;
    wtri_arena_image_free(&image);
    return error;
}

void wtri_trace_end_free(struct wtri_trace_end *end)
{
    wtri_table_free(&end->positions);
    memset(end, 0, sizeof *end);
}
