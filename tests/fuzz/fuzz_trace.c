/* Trace files, through the reader and a report and, block by block, through a reassembler and
 * columns. */
#include "fuzz/fuzz.h"

#include "common/format/columns.h"
#include "common/util/escape.h"
#include "report/page.h"

#include <sys/mman.h>
#include <unistd.h>
#include <wraptrace/reassembler.h>

/* Each buffer has exactly the size that columns.h asks for. `expected` may be NULL. */
static void join(const struct wtri_chunk *chunk, const uint8_t *columns, size_t size,
                 const uint8_t *expected)
{
    char *const copy = copy_of(columns, size);
    uint32_t *const scratch = malloc(wtri_columns_scratch_count(chunk) * sizeof *scratch);
    uint8_t *const payload = malloc(chunk->size);
    const bool is_joined = wtri_columns_join(chunk, wtri_cursor_over(copy, size), scratch, payload);
    MUST(!expected || (is_joined && memcmp(payload, expected, chunk->size) == 0));
    free(payload);
    free(scratch);
    free(copy);
}

static void split_and_join(const struct wtri_chunk *chunk, const uint8_t *payload)
{
    uint32_t *const scratch = malloc(wtri_columns_scratch_count(chunk) * sizeof *scratch);
    uint8_t *const room = malloc(wtri_columns_bound(chunk));
    struct wtri_columns columns;
    if (wtri_columns_split(chunk, payload, scratch, room, &columns))
        join(chunk, columns.bytes, columns.size, payload);
    free(room);
    free(scratch);
}

/* Few changes to a zstd frame leave it valid, so stored bytes are also tried as bare columns. */
static void exercise_columns(const uint8_t *bytes, size_t size)
{
    struct wtri_block block;
    struct wtri_chunk chunk;
    if (wtri_block_open(bytes, size, false, &block) != 0 || block.kind != WTRI_BLOCK_DATA)
        return;
    const uint8_t *const stored = wtri_chunk_decode(&block, &chunk);
    if (stored && chunk.codec == WTRI_CODEC_NONE)
        split_and_join(&chunk, stored);
    else if (stored)
        join(&chunk, stored, chunk.compressed_size, NULL);
}

static void walk_blocks(const uint8_t *trace, size_t size)
{
    wtr_reassembler *reassembler;
    MUST(wtr_reassembler_open(&reassembler) == 0);
    for (size_t at = 0, length; at + WTRI_FRAME_SIZE <= size; at += length) {
        length = wtri_min(at == 0 ? WTRI_HEADER_SIZE
                                  : wtri_max(wtri_block_claimed_length(trace + at), 1),
                          size - at);
        exercise_columns(trace + at, length);
        wtr_reassembler_feed(reassembler, trace + at, length);
        wtr_reassembler_walk(reassembler, (wtr_order)(at % 2), exercise_record, NULL);
    }
    wtr_reassembler_close(reassembler);
}

/* The page must be UTF-8, and have as many '<' as the one of any other input. */
static void check_page(int fd)
{
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *const page = calloc(size + 1, 1);
    MUST(page && pread(fd, page, size, 0) == (ssize_t)size && wtri_is_utf8(page, size));
    static size_t usual;
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += page[i] == '<';
    usual = usual ? usual : count;
    MUST(count == usual);
    free(page);
}

static void exercise_report(const uint8_t *trace, size_t size)
{
    const struct memory_file input = memory_file_of(trace, size);
    const char *const path = input.path;
    wtr_reader *reader;
    if (wtr_reader_open(&path, 1, NULL, &reader) == 0) {
        const int fd = memfd_create("page", 0);
        struct wtri_query query;
        struct wtri_overview *overview = NULL;
        if (wtri_query_open(&query, reader, true) == 0 &&
            wtri_overview_create(&query, &overview) == 0) {
            MUST(wtri_page_write(fd, overview, &(struct wtri_invocation){0}) == 0);
            check_page(fd);
        }
        wtri_overview_free(overview);
        wtri_query_free(&query);
        wtr_reader_close(reader);
        close(fd);
    }
    close(input.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const trace = (uint8_t *)copy_of(data, size);
    repair_checksums(trace, size);
    exercise_input(trace, size);
    walk_blocks(trace, size);
    exercise_report(trace, size);
    free(trace);
    return 0;
}
