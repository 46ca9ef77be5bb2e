/* Reads a clock of this machine. */
#ifndef WTRI_UTIL_CLOCK_H
#define WTRI_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t wtri_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
