/*
 * Feeds the model from the reader. It begins at the start of the trace, since that is where a span
 * that is still open may have begun.
 */
#include "common/util/parse.h"
#include "reader/input_set.h"
#include "reader/reader.h"
#include "top/feed.h"
#include "util/clock.h"
#include "wtr/open.h"

#include <errno.h>
#include <stdlib.h>

/* An output's thread polls, so its file is this far behind at most, unless it is stalled. */
#define WRITE_DELAY (250 * WTRI_MILLISECOND)
#define POLL_INTERVAL (40 * WTRI_MILLISECOND)
#define LAG_INTERVAL (2 * WTRI_SECOND)

enum {
    RECORDS_IN_A_LOOK = 1 << 20
};

struct file_feed {
    struct wtri_feed feed;
    const char *path;
    wtr_reader_options options;
    wtr_reader *reader;               /* NULL while it has to be opened again */
    uint64_t damage;                  /* the reader's count, when it was last looked at */
    const struct wtri_origin *origin; /* of the reader's latest record, or NULL */
    bool had_writer;                  /* when the reader was opened */
    bool has_records;
    int64_t latest;            /* the time of the latest record */
    uint64_t arrival;          /* the wall time at which that was read */
    uint64_t lag, lag_checked; /* how far behind it was, and when */
    bool is_in_gap;
    int64_t gap_end; /* records are passed over up to this time */
};

static int open_reader(struct file_feed *self)
{
    const int error = wtr_reader_open(&self->path, 1, &self->options, &self->reader);
    if (error)
        return error;
    struct wtri_input *input;
    self->had_writer = false;
    for (size_t i = 0; (input = wtri_reader_input(self->reader, i)); i++) {
        wtri_trace_read_once(input);
        wtri_feed_name_process(&self->feed, &input->origin.header);
        self->had_writer |= wtri_source_last_file(&input->origin.file->source)->had_writer;
    }
    self->feed.status.was_live |= self->had_writer;
    self->damage = wtr_reader_damage(self->reader);
    return 0;
}

static void close_reader(struct file_feed *self)
{
    wtri_top_model_restart(self->feed.model);
    wtr_reader_close(self->reader);
    self->reader = NULL;
    self->origin = NULL;
}

/*
 * When a writer overwrites a generation that has not been read, no loss notice stands for it. The
 * reader calls it damage, once it has scanned ahead to a checkpoint after the gap. No span may
 * pair across that, so the engine starts afresh there.
 */
static void check_for_gap(struct file_feed *self)
{
    const uint64_t damage = wtr_reader_damage(self->reader);
    if (self->feed.status.was_live && damage > self->damage) {
        wtri_top_model_restart(self->feed.model);
        self->is_in_gap = true;
        self->gap_end = (int64_t)self->origin->timeline->latest.wall;
    }
    self->damage = damage;
}

static int add_records(struct file_feed *self, const wtr_record *records, size_t count)
{
    struct wtri_top_model *const model = self->feed.model;
    const int64_t time = records[count - 1].time;
    self->origin = wtri_reader_origin(self->reader);
    check_for_gap(self);
    if (self->is_in_gap) {
        if (records->time <= self->gap_end)
            return 0;
        wtri_top_model_skip(model, self->latest, records->time);
        self->is_in_gap = false;
    }
    if (self->has_records && time < self->latest &&
        (uint64_t)self->latest - (uint64_t)time > WTRI_SECOND)
        wtri_top_model_set_back(model, time);
    self->has_records = true;
    self->latest = time;
    const int error = wtri_spans_add(&model->engine, self->origin, records, count);
    wtri_top_model_advance(model, time);
    return error;
}

/*
 * The writer has come round to a file that was being read in place, and has cleared or refilled it.
 * What is oldest now would be the next to go, so the reading goes on from the newest record.
 */
static int start_again(struct file_feed *self)
{
    self->options.on_notice(WTR_NOTE, wtr_reader_error_message(), self->options.user);
    close_reader(self);
    self->options.tail = 1;
    self->is_in_gap = self->has_records;
    self->gap_end = self->latest;
    return -EAGAIN;
}

/* Returns 1 if there is more at once, 0 at the end, -EAGAIN, or another negative errno. */
static int read_some(struct file_feed *self, uint64_t now)
{
    int result = self->reader ? 0 : open_reader(self);
    for (int count = 0; result >= 0 && count < RECORDS_IN_A_LOOK; count += result) {
        const wtr_record *records;
        if ((result = wtri_reader_next_batch(self->reader, &records)) <= 0)
            break;
        const int error = add_records(self, records, (size_t)result);
        if (error)
            return error;
        self->arrival = now;
    }
    self->feed.status.is_damaged |= self->reader && wtr_reader_damage(self->reader) > 0;
    if ((result == -ESTALE || result == -EIO) && self->had_writer)
        return start_again(self);
    return result > 0 ? 1 : result;
}

/* A snap ends when it was taken. The sync points of other formats are made up from the records. */
static int64_t find_end(const struct wtri_origin *origin)
{
    const uint64_t wall =
        origin && !origin->omr && !origin->is_perf_data ? origin->timeline->latest.wall : 0;
    return wall <= INT64_MAX ? (int64_t)wall : 0;
}

/* Time goes on in a process that writes nothing. A pipe may come from another machine's clock. */
static void pass_time(struct file_feed *self, uint64_t now)
{
    const uint64_t time =
        self->feed.status.was_live ? now : (uint64_t)self->latest + (now - self->arrival);
    if (self->is_in_gap)
        wtri_top_model_skip(self->feed.model, self->latest, (int64_t)(time - WRITE_DELAY));
    else
        wtri_top_model_advance(self->feed.model, (int64_t)(time - WRITE_DELAY));
}

/* A writer may be faster than the reader for good, and the present is then not waited for. */
static bool is_losing_ground(struct file_feed *self, uint64_t now)
{
    const uint64_t lag = now - (uint64_t)self->latest;
    if (now - self->lag_checked < LAG_INTERVAL)
        return false;
    const bool has_grown = self->lag_checked != 0 && lag >= self->lag;
    self->lag_checked = now;
    self->lag = lag;
    return has_grown && self->feed.status.was_live;
}

static int look(struct wtri_feed *feed)
{
    struct file_feed *const self = (struct file_feed *)feed;
    struct wtri_feed_status *const status = &feed->status;
    const uint64_t now = wtri_clock_ns(CLOCK_REALTIME);
    const int result = read_some(self, now);
    status->lost = feed->model->lost;
    feed->rest = result > 0 ? 0 : POLL_INTERVAL;
    if (result == 0) {
        status->state = WTRI_FEED_ENDED;
        status->end = find_end(self->origin);
    } else if (result > 0) {
        status->progress = wtri_reader_progress(self->reader);
        if (status->state != WTRI_FEED_LIVE)
            status->state = is_losing_ground(self, now) ? WTRI_FEED_LIVE : WTRI_FEED_BEHIND;
    } else if (result != -EAGAIN) {
        return result;
    } else if (self->has_records) {
        status->state = WTRI_FEED_LIVE;
        pass_time(self, now);
    }
    return 0;
}

static void close_feed(struct wtri_feed *feed)
{
    close_reader((struct file_feed *)feed);
    free(feed);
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
