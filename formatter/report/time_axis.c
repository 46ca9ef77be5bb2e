#include "report/time_axis.h"

__extension__ typedef unsigned __int128 uint128;

size_t wtri_time_column_slow(const struct wtri_time_axis *axis, int64_t time)
{
    const uint64_t offset = wtri_time_between(axis->start, time);
    return offset < axis->duration ? (size_t)((uint128)offset * WTRI_TIME_COLUMNS / axis->duration)
                                   : WTRI_TIME_COLUMNS - 1;
}

static uint64_t first_offset_in(const struct wtri_time_axis *axis, size_t column)
{
    return (uint64_t)(((uint128)column * axis->duration + WTRI_TIME_COLUMNS - 1) /
                      WTRI_TIME_COLUMNS);
}

void wtri_time_axis_move(struct wtri_time_axis *axis, int64_t time)
{
    axis->column = wtri_time_column_slow(axis, time);
    axis->from = (uint64_t)axis->start + first_offset_in(axis, axis->column);
    axis->width = first_offset_in(axis, axis->column + 1) - first_offset_in(axis, axis->column);
}
