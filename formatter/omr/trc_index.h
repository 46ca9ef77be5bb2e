/*
 * Where the buffers of an OMR trace lie. The file has no index, and after it has wrapped no order,
 * so one pass over the buffers' headers comes before the first record.
 */
#ifndef WTRI_TRC_INDEX_H
#define WTRI_TRC_INDEX_H

#include "input/source.h"
#include "omr/layout.h"

/* What the index keeps of one buffer. */
struct wtri_trc_slot {
    uint64_t thread, started, written;
    uint64_t offset;   /* in the source, which may be several joined generations */
    bool has_end;      /* a record ends in it */
    bool follows_gap;  /* buffers of its thread are missing before it, unless it is fresh */
    bool follows_full; /* before that gap, a buffer seems to end inside a record */
    bool begins_stream;
};

struct wtri_trc_index {
    struct wtri_source *source; /* set by the owner; the rest starts as zeros */
    struct wtri_omr_header header;
    struct wtri_omr_rate rate;
    bool is_circular;

    struct wtri_trc_slot *slots; /* by thread, then by time */
    size_t count;

    struct wtri_buffer header_bytes, slot_bytes, bytes;
};

/* Returns a key that all generations of one OMR trace share, or 0 if it can have no others. */
uint64_t wtri_trc_identity(struct wtri_source *source);

/* These return 0, or a negative errno with the message set. */

int wtri_trc_index_build(struct wtri_trc_index *index);

/* Reads the whole buffer, or only its header, into `index->bytes`, which `out` borrows. */
int wtri_trc_read(struct wtri_trc_index *index, size_t slot, bool is_whole,
                  struct wtri_omr_buffer *out);

void wtri_trc_index_free(struct wtri_trc_index *index);

#endif
