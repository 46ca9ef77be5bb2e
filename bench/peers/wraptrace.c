/* With the default sizes, from the shared library. */
#include "peer.h"

#include <inttypes.h>
#include <wraptrace/wraptrace.h>

static const char *snap_path;

LOOP(two_ints, WTR_EVENT(bench, ints, "n=%d m=%d", (int)n, (int)(n * 7)))
LOOP(string, WTR_EVENT(bench, string, "n=%" PRId64 " s=%s", (int64_t)n, some_text()))

static void open_wraptrace(enum mode mode, const char *path)
{
    if (mode == MODE_MEMORY)
        snap_path = path;
    else if (mode == MODE_PERSIST)
        configure("persist={%s}", path);
    else
        configure("wait=forever,output={%s}%s", path, mode == MODE_COMPRESSED ? ",compress" : "");
}

static void close_wraptrace(void)
{
    if (snap_path && wtr_snap(snap_path) != 0)
        die("snap", wtr_error_message());
}

const struct peer wraptrace_peer = {"wraptrace", open_wraptrace,  two_ints,           string,
                                    flush,       close_wraptrace, "wraptrace format", true};
