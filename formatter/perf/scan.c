#include "perf/scan.h"

#include <inttypes.h>
#include <zstd.h>

enum {
    PLAUSIBLE_TYPES = 32, /* how many types of each range are plausible; others are damage */
    START_SIZE = 16,      /* of a record: enough to tell its length */
    LENGTH_MAX = 60 << 20,
    RESUME_RECORDS = 3, /* how many consecutive records must be plausible after damage */
    MESSAGE_MAX = 1024,
    OUTPUT_STEP = 128 << 10
};

struct scan {
    struct wtri_perf_file *file;
    struct wtri_perf_storage *storage;
    wtri_perf_record_fn *fn;
    void *user;
    uint64_t aux_size, cut_size;

    /* The file that is being read. */
    struct wtri_source *source;
    uint64_t end;

    /* Its zstd stream. */
    ZSTD_DStream *stream;
    enum {
        STREAM_UNUSED,
        STREAM_OPEN,
        STREAM_BROKEN
    } state;
    struct wtri_buffer output;            /* the start of a record, if its end is yet to come */
    uint64_t broken_offset, skipped_size; /* of the compressed records that cannot be used */
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static bool is_plausible_type(uint32_t type)
{
    return type - 1 < PLAUSIBLE_TYPES || type - WTRI_PERF_FIRST_TOOL_TYPE < PLAUSIBLE_TYPES ||
           type - WTRI_PERF_FIRST_SIMPLEPERF_TYPE < PLAUSIBLE_TYPES;
}

/* The length that a record's start gives, with any data that follows it. 0 if it is implausible. */
static uint64_t claimed_length(struct wtri_cursor start)
{
    const uint32_t type = wtri_take32(&start);
    const uint64_t misc = wtri_take(&start, 2);
    uint64_t length = wtri_take(&start, 2);
    if (type == WTRI_PERF_AUXTRACE && length >= START_SIZE)
        return length + wtri_min(wtri_take(&start, 8), INT64_MAX);
    if (type >= WTRI_PERF_FIRST_SIMPLEPERF_TYPE)
        length |= misc << 16;
    else if (type == WTRI_PERF_TRACING_DATA && length <= START_SIZE)
        length += wtri_take32(&start);
    const bool is_aligned = type >= WTRI_PERF_FIRST_TOOL_TYPE || length % 4 == 0;
    return is_plausible_type(type) && is_aligned && length >= WTRI_PERF_HEADER_SIZE &&
                   length <= LENGTH_MAX
               ? length
               : 0;
}

static struct wtri_cursor view(const struct scan *scan, uint64_t offset, uint64_t most)
{
    const size_t size = wtri_min(scan->end - offset, most);
    const uint8_t *const bytes = wtri_source_view(scan->source, offset, size, false);
    return wtri_cursor_over(bytes, bytes ? size : 0);
}

/* 0 if the record at `offset` is implausible, or is not all there. */
static uint64_t record_length(const struct scan *scan, uint64_t offset)
{
    const uint64_t length = claimed_length(view(scan, offset, START_SIZE));
    return length <= scan->end - offset ? length : 0;
}

static bool can_resume_at(const struct scan *scan, uint64_t offset)
{
    for (int count = 0; count < RESUME_RECORDS && offset < scan->end; count++) {
        const uint64_t length = record_length(scan, offset);
        if (length == 0)
            return false;
        offset += length;
    }
    return true;
}

static uint32_t type_of(struct wtri_cursor record)
{
    return wtri_take32(&record);
}

static int deliver(const struct scan *scan, struct wtri_source *source, uint64_t offset,
                   struct wtri_cursor record)
{
    const uint32_t type = type_of(record);
    return type < WTRI_PERF_FIRST_TOOL_TYPE || type == WTRI_PERF_FINISHED_ROUND
               ? scan->fn(scan->user, source, offset, record)
               : wtri_perf_file_handle(scan->file, record);
}

/* Delivers the whole records in `output`, and moves them to the temporary file. */
static int deliver_output(struct scan *scan)
{
    struct wtri_source *const spool = &scan->storage->decompressed;
    struct wtri_buffer *const output = &scan->output;
    size_t done = 0;
    int error = 0;
    while (!error && output->size - done >= WTRI_PERF_HEADER_SIZE) {
        struct wtri_cursor rest = wtri_cursor_over(output->bytes + done, output->size - done);
        const uint64_t length = claimed_length(rest);
        if (length > rest.left)
            break;
        error = length > 0 ? deliver(scan, spool, spool->size + done, wtri_take_part(&rest, length))
                           : -EBADMSG;
        done += error ? 0 : length;
    }
    const int write_error = wtri_source_append(spool, output->bytes, done);
    memmove(output->bytes, output->bytes + done, output->size - done);
    output->size -= done;
    return write_error ? write_error : error;
}

static int open_stream(struct scan *scan)
{
    struct wtri_source *const spool = &scan->storage->decompressed;
    if (!scan->stream && !(scan->stream = ZSTD_createDStream()))
        return wtri_perf_no_memory(scan->file);
    ZSTD_DCtx_reset(scan->stream, ZSTD_reset_session_only);
    scan->state = STREAM_OPEN;
    if (spool->is_spool)
        return 0;
    *spool = (struct wtri_source){.name = scan->file->source->name, .pipe = -1};
    return wtri_source_open_spool(spool);
}

static int decompress(struct scan *scan, struct wtri_cursor data)
{
    struct wtri_buffer *const output = &scan->output;
    ZSTD_inBuffer in = {data.at, data.left, 0};
    int error = scan->state == STREAM_UNUSED ? open_stream(scan) : 0;
    for (bool is_full = false; !error && (is_full || in.pos < in.size);) {
        if (!wtri_buffer_reserve(output, output->size + OUTPUT_STEP, heap))
            return wtri_perf_no_memory(scan->file);
        ZSTD_outBuffer out = {output->bytes + output->size, OUTPUT_STEP, 0};
        if (ZSTD_isError(ZSTD_decompressStream(scan->stream, &out, &in)))
            return -EBADMSG;
        is_full = out.pos == out.size;
        output->size += out.pos;
        error = deliver_output(scan);
    }
    return error;
}

/* The stream refers to its earlier bytes, so nothing that follows a hole in it can be trusted. */
static void break_stream(struct scan *scan, uint64_t offset)
{
    if (scan->state != STREAM_BROKEN)
        scan->broken_offset = offset;
    scan->state = STREAM_BROKEN;
}

static int handle_compressed(struct scan *scan, uint64_t offset, struct wtri_cursor record)
{
    struct wtri_cursor data = record;
    if ((uint32_t)wtri_take(&data, WTRI_PERF_HEADER_SIZE) == WTRI_PERF_COMPRESSED2)
        data = wtri_take_part(&data, wtri_take(&data, 8));
    const int error =
        data.failed || scan->state == STREAM_BROKEN ? -EBADMSG : decompress(scan, data);
    if (error != -EBADMSG)
        return error;
    break_stream(scan, offset);
    scan->skipped_size += record.left;
    return 0;
}

static void end_stream(struct scan *scan)
{
    if (scan->skipped_size > 0)
        wtri_perf_report_damage(scan->source, "compressed data", scan->broken_offset,
                                scan->skipped_size);
    else if (scan->output.size > 0 && scan->state == STREAM_OPEN && !scan->file->is_unfinished)
        wtri_source_notice(scan->source, WTR_NOTE, /* perf does not always flush the last bytes */
                           "its compressed data ends inside a record, after %zu bytes of it",
                           scan->output.size);
    scan->state = STREAM_UNUSED;
    scan->output.size = scan->skipped_size = 0;
}

static int handle_record(struct scan *scan, uint64_t offset, uint64_t length)
{
    const uint32_t type = type_of(view(scan, offset, WTRI_PERF_HEADER_SIZE));
    if (type == WTRI_PERF_AUXTRACE) {
        scan->aux_size += length;
        return 0;
    }
    const struct wtri_cursor record = view(scan, offset, length);
    if (scan->source->error)
        return scan->source->error;
    return type == WTRI_PERF_COMPRESSED || type == WTRI_PERF_COMPRESSED2
               ? handle_compressed(scan, offset, record)
               : deliver(scan, scan->source, offset, record);
}

/* Whether the data ends inside a record that starts at `offset`, as when perf is killed. */
static bool is_cut_record(const struct scan *scan, uint64_t offset)
{
    const uint64_t left = scan->end - offset;
    return left < WTRI_PERF_HEADER_SIZE || claimed_length(view(scan, offset, START_SIZE)) > left;
}

/* `perf record -o - >FILE 2>&1` ends the file with perf's closing words. */
static bool is_closing_message(const struct scan *scan, uint64_t offset)
{
    static const char start[] = "[ perf record: ";
    const struct wtri_cursor text = view(scan, offset, strlen(start));
    return scan->end - offset <= MESSAGE_MAX && text.left == strlen(start) &&
           memcmp(text.at, start, text.left) == 0;
}

/* Reports the damage at `offset`, and returns its size. `length` is its record's, or 0. */
static uint64_t skip_damage(struct scan *scan, uint64_t offset, uint64_t length)
{
    if (is_closing_message(scan, offset)) {
        wtri_source_notice(scan->source, WTR_NOTE,
                           "it ends with perf's messages, from offset %" PRIu64, offset);
        return scan->end - offset;
    }
    if (length == 0 || !can_resume_at(scan, offset + length)) {
        for (length = 1; !scan->source->error && !can_resume_at(scan, offset + length);)
            length++;
        if (scan->state == STREAM_OPEN)
            break_stream(scan, offset + length);
    }
    if (scan->file->is_unfinished && offset + length == scan->end && is_cut_record(scan, offset))
        scan->cut_size += length;
    else if (!scan->source->error)
        wtri_perf_report_damage(scan->source, "record", offset, length);
    return length;
}

static int scan_range(struct scan *scan, struct wtri_source *source, uint64_t start, uint64_t end)
{
    int error = 0;
    scan->source = source;
    scan->end = end;
    for (uint64_t offset = start, length; !error && offset < end; offset += length) {
        length = record_length(scan, offset);
        error = length > 0 ? handle_record(scan, offset, length) : -EBADMSG;
        if (error == -EBADMSG) {
            length = skip_damage(scan, offset, length);
            error = source->error;
        }
    }
    end_stream(scan);
    wtri_buffer_free(&source->window, heap);
    return error;
}

static int scan_directory(struct scan *scan)
{
    struct wtri_perf_directory *const directory = &scan->storage->directory;
    int error = wtri_perf_directory_list(directory, scan->file->source);
    for (size_t i = 0; !error && i < directory->count; i++) {
        struct wtri_source *const file = &directory->files[i];
        if (file->size > 0 && !(error = wtri_source_restore_fd(file))) {
            error = scan_range(scan, file, 0, file->size);
            wtri_source_drop_fd(file);
        }
    }
    return error;
}

int wtri_perf_scan(struct wtri_perf_file *file, struct wtri_perf_storage *storage,
                   wtri_perf_record_fn *fn, void *user)
{
    struct scan scan = {.file = file, .storage = storage, .fn = fn, .user = user};
    int error = scan_range(&scan, file->source, file->start, file->end);
    if (!error && file->is_directory)
        error = scan_directory(&scan);
    ZSTD_freeDStream(scan.stream);
    wtri_buffer_free(&scan.output, heap);
    if (error)
        return error;
    if (storage->decompressed.is_spool && wtri_source_is_fd_scarce(&storage->decompressed))
        wtri_source_drop_fd(&storage->decompressed);
    if (file->is_unfinished)
        wtri_notice_unfinished(file->source, scan.cut_size);
    if (scan.aux_size > 0)
        wtri_source_notice(file->source, WTR_NOTE,
                           "its %" PRIu64
                           " bytes of AUX area data (Intel PT, CoreSight or Arm SPE) "
                           "are not decoded; the other records are read",
                           scan.aux_size);
    return 0;
}

void wtri_perf_storage_free(struct wtri_perf_storage *storage)
{
    wtri_perf_directory_free(&storage->directory);
    if (storage->decompressed.is_spool)
        wtri_source_close(&storage->decompressed);
}
