/* Counts the instances of a span by when they began and how long they took. */
#ifndef WTRI_REPORT_HEAT_MAP_H
#define WTRI_REPORT_HEAT_MAP_H

#include "report/time_axis.h"
#include "spans/histogram.h"

enum {
    WTRI_HEAT_ROWS = 48,
    WTRI_HEAT_BINS = 8 /* to a power of two; a row is 1, 2, 4 or more of them */
};

struct wtri_heat_map {
    unsigned shift; /* the logarithm of the bins in a row */
    size_t first;   /* how many rows of that height lie below the lowest */
    size_t rows;
    uint64_t counts[WTRI_TIME_COLUMNS][WTRI_HEAT_ROWS];
};

static inline size_t wtri_heat_bin(uint64_t duration)
{
    const size_t octave = wtri_octave_of(duration);
    return octave < 4 ? duration : (octave - 4) * WTRI_HEAT_BINS + (duration >> (octave - 4));
}

/* Fits the rows of a map that is all zeros to these durations. */
static inline void wtri_heat_map_fit(struct wtri_heat_map *map, uint64_t min, uint64_t max)
{
    while ((wtri_heat_bin(max) >> map->shift) - (wtri_heat_bin(min) >> map->shift) >=
           WTRI_HEAT_ROWS)
        map->shift++;
    map->first = wtri_heat_bin(min) >> map->shift;
    map->rows = (wtri_heat_bin(max) >> map->shift) - map->first + 1;
}

/* The shortest duration in a row, which may be the one above the top. */
static inline double wtri_heat_row_start(const struct wtri_heat_map *map, size_t row)
{
    const size_t bin = (map->first + row) << map->shift;
    if (bin < WTRI_HEAT_BINS)
        return (double)bin;
    const size_t doublings = bin / WTRI_HEAT_BINS - 1;
    return (double)(WTRI_HEAT_BINS + bin % WTRI_HEAT_BINS) * (double)(UINT64_C(1) << doublings);
}

static inline void wtri_heat_map_add(struct wtri_heat_map *map, size_t column, uint64_t duration)
{
    const size_t row = (wtri_heat_bin(duration) >> map->shift) - map->first;
    map->counts[column][wtri_min(row, map->rows - 1)]++;
}

#endif
