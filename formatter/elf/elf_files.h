/*
 * Finds the ELF files of a module: the one with its code, and the one with its debug information.
 * Wherever a file lies, it is used only if its build id or checksum is the expected one.
 */
#ifndef WTRI_ELF_FILES_H
#define WTRI_ELF_FILES_H

#include "elf/search.h"

#include <gelf.h>

/* A mapped file, or none if `elf` is NULL. */
struct wtri_elf {
    Elf *elf;
    int fd;
    bool has_code, has_symbols, has_dwarf;
};

struct wtri_elf_files {
    struct wtri_elf image; /* the best for symbols too, unless `debug` is there */
    struct wtri_elf debug; /* has more than `image`, which may be missing */
    struct wtri_elf alt;   /* the DWARF that dwz moved out of the better of those */
    const char *refusal;   /* why the file at the recorded path was not used, or NULL */
};

/*
 * `path` is absolute, or "[vdso]". `build_id` is empty if none was recorded, and the file at `path`
 * is then taken on trust. Returns false if it found nothing; a missing file also gets a note. Close
 * the files in either case.
 */
bool wtri_elf_files_find(const struct wtri_file_search *search, const char *path,
                         struct wtri_cursor build_id, struct wtri_elf_files *out);

/* Finds only the file with the code, and gives no note. Returns its descriptor, or -1. */
int wtri_elf_image_open(const char *sysroot, const char *path, struct wtri_cursor build_id);

/* Closes the descriptors, and leaves the files mapped. */
void wtri_elf_files_close_descriptors(struct wtri_elf_files *files);

void wtri_elf_files_close(struct wtri_elf_files *files);

/* Maps an ELF file, which then needs the descriptor no more. Returns NULL if it is none. */
Elf *wtri_elf_map(int fd);

/* Gives back the pages that have been touched in a file from wtri_elf_map. Accepts NULL. */
void wtri_elf_release_pages(Elf *elf);

/* The first section of that name that has contents, or NULL. */
Elf_Scn *wtri_elf_section(Elf *elf, const char *name);

#endif
