/* Opens each input by its content, and merges them by wall time. */
#include "input/reader.h"

#include "core/arena.h"
#include "input/heap.h"
#include "input/input.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 64
};

struct feed {
    struct wtri_source source;
    const struct format *format;
    struct wtri_header header; /* of a trace file that could be one of a set; else zeros */
    bool is_sequel;
    struct wtri_input *input; /* NULL for a sequel */
    wtr_record batch[BATCH];
    const wtr_record *record, *end;
    bool is_merging, is_ended;
};

struct wtr_reader {
    struct wtri_notices notices;
    struct wtri_heap heap;
    struct feed *current; /* gave the latest record, and is still on top */
    size_t idle;          /* feeds that have neither a record nor an end */
    int batch_size;
    size_t count;
    struct feed feeds[];
};

static const struct format {
    const char *magic;
    bool is_whole; /* it cannot be read until all of it has come */
    int (*open)(struct wtri_source *source, bool backward, struct wtri_input **out);
} formats[] = {
    {WTRI_ARENA_MAGIC, true, wtri_ring_file_open},
    {"\177ELF", true, wtri_core_file_open},
    {"", false, wtri_trace_open}, /* last: it looks further into a file that has lost its magic */
};

/* A follower may come before the writer's first byte, or in the middle of a pipe's data. */
static int await_bytes(struct wtri_source *source, uint64_t size)
{
    int result;
    while ((result = wtri_source_need(source, size)) == -EAGAIN)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return result < 0 ? result : 0;
}

static int open_source(struct feed *feed, const char *path)
{
    struct wtri_source *const source = &feed->source;
    source->name = strdup(strcmp(path, "-") == 0 ? "standard input" : path);
    if (!source->name)
        return wtri_source_errno(NULL, -ENOMEM);
    char start[WTRI_DETECT_SIZE] = {0};
    int error = wtri_source_open(source, path);
    if (error || (error = await_bytes(source, WTRI_HEADER_SIZE)) ||
        (error = wtri_source_read(source, 0, start, wtri_min(sizeof start, source->size))))
        return error;
    const struct format *format = formats;
    while (memcmp(start, format->magic, strlen(format->magic)) != 0)
        format++;
    feed->format = format;
    if (source->is_spool || source->follow || wtri_source_header(source, &feed->header) != 0)
        feed->header = (struct wtri_header){0};
    return format->is_whole && source->is_spool ? await_bytes(source, UINT64_MAX) : 0;
}

static struct feed *find_sequel(wtr_reader *reader, const struct wtri_header *header)
{
    for (struct feed *feed = reader->feeds; feed < reader->feeds + reader->count; feed++)
        if (!feed->is_sequel && header->pid != 0 && feed->header.pid == header->pid &&
            feed->header.trace == header->trace && feed->header.part > 0 &&
            feed->header.part - 1 == header->part)
            return feed;
    return NULL;
}

static int compare_parts(const void *first, const void *second)
{
    const uint32_t a = (*(struct feed *const *)first)->header.part;
    const uint32_t b = (*(struct feed *const *)second)->header.part;
    return (a < b) - (a > b);
}

/* Consecutive generations become one input, so that a record that crosses them is whole. */
static int open_feeds(wtr_reader *reader, bool backward)
{
    struct feed **const newest_first = calloc(reader->count, sizeof(void *));
    if (!newest_first)
        return wtri_source_errno(NULL, -ENOMEM);
    for (size_t i = 0; i < reader->count; i++)
        newest_first[i] = &reader->feeds[i];
    qsort(newest_first, reader->count, sizeof(void *), compare_parts);
    for (size_t i = 0; i < reader->count; i++) {
        struct feed *const sequel = find_sequel(reader, &newest_first[i]->header);
        if (sequel) {
            sequel->is_sequel = true;
            wtri_source_join(&newest_first[i]->source, &sequel->source, WTRI_HEADER_SIZE);
        }
    }
    free(newest_first);
    int error = 0;
    for (struct feed *feed = reader->feeds; !error && feed < reader->feeds + reader->count; feed++)
        if (!feed->is_sequel &&
            !(error = feed->format->open(&feed->source, backward, &feed->input)))
            feed->input->origin.index = (size_t)(feed - reader->feeds);
    return error;
}

static int check_options(const wtr_reader_options *options)
{
    if (options->size < sizeof *options)
        return wtri_source_fail(NULL, -EINVAL, "wtr_reader_options.size must be set to its sizeof");
    if (!wtri_ends_in_zeros(options, sizeof *options, options->size))
        return wtri_source_fail(
            NULL, -EINVAL, "wtr_reader_options has fields set that this release does not know");
    if (options->order != WTR_OLDEST_FIRST &&
        (options->order != WTR_NEWEST_FIRST || options->follow))
        return wtri_source_fail(NULL, -EINVAL,
                                "the order must be oldest first, or newest first without follow");
    return 0;
}

static int open_reader(const char *const *paths, size_t count, const wtr_reader_options *options,
                       bool backward, wtr_reader **out)
{
    if (!paths || count == 0 || count > INT32_MAX || !out)
        return wtri_source_fail(NULL, -EINVAL, "there is no input");
    wtr_reader *const reader = calloc(1, sizeof *reader + count * sizeof *reader->feeds);
    if (!reader)
        return wtri_source_errno(NULL, -ENOMEM);
    reader->notices = (struct wtri_notices){.fn = options->on_notice, .user = options->user};
    reader->heap.reversed = backward;
    reader->idle = count;
    reader->batch_size = BATCH;
    int error = 0;
    while (!error && reader->count < count) {
        const char *const path = paths[reader->count];
        struct feed *const feed = &reader->feeds[reader->count++];
        feed->source = (struct wtri_source){
            .notices = &reader->notices, .follow = options->follow != 0, .fd = -1, .pipe = -1};
        error = path ? open_source(feed, path) : wtri_source_fail(NULL, -EINVAL, "a path is NULL");
    }
    if (error || (error = open_feeds(reader, backward)))
        wtr_reader_close(reader);
    else
        *out = reader;
    return error;
}

int wtr_reader_open(const char *const *paths, size_t count, const wtr_reader_options *options,
                    wtr_reader **out)
{
    static const wtr_reader_options defaults = {.size = sizeof defaults};
    options = options ? options : &defaults;
    const int error = check_options(options);
    return error ? error
                 : open_reader(paths, count, options, options->order == WTR_NEWEST_FIRST, out);
}

static bool feed_less(const void *first, const void *second)
{
    const wtr_record *const a = ((const struct feed *)first)->record;
    const wtr_record *const b = ((const struct feed *)second)->record;
    if (a->time != b->time)
        return a->time < b->time;
    return a->thread->pid != b->thread->pid ? a->thread->pid < b->thread->pid : first < second;
}

/* Returns as the input's `next` does, and keeps `idle` right. */
static int advance(wtr_reader *reader, struct feed *feed)
{
    if (feed->is_merging && ++feed->record < feed->end)
        return 1;
    const int result =
        feed->input ? feed->input->ops->next(feed->input, feed->batch, reader->batch_size) : 0;
    feed->record = feed->batch;
    feed->end = feed->batch + (result > 0 ? result : 0);
    reader->idle -= !feed->is_merging;
    feed->is_merging = result > 0;
    feed->is_ended = result == 0;
    reader->idle += result < 0;
    return result;
}

/* Gives every feed that can have one a record in the heap. */
static int fill(wtr_reader *reader)
{
    struct feed *const current = reader->current;
    reader->current = NULL;
    if (current) {
        const int result = advance(reader, current);
        if (result > 0)
            wtri_heap_sink(&reader->heap, feed_less);
        else
            wtri_heap_pop(&reader->heap, feed_less);
        if (result < 0 && result != -EAGAIN)
            return result;
    }
    for (size_t i = 0; WTRI_UNLIKELY(reader->idle > 0) && i < reader->count; i++) {
        struct feed *const feed = &reader->feeds[i];
        const int result = feed->is_merging || feed->is_ended ? 0 : advance(reader, feed);
        if (result > 0 && !wtri_heap_push(&reader->heap, feed, feed_less))
            return wtri_source_errno(NULL, -ENOMEM);
        if (result < 0 && result != -EAGAIN)
            return result;
    }
    return 0;
}

int wtr_reader_next(wtr_reader *reader, const wtr_record **record)
{
    struct feed *const only = reader->count == 1 ? reader->current : NULL;
    if (WTRI_LIKELY(only && only->record + 1 < only->end)) {
        *record = ++only->record;
        return 1;
    }
    const int error = fill(reader);
    if (error)
        return error;
    reader->current = wtri_heap_top(&reader->heap);
    if (!reader->current)
        return reader->idle > 0 ? -EAGAIN : 0;
    *record = reader->current->record;
    return 1;
}

int wtr_reader_walk(wtr_reader *reader, wtr_record_fn fn, void *user)
{
    const wtr_record *record = NULL;
    int result;
    while ((result = wtr_reader_next(reader, &record)) > 0)
        if ((result = fn(record, user)) != 0)
            break;
    return result;
}

static int turn_before(wtr_reader *reader, uint64_t count)
{
    const wtr_record *record;
    int result = 1;
    reader->batch_size = 1;
    reader->notices.muted++; /* the way forward meets the same damage */
    for (; count > 0 && result > 0; count--)
        result = wtr_reader_next(reader, &record);
    if (result >= 0)
        result = fill(reader); /* now each input's latest record is the newest that is not wanted */
    reader->notices.muted--;
    for (size_t i = 0; result == 0 && i < reader->count; i++) {
        struct feed *const feed = &reader->feeds[i];
        feed->is_merging = feed->is_ended = false;
        result = feed->input ? feed->input->ops->turn(feed->input) : 0;
    }
    reader->heap.count = 0;
    reader->heap.reversed = false;
    reader->batch_size = BATCH;
    reader->idle = reader->count;
    return result;
}

int wtri_reader_open_tail(const char *const *paths, size_t path_count,
                          const wtr_reader_options *options, uint64_t count, wtr_reader **out)
{
    int error = open_reader(paths, path_count, options, true, out);
    if (!error && (error = turn_before(*out, count)))
        wtr_reader_close(*out);
    return error;
}

const struct wtri_origin *wtri_reader_origin(const wtr_reader *reader)
{
    return &reader->current->input->origin;
}

size_t wtri_reader_origin_count(const wtr_reader *reader)
{
    size_t count = 0;
    for (size_t i = 0; i < reader->count; i++)
        count += reader->feeds[i].input != NULL;
    return count;
}

const struct wtri_catalog *wtri_reader_catalog(const wtr_reader *reader, size_t input)
{
    static const struct wtri_catalog none;
    const struct wtri_input *const opened = reader->feeds[input].input;
    return opened ? opened->ops->catalog(opened) : &none;
}

uint64_t wtr_reader_damage(const wtr_reader *reader)
{
    return reader->notices.damage;
}

void wtr_reader_close(wtr_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->count; i++) {
        struct feed *const feed = &reader->feeds[i];
        if (feed->input)
            feed->input->ops->close(feed->input);
        wtri_source_close(&feed->source);
        free(feed->source.name);
    }
    free(reader->heap.storage.bytes);
    free(reader);
}
