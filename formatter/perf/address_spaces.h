/* Which file was mapped at an address of a process at a time, for unwinding its stacks. */
#ifndef WTRI_PERF_ADDRESS_SPACES_H
#define WTRI_PERF_ADDRESS_SPACES_H

#include "elf/unwinder.h"
#include "perf/file.h"

/* All zeros is empty. */
struct wtri_perf_spaces {
    struct wtri_table processes; /* from a pid to its struct wtri_regions */
    struct wtri_table modules;   /* by path, a NUL and build id */
    uint64_t count;
    struct wtri_file_search search;
};

/* Takes any record, in any order. Returns false if out of memory. */
bool wtri_perf_spaces_add(struct wtri_perf_spaces *spaces, const struct wtri_perf_event *event);

/* Call it between adding and looking up. */
void wtri_perf_spaces_index(struct wtri_perf_spaces *spaces, const struct wtri_source *source);

/* The context of wtri_perf_find_code. */
struct wtri_perf_process {
    struct wtri_perf_spaces *spaces;
    const struct wtri_perf_file *file;
    uint16_t machine;
    uint32_t pid;
    uint64_t time;
};

wtri_find_code_fn wtri_perf_find_code;

void wtri_perf_spaces_free(struct wtri_perf_spaces *spaces);

#endif
