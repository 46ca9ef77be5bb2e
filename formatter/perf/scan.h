/*
 * Walks the records of a perf.data once, in the order in which they were written: those of its data
 * section, then those of each file in its directory. It passes over damage and AUX data.
 *
 * The compressed records of a file (`perf record -z`) are pieces of one zstd stream, cut without
 * regard to the records in it. The stream cannot be entered in the middle, so what comes out of it
 * is kept in a temporary file.
 */
#ifndef WTRI_PERF_SCAN_H
#define WTRI_PERF_SCAN_H

#include "perf/directory.h"
#include "perf/file.h"

/* Where records are, besides in the file itself. All zeros is nowhere. */
struct wtri_perf_storage {
    struct wtri_perf_directory directory;
    struct wtri_source decompressed;
};

/*
 * Gets each of the kernel's records and each end of a round, with the place where it can be read
 * after the scan. Returns 0, -EBADMSG and no message for a malformed record, or another negative
 * errno with the message set.
 */
typedef int wtri_perf_record_fn(void *user, struct wtri_source *source, uint64_t offset,
                                struct wtri_cursor record);

/* The tools' own records go to `file`. Returns 0, or a negative errno with the message set. */
int wtri_perf_scan(struct wtri_perf_file *file, struct wtri_perf_storage *storage,
                   wtri_perf_record_fn *fn, void *user);

void wtri_perf_storage_free(struct wtri_perf_storage *storage);

#endif
