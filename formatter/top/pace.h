/*
 * Decides how soon to look at rings again. Nothing wakes a reader outside the process, and no
 * writer waits for it.
 *
 * It looks often enough to find the busiest ring a quarter full, if that takes at most a quarter of
 * a core. Otherwise it would miss records anyway, so it only takes samples, and seldom: each cache
 * line that it reads is one that the writer must fetch back.
 */
#ifndef WTRI_TOP_PACE_H
#define WTRI_TOP_PACE_H

#include "top/ring_follower.h"
#include "util/clock.h"

/* It starts as zeros. Times are in nanoseconds. */
struct wtri_pace {
    uint64_t start, cpu_start; /* of the latest look */
    uint64_t elapsed;          /* between that and the one before */
    double period;             /* that it aims at */
    double load;               /* the share of a core that all records would take, smoothed */
};

void wtri_pace_begin_look(struct wtri_pace *pace);

/* Returns how long to rest. */
uint64_t wtri_pace_end_look(struct wtri_pace *pace, const struct wtri_ring_traffic *traffic);

#endif
