/*
 * Every figure is a ratio to a baseline that ran in the same round, and a median over the rounds.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    ROUNDS_MAX = 1024
};

struct series {
    size_t count;
    double nanoseconds[ROUNDS_MAX]; /* per operation */
    double ratios[ROUNDS_MAX];
};

double now(void);

/* Sorts them. */
double median(double *values, size_t count);

void add_round(struct series *series, double nanoseconds, double baseline);
void print_series(const char *name, struct series *series, const char *baseline);
_Noreturn void die(const char *what, const char *why);

/* Workloads. Each returns nanoseconds per operation. */
double read_clock(size_t count);
double write_two_ints(size_t count);

void bench_records(const char *suffix);
void bench_embedding(void);
void bench_threads(void);
void bench_subscriber(void);

/* Writes `count` records to `path`, in rounds. */
void bench_output(const char *path, size_t count);
/* Writes an OMR trace of `count` records, and its message file. */
void write_trc(const char *path, const char *dat_path, size_t count);

void bench_omr(const char *command, const char *directory);
void bench_slicing(const char *command, const char *path);
void bench_reading(const char *command, const char *path, size_t count);

#endif
