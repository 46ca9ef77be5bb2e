/*
 * Which code and which modules were at each address, at each time, in the processes of one input.
 * A `process` below is a wtri_process_key.
 */
#ifndef WTRI_HISTORY_H
#define WTRI_HISTORY_H

#include "common/decode/instance.h"
#include "common/decode/record.h"
#include "common/util/hash_table.h"
#include "symbols/kernels.h"
#include "symbols/perf_maps.h"

/* The pid that perf gives the kernel's own mappings, and how the path of the first begins. */
#define WTRI_KERNEL_PID UINT32_MAX
#define WTRI_PERF_KERNEL "[kernel.kallsyms]"

/* The files that give names, which all inputs share. */
struct wtri_name_files {
    struct wtri_modules *modules;
    struct wtri_kernels *kernels;
    struct wtri_perf_maps *perf_maps;
};

struct wtri_history {
    /* Set by the owner; the rest starts as zeros. */
    struct wtri_name_files files;
    uint16_t machine; /* of the input, as ELF's e_machine; 0 if it does not say */

    struct wtri_table spaces; /* by number: the address space of a process from a fork or exec on */
    struct wtri_table processes;      /* from a process to its latest address space */
    struct wtri_table forks;          /* by pid: the children that have yet to record anything */
    struct wtri_table loaded;         /* from an address space and an address to the code there */
    struct wtri_table host_functions; /* by address, which is the same in every process */
    struct wtri_kernel *perf_kernel;  /* the latest that perf.data has mapped */
    uint64_t regions;
    struct wtri_buffer changes; /* the ticks at which a region appeared or went away */
    size_t sorted_size;         /* of `changes`, in bytes */
    bool may_lack_code;         /* code events may be among the records that were lost or dropped */
};

/* Call it with every record, oldest first. Returns false if out of memory. */
bool wtri_history_add(struct wtri_history *history, const wtr_record *record);

/* Call it between adding records and looking up. Look-ups may then run on several threads. */
void wtri_history_index(struct wtri_history *history);

void wtri_history_free(struct wtri_history *history);

/*
 * The region that was at `address` at `ticks`, or NULL. If nothing had been there yet, it is the
 * first to come later: a runtime may announce code late, and old loads are recorded again as the
 * rings wrap.
 */
const struct wtri_code_region *wtri_history_find(const struct wtri_history *history,
                                                 uint64_t process, uint64_t address,
                                                 uint64_t ticks);

/* What a `perf.function` says. `file` is NULL if it has none. */
struct wtri_host_function {
    const char *file;
    char name[];
};

/* The function that a host's frame is in, or NULL. */
const struct wtri_host_function *wtri_history_host_function(const struct wtri_history *history,
                                                            uint64_t address);

/* A range of ticks in which wtri_history_find gives one answer for each process and address. */
struct wtri_epoch {
    uint64_t number; /* from 1 */
    uint64_t first, last;
};

struct wtri_epoch wtri_history_epoch(const struct wtri_history *history, uint64_t ticks);

/* Generated code that overlapped the range at `ticks`, but did not begin at `start`; or NULL. */
const struct wtri_code_region *wtri_history_overlap(const struct wtri_history *history,
                                                    uint64_t process, uint64_t start, uint64_t size,
                                                    uint64_t ticks);

/* Whether generated code is announced at `address` after `ticks`. */
bool wtri_history_has_later_code(const struct wtri_history *history, uint64_t process,
                                 uint64_t address, uint64_t ticks);

struct wtri_location {
    const struct wtri_code_region *region; /* NULL if the address is unknown */
    struct wtri_function function;    /* at the process's addresses; the name is NULL if unknown */
    uint64_t offset;                  /* of the address in a module's file, else in the region */
    const struct wtri_module *module; /* if its file can be used; else NULL */
    uint64_t bias;                    /* what loading added to that module's addresses */
    uint16_t machine;
    struct wtri_cursor bytes; /* from the address to the end of what is known; may be empty */
};

/*
 * Finds the region as wtri_history_find does, and also the function and the bytes at the address.
 * It opens files if necessary. Where the input knows of no code, the region may be a perf map's.
 */
struct wtri_location wtri_history_locate(const struct wtri_history *history, uint64_t process,
                                         uint64_t address, uint64_t ticks);

#endif
