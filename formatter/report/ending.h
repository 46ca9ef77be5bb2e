/* How the input ends: whether a thread has crashed or seems to hang, and the view of all threads.
 */
#ifndef WTRI_REPORT_ENDING_H
#define WTRI_REPORT_ENDING_H

#include "explain/types.h"
#include "output/threads.h"

enum {
    WTRI_ENDING_THREADS = 300 /* those that matter most come first */
};

/* It starts as zeros. */
struct wtri_ending {
    enum wtri_ending_state {
        WTRI_ENDING_IDLE, /* no thread is at work in a span */
        WTRI_ENDING_BUSY,
        WTRI_ENDING_HUNG,
        WTRI_ENDING_CRASHED
    } state;

    /* After a crash or a hang, the thread to look at. */
    char thread[WTRI_NAME_SIZE];
    uint64_t tid;
    int signal; /* or 0 */
    const char
        *span;    /* the title of its innermost open span, or of the one that is stuck; or NULL */
    uint64_t age; /* of that span */

    struct wtri_printer printer; /* its writer holds what `wraptrace threads` prints */
    uint64_t left_out;           /* threads */
};

/*
 * Call it after wtri_threads_finish. `has_stuck` says whether a `stuck` trigger has fired. Returns
 * 0 or a negative errno.
 */
int wtri_ending_describe(struct wtri_ending *ending, const struct wtri_threads *threads,
                         struct wtri_span_types *types, struct wtri_symbols *symbols,
                         bool has_stuck);

void wtri_ending_free(struct wtri_ending *ending);

#endif
