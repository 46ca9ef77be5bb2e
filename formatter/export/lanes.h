/*
 * A lane is a row of a timeline viewer. Each task has one, and so has each stream of the program.
 * What the kernel reports about a thread is in streams of its own, which share the thread's lane.
 */
#ifndef WTRI_LANES_H
#define WTRI_LANES_H

#include "export/viewer.h"

enum {
    WTRI_REAL_IDS = 1 << 22, /* Linux's pids are below this; synthetic ids start here */
    WTRI_LANE_NAME_SIZE = WTRI_TRACK_NAME_MAX + 64
};

struct wtri_lane {
    struct wtri_viewer_ids ids;
    int64_t time;     /* the earliest at which the next begin or end may be drawn */
    uint32_t depth;   /* of open spans, drawn or not */
    uint64_t omitted; /* the spans that were too deep, inside the deepest that is drawn */

    /* For a task: the arrows that follow it, and where its latest record was. */
    uint64_t flow;
    int64_t last_time;
    uint32_t last_tid;
    bool is_last_drawn;

    bool is_described, is_named_task;
    uint32_t references;            /* the tracks whose `user` it is */
    const struct wtri_track *owner; /* the one whose spans it shows, or NULL */
};

/* The owner sets `output`; the rest starts as zeros. It uses each `user` but that of spans. */
struct wtri_lanes {
    struct wtri_viewer_output *output;

    /* As in Linux, processes and threads draw on one set, and only a main thread has its pid. */
    uint8_t taken_ids[WTRI_REAL_IDS / 8];
    uint32_t synthetic_ids;
};

/* These two return NULL if out of memory. They describe a new process or thread to the viewer. */

/* The lane for the track's own spans. */
struct wtri_lane *wtri_lane_of_track(struct wtri_lanes *lanes, struct wtri_track *track,
                                     int64_t time);

/* The lane that the stream has, or else that of its thread. */
struct wtri_lane *wtri_lane_of_thread(struct wtri_lanes *lanes, struct wtri_track *stream,
                                      int64_t time);

/* Describes a task's lane before its first event. A host may name a task only once it runs. */
void wtri_lane_show(struct wtri_lanes *lanes, const struct wtri_track *track, int64_t time);

/* For the steps RENAME and EVICT. */
void wtri_lane_rename(struct wtri_lanes *lanes, struct wtri_track *track, int64_t time);
void wtri_lane_release(struct wtri_track *track);

/* Appends the name of the track's lane, and a NUL. */
void wtri_lane_name(const struct wtri_track *track, struct wtri_text *out);

#endif
