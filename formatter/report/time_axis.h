/* The columns of time that all charts of a report share. */
#ifndef WTRI_REPORT_TIME_AXIS_H
#define WTRI_REPORT_TIME_AXIS_H

#include "common/util/bytes.h"

enum {
    WTRI_TIME_COLUMNS = 160
};

struct wtri_time_axis {
    int64_t start;
    uint64_t duration;
    double scale; /* columns per nanosecond */
};

static inline struct wtri_time_axis wtri_time_axis_over(int64_t start, uint64_t duration)
{
    return (struct wtri_time_axis){start, duration,
                                   WTRI_TIME_COLUMNS / (double)wtri_max(duration, 1)};
}

/* A time beyond either end is in the column at that end. */
static inline size_t wtri_time_column(const struct wtri_time_axis *axis, int64_t time)
{
    const uint64_t offset = time > axis->start ? (uint64_t)time - (uint64_t)axis->start : 0;
    return offset < axis->duration
               ? wtri_min((size_t)((double)offset * axis->scale), WTRI_TIME_COLUMNS - 1)
               : WTRI_TIME_COLUMNS - 1;
}

#endif
