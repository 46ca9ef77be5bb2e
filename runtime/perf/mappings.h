/*
 * Records what samples need to be understood: the executable mappings, and how each event is
 * sampled. These go to the code log, where samples cannot overwrite them.
 */
#ifndef WTRI_MAPPINGS_H
#define WTRI_MAPPINGS_H

#include "perf/probe.h"
#include "perf/vmas.h"

#include <elf.h>

/* Copies the build id of a module that stays mapped, and returns its size, or 0. Signal-safe. */
size_t wtri_loaded_build_id(const Elf64_Phdr *segments, size_t count, uint64_t bias,
                            uint8_t id[WTRI_BUILD_ID_MAX]);

/* Whether a mapping with this path is worth keeping for good. */
bool wtri_mapping_is_module(struct wtri_cursor path);

/* Opens a module's file, unless the path leads to something else. Returns as wtri_open does. */
int wtri_module_file_open(const char *path);

/* Records a module, whose path must end in a NUL. `since` is when it was mapped, in ticks. */
void wtri_mapping_record(const struct wtri_perf_event *mapping, uint64_t since);

/* Records the area if it is a module's code. Signal-safe. */
void wtri_vma_record(const struct wtri_vma *vma, uint64_t since);

/* Records all modules that are mapped now. */
void wtri_mappings_record_all(uint64_t since);

/* Records which boot this is, without which the kernel's addresses cannot be named. */
void wtri_kernel_record(void);

void wtri_sampling_record(const struct wtri_event *event);

/* See host_functions.h. */
void wtri_host_function_record(uint64_t address, const char *name, const char *file);

#endif
