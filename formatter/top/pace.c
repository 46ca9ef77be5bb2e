#include "top/pace.h"

#include "common/util/parse.h"

#define SHORTEST_PERIOD 1e6
#define LONGEST_PERIOD 20e6
#define SAMPLING_PERIOD 50e6
#define FILL 0.25
#define LOAD_MAX 0.25

void wtri_pace_begin_look(struct wtri_pace *pace)
{
    const uint64_t now = wtri_clock_ns(CLOCK_MONOTONIC);
    pace->elapsed = wtri_max(now - pace->start, 1);
    pace->start = now;
    pace->cpu_start = wtri_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double clamp(double value, double least, double most)
{
    return value < least ? least : value > most ? most : value;
}

uint64_t wtri_pace_end_look(struct wtri_pace *pace, const struct wtri_ring_traffic *traffic)
{
    const double cost = (double)(wtri_clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->cpu_start);
    const double taken = (double)(wtri_clock_ns(CLOCK_MONOTONIC) - pace->start);
    const double elapsed = (double)pace->elapsed;
    const double scale = 1 + (double)traffic->missed / (double)wtri_max(traffic->records, 1);
    pace->load += (clamp(cost * scale / elapsed, 0, 1) - pace->load) / 4;

    /* It grows slowly, since one burst makes another likely. */
    const double longest = clamp(pace->period * 1.05, SHORTEST_PERIOD, LONGEST_PERIOD);
    pace->period = traffic->fill > 0
                       ? clamp(elapsed * FILL / (traffic->fill * scale), SHORTEST_PERIOD, longest)
                       : longest;
    const double rest = (pace->load > LOAD_MAX ? SAMPLING_PERIOD : pace->period) - taken;
    const double owed = cost / LOAD_MAX - taken;
    return (uint64_t)clamp(rest > owed ? rest : owed, 0, (double)WTRI_SECOND);
}
