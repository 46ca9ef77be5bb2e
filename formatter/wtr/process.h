/*
 * Reads the rings of a live process through /proc/PID/mem. That needs the permission of a debugger,
 * but neither stops the process nor needs its help.
 */
#ifndef WTRI_WTR_PROCESS_H
#define WTRI_WTR_PROCESS_H

#include "common/format/encoder.h"
#include "common/util/memory.h"
#include "wtr/arena_image.h"
#include "wtr/gather.h"

struct wtri_live_process {
    struct wtri_remote_memory memory;
    int fd;
    struct wtri_queue mappings;
    struct wtri_queue arenas; /* one for each copy of the library that has recorded */
};

/*
 * Finds the arenas of the process whose directory in /proc is `directory`. Returns 0, -ESRCH if it
 * has no memory, -ENOTSUP if its rings are of a newer version, or another negative errno. Close it
 * after a failure too.
 */
int wtri_live_process_open(struct wtri_live_process *process, const char *directory);

/* Whether its code includes the library. This reads all of that code, so keep it for messages. */
bool wtri_live_process_has_library(const struct wtri_live_process *process);

/*
 * Sends the arena at `index` as a whole trace that ends now. Only the encoder's sink must be set.
 * Returns 0, -ESRCH if the process has ended, -EBADMSG, the sink's error, or another errno.
 */
int wtri_live_process_snap(const struct wtri_live_process *process, size_t index,
                           struct wtri_encoder *encoder);

bool wtri_is_same_arena(const struct wtri_remote_arena *a, const struct wtri_remote_arena *b);

/*
 * Copies what is new in one of the process's arenas to the image. The first call sets the image's
 * `arena` and `size`. Returns 0, -ESRCH if the process has ended or has called exec, -ESTALE if
 * the arena is gone, or another negative errno.
 */
int wtri_live_process_refresh(const struct wtri_live_process *process,
                              const struct wtri_remote_arena *arena,
                              struct wtri_arena_image *image);

void wtri_live_process_close(struct wtri_live_process *process);

#endif
