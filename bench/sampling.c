/*
 * The CPU-bound program of sampling.sh: a fixed amount of arithmetic on one thread. It prints how
 * many nanoseconds that took, which leaves out what any sampler spends on starting and ending.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wraptrace/wraptrace.h>

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
    const uint64_t steps = argc > 1 ? strtoull(argv[1], NULL, 10) : 500000000;
    uint64_t state = steps | 1;
    const int64_t start = now();
    for (uint64_t i = 0; i < steps; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        __asm__ volatile("" : "+r"(state));
    }
    const int64_t elapsed = now() - start;
    WTR_EVENT(bench, done, "state=%" PRIx64, state);
    return printf("%" PRId64 "\n", elapsed) < 0;
}
