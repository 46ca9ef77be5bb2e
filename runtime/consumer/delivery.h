/* What a subscription's thread does with the blocks of its drain: it runs the callbacks. */
#ifndef WTRI_DELIVERY_H
#define WTRI_DELIVERY_H

#include "common/decode/block_merge.h"
#include "common/spans/spans.h"
#include "consumer/drain.h"
#include "consumer/stream_ends.h"

#include <wraptrace/subscriber.h>

struct wtr_subscription {
    wtr_subscriber subscriber; /* of its strings, only `select` is valid */
    struct wtri_drain *drain;
    uint64_t epoch;
    uint64_t tick_period; /* nanoseconds */

    /* The delivery's own. */
    wtr_reassembler *reassembler; /* NULL for buffers */
    struct wtri_spans *spans;     /* NULL without `on_span`, and then the next two are unused */
    struct wtri_block_merge merge;
    struct wtri_origin origin;
    struct wtri_stream_ends ends;
    uint64_t next_tick; /* CLOCK_MONOTONIC */
    int callback_result;

    char select[];
};

/* Claims the drain, and makes what the callbacks need. Returns as wtri_fail. */
int wtri_delivery_open(wtr_subscription *self);

/* Tells the subscriber why its drain has ended early, unless it was cancelled. */
void wtri_delivery_raise_alarm(const wtr_subscription *self, int error);

/* Frees all but the drain. Call it after a failure too. */
void wtri_delivery_close(wtr_subscription *self);

#endif
