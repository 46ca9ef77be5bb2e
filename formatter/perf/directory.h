/*
 * The directory that `perf record --threads` and `--kcore` write in place of a file. Its `data` is
 * an ordinary perf.data. With --threads, data.0, data.1 and so on have the records of each ring,
 * and no header.
 */
#ifndef WTRI_PERF_DIRECTORY_H
#define WTRI_PERF_DIRECTORY_H

#include "input/source.h"

/* All zeros is empty. */
struct wtri_perf_directory {
    struct wtri_source *files;
    size_t count;
};

/* Those that return an int return 0, or a negative errno with the message set. */

/* Makes a source that has turned out to be a directory its `data`. If it has none, -EISDIR. */
int wtri_perf_directory_open(struct wtri_source *source);

/* Whether reading `input`, a directory or its `data`, reads the file at `path` too. */
bool wtri_perf_directory_has(const char *input, const char *path);

/*
 * Lists the files beside `data`, which hold no descriptors. One that is missing or cannot be read
 * is reported as damage.
 */
int wtri_perf_directory_list(struct wtri_perf_directory *directory, const struct wtri_source *data);

void wtri_perf_directory_free(struct wtri_perf_directory *directory);

#endif
