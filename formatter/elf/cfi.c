#include "elf/cfi.h"

/* Most linkers give these stubs no rules. */
static void find_plt(struct wtri_cfi *cfi)
{
    static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    cfi->plt_start = UINT64_MAX;
    for (size_t i = 0; i < WTRI_COUNT(names); i++) {
        GElf_Shdr header;
        if (gelf_getshdr(wtri_elf_section(cfi->files.image.elf, names[i]), &header)) {
            cfi->plt_start = wtri_min(cfi->plt_start, header.sh_offset);
            cfi->plt_end = wtri_max(cfi->plt_end, header.sh_offset + header.sh_size);
        }
    }
}

static Dwarf *open_debug_frame(Elf *elf)
{
    return elf && (wtri_elf_section(elf, ".debug_frame") || wtri_elf_section(elf, ".zdebug_frame"))
               ? dwarf_begin_elf(elf, DWARF_C_READ, NULL)
               : NULL;
}

/* Returns NULL, or why it failed. */
static const char *load(struct wtri_cfi *cfi, const struct wtri_cfi_request *request)
{
    const struct wtri_file_search quiet = {.sysroot = request->search->sysroot};
    struct wtri_elf_files *const files = &cfi->files;
    const bool is_vdso = *request->path != '/';
    GElf_Ehdr header;
    if (is_vdso && !cfi->is_identified && !request->is_of_this_kernel)
        return "no build id was recorded, and the kernel may be another";
    wtri_elf_files_find(&quiet, request->path, request->build_id, files);
    wtri_elf_files_close_descriptors(files);
    if (!files->image.elf)
        return files->refusal ? files->refusal : "no file with its code was found";
    if (!gelf_getehdr(files->image.elf, &header) || header.e_machine != request->machine)
        return "it is for another processor";
    cfi->eh_frame = dwarf_getcfi_elf(files->image.elf);
    if (!(cfi->dwarf = open_debug_frame(files->image.elf)))
        cfi->dwarf = open_debug_frame(files->debug.elf);
    find_plt(cfi);
    return NULL;
}

void wtri_cfi_open(struct wtri_cfi *cfi, const struct wtri_cfi_request *request)
{
    *cfi = (struct wtri_cfi){request->search, request->path,
                             .is_identified = request->build_id.left > 0};
    cfi->refusal = load(cfi, request);
}

bool wtri_cfi_require(struct wtri_cfi *cfi)
{
    char path[PATH_MAX];
    if (cfi->refusal && !cfi->is_noted) {
        const char *const root = *cfi->path == '/' ? cfi->search->sysroot : "";
        wtri_search_note(cfi->search, wtri_format_path(path, "%s%s", root, cfi->path), cfi->refusal,
                         "call chains end in it");
        cfi->is_noted = true;
    }
    return !cfi->refusal;
}

Dwarf_Frame *wtri_cfi_rules(const struct wtri_cfi *cfi, uint64_t offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(cfi->files.image.elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || offset - segment.p_offset >= segment.p_filesz)
            continue;
        const uint64_t address = offset - segment.p_offset + segment.p_vaddr;
        Dwarf_Frame *rules;
        if (dwarf_cfi_addrframe(cfi->eh_frame, address, &rules) == 0 ||
            dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &rules) == 0)
            return rules;
    }
    return NULL;
}

bool wtri_cfi_is_return(const struct wtri_cfi *cfi, uint64_t offset)
{
    size_t size;
    const uint8_t *const bytes = (const uint8_t *)elf_rawfile(cfi->files.image.elf, &size);
    return offset < size && bytes[offset] == 0xC3;
}

bool wtri_cfi_follows_call(const struct wtri_cfi *cfi, uint16_t machine, uint64_t offset)
{
    size_t size;
    const uint8_t *const bytes = (const uint8_t *)elf_rawfile(cfi->files.image.elf, &size);
    return offset >= WTRI_CALL_SIZE_MAX && offset <= size &&
           wtri_call_ends_at(machine, bytes + offset);
}

void wtri_cfi_close(struct wtri_cfi *cfi)
{
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    wtri_elf_files_close(&cfi->files);
}
