/*
 * The bytes of one input, readable at any offset. Bytes that are not in a regular file (those of a
 * pipe, or blocks made from rings) are copied on demand to a temporary file, the spool.
 */
#ifndef WTRI_SOURCE_H
#define WTRI_SOURCE_H

#include "common/format/block.h"
#include "common/util/memory.h"
#include "input/messages.h"

struct wtri_source {
    char *name;
    struct wtri_notices *notices;
    bool follow;
    const char *sysroot;                /* borrowed; or NULL */
    const wtr_reader_options *settings; /* set only while the input is being opened */

    int fd; /* -1 after wtri_source_drop_fd */
    uint64_t size;
    int error;       /* the first I/O error, which all later reads repeat */
    bool had_writer; /* a live process held the file's lock when `size` was read */

    /*
     * Adds to `size`; NULL if the source cannot grow. Returns 1, 0 at the end, -EAGAIN for nothing
     * yet, or a negative errno.
     */
    int (*produce)(struct wtri_source *source);
    void *producer;
    void (*close_producer)(void *producer);
    uint64_t identity; /* the trace id and part of a followed file, to notice its replacement */
    int pipe;
    bool is_spool;
    bool follows_files; /* the spool is a copy of later generations */
    bool is_kept;       /* it will be read again, so wtri_source_release frees nothing */
    uint64_t released;  /* a spool no longer has the bytes before this offset, but for the header */

    /* What stands in for a dropped descriptor. */
    char *path;             /* of a regular file, absolute */
    uint64_t device, inode; /* of that file, to notice its replacement */
    uint8_t *mapping;       /* of a spool */

    /*
     * The trace's next generation, or NULL. This source then reads as its own `own_size` bytes,
     * followed by the bytes of `next_file` from `next_start` on.
     */
    struct wtri_source *next_file;
    struct wtri_source *later_generations; /* see wtr/follow.h */
    uint64_t own_size, next_start;

    struct wtri_buffer window; /* the bytes of the latest view, with some read ahead */
    uint64_t window_offset;
};

/* Set `name`, `notices` and `follow` first. Both return 0, or an error with the message set. */
int wtri_source_open(struct wtri_source *source);
int wtri_source_open_spool(struct wtri_source *source);

/* Frees all but the name. It can be repeated. */
void wtri_source_close(struct wtri_source *source);

/*
 * Closes the descriptors, if the source can be read without them: a regular file is then opened by
 * name for each read, and a complete spool is mapped. Pipes and followed rings keep theirs.
 */
void wtri_source_drop_fd(struct wtri_source *source);

/* Whether the source's descriptor is so high that the caller may soon run out of them. */
bool wtri_source_is_fd_scarce(const struct wtri_source *source);

/* Opens a regular file again for code that needs `fd`. Returns 0, or an error with the message. */
int wtri_source_restore_fd(struct wtri_source *source);

/* Appends `next`, without its first `start` bytes, to `source`. Join the newest files first. */
void wtri_source_join(struct wtri_source *source, struct wtri_source *next, uint64_t start);

/* Appends a file to a followed source that is being read, as wtri_source_join would have. */
void wtri_source_extend(struct wtri_source *source, struct wtri_source *next, uint64_t start);

/* Returns the joined file that holds `*offset`, which becomes an offset in that file. */
const struct wtri_source *wtri_source_locate(const struct wtri_source *source, uint64_t *offset);

/* The newest of the joined files, which may be `source` itself. */
struct wtri_source *wtri_source_last_file(struct wtri_source *source);

int wtri_source_append(struct wtri_source *spool, const void *bytes, size_t size);

/* Calls `produce` until there are `size` bytes. Returns 1 then, or else what `produce` returned. */
int wtri_source_need(struct wtri_source *source, uint64_t size);

/*
 * Borrows `size` bytes at `offset` until the next view, or returns NULL after an error. The bytes
 * must be there. `backward` is the direction in which to read ahead.
 */
const uint8_t *wtri_source_view(struct wtri_source *source, uint64_t offset, size_t size,
                                bool backward);

int wtri_source_read(struct wtri_source *source, uint64_t offset, void *bytes, size_t size);

/* Decodes the trace header that the file has now. Returns what wtri_header_decode does. */
int wtri_source_header(struct wtri_source *source, struct wtri_header *header);

/* Promises that nothing before `offset` will be read again, so a spool can free that space. */
void wtri_source_release(struct wtri_source *source, uint64_t offset);

/* Whether a live process holds the file's lock now. The source must have its descriptor. */
bool wtri_source_has_writer(const struct wtri_source *source);

#endif
