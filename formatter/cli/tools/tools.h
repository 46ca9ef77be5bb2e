/* The tools of `wraptrace analyze`. Each is a file, and a row in cli/analyze.c. */
#ifndef WTRI_TOOLS_H
#define WTRI_TOOLS_H

#include "cli/tools/tool_output.h"
#include "reader/reader.h"

struct wtri_analysis {
    /* Set by the owner; the rest starts as zeros. */
    wtr_reader *reader;
    wtr_analysis_options options;
    struct wtri_tool_output output;
    wtri_progress_fn on_progress; /* may be NULL */
    void (*clear_progress)(void); /* may be NULL */
    const char *function;         /* the function that annotate is asked for, or NULL */
    bool is_sliced;
    bool is_filtered; /* by tracepoint or argument, so any entry or exit may be missing */

    unsigned records;
    bool is_broken; /* set by the tool if an invariant does not hold */
};

/* Each returns as wtr_analysis_run does. */
int wtri_opcode_mix(struct wtri_analysis *analysis);
int wtri_annotate(struct wtri_analysis *analysis);
int wtri_view(struct wtri_analysis *analysis);
int wtri_invariants(struct wtri_analysis *analysis);

/* Updates the progress line now and then. A tool's filter calls it for each record. */
static inline void wtri_analysis_tick(struct wtri_analysis *analysis)
{
    if (++analysis->records % 64 == 0 && analysis->on_progress)
        analysis->on_progress(analysis->reader);
}

#endif
