/* Where `top` gets its records: from rings, which it reads itself, or from the reader. */
#ifndef WTRI_TOP_FEED_H
#define WTRI_TOP_FEED_H

#include "top/model.h"
#include <wraptrace/reader.h>

enum wtri_feed_state {
    WTRI_FEED_WAITING, /* nothing has been recorded yet */
    WTRI_FEED_BEHIND,  /* it has yet to read what was there at the start */
    WTRI_FEED_LIVE,
    WTRI_FEED_ENDED
};

/* What a feed says of itself after each look. */
struct wtri_feed_status {
    enum wtri_feed_state state;
    bool was_live;    /* its writer was alive when it was opened */
    bool reads_rings; /* and so may miss records */
    bool is_damaged;
    double progress; /* from 0 to 1 while it is behind, or negative */
    uint32_t pid;    /* or 0 */
    char process[sizeof((struct wtri_header *)0)->process + 1];
    uint64_t lost;   /* by the process */
    uint64_t missed; /* overwritten between two looks */
    int64_t end;     /* of a finished input, if it knows of a time after its last record */
};

struct wtri_feed {
    /* Gives the model what is new, and takes a bounded time. Returns 0 or a negative errno. */
    int (*look)(struct wtri_feed *feed);

    /* It restarts the model, which points into the feed. */
    void (*close)(struct wtri_feed *feed);

    struct wtri_top_model *model;
    struct wtri_feed_status status;
    uint64_t rest; /* nanoseconds until the next look is due */
};

/*
 * Follows any input of the reader. It borrows `path`. Its failures, and those of its looks, set the
 * reader's message.
 */
int wtri_file_feed_open(const char *path, wtr_notice_fn on_notice, void *user,
                        struct wtri_top_model *model, struct wtri_feed **out);

/*
 * Reads the rings of the process whose directory in /proc is given. It and its looks return the
 * errors of wtr/process.h, and it returns -ENOPKG if the process does not have the library.
 */
int wtri_process_feed_open(const char *directory, uint32_t pid, struct wtri_top_model *model,
                           struct wtri_feed **out);

/* Returns false for anything but the `persist=` file of a live process. */
bool wtri_ring_file_feed_open(const char *path, struct wtri_top_model *model,
                              struct wtri_feed **out);

static inline void wtri_feed_name_process(struct wtri_feed *feed, const struct wtri_header *header)
{
    feed->status.pid = header->pid;
    memcpy(feed->status.process, header->process, sizeof header->process);
}

#endif
