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

    /* A column and its times. Records come in order, so it is nearly always the next one's too. */
    size_t column;
    uint64_t from, width;
};

/* A time beyond either end is in the column at that end. */
size_t wtri_time_column_slow(const struct wtri_time_axis *axis, int64_t time);

/* Makes the time's column the one that is quick to find. */
void wtri_time_axis_move(struct wtri_time_axis *axis, int64_t time);

static inline bool wtri_time_axis_is_at(const struct wtri_time_axis *axis, int64_t time)
{
    return (uint64_t)time - axis->from < axis->width;
}

static inline size_t wtri_time_column(const struct wtri_time_axis *axis, int64_t time)
{
    return WTRI_LIKELY(wtri_time_axis_is_at(axis, time)) ? axis->column
                                                         : wtri_time_column_slow(axis, time);
}

#endif
