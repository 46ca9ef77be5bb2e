/* The process's virtual memory areas, from /proc. Signal-safe. */
#ifndef WTRI_VMAS_H
#define WTRI_VMAS_H

#include "common/util/memory.h"

struct wtri_vma {
    uint64_t start, end, offset;
    const char *path;
    bool is_readable, is_executable;
};

struct wtri_vmas {
    const struct wtri_vma *items; /* by address */
    size_t count;
    struct wtri_buffer text, storage;
};

/* Returns 0, or a negative errno with the list empty or cut short. Free it in either case. */
int wtri_vmas_read(struct wtri_vmas *out);
void wtri_vmas_free(struct wtri_vmas *vmas);

/* Returns NULL if nothing is mapped there. */
const struct wtri_vma *wtri_vmas_find(const struct wtri_vmas *vmas, uint64_t address);

/* Returns where the first byte is of the file that is mapped at `address`, or 0. */
uint64_t wtri_vmas_file_start(const struct wtri_vmas *vmas, uint64_t address);

#endif
