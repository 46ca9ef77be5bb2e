/**
 * Decodes the buffers that a record subscriber of OMR or OpenJ9 receives, from memory. For each
 * thread it keeps the start of a record that continues in a later buffer. Link libwraptrace-reader.
 * Whole .trc files are for <wraptrace/reader.h>.
 *
 * One thread at a time may use a wtr_omr. The functions allocate and are not signal-safe, and only
 * wtr_omr_open blocks. After a failure, wtr_reader_error_message says why.
 */
#ifndef WRAPTRACE_OMR_H
#define WRAPTRACE_OMR_H

#include <wraptrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_omr wtr_omr;

/**
 * Receives one record. `args` is the argument bytes as the engine wrote them, unaligned and in its
 * byte order. `record` has the thread and the time, and the text and values if a .dat file has the
 * module. A notice of lost buffers has the module "". All is valid until the call returns.
 * A non-zero result ends the walk.
 */
typedef int (*wtr_omr_fn)(const char *module, uint32_t number, const void *args, size_t size,
                          const wtr_record *record, void *user);

/**
 * Creates a decoder. `metadata` is what OMR's GetTraceMetadata returns, which is also the start of
 * a .trc file. It is not kept. `options` may be NULL; only `dat`, `on_notice` and `user` are used.
 * Returns 0, -EBADMSG, -EINVAL or -ENOMEM.
 */
WTR_API int wtr_omr_open(const void *metadata, size_t size, const wtr_reader_options *options,
                         wtr_omr **out);

/**
 * Takes the next buffer, which is not kept. Feed all buffers of a thread, in their order.
 * Returns 0, -EINVAL, -ENOMEM, or -EBADMSG for damage or a missing buffer; then the records that
 * are intact can still be walked, and feeding can go on.
 */
WTR_API int wtr_omr_feed(wtr_omr *omr, const void *buffer, size_t size);

/**
 * Calls `fn` with each record that ends in the buffer fed last, whole even if it began in earlier
 * ones. It can be repeated. Returns 0, -ENOMEM, or the non-zero result with which `fn` stopped it.
 */
WTR_API int wtr_omr_walk(wtr_omr *omr, wtr_order order, wtr_omr_fn fn, void *user);

/** Frees the decoder. Accepts NULL. */
WTR_API void wtr_omr_close(wtr_omr *omr);

#ifdef __cplusplus
}
#endif

#endif
