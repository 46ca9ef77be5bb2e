/*
 * Every figure is a ratio to a baseline that ran in the same round, and a median over the rounds.
 */
#ifndef BENCH_H
#define BENCH_H

#include "measure.h"

/* Returns nanoseconds per record. */
double write_two_ints(size_t count);

void bench_records(const char *suffix);
void bench_monotonic(void);
void bench_embedding(void);
void bench_threads(void);
void bench_subscriber(void);

/* Writes `count` records to `path`, in rounds. */
void bench_output(const char *path, size_t count);
/* Writes an OMR trace of `count` records, and its message file. */
void write_trc(const char *path, const char *dat_path, size_t count);

void bench_omr(const char *command, const char *directory);
void bench_slicing(const char *command, const char *path);
void bench_spans(const char *command, const char *path);
void bench_top(const char *command, const char *path);
void bench_reading(const char *command, const char *path, size_t count);
void bench_scaling(const char *command, const char *path);
void bench_idle(const char *path);
void bench_compress(const char *path);

/* `directory` has the programs that are built from sites.c. */
void bench_start(const char *directory);

#endif
