/*
 * The files /tmp/perf-PID.map, in which JIT compilers name their code for perf. A line is "START
 * SIZE NAME", with both numbers in hexadecimal. It has no time, so the last for an address counts.
 */
#ifndef WTRI_PERF_MAPS_H
#define WTRI_PERF_MAPS_H

#include "elf/regions.h"
#include "elf/search.h"
#include "symbols/modules.h"

struct wtri_perf_maps;

/* Borrows `search`. Returns NULL if out of memory. */
struct wtri_perf_maps *wtri_perf_maps_open(const struct wtri_file_search *search);

/* Accepts NULL. */
void wtri_perf_maps_close(struct wtri_perf_maps *maps);

/* The code at an address, or NULL. It reads the process's file on first use. Thread-safe. */
const struct wtri_code_region *wtri_perf_maps_find(struct wtri_perf_maps *maps, uint32_t pid,
                                                   uint64_t address);

/* For processes that still run: the next look-up in each file first reads what it has gained. */
void wtri_perf_maps_expire(struct wtri_perf_maps *maps);

#endif
