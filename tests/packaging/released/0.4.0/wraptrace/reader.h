/**
 * Reads trace, ring, core, OMR and perf.data files as one sequence of records, merged by time.
 * Link libwraptrace-reader. Memory does not grow with the length of a trace.
 *
 * One thread at a time may use a reader; separate readers are independent. The functions block on
 * I/O, allocate and are not signal-safe.
 */
#ifndef WRAPTRACE_READER_H
#define WRAPTRACE_READER_H

#include <wraptrace/record.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_reader wtr_reader;

typedef enum wtr_severity {
    WTR_NOTE = 0,  /**< worth knowing, such as a file whose writer did not finish it */
    WTR_DAMAGE = 1 /**< something was skipped; reading goes on with what is intact */
} wtr_severity;

/** `message` is one line that starts with the file's name. It is valid until the call returns. */
typedef void (*wtr_notice_fn)(wtr_severity severity, const char *message, void *user);

/** Zero it and set `size` to its sizeof. */
typedef struct wtr_reader_options {
    size_t size;
    wtr_notice_fn on_notice; /**< optional */
    void *user;
    wtr_order order;
    uint32_t follow; /**< non-zero: keep reading while the writer lives; oldest first only */

    /** OMR message files, separated by commas. NULL looks beside the trace and in $JAVA_HOME. */
    const char *dat;

    /**
     * The slice to read, in the syntax of the command's flags of the same names. NULL and 0 filter
     * nothing. `skip` and `limit` count the records that pass the other filters, in reading order.
     */
    const char *select, *thread, *since, *until, *where;
    uint64_t skip, limit;

    /** A directory with the traced machine's files, for a core's stack and for names; or NULL. */
    const char *sysroot;

    /** Non-zero: start this many records before the end of the slice. Oldest first only. */
    uint64_t tail;
} wtr_reader_options;

/**
 * Opens `count` inputs of any kind; "-" is standard input, and a '#' in the name of a file that
 * does not exist stands for its generations. `options` may be NULL, and its strings are not kept.
 *
 * An input that cannot be read, now or later, is skipped as long as another can. That counts as
 * damage, unless the file is empty. If none can be read, it returns the first one's error: the
 * negative errno of the file, -EBADMSG for one that is no trace, or -ENOTSUP for a newer format.
 * Otherwise it returns 0, -EINVAL or -ENOMEM.
 *
 * There may be more files than descriptors. Once half of RLIMIT_NOFILE is in use, further files are
 * opened by name for each read, so they must not be moved while the reader is open.
 */
WTR_API int wtr_reader_open(const char *const *paths, size_t count,
                            const wtr_reader_options *options, wtr_reader **out);

/**
 * Borrows the next record, until the next call on this reader. Newest first is the exact mirror of
 * oldest first. Returns 1, 0 at the end, or a negative errno. When following, -EAGAIN means that
 * there is nothing new yet.
 */
WTR_API int wtr_reader_next(wtr_reader *reader, const wtr_record **record);

/**
 * Calls `fn` with each remaining record. Returns 0 at the end, the non-zero result with which `fn`
 * stopped the walk, or a negative errno. A stopped walk can be continued.
 */
WTR_API int wtr_reader_walk(wtr_reader *reader, wtr_record_fn fn, void *user);

/**
 * The name of the input of the latest record or span, or NULL before the first. For generations it
 * is the oldest one's. Valid until the reader is closed.
 */
WTR_API const char *wtr_reader_input(const wtr_reader *reader);

/** One call on a stack. Later releases may add fields at the end. */
typedef struct wtr_frame {
    const char *function; /**< demangled; NULL if it is unknown */
    const char *module;   /**< a file, or "[kernel]", "[generated]", "[unknown]" and the like */
    const char *file;     /**< in the source; NULL if it is unknown, and then `line` is 0 */
    uint64_t offset;      /**< of the address in the function that holds it, else in the module */
    uint32_t line;
    uint32_t is_inlined; /**< non-zero if it was inlined into the next frame */
} wtr_frame;

/** The frame and its strings are valid until it returns. A non-zero result ends the walk. */
typedef int (*wtr_frame_fn)(const wtr_frame *frame, void *user);

/**
 * Calls `fn` with each frame of the reader's latest record, innermost first. Samples, crashes,
 * backtraces and kernel events with a call chain have some. The first call for an input reads all
 * of that once more, to learn what was mapped. Returns as wtr_reader_walk does.
 */
WTR_API int wtr_reader_walk_stack(wtr_reader *reader, const wtr_record *record, wtr_frame_fn fn,
                                  void *user);

/*
 * The next four need a reader that has given no record yet, and return -EINVAL for any other.
 */

/**
 * Calls `fn` for each tracepoint that the inputs define and `select` takes, in the order of
 * `wraptrace list`. It gets a record that has a definition and arguments, but no time, thread or
 * values. The reader can be read afterwards. Returns as wtr_reader_walk does.
 */
WTR_API int wtr_reader_walk_tracepoints(wtr_reader *reader, wtr_record_fn fn, void *user);

/**
 * Calls `fn` with each span as it ends. The slice applies to whole spans, as in `wraptrace spans`.
 * Losses, and spans without an end, are counted in a note. The reader must be oldest first, without
 * `follow` or `tail`. Returns as wtr_reader_walk does, but the reader can then only be closed.
 */
WTR_API int wtr_reader_walk_spans(wtr_reader *reader, wtr_span_fn fn, void *user);

/** Apache Arrow's C stream interface defines it, as do <arrow/c/abi.h> and <nanoarrow.h>. */
struct ArrowArrayStream;

/**
 * Gives the records of one tracepoint, or its spans, as a stream of batches of bounded size.
 * docs/tables.md lists the columns. For records, the name "wtr.lost" gives the loss notices, and
 * NULL gives all records without their arguments. Losses are also counted in a note at the stream's
 * end. The reader may not follow, and for spans must be as for wtr_reader_walk_spans.
 *
 * On success the stream owns the reader, and closes it when it is released. Batches outlive it.
 * Returns 0, or a negative errno: -EINVAL also if there is no such tracepoint.
 */
WTR_API int wtr_reader_record_table(wtr_reader *reader, const char *tracepoint,
                                    struct ArrowArrayStream *out);
WTR_API int wtr_reader_span_table(wtr_reader *reader, const char *tracepoint,
                                  struct ArrowArrayStream *out);

/** How many times damage has been found so far, with or without `on_notice`. */
WTR_API uint64_t wtr_reader_damage(const wtr_reader *reader);

/** Closes the inputs and frees the reader. Accepts NULL. */
WTR_API void wtr_reader_close(wtr_reader *reader);

/**
 * Describes this thread's latest failed wtr_reader call in one line. Valid until the next failure.
 */
WTR_API const char *wtr_reader_error_message(void);

#ifdef __cplusplus
}
#endif

#endif
