/* LTTng-UST with its fast path inlined, through the session daemon that run.sh has started. */
#define _LGPL_SOURCE /* NOLINT */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

#include "peer.h"

#define LTTNG(...) run((const char *[]){"lttng", "--no-sessiond", __VA_ARGS__, NULL})

static bool is_snapshot;

LOOP(two_ints, lttng_ust_tracepoint(bench, ints, (int)n, (int)(n * 7)))
LOOP(string, lttng_ust_tracepoint(bench, text, (int64_t)n, some_text()))

static void open_lttng(enum mode mode, const char *path)
{
    is_snapshot = mode < MODE_FILE;
    if (is_snapshot) {
        LTTNG("create", "bench", "--snapshot", "--output", path);
        LTTNG("enable-channel", "-u", "--subbuf-size=256k", "--num-subbuf=4", "ring");
    } else {
        LTTNG("create", "bench", "--output", path);
        LTTNG("enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=8",
              "--blocking-timeout=inf", "ring");
    }
    LTTNG("enable-event", "-u", "--channel=ring", "bench:*");
    LTTNG("start");
    if (!lttng_ust_tracepoint_enabled(bench, ints) || !lttng_ust_tracepoint_enabled(bench, text))
        die("LTTng", "the tracepoints are not enabled");
}

/* To wait, the command would poll every 200 ms. So LTTng is not charged for its last buffer. */
static void drain(void)
{
    if (!is_snapshot)
        LTTNG("stop", "--no-wait");
}

static void close_lttng(void)
{
    if (is_snapshot)
        LTTNG("snapshot", "record");
    LTTNG("destroy");
}

const struct peer lttng_peer = {"LTTng", open_lttng,  two_ints,      string,
                                drain,   close_lttng, "babeltrace2", true};
