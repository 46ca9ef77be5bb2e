/* Feeds the model from live rings: those in a process's memory, or those in its `persist=` file. */
#include "common/format/file_lock.h"
#include "common/util/parse.h"
#include "top/feed.h"
#include "top/pace.h"
#include "util/clock.h"
#include "wtr/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* How often the mappings are searched for arenas: until there is one, and then for further ones. */
#define FIRST_SEARCH_INTERVAL (100 * WTRI_MILLISECOND)
#define SEARCH_INTERVAL (2 * WTRI_SECOND)

/* A process that has only just begun may yet call exec, or load the library. */
#define START_TIME WTRI_SECOND

/* One copy of the library. */
struct copy {
    struct copy *next;
    struct wtri_remote_arena arena;
    struct wtri_ring_follower follower;
};

struct ring_feed {
    struct wtri_feed feed;
    int fd; /* of the ring file, or of the process's directory, which no later process takes over */
    bool is_file;
    struct wtri_live_process process;
    uint64_t next_search;
    struct copy *copies;
    size_t copies_seen;
    struct wtri_pace pace;
    int64_t previous_look; /* the wall time at which it began, or 0 */
};

static struct copy *add_copy(struct ring_feed *self)
{
    struct copy *const copy = calloc(1, sizeof *copy);
    if (!copy)
        return NULL;
    copy->next = self->copies;
    copy->follower.engine = &self->feed.model->engine;
    copy->follower.origin.index = self->copies_seen++;
    copy->follower.is_new = self->previous_look != 0;
    return self->copies = copy;
}

static void remove_copy(struct ring_feed *self, struct copy **link)
{
    struct copy *const copy = *link;
    *link = copy->next;
    wtri_top_model_restart(self->feed.model);
    wtri_ring_follower_free(&copy->follower);
    free(copy);
}

/* Returns false for a process that has no memory any more. Anyone may read this file. */
static bool is_running(const struct ring_feed *self)
{
    char size = '0';
    const int fd = openat(self->fd, "statm", O_RDONLY | O_CLOEXEC);
    const bool is_read = fd >= 0 && read(fd, &size, 1) == 1;
    if (fd >= 0)
        close(fd);
    return is_read && size != '0';
}

static void read_name(struct ring_feed *self)
{
    char *const name = self->feed.status.process;
    const int fd = openat(self->fd, "comm", O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? 0 : read(fd, name, sizeof self->feed.status.process);
    if (size > 0)
        name[size - 1] = '\0';
    if (fd >= 0)
        close(fd);
}

/* Opens the process afresh, and adds the copies that are new. After a failure, the old ones stay.
 */
static int search(struct ring_feed *self)
{
    char directory[sizeof "/proc/self/fd/" + 10];
    struct wtri_live_process process;
    (void)snprintf(directory, sizeof directory, "/proc/self/fd/%d", self->fd);
    const int error = wtri_live_process_open(&process, directory);
    wtri_live_process_close(error ? &process : &self->process);
    if (error)
        return error;
    self->process = process;
    read_name(self);
    for (size_t i = 0; i < process.arenas.count; i++) {
        const struct wtri_remote_arena *const arena =
            wtri_queue_at(&process.arenas, i, sizeof *arena);
        struct copy *copy = self->copies;
        while (copy && !wtri_is_same_arena(&copy->arena, arena))
            copy = copy->next;
        if (!copy && !(copy = add_copy(self)))
            return -ENOMEM;
        copy->arena = *arena;
    }
    return 0;
}

/* A process that has changed its ids refuses to be opened again, but can still be read. */
static int search_if_due(struct ring_feed *self)
{
    if (self->is_file || self->pace.start < self->next_search)
        return 0;
    const int error = search(self);
    self->next_search = self->pace.start + (self->copies ? SEARCH_INTERVAL : FIRST_SEARCH_INTERVAL);
    if (error == 0 || error == -ENOMEM)
        return error;
    if (!is_running(self) && (error == -ESRCH || !self->copies))
        self->feed.status.state = WTRI_FEED_ENDED;
    return self->copies || self->feed.status.state == WTRI_FEED_ENDED || error == -ESRCH ? 0
                                                                                         : error;
}

/*
 * An arena goes when the process ends or calls exec, or the library is shut down. At the end, its
 * open spans are kept for the last table.
 */
static int look_at_copies(struct ring_feed *self, struct wtri_ring_traffic *traffic)
{
    struct wtri_feed_status *const status = &self->feed.status;
    int error = 0;
    for (struct copy **link = &self->copies; !error && *link;) {
        struct wtri_ring_follower *const follower = &(*link)->follower;
        if (!self->is_file)
            error = wtri_live_process_refresh(&self->process, &(*link)->arena, &follower->image);
        const bool is_gone = error == -ESRCH || error == -ESTALE;
        if (error == -ESRCH && !is_running(self))
            status->state = WTRI_FEED_ENDED;
        if (is_gone)
            error = wtri_ring_follower_finish(follower);
        else if (!error)
            error = wtri_ring_follower_look(follower, traffic);
        if (is_gone && status->state != WTRI_FEED_ENDED) {
            remove_copy(self, link);
            self->next_search = 0;
        } else {
            link = &(*link)->next;
        }
    }
    return error;
}

/* A follower gives records from its second look on. */
static bool has_records(const struct ring_feed *self)
{
    for (const struct copy *copy = self->copies; copy; copy = copy->next)
        if (copy->follower.looks > 1 && copy->follower.encoder.totals.high > 0)
            return true;
    return false;
}

static int look(struct wtri_feed *feed)
{
    struct ring_feed *const self = (struct ring_feed *)feed;
    struct wtri_top_model *const model = feed->model;
    struct wtri_feed_status *const status = &feed->status;
    struct wtri_ring_traffic traffic = {0};
    const int64_t now = (int64_t)wtri_clock_ns(CLOCK_REALTIME);
    wtri_pace_begin_look(&self->pace);
    if (now < self->previous_look)
        wtri_top_model_set_back(model, self->previous_look = now);
    if (self->previous_look == 0)
        wtri_top_model_advance(model, now);
    if (self->is_file && !wtri_has_live_writer(self->fd))
        status->state = WTRI_FEED_ENDED;
    int error = search_if_due(self);
    if (!error)
        error = look_at_copies(self, &traffic);
    status->lost += traffic.lost;
    status->missed += traffic.missed;
    if (status->state == WTRI_FEED_ENDED) {
        for (struct copy *copy = self->copies; !error && copy; copy = copy->next)
            error = wtri_ring_follower_finish(&copy->follower);
        wtri_top_model_advance(model, self->previous_look);
        wtri_top_model_advance(model, model->engine.end);
    } else if (self->previous_look != 0) {
        wtri_top_model_advance(model, model->whole_until = self->previous_look);
        status->state = has_records(self) ? WTRI_FEED_LIVE : WTRI_FEED_WAITING;
    }
    self->previous_look = now;
    feed->rest = wtri_pace_end_look(&self->pace, &traffic);
    return error;
}

static void close_feed(struct wtri_feed *feed)
{
    struct ring_feed *const self = (struct ring_feed *)feed;
    while (self->copies)
        remove_copy(self, &self->copies);
    wtri_live_process_close(&self->process);
    close(self->fd);
    free(self);
}

/* It takes over `fd`. Returns NULL if out of memory. */
static struct ring_feed *create(int fd, struct wtri_top_model *model)
{
    struct ring_feed *const self = calloc(1, sizeof *self);
    if (!self) {
        close(fd);
        return NULL;
    }
    self->feed = (struct wtri_feed){
        look, close_feed, .model = model,
        .status = {WTRI_FEED_BEHIND, .was_live = true, .reads_rings = true, .progress = -1}};
    self->fd = fd;
    self->process.fd = -1;
    return self;
}

static int find_library(struct ring_feed *self)
{
    const uint64_t deadline = wtri_clock_ns(CLOCK_MONOTONIC) + START_TIME;
    for (;; usleep(FIRST_SEARCH_INTERVAL / 1000)) {
        const int error = search(self);
        if (error && (error != -ESRCH || !is_running(self)))
            return error;
        if (!error && (self->copies || wtri_live_process_has_library(&self->process)))
            return 0;
        if (wtri_clock_ns(CLOCK_MONOTONIC) > deadline)
            return error ? error : -ENOPKG;
    }
}

int wtri_process_feed_open(const char *directory, uint32_t pid, struct wtri_top_model *model,
                           struct wtri_feed **out)
{
    const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? -ESRCH : -errno;
    struct ring_feed *const self = create(fd, model);
    if (!self)
        return -ENOMEM;
    self->feed.status.pid = pid;
    const int error = find_library(self);
    if (error)
        close_feed(&self->feed);
    else
        *out = &self->feed;
    return error;
}

static bool is_live_ring_file(int fd, struct wtri_header *header)
{
    struct wtri_arena arena;
    return wtri_has_live_writer(fd) && pread(fd, &arena, sizeof arena, 0) == sizeof arena &&
           memcmp(arena.magic, WTRI_ARENA_MAGIC, sizeof arena.magic) == 0 &&
           arena.version <= WTRI_ARENA_VERSION && wtri_arena_offsets_are_valid(&arena) &&
           wtri_header_decode(arena.header, sizeof arena.header, header) == 0;
}

bool wtri_ring_file_feed_open(const char *path, struct wtri_top_model *model,
                              struct wtri_feed **out)
{
    struct stat file;
    struct wtri_header header;
    const int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode) /* a FIFO is opened only once */
                       ? open(path, O_RDONLY | O_CLOEXEC)
                       : -1;
    struct ring_feed *const self = fd >= 0 ? create(fd, model) : NULL;
    if (!self)
        return false;
    void *const arena = is_live_ring_file(fd, &header) && fstat(fd, &file) == 0 && add_copy(self)
                            ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0)
                            : MAP_FAILED;
    if (arena == MAP_FAILED) {
        close_feed(&self->feed);
        return false;
    }
    self->is_file = true;
    self->copies->follower.image = (struct wtri_arena_image){arena, .size = (size_t)file.st_size};
    wtri_feed_name_process(&self->feed, &header);
    *out = &self->feed;
    return true;
}
