/* A perf.data file as an input. */
#ifndef WTRI_PERF_DATA_H
#define WTRI_PERF_DATA_H

#include "input/input.h"

/* A wtri_open_fn. */
int wtri_perf_data_open(struct wtri_source *source, bool backward, struct wtri_input **out);

/*
 * Opens a second input, oldest first, for the mappings. It borrows the first one's index, and does
 * not complete call chains. Returns 0, or a negative errno with the message set.
 */
int wtri_perf_data_reopen(struct wtri_input *first, struct wtri_input **out);

/*
 * Takes the offset from monotonic to wall time from another input's `sync`, unless the file is
 * known to be from another clock or boot. Call it before the first record is read.
 */
int wtri_perf_data_align(struct wtri_input *input, const struct wtri_sync *sync);

#endif
