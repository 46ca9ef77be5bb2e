/** What the writing and the reading side both name. */
#ifndef WRAPTRACE_TYPES_H
#define WRAPTRACE_TYPES_H

/** The release of these headers. The number is 10000 * major + 100 * minor + patch, for #if. */
#define WTR_VERSION "0.4.0"
#define WTR_VERSION_NUMBER 400

#define WTR_API __attribute__((visibility("default")))

/** The values are those of the file format. Later releases may add kinds. */
typedef enum wtr_kind {
    WTR_KIND_EVENT = 0,
    WTR_KIND_ENTRY = 1,
    WTR_KIND_EXIT = 2,
    WTR_KIND_EXCEPTION = 3,
    WTR_KIND_COUNTER = 4,
    WTR_KIND_ASSERTION = 5,
    WTR_KIND_LOST = 6,  /**< not a tracepoint: a notice that records are missing */
    WTR_KIND_SAMPLE = 7 /**< where a thread was running; from sample= or perf.data */
} wtr_kind;

#endif
