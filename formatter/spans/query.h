/*
 * Runs the span engine over a reader, any number of times, and applies the reader's slice after
 * pairing. The engine sees every record, and the listener only the steps that are kept.
 *
 * A span matches if it overlaps the slice's time and its window of `skip` and `limit`, one of its
 * ends is selected, one is on a wanted thread, and the condition holds for both ends together. Its
 * steps are then all kept, and those of records outside the slice are marked `is_outside`. Any
 * other record, and a wait, is tested by itself. Under a condition, what the kernel reports is also
 * kept if it falls in a span that matches.
 *
 * Whether a span matches is known only at its end. A listener has two choices:
 *
 * - It takes a BEGIN for every span that may match, and a DROP at the end of each that did not.
 * - It calls wtri_query_foresee first, which costs a pass. A span's `is_match` and `is_kept` are
 *   then final at its BEGIN, and there is no DROP.
 */
#ifndef WTRI_QUERY_H
#define WTRI_QUERY_H

#include "common/spans/spans.h"
#include "reader/reader.h"
#include "util/spill.h"

struct wtri_query {
    wtr_reader *reader;
    struct wtri_slice *slice; /* the reader's, or NULL */
    uint64_t skip, limit;

    /* The owner may set these before the first pass. */
    char *tasks; /* only spans of these: from wtri_id_list_parse, and freed with the query */
    bool keeps_contents; /* with foresight, all that is inside a matching span is kept too */
    bool is_learning;    /* a pass notes what matches, so wtri_query_foresee needs none after it */

    /* The query's own. */
    unsigned passes;
    bool has_foresight;
    struct wtri_spill matches; /* a bit for each span, by its number */
    wtri_step_fn listener;
    void *user;
    uint64_t position; /* how many records have passed all but `skip` and `limit` */
    size_t open;       /* spans whose BEGIN was kept */
};

/* The functions that return an int return 0, or a negative errno with the reader's message set. */

/*
 * Takes the slice over from a reader that is oldest first and has given no record. With
 * `is_repeated`, or wtri_query_foresee, a pipe's bytes are kept in $TMPDIR for the next pass. Free
 * the query before closing the reader, after a failure too.
 */
int wtri_query_open(struct wtri_query *query, wtr_reader *reader, bool is_repeated);

bool wtri_query_has_filter(const struct wtri_query *query);

/* Finds the spans that match. It reads nothing if there is no filter. */
int wtri_query_foresee(struct wtri_query *query);

/* In place of wtri_query_foresee: makes the span with this number match, and no unnamed one. */
void wtri_query_pick(struct wtri_query *query, uint64_t number);

/*
 * Makes one pass with a new engine, of which only `listener` and `user` are set, and finishes it.
 * Notices are given in the first pass only. It stops once nothing further can be kept. If the
 * listener stops it, it returns 0, and the engine's `error` tells. Call wtri_spans_free afterwards.
 */
int wtri_query_run(struct wtri_query *query, struct wtri_spans *spans);

/* wtri_query_run without wtri_spans_finish, so that the spans that are open can be looked at. */
int wtri_query_feed(struct wtri_query *query, struct wtri_spans *spans);

/*
 * The same in steps: call the first, then the second until it returns 0 or an error in place of 1,
 * and then wtri_spans_finish.
 */
int wtri_query_begin(struct wtri_query *query, struct wtri_spans *spans);
int wtri_query_read(struct wtri_query *query, struct wtri_spans *spans);

void wtri_query_free(struct wtri_query *query);

/* Whether the condition holds for the span of an END or a CUT step. */
bool wtri_span_meets(struct wtri_where *where, const struct wtri_step *step);

#endif
