/* From paths to open inputs: patterns, the kind of each by its content, and sets of generations. */
#ifndef WTRI_FEEDS_H
#define WTRI_FEEDS_H

#include "input/input.h"

enum {
    WTRI_BATCH = 64
};

struct wtri_feed {
    struct wtri_source source;
    const struct wtri_format *format;
    uint64_t set;  /* the same for the files of one trace; 0 if it can have no others */
    uint64_t part; /* 1 + its number in the set; 0 if their order does not matter */
    bool is_sequel;
    struct wtri_input *input; /* NULL for a sequel */

    /* For the reader. */
    wtr_record batch[WTRI_BATCH];
    const wtr_record *record, *end;
    bool is_merging, is_ended;
};

struct wtri_feeds {
    struct wtri_feed *items;
    size_t count;
};

/* `settings` need last only for the call. After a failure the feeds must still be closed. */
int wtri_feeds_open(struct wtri_feeds *feeds, const char *const *paths, size_t count,
                    const wtr_reader_options *settings, struct wtri_notices *notices,
                    bool backward);

/* A second input on the same bytes, oldest first; NULL if it could not tell of addresses. */
int wtri_feed_reopen(struct wtri_feed *feed, struct wtri_input **out);

void wtri_feeds_close(struct wtri_feeds *feeds);

#endif
