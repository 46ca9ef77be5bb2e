/* What the OMR tests share. */
#ifndef TESTS_OMR_H
#define TESTS_OMR_H

#include "support/support.h"

/* Each test's directory has links to the fixtures, and a dg.dat. */
#define OMR_SUITE(name) TestSuite(name, .init = enter_omr, .fini = leave_scratch)

#define EACH_TRACE "for trace in *.trc; do name=${trace%%.trc}; "

/*
 * Shell functions that reduce records from standard input, and a truth file, to comparable fields.
 */
#define COMPARING                                                                  \
    "got() { jq -c 'select(.kind != \"lost\") | [.ticks, .tracepoint, .text]'; };" \
    "truth() { jq -c '[.ticks, .tp, .text]' \"$1.truth.jsonl\"; };"

/* Reduces `stats --json` to a line for each span: name, count, and unmatched entries and exits. */
#define SPANS                                                                \
    "jq -r '.spans[] | \"\\(.tracepoint) \\(.count) \\(.unmatched_entries) " \
    "\\(.unmatched_exits)\"' | LC_ALL=C sort"

/* The layout of split.trc, and of the other traces with 1 KiB buffers. */
enum {
    HEADER_SIZE = 264,
    BUFFER_SIZE = 1024
};

static inline void enter_omr(void)
{
    enter_scratch();
    unsetenv("JAVA_HOME");
    output_of("ln -s \"$SOURCE\"/tests/formatter/omr/traces/* .; echo 5.1 >dg.dat; tail -n 1 "
              "types.truth.jsonl |"
              "jq -r '\"dg.262 8 0 1 N Detach \\\"  \\(.text)\\\"\"' >>dg.dat");
}

#endif
