/* The inside of <wraptrace/reassembler.h>. Record subscriptions are built on it. */
#ifndef WTRI_REASSEMBLER_H
#define WTRI_REASSEMBLER_H

#include "core/timeline.h"
#include "core/walk.h"
#include <wraptrace/reassembler.h>

struct wtr_reassembler {
    /* Set by the owner; the rest starts as zeros. */
    const struct wtri_allocator *allocator;
    bool no_checksums;

    struct wtri_catalog catalog;
    struct wtri_timeline timeline;
    struct wtri_map rings;
    struct wtri_run run;
    int64_t time_floor; /* for the run: the time of its ring's previous record */
};

#endif
