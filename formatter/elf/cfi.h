/* A module's call frame information: for each address, the rules that lead to the caller. */
#ifndef WTRI_CFI_H
#define WTRI_CFI_H

#include "common/format/call_site.h"
#include "elf/elf_files.h"

#include <elfutils/libdw.h>

struct wtri_cfi_request {
    const struct wtri_file_search *search;
    const char *path;            /* as for wtri_elf_files_find */
    struct wtri_cursor build_id; /* empty if none was recorded */
    uint16_t machine;
    bool is_of_this_kernel; /* so the vDSO is ours, even without a build id */
};

/* All zeros is not open. */
struct wtri_cfi {
    const struct wtri_file_search *search;
    const char *path;
    const char *refusal; /* why it cannot be used, or NULL */
    bool is_identified;  /* by a build id; else the file was taken on trust */
    bool is_noted;
    struct wtri_elf_files files;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf;                /* only if it has a .debug_frame */
    uint64_t plt_start, plt_end; /* offsets in the file */
};

/* It borrows the search and the path. A failure is kept in `refusal`. */
void wtri_cfi_open(struct wtri_cfi *cfi, const struct wtri_cfi_request *request);

/* Whether the file can be used. The first time that it cannot, there is a note. */
bool wtri_cfi_require(struct wtri_cfi *cfi);

/* The rules at an offset in a usable file, to be freed. NULL if it has none. */
Dwarf_Frame *wtri_cfi_rules(const struct wtri_cfi *cfi, uint64_t offset);

/* Whether the instruction at that offset of a usable file is x86-64's `ret`. */
bool wtri_cfi_is_return(const struct wtri_cfi *cfi, uint64_t offset);

/* Whether a call instruction may end at that offset of a usable file. */
bool wtri_cfi_follows_call(const struct wtri_cfi *cfi, uint16_t machine, uint64_t offset);

void wtri_cfi_close(struct wtri_cfi *cfi);

#endif
