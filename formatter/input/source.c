#include "input/source.h"

#include "common/format/file_lock.h"
#include "util/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WINDOW_MIN = 64 << 10,
    RELEASE_STEP = 16 << 20
};

static int keep_error(struct wtri_source *source, int error)
{
    if (!source->error)
        source->error = wtri_source_errno(source, error);
    return source->error;
}

static bool is_own_file(const struct wtri_source *source, const struct stat *status)
{
    return status->st_dev == source->device && status->st_ino == source->inode;
}

/*
 * Returns a descriptor for put_fd, or a negative errno with the message set. It opens the file if
 * the source has dropped its own.
 */
static int get_fd(const struct wtri_source *source)
{
    if (!source->path)
        return source->fd >= 0 ? source->fd : wtri_source_errno(source, -EBADF);
    struct stat status;
    const int fd = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return wtri_source_errno(source, -errno);
    if (fstat(fd, &status) == 0 && is_own_file(source, &status))
        return fd;
    close(fd);
    return wtri_source_fail(source, -ESTALE, "it was replaced while it was being read");
}

static void put_fd(const struct wtri_source *source, int fd)
{
    if (source->path)
        close(fd);
}

/* Reads from this one file, not those joined to it. Returns the count, or an error with message. */
static ssize_t read_some(const struct wtri_source *file, void *bytes, size_t size, uint64_t offset)
{
    if (file->mapping) {
        offset = wtri_min(offset, file->size);
        size = wtri_min(size, file->size - offset);
        memcpy(bytes, file->mapping + offset, size);
        return (ssize_t)size;
    }
    const int fd = get_fd(file);
    if (fd < 0)
        return fd;
    ssize_t count;
    do
        count = pread(fd, bytes, size, (off_t)offset);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        count = wtri_source_errno(file, -errno);
    put_fd(file, fd);
    return count;
}

bool wtri_source_has_writer(const struct wtri_source *source)
{
    return wtri_has_live_writer(source->fd);
}

int wtri_source_header(struct wtri_source *source, struct wtri_header *header)
{
    uint8_t bytes[WTRI_HEADER_SIZE];
    const ssize_t size = read_some(source, bytes, sizeof bytes, 0);
    if (size < 0)
        return source->error = (int)size;
    return wtri_header_decode(bytes, (size_t)size, header);
}

/* The lock is tested before the size is read, or a writer's last write could be missed. */
static int read_status(struct wtri_source *source, struct stat *status)
{
    const int fd = get_fd(source);
    if (fd < 0)
        return source->error = fd;
    source->had_writer = wtri_has_live_writer(fd);
    const int error = fstat(fd, status) == 0 ? 0 : keep_error(source, -errno);
    put_fd(source, fd);
    return error;
}

/* Returns 0 for a file without a trace's header. */
static uint64_t identity_of(const struct wtri_source *file)
{
    uint8_t bytes[WTRI_HEADER_SIZE];
    struct wtri_header header;
    const ssize_t size = read_some(file, bytes, sizeof bytes, 0);
    return size > 0 && wtri_header_decode(bytes, (size_t)size, &header) == 0
               ? (uint64_t)header.trace << 32 | (header.part + 1)
               : 0;
}

static int produce_from_growth(struct wtri_source *source)
{
    struct stat status = {0};
    const int error = read_status(source, &status);
    if (error)
        return error;
    const uint64_t identity = identity_of(source);
    if (source->identity != 0 && identity != 0 && identity != source->identity)
        return source->error = wtri_source_fail(
                   source, -ESTALE, "it was replaced, or reached its size, while it was followed");
    source->identity = identity ? identity : source->identity;
    /* The writer truncates a block that it could not finish, so the file may shrink by that. */
    const bool has_grown = (uint64_t)status.st_size > source->size;
    source->size = (uint64_t)status.st_size;
    source->window.size = 0;
    return has_grown ? 1 : source->had_writer ? -EAGAIN : 0;
}

/* Of joined files, only the last can grow. */
static int produce_from_last_file(struct wtri_source *source)
{
    struct wtri_source *const last = wtri_source_last_file(source);
    const uint64_t old_size = last->size;
    const int result = last->produce ? last->produce(last) : 0;
    source->size += last->size - old_size;
    source->window.size = 0;
    source->error = last->error;
    return result;
}

static int produce_from_pipe(struct wtri_source *source)
{
    uint8_t bytes[WINDOW_MIN];
    struct pollfd readable = {.fd = source->pipe, .events = POLLIN};
    if (poll(&readable, 1, source->follow ? 0 : -1) == 0)
        return -EAGAIN;
    ssize_t count;
    do
        count = read(source->pipe, bytes, sizeof bytes);
    while (count < 0 && errno == EINTR);
    if (count <= 0)
        return count < 0 ? keep_error(source, -errno) : 0;
    const int error = wtri_source_append(source, bytes, (size_t)count);
    return error ? error : 1;
}

int wtri_source_open_spool(struct wtri_source *source)
{
    const int fd = wtri_temporary_file();
    source->is_spool = true;
    source->fd = fd < 0 ? -1 : fd;
    return fd < 0 ? wtri_source_fail(source, fd, "cannot make a temporary file: %s", strerror(-fd))
                  : 0;
}

int wtri_source_open(struct wtri_source *source)
{
    struct stat status = {0};
    const bool is_stdin = strcmp(source->name, "-") == 0;
    char *const name = is_stdin ? strdup("standard input") : NULL;
    if (name) {
        free(source->name);
        source->name = name;
    }
    source->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                          : open(source->name, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0)
        return wtri_source_errno(source, -errno);
    if (read_status(source, &status) != 0)
        return source->error;
    if (S_ISDIR(status.st_mode))
        return wtri_source_errno(source, -EISDIR);
    if (S_ISREG(status.st_mode)) {
        source->size = (uint64_t)status.st_size;
        source->device = status.st_dev;
        source->inode = status.st_ino;
        source->produce = source->follow ? produce_from_growth : NULL;
        source->identity = source->follow ? identity_of(source) : 0;
        return 0;
    }
    source->pipe = source->fd;
    source->produce = produce_from_pipe;
    return wtri_source_open_spool(source);
}

static void close_descriptors(struct wtri_source *source)
{
    if (source->close_producer)
        source->close_producer(source->producer);
    if (source->fd >= 0)
        close(source->fd);
    if (source->pipe >= 0)
        close(source->pipe);
    source->close_producer = NULL;
    source->fd = source->pipe = -1;
}

void wtri_source_close(struct wtri_source *source)
{
    close_descriptors(source);
    if (source->mapping)
        munmap(source->mapping, source->size);
    free(source->path);
    source->produce = NULL;
    source->mapping = NULL;
    source->path = NULL;
    wtri_buffer_free(&source->window, &wtri_libc_allocator);
}

/* The path is made absolute, since the caller may change its directory. */
static bool keep_path(struct wtri_source *source)
{
    struct stat status;
    char *const path = realpath(source->name, NULL);
    if (path && stat(path, &status) == 0 && is_own_file(source, &status))
        source->path = path;
    else
        free(path);
    return source->path != NULL;
}

/* A spool has no name to be opened by, but a mapping keeps it alive. */
static bool map_spool(struct wtri_source *spool)
{
    if (spool->follow || spool->pipe >= 0 || wtri_source_need(spool, UINT64_MAX) != 0)
        return false;
    void *const mapping = mmap(NULL, spool->size, PROT_READ, MAP_SHARED, spool->fd, 0);
    spool->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return spool->mapping != NULL;
}

void wtri_source_drop_fd(struct wtri_source *source)
{
    if (source->is_spool ? map_spool(source) : keep_path(source))
        close_descriptors(source);
}

/*
 * The limit on descriptors is the caller's to set, so the reader leaves it the upper half. Since
 * open() gives the lowest free number, a high one means that all below it are in use.
 */
bool wtri_source_is_fd_scarce(const struct wtri_source *source)
{
    struct rlimit limit;
    return source->fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)source->fd >= limit.rlim_cur / 2;
}

int wtri_source_restore_fd(struct wtri_source *source)
{
    const int fd = get_fd(source);
    if (fd < 0)
        return fd;
    source->fd = fd;
    free(source->path);
    source->path = NULL;
    return 0;
}

int wtri_source_append(struct wtri_source *spool, const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size > 0;) {
        const ssize_t count = pwrite(spool->fd, at, size, (off_t)spool->size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return spool->error = wtri_source_fail(spool, -errno, "cannot write to $TMPDIR: %s",
                                                   strerror(errno));
        at += count;
        size -= (size_t)count;
        spool->size += (uint64_t)count;
    }
    return 0;
}

int wtri_source_need(struct wtri_source *source, uint64_t size)
{
    while (!source->error && source->size < size) {
        const int result = source->produce ? source->produce(source) : 0;
        if (result == 0)
            source->produce = NULL;
        if (result <= 0)
            return result;
    }
    return source->error ? source->error : 1;
}

static void chain(struct wtri_source *source, struct wtri_source *next, uint64_t start)
{
    struct wtri_source *const last = wtri_source_last_file(source);
    last->next_file = next;
    last->next_start = start;
    last->own_size = last->size;
    source->size += next->size - start;
}

void wtri_source_join(struct wtri_source *source, struct wtri_source *next, uint64_t start)
{
    if (source->follow) {
        /* Its size may be older than the next file's header. */
        if (source->produce == produce_from_growth)
            produce_from_growth(source);
        source->produce = produce_from_last_file;
    }
    chain(source, next, start);
}

void wtri_source_extend(struct wtri_source *source, struct wtri_source *next, uint64_t start)
{
    chain(source, next, start);
    source->produce = produce_from_last_file;
}

struct wtri_source *wtri_source_last_file(struct wtri_source *source)
{
    while (source->next_file)
        source = source->next_file;
    return source;
}

const struct wtri_source *wtri_source_locate(const struct wtri_source *source, uint64_t *offset)
{
    for (; source->next_file && *offset >= source->own_size; source = source->next_file)
        *offset = *offset - source->own_size + source->next_start;
    return source;
}

int wtri_source_read(struct wtri_source *source, uint64_t offset, void *bytes, size_t size)
{
    for (uint8_t *at = bytes; size > 0;) {
        uint64_t local = offset;
        const struct wtri_source *const file = wtri_source_locate(source, &local);
        const ssize_t count = read_some(
            file, at, file->next_file ? wtri_min(size, file->own_size - local) : size, local);
        if (count < 0)
            return source->error = (int)count;
        if (count == 0)
            return source->error =
                       wtri_source_fail(file, -EIO, "it shrank while it was being read");
        if (file->identity != 0 && identity_of(file) != file->identity)
            return source->error = wtri_source_fail(file, -ESTALE,
                                                    "it was overwritten before it could be read");
        at += count;
        size -= (size_t)count;
        offset += (uint64_t)count;
    }
    return 0;
}

const uint8_t *wtri_source_view(struct wtri_source *source, uint64_t offset, size_t size,
                                bool backward)
{
    struct wtri_buffer *const window = &source->window;
    if (offset < source->window_offset || offset + size > source->window_offset + window->size) {
        /* After a large block, read ahead only far enough to see the next block's length. */
        const uint64_t extra = size < WINDOW_MIN / 4 ? wtri_max(size * 4, 4096) : 256;
        const uint64_t start = backward ? offset - wtri_min(offset, extra) : offset;
        const uint64_t end =
            backward ? offset + size : wtri_min(offset + size + extra, source->size);
        window->size = 0;
        if (!wtri_buffer_reserve(window, end - start, &wtri_libc_allocator)) {
            keep_error(source, -ENOMEM);
            return NULL;
        }
        if (wtri_source_read(source, start, window->bytes, end - start) != 0)
            return NULL;
        source->window_offset = start;
        window->size = end - start;
    }
    return window->bytes + (offset - source->window_offset);
}

void wtri_source_release(struct wtri_source *source, uint64_t offset)
{
    const uint64_t header_page = 4096; /* kept: the header is read again at the end */
    uint64_t local = offset;
    const struct wtri_source *const file = wtri_source_locate(source, &local);
    if (!file->is_spool || source->is_kept || file->mapping || local <= header_page ||
        offset < source->released + RELEASE_STEP)
        return;
    fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)header_page,
              (off_t)(local - header_page));
    source->released = offset;
}
