#include "wtr/process.h"
#include "util/clock.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TRIES_FOR_MOST = 8,  /* to get half of a ring's buffers before its writer has reused them */
    TRIES_FOR_ANY = 1000 /* to get the newest */
};

struct mapping {
    uint64_t start, end, inode;
    bool is_writable;
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static int read_memory(const struct wtri_remote_memory *memory, uint64_t address, void *out,
                       uint64_t size)
{
    const int fd = ((const struct wtri_live_process *)memory)->fd;
    for (uint64_t done = 0; done < size;) {
        const ssize_t count =
            pread(fd, (uint8_t *)out + done, size - done, (off_t)(address + done));
        if (count == 0)
            return -ESRCH;
        if (count < 0)
            return errno == EIO || errno == EINVAL ? 0 : -errno;
        done += (uint64_t)count;
    }
    atomic_thread_fence(memory_order_acquire);
    return 0;
}

/* A ring in the process, and the private copy that is being made of it. */
struct ring_copy {
    const struct wtri_remote_memory *memory;
    uint64_t address;
    struct wtri_ring_view view;
    int error;
};

/* Fills a part of the copy. Each call is an acquire, but the bytes of one come in any order. */
static void fetch(struct ring_copy *copy, volatile void *part, size_t size)
{
    const uint64_t offset = (uintptr_t)part - (uintptr_t)copy->view.ring;
    if (!copy->error)
        copy->error = read_memory(copy->memory, copy->address + offset,
                                  (uint8_t *)copy->view.ring + offset, size);
}

/*
 * The reader's side of the protocol in arena.h. Having seen `current` [c] stands for [b], and shows
 * that all older buffers are sealed [e]. The newest is taken as open, up to its last commit.
 * What the copy already has of a buffer is not read again. Returns false if it has been reused.
 */
static bool fetch_buffer(struct ring_copy *copy, uint64_t sequence, bool is_newest)
{
    struct wtri_slot *const slot = wtri_ring_slot(&copy->view, sequence);
    const bool is_known = slot->sequence == sequence;
    const uint64_t known_commit = is_known ? slot->commit : 0;
    if (is_newest) {
        fetch(copy, &slot->commit, sizeof slot->commit); /* [d] */
        if (is_known && slot->commit == known_commit)
            return true;
        slot->sealed = 0;
        fetch(copy, &slot->carried, sizeof *slot - offsetof(struct wtri_slot, carried));
    } else {
        fetch(copy, slot, sizeof *slot);
    }
    const uint32_t used = slot->sealed ? slot->sealed - 1 : (uint32_t)slot->commit;
    const size_t end = wtri_min(used, copy->view.buffer_size);
    const size_t start = wtri_min((uint32_t)known_commit, end);
    fetch(copy, wtri_ring_buffer(&copy->view, sequence) + start, end - start);
    fetch(copy, &slot->sequence, sizeof slot->sequence); /* [a] */
    if (slot->sequence != sequence)
        slot->sequence = 0;
    return slot->sequence != 0;
}

/*
 * Leaves a ring that no writer is changing. It goes from the newest buffer back until it meets the
 * writer or what it had before, so however fast the writer is, what it gets has no hole and ends
 * now. Buffers that were never used are not touched, since that would allocate them in a ring file.
 */
static int read_ring(const struct wtri_remote_memory *memory, uint64_t address, void *out,
                     uint64_t size)
{
    struct wtri_ring *const ring = out;
    struct ring_copy copy = {memory, address, .view.ring = ring};
    const uint64_t known = size < sizeof *ring ? 0 : ring->current;
    if (known == 0)
        fetch(&copy, ring, wtri_min(sizeof *ring, size));
    if (size < sizeof *ring || !wtri_ring_is_valid(ring, size))
        return copy.error;
    const uint32_t count = copy.view.buffer_count = ring->buffer_count;
    copy.view.buffer_size = ring->buffer_size;
    for (int tries = 1;; tries++) {
        fetch(&copy, &ring->current, sizeof ring->current); /* [c] */
        const uint64_t current = ring->current;
        const uint64_t wanted = wtri_min(known > 0 ? current - known + 1 : current, count);
        uint64_t got = 0;
        while (got < wanted && fetch_buffer(&copy, current - got, got == 0))
            got++;
        /* Or the copy's reader would wait for the rest of a buffer that is gone. */
        if (got < wanted && wtri_ring_slot(&copy.view, known)->sequence == known)
            wtri_ring_slot(&copy.view, known)->sequence = 0;
        if (copy.error || 2 * got >= wanted || tries >= (got ? TRIES_FOR_MOST : TRIES_FOR_ANY))
            return copy.error;
        memset(ring + 1, 0, count * sizeof(struct wtri_slot));
    }
}

static char *next_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* Reading a device's memory may have effects, and an arena is never in one. */
static bool is_device(const char *path)
{
    return (strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/shm/", 9) != 0) ||
           strncmp(path, "/sys/", 5) == 0 || strncmp(path, "anon_inode:", 11) == 0;
}

/* A line is: START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static int list_mappings(struct wtri_live_process *process, const char *thread)
{
    char path[PATH_MAX + 8];
    (void)snprintf(path, sizeof path, "%s/maps", thread);
    FILE *const file = fopen(path, "re");
    if (!file)
        return -errno;
    char *line = NULL;
    size_t capacity = 0;
    int error = 0;
    while (!error && getline(&line, &capacity, file) > 0) {
        char *const permissions = next_field(line);
        char *const inode = next_field(next_field(next_field(permissions)));
        if (*permissions != 'r' || !*inode || is_device(next_field(inode)))
            continue;
        char *dash;
        struct mapping mapping = {.start = strtoull(line, &dash, 16),
                                  .inode = strtoull(inode, NULL, 10),
                                  .is_writable = permissions[1] == 'w'};
        mapping.end = strtoull(dash + 1, NULL, 16);
        if (!wtri_queue_push(&process->mappings, &mapping, sizeof mapping, heap))
            error = -ENOMEM;
    }
    free(line);
    (void)fclose(file);
    return error ? error : process->mappings.count > 0 ? 0 : -ESRCH;
}

static int open_thread(struct wtri_live_process *process, const char *thread)
{
    char path[PATH_MAX + 8];
    (void)snprintf(path, sizeof path, "%s/mem", thread);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const int error = fd < 0 ? -errno : list_mappings(process, thread);
    if (!error)
        process->fd = fd;
    else if (fd >= 0)
        close(fd);
    return error == -ENOENT ? -ESRCH : error;
}

/* A main thread that has ended shows no memory, and to all but root no permission either. */
static int open_any_thread(struct wtri_live_process *process, const char *directory)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/task", directory);
    DIR *const threads = opendir(path);
    if (!threads)
        return errno == ENOENT ? -ESRCH : -errno;
    int error = -ESRCH;
    for (const struct dirent *thread; error && error != -ENOMEM && (thread = readdir(threads));) {
        (void)snprintf(path, sizeof path, "%s/task/%s", directory, thread->d_name);
        const int result = *thread->d_name == '.' ? -ESRCH : open_thread(process, path);
        error = result == -ESRCH ? error : result;
    }
    closedir(threads);
    return error;
}

static const struct mapping *mapping_at(const struct wtri_live_process *process, size_t index)
{
    return wtri_queue_at(&process->mappings, index, sizeof(struct mapping));
}

/* Returns 1 if there is an arena with records at the address, 0 if not, or a negative errno. */
static int read_arena(const struct wtri_live_process *process, uint64_t address,
                      struct wtri_remote_arena *arena)
{
    *arena = (struct wtri_remote_arena){.address = address};
    struct wtri_arena *const header = &arena->header;
    int error = read_memory(&process->memory, address, header, sizeof *header);
    if (error || memcmp(header->magic, WTRI_ARENA_MAGIC, sizeof header->magic) != 0)
        return error;
    if (header->version > WTRI_ARENA_VERSION)
        return -ENOTSUP;
    if (!wtri_arena_offsets_are_valid(header) || (!header->rings_size && !header->unrecorded))
        return 0;
    /* Again, since a link that was read together with `rings_size` may be older than that. */
    error = read_memory(&process->memory, address + offsetof(struct wtri_arena, first_ring_address),
                        &header->first_ring_address, sizeof header->first_ring_address);
    return error ? error : 1;
}

static int probe(struct wtri_live_process *process, uint64_t address)
{
    struct wtri_remote_arena arena;
    const int result = read_arena(process, address, &arena);
    if (result <= 0)
        return result;
    return wtri_queue_push(&process->arenas, &arena, sizeof arena, heap) ? 0 : -ENOMEM;
}

/*
 * An arena begins a mapping, so the search takes no longer for a large heap. The kernel may merge
 * one of release 0.3 with the mapping before it, but then its rings begin the next that is
 * readable.
 */
int wtri_live_process_open(struct wtri_live_process *process, const char *directory)
{
    const uint64_t rings_offset = (uint64_t)getpagesize() + WTRI_CATALOG_MAX;
    *process = (struct wtri_live_process){{read_memory, read_ring}, .fd = -1};
    int error = open_any_thread(process, directory);
    const size_t count = process->mappings.count;
    for (size_t i = 0; !error && i < count; i++) {
        const struct mapping *const mapping = mapping_at(process, i);
        const uint64_t merged = i + 1 < count ? mapping[1].start - rings_offset : 0;
        if (!mapping->is_writable)
            continue;
        error = probe(process, mapping->start);
        if (!error && merged > mapping->start && merged < mapping->end)
            error = probe(process, merged);
    }
    return error;
}

static bool contains(const struct wtri_live_process *process, const struct mapping *mapping,
                     const char *string)
{
    const size_t length = strlen(string) + 1;
    char bytes[64 << 10] = "";
    for (uint64_t at = mapping->start; at < mapping->end; at += sizeof bytes - length) {
        const size_t size = wtri_min(sizeof bytes, mapping->end - at);
        if (read_memory(&process->memory, at, bytes, size) == 0 &&
            memmem(bytes, size, string, length))
            return true;
    }
    return false;
}

/* Even a stripped static copy has its variable's name among the constants of an ELF file. */
bool wtri_live_process_has_library(const struct wtri_live_process *process)
{
    uint64_t module = 0;
    for (size_t i = 0; i < process->mappings.count; i++) {
        const struct mapping *const mapping = mapping_at(process, i);
        char magic[SELFMAG] = "";
        if (mapping->inode == 0 || mapping->is_writable)
            continue;
        if (read_memory(&process->memory, mapping->start, magic, SELFMAG) == 0 &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            module = mapping->inode;
        if (mapping->inode == module && contains(process, mapping, "WRAPTRACE"))
            return true;
    }
    return false;
}

int wtri_live_process_snap(const struct wtri_live_process *process, size_t index,
                           struct wtri_encoder *encoder)
{
    const struct wtri_remote_arena *const arena =
        wtri_queue_at(&process->arenas, index, sizeof *arena);
    const struct wtri_arena *const header = &arena->header;
    if (wtri_header_decode(header->header, sizeof header->header, &encoder->header) != 0)
        return -EBADMSG;
    struct wtri_arena_image image = {.size = header->rings_offset +
                                             wtri_min(header->rings_size, INT64_MAX)};
    int error = wtri_arena_gather(&process->memory, arena, image.size, &image.arena);
    if (error)
        return error;
    image.end_wall = wtri_clock_ns(CLOCK_REALTIME);
    /* With the arena's id, snaps would be mistaken for generations of one trace. */
    encoder->header.trace ^= (uint32_t)image.end_wall;
    wtri_arena_image_init(&image, encoder);
    error = wtri_arena_image_find_rings(&image);
    if (!error)
        error = wtri_arena_image_copy(&image);
    if (!error)
        error = wtri_arena_image_checkpoint(&image, WTRI_BLOCK_END, encoder->totals.high + 1);
    wtri_arena_image_free(&image);
    return error;
}

bool wtri_is_same_arena(const struct wtri_remote_arena *a, const struct wtri_remote_arena *b)
{
    return a->address == b->address && a->header.catalog_offset == b->header.catalog_offset &&
           a->header.rings_offset == b->header.rings_offset &&
           memcmp(a->header.header, b->header.header, sizeof a->header.header) == 0;
}

int wtri_live_process_refresh(const struct wtri_live_process *process,
                              const struct wtri_remote_arena *arena, struct wtri_arena_image *image)
{
    struct wtri_remote_arena now;
    const int result = read_arena(process, arena->address, &now);
    if (result < 0)
        return result;
    if (result == 0 || !wtri_is_same_arena(arena, &now))
        return -ESTALE;
    if (image->arena)
        return wtri_arena_gather_again(&process->memory, &now, image->size, image->arena);
    image->size = wtri_max(now.header.size, now.header.rings_offset);
    return wtri_arena_gather(&process->memory, &now, image->size, &image->arena);
}

void wtri_live_process_close(struct wtri_live_process *process)
{
    if (process->fd >= 0)
        close(process->fd);
    wtri_buffer_free(&process->mappings.items, heap);
    wtri_buffer_free(&process->arenas.items, heap);
}
