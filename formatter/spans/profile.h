/* Names the frames of samples, and counts the samples by function. */
#ifndef WTRI_PROFILE_H
#define WTRI_PROFILE_H

#include "common/decode/sample.h"
#include "common/format/perf_records.h"
#include "common/spans/spans.h"
#include "symbols/symbols.h"

/* One frame of a sample. The strings are valid as long as the history. `function` may be NULL. */
struct wtri_frame {
    const char *function;
    const char
        *module;     /* the file's name, or "[kernel]", "[generated]", "[unknown]" and the like */
    uint64_t offset; /* in the function, else in the module */
    const struct wtri_module *file; /* NULL unless it is in a module whose file can be used */
    uint64_t address;               /* in that file; for a host's frame, as in the call chain */
    const struct wtri_host_function *host_function; /* NULL unless it is a host's frame */
};

/* It reads debug information, which naming the frame does not. */
static inline struct wtri_source_position wtri_frame_position(const struct wtri_frame *frame)
{
    const uint32_t line = (uint32_t)(frame->address % WTRI_HOST_LINES);
    if (frame->host_function && frame->host_function->file && line > 0)
        return (struct wtri_source_position){frame->host_function->file, line, NULL};
    return frame->file ? wtri_module_position(frame->file, frame->address)
                       : (struct wtri_source_position){0};
}

/* Decodes a sample, or a call chain or a backtrace's frame as one. False if it is none. */
bool wtri_stack_decode(const wtr_record *record, struct wtri_sample *stack);

struct wtri_frame wtri_frame_of(const struct wtri_history *history, const wtr_record *record,
                                const struct wtri_sample *sample, size_t index);

/*
 * Fills `names` with the stack's functions, inlined ones too, or else their modules, innermost
 * first. If there are more than `room`, the last is "...". Returns their number.
 */
size_t wtri_stack_names(const struct wtri_history *history, const wtr_record *record,
                        const struct wtri_sample *sample, const char **names, size_t room);

/* Whether the periods of the sampled event with this name are nanoseconds. */
static inline bool wtri_is_clock_event(const char *name)
{
    return strstr(name, "cpu-clock") || strstr(name, "task-clock");
}

/*
 * Decodes the stack at which a wait began. Name its frames with the record `wait->stack`, in the
 * history that is returned. NULL if it has no stack, or after a failure of `symbols`.
 */
const struct wtri_history *wtri_wait_stack(const struct wtri_wait *wait,
                                           struct wtri_symbols *symbols, struct wtri_sample *stack);

/* All samples of one event. */
struct wtri_event_row {
    uint64_t samples, period;
};

/* One event's samples in one function, or in the part of a module that has no symbols. */
struct wtri_function_row {
    const struct wtri_display_name *display;
    const struct wtri_event_row *event;
    const char *function, *module;
    uint64_t samples, period; /* in the function itself */
    uint64_t total_period;    /* with the function anywhere on the stack */
    uint64_t last_sample;     /* the latest sample in `total_period`, so recursion counts once */
    struct wtri_source_position
        hottest; /* the source line with the most of `period`, if any is known */
    uint64_t hottest_period;
};

/* Returns `period` as a share of the event's total, from 0 to 1. */
static inline double wtri_function_share(const struct wtri_function_row *row, uint64_t period)
{
    return (double)period / (double)wtri_max(row->event->period, 1);
}

/* The owner sets `symbols.reader`; the rest starts as zeros. */
struct wtri_profile {
    struct wtri_symbols symbols;
    struct wtri_table events;
    struct wtri_table addresses; /* the period of each row at each address of a file */
};

/* Adds the reader's latest record to `functions`, if it is a sample. Returns false on failure. */
bool wtri_profile_add(struct wtri_profile *profile, struct wtri_table *functions,
                      const struct wtri_display_name *display, const wtr_record *record);

/*
 * Sets `hottest` in the rows that have at least that share, so that debug information is read only
 * for those. Call it once, after the last sample. Returns false if out of memory.
 */
bool wtri_profile_find_lines(const struct wtri_profile *profile, double least_share);

void wtri_profile_free(struct wtri_profile *profile);

#endif
