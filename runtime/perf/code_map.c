#include "perf/code_map.h"

#include "base/pages.h"
#include "common/util/crc32c.h"
#include "perf/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 1024,
    AREAS_MAX = 1 << 17 /* the kernel tells of no unmapping, so a longer map is made afresh */
};

_Static_assert(WTRI_CODE_BLOCK_SIZE + 2 * HEAD_SIZE <= PIPE_BUF, "any pipe has room for a copy");

/* Reading memory */

/* libc's writev is a cancellation point, and ASan would check the addresses. */
static bool copy_parts(const struct wtri_code_map *map, const struct iovec *parts, size_t count,
                       uint8_t *out, size_t size)
{
    const long written = syscall(SYS_writev, map->pipe[1], parts, count);
    return written > 0 && wtri_read(map->pipe[0], out, (size_t)written) == (ssize_t)size;
}

static struct iovec part_at(uint64_t address, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it */
    return (struct iovec){(void *)(uintptr_t)address, size};
}

static bool copy_unchecked(const struct wtri_code_map *map, uint64_t address, uint8_t *out,
                           size_t size)
{
    const struct iovec part = part_at(address, size);
    return copy_parts(map, &part, 1, out, size);
}

/* Copies at most a block. */
static bool copy_selected(const struct wtri_code_map *map, uint64_t address, uint8_t *out,
                          size_t size)
{
    const struct wtri_code_area *const area = map->selected;
    if (!area->module)
        return copy_unchecked(map, address, out, size);
    const struct iovec head = part_at(area->elf, HEAD_SIZE);
    const struct iovec parts[] = {head, part_at(address, size), head};
    uint8_t bytes[PIPE_BUF];
    if (!copy_parts(map, parts, WTRI_COUNT(parts), bytes, size + 2 * head.iov_len) ||
        wtri_crc32c(bytes, HEAD_SIZE) != area->checksum ||
        memcmp(bytes, bytes + HEAD_SIZE + size, HEAD_SIZE) != 0)
        return false;
    memcpy(out, bytes + HEAD_SIZE, size);
    return true;
}

/* Returns bytes that lie within one block, or NULL. Generated code changes, so none of it is kept.
 */
static const uint8_t *fetch(struct wtri_code_map *map, uint64_t address, size_t size)
{
    const uint64_t module = map->selected->module;
    const uint64_t number = address / WTRI_CODE_BLOCK_SIZE;
    const size_t offset = address % WTRI_CODE_BLOCK_SIZE;
    struct wtri_code_block *const block = &map->blocks[number % WTRI_CODE_BLOCKS];
    if (module && block->module == module && block->address == address - offset)
        return block->bytes + offset;
    if (!(module ? copy_selected(map, address - offset, block->bytes, sizeof block->bytes)
                 : copy_selected(map, address, block->bytes + offset, size))) {
        block->module = 0;
        return NULL;
    }
    block->module = module;
    block->address = address - offset;
    return block->bytes + offset;
}

static struct wtri_cursor view(struct wtri_memory *memory, uint64_t address, size_t size)
{
    struct wtri_code_map *const map = (struct wtri_code_map *)memory;
    for (size_t done = 0, part; done < size; done += part) {
        part =
            wtri_min(size - done, WTRI_CODE_BLOCK_SIZE - (address + done) % WTRI_CODE_BLOCK_SIZE);
        const uint8_t *const bytes =
            size <= sizeof map->view ? fetch(map, address + done, part) : NULL;
        if (!bytes) {
            map->has_failed = true;
            return (struct wtri_cursor){.failed = true};
        }
        memcpy(map->view + done, bytes, part);
    }
    return wtri_cursor_over(map->view, size);
}

int wtri_code_map_open(struct wtri_code_map *map)
{
    map->memory.view = view;
    return pipe2(map->pipe, O_CLOEXEC | O_NONBLOCK) == 0 ? 0 : -errno;
}

void wtri_code_map_close(struct wtri_code_map *map)
{
    wtri_close(map->pipe[0]);
    wtri_close(map->pipe[1]);
    wtri_code_map_end_pass(map);
    wtri_buffer_free(&map->areas, &wtri_page_allocator);
}

/* The areas */

static struct wtri_code_area *areas_of(const struct wtri_code_map *map)
{
    return (struct wtri_code_area *)map->areas.bytes;
}

static size_t area_count(const struct wtri_code_map *map)
{
    return map->areas.size / sizeof(struct wtri_code_area);
}

/* The index of the first area that ends after `address`. */
static size_t first_after(const struct wtri_code_map *map, uint64_t address)
{
    size_t low = 0;
    for (size_t high = area_count(map); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (areas_of(map)[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct wtri_code_area *find(const struct wtri_code_map *map, uint64_t address)
{
    const size_t index = first_after(map, address);
    return index < area_count(map) && areas_of(map)[index].start <= address ? areas_of(map) + index
                                                                            : NULL;
}

const struct wtri_code_area *wtri_code_map_select(struct wtri_code_map *map, uint64_t address,
                                                  uint64_t time)
{
    const struct wtri_code_area *const area = find(map, address);
    map->has_failed = false;
    return map->selected = area && (!area->module || area->since <= time) ? area : NULL;
}

/* Replaces what it overlaps, as mmap does. Without memory for that, the map must forget all. */
static void insert(struct wtri_code_map *map, struct wtri_code_area area)
{
    if (!wtri_buffer_reserve(&map->areas, map->areas.size + 2 * sizeof area,
                             &wtri_page_allocator)) {
        map->areas.size = 0;
        return;
    }
    struct wtri_code_area *const areas = areas_of(map);
    const size_t count = area_count(map);
    const size_t first = first_after(map, area.start);
    size_t end = first;
    while (end < count && areas[end].start < area.end)
        end++;
    struct wtri_code_area pieces[3];
    size_t added = 0;
    if (first < end && areas[first].start < area.start) {
        pieces[added] = areas[first];
        pieces[added++].end = area.start;
    }
    pieces[added++] = area;
    if (first < end && areas[end - 1].end > area.end) {
        pieces[added] = areas[end - 1];
        pieces[added++].start = area.end;
    }
    memmove(areas + first + added, areas + end, (count - end) * sizeof area);
    memcpy(areas + first, pieces, added * sizeof area);
    map->areas.size = (count - (end - first) + added) * sizeof area;
}

/* `head` is the start of what is mapped, or zeros. A module that is known keeps its number. */
static void add(struct wtri_code_map *map, struct wtri_code_area area,
                const uint8_t head[HEAD_SIZE])
{
    if (memcmp(head, ELFMAG, SELFMAG) == 0) {
        const struct wtri_code_area *const known = find(map, area.start);
        area.checksum = wtri_crc32c(head, HEAD_SIZE);
        const bool is_known =
            known && known->module && known->elf == area.elf && known->checksum == area.checksum;
        area.module = is_known ? known->module : ++map->modules;
        area.since = is_known ? wtri_min(known->since, area.since) : area.since;
    }
    insert(map, area);
}

static const struct wtri_vmas *vmas_of(struct wtri_code_map *map)
{
    if (!map->vmas.text.bytes)
        (void)wtri_vmas_read(&map->vmas); /* wtri_mappings_record_all reports a failure */
    return &map->vmas;
}

void wtri_code_map_end_pass(struct wtri_code_map *map)
{
    wtri_vmas_free(&map->vmas);
    map->vmas.count = 0;
}

void wtri_code_map_add_all(struct wtri_code_map *map, uint64_t time)
{
    wtri_code_map_end_pass(map);
    const struct wtri_vmas *const vmas = vmas_of(map);
    for (size_t i = 0; i < vmas->count; i++) {
        const struct wtri_vma *const vma = &vmas->items[i];
        if (!vma->is_executable)
            continue;
        const struct wtri_code_area area = {vma->start, vma->end, time,
                                            .elf = wtri_vmas_file_start(vmas, vma->start)};
        uint8_t head[HEAD_SIZE] = {0};
        if (area.elf)
            copy_unchecked(map, area.elf, head, sizeof head);
        add(map, area, head);
    }
    wtri_code_map_end_pass(map);
}

/* The memory may hold another module by now, so the file is believed unless it has been deleted. */
static void read_head(const struct wtri_code_map *map, const char *path, uint64_t address,
                      uint8_t head[HEAD_SIZE])
{
    const int fd = wtri_module_file_open(path);
    if (fd >= 0) {
        wtri_read(fd, head, HEAD_SIZE);
        wtri_close(fd);
    } else if (address) {
        copy_unchecked(map, address, head, HEAD_SIZE);
    }
}

void wtri_code_map_add(struct wtri_code_map *map, const struct wtri_perf_event *mapping)
{
    struct wtri_code_area area = {mapping->address, mapping->address + mapping->size,
                                  .since = mapping->time};
    uint8_t head[HEAD_SIZE] = {0};
    if (area_count(map) >= AREAS_MAX) {
        map->areas.size = 0;
        wtri_code_map_add_all(map, wtri_monotonic());
    }
    if (wtri_mapping_is_module(mapping->name)) {
        area.elf = wtri_vmas_file_start(vmas_of(map), area.start);
        read_head(map, (const char *)mapping->name.at, area.elf, head);
    }
    add(map, area, head);
}
