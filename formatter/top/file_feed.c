/* Feeds the model from the reader. It begins at the trace's start, where an open span may have. */
#include "common/util/parse.h"
#include "reader/input_set.h"
#include "reader/reader.h"
#include "top/feed.h"
#include "wtr/arena_image.h"

#include <errno.h>
#include <stdlib.h>

/* An output's thread polls, so its file is this far behind at most, unless it is stalled. */
#define WRITE_DELAY ((int64_t)(250 * WTRI_MILLISECOND))
#define POLL_INTERVAL (40 * WTRI_MILLISECOND)

enum {
    RECORDS_IN_A_LOOK = 1 << 20
};

struct file_feed {
    struct wtri_feed feed;
    const char *path;
    wtr_reader_options options;
    wtr_reader *reader;
    const struct wtri_origin *origin; /* of the latest record, or NULL */
    int64_t latest;                   /* the time of that */
};

static void describe(struct wtri_feed_status *status, const struct wtri_header *header)
{
    status->pid = header->pid;
    memcpy(status->process, header->process, sizeof header->process);
}

static int add_records(struct file_feed *self, const wtr_record *records, size_t count)
{
    struct wtri_top_model *const model = self->feed.model;
    const int64_t time = records[count - 1].time;
    if (self->origin && time < self->latest &&
        (uint64_t)self->latest - (uint64_t)time > WTRI_SECOND)
        wtri_top_model_set_back(model, time);
    self->origin = wtri_reader_origin(self->reader);
    self->latest = time;
    const int error = wtri_spans_add(&model->engine, self->origin, records, count);
    wtri_top_model_advance(model, time);
    return error ? wtri_source_errno(NULL, error) : 0;
}

/* A snap ends when it was taken. The sync points of other formats are made up from the records. */
static int64_t find_end(const struct wtri_origin *origin)
{
    const uint64_t wall =
        origin && !origin->omr && !origin->is_perf_data ? origin->timeline->latest.wall : 0;
    return wall <= INT64_MAX ? (int64_t)wall : 0;
}

static int look(struct wtri_feed *feed)
{
    struct file_feed *const self = (struct file_feed *)feed;
    struct wtri_feed_status *const status = &feed->status;
    const int64_t start = (int64_t)wtri_wall_now();
    int result = 1;
    for (int count = 0; result > 0 && count < RECORDS_IN_A_LOOK; count += result) {
        const wtr_record *records;
        result = wtri_reader_next_batch(self->reader, &records);
        const int error = result > 0 ? add_records(self, records, (size_t)result) : 0;
        if (error)
            return error;
    }
    status->lost = feed->model->lost;
    status->is_damaged |= wtr_reader_damage(self->reader) > 0;
    if (result < 0 && result != -EAGAIN)
        return result;
    if (result == 0) {
        status->state = WTRI_FEED_ENDED;
        status->end = find_end(self->origin);
    } else if (!self->origin) {
        status->state = WTRI_FEED_WAITING;
    } else if (result > 0) {
        status->progress = wtri_reader_progress(self->reader);
    } else {
        status->state = WTRI_FEED_LIVE;
    }
    if (result > 0 && status->state != WTRI_FEED_LIVE)
        status->state = WTRI_FEED_BEHIND;
    if (result < 0 && self->origin && status->was_live)
        wtri_top_model_advance(feed->model, start - WRITE_DELAY);
    feed->rest = result > 0 ? 0 : POLL_INTERVAL;
    return 0;
}

static void close_feed(struct wtri_feed *feed)
{
    struct file_feed *const self = (struct file_feed *)feed;
    wtri_top_model_restart(feed->model);
    wtr_reader_close(self->reader);
    free(self);
}

static int open_reader(struct file_feed *self)
{
    const int error = wtr_reader_open(&self->path, 1, &self->options, &self->reader);
    if (error)
        return error;
    struct wtri_input *input;
    for (size_t i = 0; (input = wtri_reader_input(self->reader, i)); i++) {
        describe(&self->feed.status, &input->origin.header);
        self->feed.status.was_live |=
            wtri_source_last_file(&input->origin.file->source)->had_writer;
    }
    return 0;
}

int wtri_file_feed_open(const char *path, wtr_notice_fn on_notice, void *user,
                        struct wtri_top_model *model, struct wtri_feed **out)
{
    struct file_feed *const self = calloc(1, sizeof *self);
    if (!self)
        return wtri_source_errno(NULL, -ENOMEM);
    self->feed = (struct wtri_feed){look, close_feed, .model = model};
    self->path = path;
    self->options = (wtr_reader_options){sizeof self->options, on_notice, user, .follow = 1};
    const int error = open_reader(self);
    if (error)
        free(self);
    else
        *out = &self->feed;
    return error;
}
