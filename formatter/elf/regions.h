/* A searchable set of address ranges, each with the time during which it was there. */
#ifndef WTRI_REGIONS_H
#define WTRI_REGIONS_H

#include "common/util/memory.h"

enum wtri_region_kind {
    WTRI_REGION_MODULE,
    WTRI_REGION_CODE,      /* from a code event */
    WTRI_REGION_ANONYMOUS, /* executable memory without a file */
    WTRI_REGION_VDSO,
    WTRI_REGION_KERNEL
};

/*
 * A region can be identified by its pointer. Each load, move and mapping makes a new one, and none
 * is freed or reused before wtri_symbols_free.
 */
struct wtri_code_region {
    enum wtri_region_kind kind;
    uint64_t start, size;
    uint64_t from, until; /* in ticks; `until` is UINT64_MAX unless code was unloaded or replaced */
    uint64_t serial;      /* counts the regions of its input, from 1 */
    const char *name;     /* of the code or the module's file; else "[kernel]" and the like */

    const struct wtri_module *module; /* of WTRI_REGION_MODULE, and of a vDSO with a build id */
    uint64_t offset;                  /* of `start` in its file */

    struct wtri_kernel *kernel; /* NULL unless the input says which kernel this is */
    const char *kernel_module;  /* the path of a loadable module, in perf.data; else NULL */

    const uint8_t *bytes; /* of code; there may be fewer than `size`, or none */
    size_t bytes_size;
};

/* All zeros is the empty set. */
struct wtri_regions {
    struct wtri_buffer nodes;
    size_t indexed;
};

/* Takes ownership of a region from malloc, even if it returns false for lack of memory. */
bool wtri_regions_add(struct wtri_regions *regions, struct wtri_code_region *region);

/* Call it between adding regions and searching. */
void wtri_regions_index(struct wtri_regions *regions);

/*
 * Among the regions that ever covered `address`, these find the last to have appeared by `ticks`,
 * and the very first. Both return NULL if there is none.
 */
const struct wtri_code_region *wtri_regions_latest(const struct wtri_regions *regions,
                                                   uint64_t address, uint64_t ticks);
const struct wtri_code_region *wtri_regions_first(const struct wtri_regions *regions,
                                                  uint64_t address);

/* A region that overlapped the range at `ticks`, but did not begin at `start`; or NULL. */
const struct wtri_code_region *wtri_regions_overlap(const struct wtri_regions *regions,
                                                    uint64_t start, uint64_t size, uint64_t ticks);

void wtri_regions_free(struct wtri_regions *regions);

#endif
