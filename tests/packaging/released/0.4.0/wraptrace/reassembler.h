/**
 * Decodes the blocks that a buffer subscriber receives, in its process or after shipping them.
 * It keeps the catalog, and for each thread the start of a record that continues in a later buffer.
 *
 * One thread at a time may use a reassembler. The functions allocate, do not block and are not
 * signal-safe. Both libwraptrace and libwraptrace-reader provide them.
 */
#ifndef WRAPTRACE_REASSEMBLER_H
#define WRAPTRACE_REASSEMBLER_H

#include <wraptrace/record.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_reassembler wtr_reassembler;

/** Creates a reassembler. Returns 0 or -ENOMEM. */
WTR_API int wtr_reassembler_open(wtr_reassembler **out);

/**
 * Takes the next block. Feed every block of one subscription or trace file, in order, beginning
 * with the header. The block is borrowed: it must stay unchanged for as long as
 * wtr_reassembler_walk is called.
 *
 * A header may come again. If it is the same trace's, as after wtr_subscription_restart, the walk
 * gives a notice on stream 0 of the records that were not fed. If it is another's, all that was
 * known of the first is dropped.
 *
 * Returns 0, -ENOMEM, -EPROTO for a block whose header has not come, -EBADMSG for a damaged block,
 * or -ENOTSUP for a newer format. That is also the result for a compressed block in libwraptrace
 * if it cannot load libzstd. Feeding can go on after any of them.
 */
WTR_API int wtr_reassembler_feed(wtr_reassembler *reassembler, const void *block, size_t size);

/** Says in one line why the latest wtr_reassembler_feed failed. It is "" if that did not. */
WTR_API const char *wtr_reassembler_error_message(const wtr_reassembler *reassembler);

/**
 * Calls `fn` with each record that ends in the block fed last, whole even if it began in earlier
 * ones, and with the notice of any loss before them. It can be repeated.
 * Returns 0, or the non-zero result with which `fn` stopped the walk.
 */
WTR_API int wtr_reassembler_walk(wtr_reassembler *reassembler, wtr_order order, wtr_record_fn fn,
                                 void *user);

/** Frees the reassembler. Accepts NULL. */
WTR_API void wtr_reassembler_close(wtr_reassembler *reassembler);

#ifdef __cplusplus
}
#endif

#endif
