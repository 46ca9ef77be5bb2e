#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

void add_round(struct series *series, double nanoseconds, double baseline)
{
    series->nanoseconds[series->count] = nanoseconds;
    series->ratios[series->count++] = nanoseconds / baseline;
}

static int compare(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

void print_series(const char *name, struct series *series, const char *baseline)
{
    const size_t count = series->count;
    const double time = median(series->nanoseconds, count);
    const double ratio = median(series->ratios, count);
    printf("%-38s %7.2f ns %7.1f M/s", name, time, 1e3 / time);
    if (baseline)
        printf("  %5.2f (%.2f-%.2f) x %s", ratio, series->ratios[count / 4],
               series->ratios[count * 3 / 4], baseline);
    printf("\n");
    (void)fflush(stdout);
}

void die(const char *what, const char *why)
{
    (void)fprintf(stderr, "bench: %s: %s\n", what, why);
    exit(1);
}
