/* The search is ours and not libdw's, which would ask the network and does not know perf's cache.
 */
#include "elf/elf_files.h"

#include "common/format/perf_records.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

struct finder {
    const struct wtri_file_search *search;
    struct wtri_cursor id; /* the recorded one, until a file gives it in full */
    bool wants_only_code;
    struct wtri_elf_files *found;
    char image_path[PATH_MAX], debug_path[PATH_MAX];
    char stale_path[PATH_MAX]; /* of a debug file that did not match, or "" */
};

/* What a debug package and perf's cache put after ROOT/.build-id/xx/yyyy. */
static const char *const suffixes[] = {".debug", "/debug", "/elf", "/vdso", ""};

static const char mismatch[] = "it no longer matches the recorded build id";

Elf *wtri_elf_map(int fd)
{
    elf_version(EV_CURRENT);
    Elf *const elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDDONE) == 0 && elf_rawfile(elf, NULL))
        return elf;
    elf_end(elf);
    return NULL;
}

void wtri_elf_release_pages(Elf *elf)
{
    size_t size;
    char *const bytes = elf_rawfile(elf, &size);
    if (bytes)
        madvise(bytes, size, MADV_DONTNEED);
}

Elf_Scn *wtri_elf_section(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *const own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (own && header.sh_type != SHT_NOBITS && strcmp(own, name) == 0)
            return section;
    }
    return NULL;
}

/* A debug file keeps the headers of the sections that it has dropped. */
static bool has_code(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            return header.sh_type != SHT_NOBITS;
    return true;
}

static struct wtri_cursor build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return wtri_cursor_over(bytes, size > 0 ? (size_t)size : 0);
}

/* Older releases of perf pad a short id with zeros, and all cut a long one. */
static bool has_build_id(Elf *elf, struct wtri_cursor wanted)
{
    const struct wtri_cursor own = build_id_of(elf);
    for (size_t i = 0; i < wanted.left; i++)
        if (wanted.at[i] != (i < own.left ? own.at[i] : 0))
            return false;
    return true;
}

static void close_elf(struct wtri_elf *file)
{
    if (file->elf && file->fd >= 0)
        close(file->fd);
    elf_end(file->elf);
    *file = (struct wtri_elf){0};
}

/* Returns NULL, or why the file cannot be used. */
static const char *open_elf(const char *path, struct wtri_cursor id, struct wtri_elf *out)
{
    const int fd = wtri_open_regular(path);
    if (fd < 0)
        return wtri_open_error(fd);
    Elf *const elf = wtri_elf_map(fd);
    const bool is_elf = elf;
    if (!is_elf || !has_build_id(elf, id)) {
        elf_end(elf);
        close(fd);
        return is_elf ? mismatch : "not a valid ELF file";
    }
    *out = (struct wtri_elf){elf, fd, has_code(elf), wtri_elf_section(elf, ".symtab") != NULL,
                             wtri_elf_section(elf, ".debug_info") ||
                                 wtri_elf_section(elf, ".zdebug_info")};
    return NULL;
}

static int rank_of(const struct wtri_elf *file)
{
    return (file->elf != NULL) + file->has_dwarf + 2 * file->has_symbols;
}

static const struct wtri_elf *best_of(const struct wtri_elf_files *files)
{
    return files->debug.elf ? &files->debug : &files->image;
}

static bool has_all_names(const struct wtri_elf_files *files)
{
    return best_of(files)->has_symbols && best_of(files)->has_dwarf;
}

/* Keeps the file if it adds to what has been found, and else closes it. */
static void keep_if_better(struct finder *finder, const char *path, struct wtri_elf file)
{
    struct wtri_elf_files *const found = finder->found;
    if (file.has_code && !found->image.elf) {
        found->image = file;
        wtri_format_path(finder->image_path, "%s", path);
        if (build_id_of(file.elf).left > 0)
            finder->id = build_id_of(file.elf);
        if (rank_of(&file) >= rank_of(&found->debug))
            close_elf(&found->debug);
    } else if (rank_of(&file) > rank_of(best_of(found))) {
        close_elf(&found->debug);
        found->debug = file;
        wtri_format_path(finder->debug_path, "%s", path);
    } else {
        close_elf(&file);
    }
}

/* Returns NULL, or why the file cannot be used. */
static const char *try_path(struct finder *finder, const char *path)
{
    struct wtri_elf file = {0};
    if (finder->found->image.elf && (finder->wants_only_code || has_all_names(finder->found)))
        return NULL;
    const char *const refusal = open_elf(path, finder->id, &file);
    if (!refusal)
        keep_if_better(finder, path, file);
    return refusal;
}

static void try_by_build_id(struct finder *finder, const char *recorded)
{
    const char *const sysroot = finder->search->sysroot;
    const char *const slash = strrchr(recorded, '/');
    char stem[PATH_MAX];
    char path[PATH_MAX];
    if (*sysroot && slash) {
        try_path(finder, wtri_format_path(path, "%s%s", sysroot, slash));
        try_path(finder, wtri_format_path(path, "%s%s.debug", sysroot, slash));
    }
    for (size_t root = 0; wtri_search_by_build_id(finder->search, finder->id, root, stem); root++)
        for (size_t i = 0; i < WTRI_COUNT(suffixes); i++)
            try_path(finder, wtri_format_path(path, "%s%s", stem, suffixes[i]));
    if (*sysroot) /* the C library, for one, may be the same here */
        try_path(finder, recorded);
    try_path(finder, wtri_format_path(path, "%s/usr/lib/debug%s.debug", sysroot, recorded));
    try_path(finder, wtri_format_path(path, "%s/usr/lib/debug%s", sysroot, recorded));
}

/* The vDSO has no file, but this process has the same one if the kernel is the same. */
static void try_own_vdso(struct finder *finder)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it */
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    const int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    char path[PATH_MAX];
    if (fd < 0)
        return;
    const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    if (write(fd, header, size) == (ssize_t)size)
        try_path(finder, wtri_format_path(path, "/proc/self/fd/%d", fd));
    close(fd);
}

/* It is read and not mapped, so that a large file does not become resident. */
static bool has_checksum(int fd, GElf_Word wanted)
{
    uint8_t bytes[16 << 10];
    uLong sum = crc32(0, NULL, 0);
    ssize_t count;
    for (off_t done = 0; (count = pread(fd, bytes, sizeof bytes, done)) > 0; done += count)
        sum = crc32(sum, bytes, (uInt)count);
    return count == 0 && sum == wanted;
}

static void try_linked(struct finder *finder, const char *path, GElf_Word checksum)
{
    struct wtri_elf file = {0};
    if (has_all_names(finder->found) || strcmp(path, finder->image_path) == 0)
        return;
    const char *const refusal = open_elf(path, finder->id, &file);
    if (!refusal && has_checksum(file.fd, checksum)) {
        keep_if_better(finder, path, file);
    } else if (!refusal || refusal == mismatch) {
        wtri_format_path(finder->stale_path, "%s", path);
        close_elf(&file);
    }
}

static int directory_size(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

/* The places are those in gdb's manual, under "Debugging Information in Separate Files". */
static void follow_debuglink(struct finder *finder, const char *recorded)
{
    const char *const sysroot = finder->search->sysroot;
    const int size = directory_size(recorded);
    char path[PATH_MAX];
    GElf_Word sum;
    const char *const name = dwelf_elf_gnu_debuglink(finder->found->image.elf, &sum);
    if (!name)
        return;
    try_linked(finder, wtri_format_path(path, "%s%.*s/%s", sysroot, size, recorded, name), sum);
    try_linked(finder, wtri_format_path(path, "%s%.*s/.debug/%s", sysroot, size, recorded, name),
               sum);
    try_linked(finder,
               wtri_format_path(path, "%s/usr/lib/debug%.*s/%s", sysroot, size, recorded, name),
               sum);
    if (*sysroot) {
        try_linked(finder, wtri_format_path(path, "%s/%s", sysroot, name), sum);
        try_linked(finder, wtri_format_path(path, "%s/.debug/%s", sysroot, name), sum);
    }
}

/* Returns false if the DWARF refers to a file that is not there. libdw would not check its id. */
static bool follow_altlink(const struct wtri_file_search *search, Elf *elf, const char *own_path,
                           struct wtri_elf *alt)
{
    Elf_Scn *const section = wtri_elf_section(elf, ".gnu_debugaltlink");
    const Elf_Data *const data = section ? elf_getdata(section, NULL) : NULL;
    const size_t size = data && data->d_buf ? strnlen(data->d_buf, data->d_size) : 0;
    if (size == 0 || size + 1 >= data->d_size)
        return !section;
    const char *const name = data->d_buf;
    const struct wtri_cursor id = wtri_cursor_over(name + size + 1, data->d_size - size - 1);
    char stem[PATH_MAX];
    char path[PATH_MAX];
    if (*name == '/')
        wtri_format_path(path, "%s%s", search->sysroot, name);
    else
        wtri_format_path(path, "%.*s/%s", directory_size(own_path), own_path, name);
    const char *const refusal = open_elf(path, id, alt);
    if (!alt->elf && *search->sysroot)
        open_elf(name, id, alt);
    for (size_t root = 0; !alt->elf && wtri_search_by_build_id(search, id, root, stem); root++)
        open_elf(wtri_format_path(path, "%s.debug", stem), id, alt);
    if (!alt->elf)
        wtri_search_note(search, name, refusal,
                         "the debug files that need it give no source lines");
    return alt->elf;
}

bool wtri_elf_files_find(const struct wtri_file_search *search, const char *path,
                         struct wtri_cursor build_id, struct wtri_elf_files *out)
{
    struct finder finder = {.search = search, .id = build_id, .found = out};
    char first[PATH_MAX];
    *out = (struct wtri_elf_files){0};
    const bool is_file = *path == '/';
    out->refusal =
        is_file ? try_path(&finder, wtri_format_path(first, "%s%s", search->sysroot, path)) : NULL;
    if (finder.id.left > 0)
        try_by_build_id(&finder, path);
    if (!is_file && !out->image.elf)
        try_own_vdso(&finder);
    if (out->image.elf)
        follow_debuglink(&finder, path);
    struct wtri_elf *const best = out->debug.elf ? &out->debug : &out->image;
    if (!best->elf && is_file)
        wtri_search_note(search, first, out->refusal, "its functions are not named");
    if (*finder.stale_path && !has_all_names(out))
        wtri_search_note(search, finder.stale_path, "it is the debug file of another build",
                         "it is not used");
    if (best->has_dwarf)
        best->has_dwarf = follow_altlink(
            search, best->elf, out->debug.elf ? finder.debug_path : finder.image_path, &out->alt);
    return best->elf;
}

int wtri_elf_image_open(const char *sysroot, const char *path, struct wtri_cursor build_id)
{
    const struct wtri_file_search search = {.sysroot = sysroot};
    struct wtri_elf_files found = {0};
    struct finder finder = {&search, build_id, .wants_only_code = true, .found = &found};
    char first[PATH_MAX];
    try_path(&finder, wtri_format_path(first, "%s%s", sysroot, path));
    if (!found.image.elf && build_id.left > 0)
        try_by_build_id(&finder, path);
    const int fd = found.image.elf ? fcntl(found.image.fd, F_DUPFD_CLOEXEC, 0) : -1;
    wtri_elf_files_close(&found);
    return fd;
}

void wtri_elf_files_close_descriptors(struct wtri_elf_files *files)
{
    struct wtri_elf *const all[] = {&files->image, &files->debug, &files->alt};
    for (size_t i = 0; i < WTRI_COUNT(all); i++) {
        if (all[i]->elf) {
            close(all[i]->fd);
            all[i]->fd = -1;
        }
    }
}

void wtri_elf_files_close(struct wtri_elf_files *files)
{
    close_elf(&files->image);
    close_elf(&files->debug);
    close_elf(&files->alt);
}
