#include "perf/vmas.h"

#include "base/pages.h"
#include "perf/tracefs.h"

#include <errno.h>
#include <stdlib.h>

static char *next_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static struct wtri_vma parse_line(char *line)
{
    char *const permissions = next_field(line);
    char *const offset = next_field(permissions);
    const uint64_t start = strtoull(line, &line, 16);
    return (struct wtri_vma){.start = start,
                             .end = strtoull(line + 1, NULL, 16),
                             .offset = strtoull(offset, NULL, 16),
                             .path = next_field(next_field(next_field(offset))),
                             .is_readable = permissions[0] == 'r',
                             .is_executable = permissions[2] == 'x'};
}

int wtri_vmas_read(struct wtri_vmas *out)
{
    *out = (struct wtri_vmas){0};
    /* qemu-user emulates only the first, which is empty once the main thread has ended. */
    int error = wtri_read_text("/proc/self/maps", &out->text);
    if (error || out->text.size == 0)
        error = wtri_read_text("/proc/thread-self/maps", &out->text);
    for (char *rest = (char *)out->text.bytes; !error && rest && *rest;) {
        const struct wtri_vma vma = parse_line(strsep(&rest, "\n"));
        if (!wtri_buffer_append(&out->storage, &vma, sizeof vma, &wtri_page_allocator))
            error = -ENOMEM;
    }
    out->items = (const struct wtri_vma *)out->storage.bytes;
    out->count = out->storage.size / sizeof *out->items;
    return error;
}

void wtri_vmas_free(struct wtri_vmas *vmas)
{
    wtri_buffer_free(&vmas->text, &wtri_page_allocator);
    wtri_buffer_free(&vmas->storage, &wtri_page_allocator);
}

const struct wtri_vma *wtri_vmas_find(const struct wtri_vmas *vmas, uint64_t address)
{
    for (size_t low = 0, high = vmas->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (address < vmas->items[middle].start)
            high = middle;
        else if (address >= vmas->items[middle].end)
            low = middle + 1;
        else
            return &vmas->items[middle];
    }
    return NULL;
}

uint64_t wtri_vmas_file_start(const struct wtri_vmas *vmas, uint64_t address)
{
    const struct wtri_vma *first = wtri_vmas_find(vmas, address);
    if (!first || !*first->path)
        return 0;
    const char *const path = first->path;
    while (first > vmas->items && (first->offset != 0 || strcmp(first->path, path) != 0))
        first--;
    /* In a small module that lld has linked, several segments begin in the file's first page. */
    while (first > vmas->items && first[-1].offset == 0 && first[-1].end == first->start &&
           strcmp(first[-1].path, path) == 0)
        first--;
    return first->offset == 0 && strcmp(first->path, path) == 0 ? first->start : 0;
}
