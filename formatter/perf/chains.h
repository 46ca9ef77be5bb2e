/*
 * Puts a sample's whole call chain together. The kernel's frames are always in the sample. The
 * user's may instead be in a later record, in the CPU's record of calls (`--call-graph lbr`), or in
 * a copy of the stack (`--call-graph dwarf`).
 */
#ifndef WTRI_PERF_CHAINS_H
#define WTRI_PERF_CHAINS_H

#include "perf/address_spaces.h"
#include "perf/deferred.h"

/* All zeros is empty. */
struct wtri_perf_chains {
    struct wtri_perf_deferred deferred;
    struct wtri_perf_spaces spaces;
    struct wtri_unwinder unwinder;
    unsigned noted; /* a bit for each note that has been given */
    uint64_t frames[WTRI_PERF_RECORD_MAX / 8];
};

/* Takes each record of the scan. Returns false if out of memory. */
bool wtri_perf_chains_add(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                          const struct wtri_perf_event *event);

/* Call it once, after the scan. */
void wtri_perf_chains_index(struct wtri_perf_chains *chains, const struct wtri_perf_file *file);

/*
 * Replaces the chain of a sample that `attr` took. The new one is valid until the next call. With
 * `starts_at_ip`, its first frame stands for the sample's address.
 */
void wtri_perf_chain_complete(struct wtri_perf_chains *chains, const struct wtri_perf_file *file,
                              const struct wtri_perf_attr *attr, bool starts_at_ip,
                              struct wtri_perf_event *event);

void wtri_perf_chains_free(struct wtri_perf_chains *chains);

#endif
