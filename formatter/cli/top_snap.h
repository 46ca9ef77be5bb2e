/*
 * The snap that a key of `top` asks for. A child runs `wraptrace snap` or `wraptrace export`, so
 * that `top` goes on reading meanwhile, and no message lands on its screen.
 */
#ifndef WTRI_CLI_TOP_SNAP_H
#define WTRI_CLI_TOP_SNAP_H

#include "top/table.h"

#include <sys/types.h>

/* It starts as zeros. */
struct top_snap {
    pid_t child; /* or 0 */
    int messages;
    char path[64];
    char news[512]; /* how it went, for the user */
};

/* `operand` is what `top` was given. It does nothing while a snap is being written. */
void top_snap_start(struct top_snap *snap, char *operand, bool is_pid,
                    const struct wtri_feed *feed);

/* Returns whether a child has ended since the last call. */
bool top_snap_finish(struct top_snap *snap, bool waits);

#endif
