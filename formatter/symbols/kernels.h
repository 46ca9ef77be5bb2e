/*
 * Names the functions of kernels from kallsyms. A kernel moves at each boot, so a list is used only
 * if it is known to fit: it is of the same boot, or of the same build and the move is known.
 */
#ifndef WTRI_KERNELS_H
#define WTRI_KERNELS_H

#include "common/format/perf_records.h"
#include "elf/search.h"
#include "symbols/symbol_table.h"

struct wtri_kernels;
struct wtri_kernel; /* it lasts as long as its wtri_kernels */

/* What an input says about its kernel. It is a table's key, so zero all of it first. */
struct wtri_kernel_identity {
    char boot_id[WTRI_BOOT_ID_SIZE + 1]; /* from a trace; else "", and the rest is from perf.data */
    char anchor[32];                     /* a symbol, such as "_text" */
    uint8_t build_id_size, build_id[WTRI_BUILD_ID_MAX];
    uint64_t anchor_address, start, end;
};

/* Borrows `search`. Returns NULL if out of memory. */
struct wtri_kernels *wtri_kernels_open(const struct wtri_file_search *search);

/* Accepts NULL. */
void wtri_kernels_close(struct wtri_kernels *kernels);

/* Finds or adds a kernel, without reading anything yet. Returns NULL if out of memory. */
struct wtri_kernel *wtri_kernels_add(struct wtri_kernels *kernels,
                                     const struct wtri_kernel_identity *identity);

const struct wtri_kernel_identity *wtri_kernel_identity(const struct wtri_kernel *kernel);

/* These two are thread-safe. The first call reads the list, or gives a note that says why not. */

struct wtri_function wtri_kernel_function(struct wtri_kernel *kernel, uint64_t address);

/* For an address in a loadable module, which perf.data has with that path and start. */
struct wtri_function wtri_kernel_module_function(struct wtri_kernel *kernel, const char *path,
                                                 uint64_t start, uint64_t address);

#endif
