/*
 * What code is where in this process, for a thread that reads it while others load and unload.
 *
 * The map follows the kernel's records, so it is as old as the sample at hand, and the memory is
 * newer: a module may be gone, or another may be in its place. So the kernel does the copying,
 * through a pipe, which fails where a load would fault. And each copy from a module comes between
 * two of its first bytes, with its headers and build id, which must be as they were when it was
 * mapped.
 */
#ifndef WTRI_CODE_MAP_H
#define WTRI_CODE_MAP_H

#include "common/format/perf_event.h"
#include "perf/eh_frame.h"
#include "perf/vmas.h"

enum {
    WTRI_CODE_BLOCK_SIZE = 2048,
    WTRI_CODE_BLOCKS = 256,
    WTRI_CODE_VIEW_MAX = 256 << 10
};

struct wtri_code_area {
    uint64_t start, end;
    uint64_t since;    /* CLOCK_MONOTONIC; a module may not have been there before */
    uint64_t module;   /* a number that is never used again; 0 for generated code */
    uint64_t elf;      /* the address of the module's ELF header, or 0 if it had gone already */
    uint32_t checksum; /* of the bytes there */
};

struct wtri_code_map {
    struct wtri_memory memory; /* see wtri_code_map_select */
    const struct wtri_code_area *selected;
    bool has_failed;

    int pipe[2];
    struct wtri_buffer areas; /* by address, and none overlaps another */
    uint64_t modules;
    struct wtri_vmas vmas; /* read at most once in a pass */

    struct wtri_code_block {
        uint64_t module, address;
        uint8_t bytes[WTRI_CODE_BLOCK_SIZE];
    } blocks[WTRI_CODE_BLOCKS];
    uint8_t view[WTRI_CODE_VIEW_MAX];
};

/* `map` must be zeros. Returns 0 or a negative errno. */
int wtri_code_map_open(struct wtri_code_map *map);
void wtri_code_map_close(struct wtri_code_map *map);

/* Adds all code that is mapped now, which is CLOCK_MONOTONIC `time`. */
void wtri_code_map_add_all(struct wtri_code_map *map, uint64_t time);

/* Adds a record of the kernel's, whose path must end in a NUL. */
void wtri_code_map_add(struct wtri_code_map *map, const struct wtri_perf_event *mapping);

/* Call it before adding records that are newer than the last call. */
void wtri_code_map_end_pass(struct wtri_code_map *map);

/*
 * Returns the area that had `address` at `time`, or NULL. Until the next call, `memory` is that of
 * the area's module, and `has_failed` tells whether any of it could not be read.
 */
const struct wtri_code_area *wtri_code_map_select(struct wtri_code_map *map, uint64_t address,
                                                  uint64_t time);

#endif
