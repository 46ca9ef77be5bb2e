/* What is known of the input that a record came from. For a subscriber, that is its process. */
#ifndef WTRI_ORIGIN_H
#define WTRI_ORIGIN_H

#include "common/decode/timeline.h"

struct wtri_origin {
    size_t index; /* among the reader's inputs; it tells equal pids of different hosts apart */
    const struct wtri_origin *first, *next; /* the list of those inputs */
    struct wtri_input_file *file;

    /* The pid, program, machine and clock. What the format does not record is zero. */
    struct wtri_header header;

    /* The sync points around the latest record. Its time follows from them to a nanosecond. */
    const struct wtri_timeline *timeline;

    uint64_t step_back; /* nanoseconds by which time may run backward without a change of clock */

    struct wtri_trc_index *omr; /* NULL unless it is an OMR trace */
    bool is_perf_data;          /* its processes may be those of other inputs */
};

#endif
