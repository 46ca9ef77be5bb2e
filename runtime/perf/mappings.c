#include "perf/mappings.h"

#include "base/report.h"
#include "ring/arena.h"
#include "ring/code_log.h"
#include "ring/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEGMENTS_MAX = 64,
    NOTES_MAX = 4096
};

static void log_record(enum wtri_meaning meaning, const uint64_t *words)
{
    const struct wtri_point *const point = wtri_perf_point(wtri_perf_definition(meaning));
    if (!point)
        wtri_count_unrecorded(1);
    else if (!wtri_code_log_write(point, words))
        wtri_write_record(point, words, false);
}

static size_t find_in_notes(struct wtri_cursor notes, size_t alignment, uint8_t *id)
{
    while (notes.left > 0) {
        const size_t name_size = wtri_take32(&notes);
        const size_t size = wtri_take32(&notes);
        const uint32_t type = wtri_take32(&notes);
        const uint8_t *const name = wtri_take_bytes(
            &notes, wtri_round_up(sizeof(Elf64_Nhdr) + name_size, alignment) - sizeof(Elf64_Nhdr));
        const uint8_t *const bytes = wtri_take_bytes(&notes, wtri_round_up(size, alignment));
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0)
            return (size_t)(wtri_store_bytes(id, bytes, wtri_min(size, WTRI_BUILD_ID_MAX)) - id);
    }
    return 0;
}

static size_t find_in_file(int fd, uint8_t *id)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint8_t notes[NOTES_MAX];
    size_t size = 0;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
        return 0;
    for (size_t i = 0; size == 0 && i < wtri_min(header.e_phnum, SEGMENTS_MAX); i++) {
        const off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, offset) != sizeof segment ||
            segment.p_type != PT_NOTE)
            continue;
        const ssize_t count =
            pread(fd, notes, wtri_min(segment.p_filesz, sizeof notes), (off_t)segment.p_offset);
        if (count > 0)
            size = find_in_notes(wtri_cursor_over(notes, (size_t)count),
                                 segment.p_align == 8 ? 8 : 4, id);
    }
    return size;
}

size_t wtri_loaded_build_id(const Elf64_Phdr *segments, size_t count, uint64_t bias,
                            uint8_t id[WTRI_BUILD_ID_MAX])
{
    size_t size = 0;
    for (const Elf64_Phdr *at = segments; size == 0 && at < segments + count; at++)
        if (at->p_type == PT_NOTE)
            size =
                find_in_notes(wtri_cursor_over(wtri_word_pointer(bias + at->p_vaddr), at->p_filesz),
                              at->p_align == 8 ? 8 : 4, id);
    return size;
}

/* The vDSO is linked at address 0. */
static size_t vdso_build_id(uint64_t address, uint8_t id[WTRI_BUILD_ID_MAX])
{
    const Elf64_Ehdr *const header = wtri_word_pointer(address);
    return address != 0 && address == getauxval(AT_SYSINFO_EHDR)
               ? wtri_loaded_build_id(wtri_word_pointer(address + header->e_phoff), header->e_phnum,
                                      address, id)
               : 0;
}

int wtri_module_file_open(const char *path)
{
    struct stat status;
    return *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? wtri_open(path, O_RDONLY | O_NONBLOCK)
               : -ENOENT;
}

/* Reads from the file, since the host may unmap the memory at any time. Returns its size, or 0. */
static size_t read_build_id(const char *path, uint8_t id[WTRI_BUILD_ID_MAX])
{
    const int fd = wtri_module_file_open(path);
    if (fd < 0)
        return 0;
    const size_t size = find_in_file(fd, id);
    wtri_close(fd);
    return size;
}

bool wtri_mapping_is_module(struct wtri_cursor path)
{
    return (path.left > 1 && path.at[0] == '/' && path.at[1] != '/') ||
           (path.left == strlen("[vdso]") && memcmp(path.at, "[vdso]", path.left) == 0);
}

void wtri_mapping_record(const struct wtri_perf_event *mapping, uint64_t since)
{
    uint8_t id[WTRI_BUILD_ID_MAX];
    const char *const path = (const char *)mapping->name.at;
    const size_t id_size =
        *path == '/' ? read_build_id(path, id) : vdso_build_id(mapping->address, id);
    log_record(WTRI_MEANS_MAP,
               (const uint64_t[]){mapping->address, mapping->size, (uintptr_t)mapping->name.at,
                                  id_size, (uintptr_t)id, mapping->offset, since});
}

void wtri_vma_record(const struct wtri_vma *vma, uint64_t since)
{
    const struct wtri_perf_event mapping = {.address = vma->start,
                                            .size = vma->end - vma->start,
                                            .offset = vma->offset,
                                            .name = wtri_cursor_over(vma->path, strlen(vma->path))};
    if (vma->is_executable && wtri_mapping_is_module(mapping.name))
        wtri_mapping_record(&mapping, since);
}

void wtri_mappings_record_all(uint64_t since)
{
    struct wtri_vmas vmas;
    const int error = wtri_vmas_read(&vmas);
    if (error)
        wtri_report("samples will have no function names: cannot read /proc/thread-self/maps: %s",
                    wtri_strerror(error));
    for (size_t i = 0; i < vmas.count; i++)
        wtri_vma_record(&vmas.items[i], since);
    wtri_vmas_free(&vmas);
}

void wtri_kernel_record(void)
{
    char id[WTRI_BOOT_ID_SIZE + 1] = "";
    const int fd = wtri_open(WTRI_BOOT_ID_PATH, O_RDONLY);
    if (fd < 0)
        return;
    const bool is_read = wtri_read(fd, id, WTRI_BOOT_ID_SIZE) == WTRI_BOOT_ID_SIZE;
    wtri_close(fd);
    if (is_read) /* the code log takes it for a load, which has two more words, for its bytes */
        log_record(WTRI_MEANS_KERNEL, (const uint64_t[]){WTRI_KERNEL_START, 0 - WTRI_KERNEL_START,
                                                         (uintptr_t)id, 0, 0});
}

void wtri_sampling_record(const struct wtri_event *event)
{
    const struct perf_event_attr *const attr = &event->attr;
    log_record(WTRI_MEANS_SAMPLING,
               (const uint64_t[]){(uintptr_t)event->name, (uintptr_t)event->precise_asked,
                                  attr->precise_ip, attr->freq ? 0 : attr->sample_period,
                                  attr->freq ? attr->sample_freq : 0, !attr->exclude_kernel});
}

void wtri_host_function_record(uint64_t address, const char *name, const char *file)
{
    log_record(WTRI_MEANS_HOST_FUNCTION,
               (const uint64_t[]){address, WTRI_HOST_LINES, (uintptr_t)name, strlen(file),
                                  (uintptr_t)file});
}
