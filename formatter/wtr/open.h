/* Opens wraptrace's own kinds of input. Each function is a wtri_open_fn. */
#ifndef WTRI_WTR_OPEN_H
#define WTRI_WTR_OPEN_H

#include "input/input.h"

int wtri_trace_open(struct wtri_source *source, bool backward, struct wtri_input **out);
int wtri_ring_file_open(struct wtri_source *source, bool backward, struct wtri_input **out);
int wtri_core_file_open(struct wtri_source *source, bool backward, struct wtri_input **out);

/* Opens a second input on a source that has one, from the first block that is still there. */
int wtri_trace_reopen(struct wtri_source *source, bool backward, struct wtri_input **out);

/*
 * Promises that no address in the input will be named, so that a spool need not keep what has been
 * read. It does nothing to an input of another kind.
 */
void wtri_trace_read_once(struct wtri_input *input);

#endif
