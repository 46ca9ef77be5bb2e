#include "analysis/code.h"

#include "common/util/crc32c.h"
#include "input/source.h"

#include <elf.h>
#include <errno.h>

enum {
    LOADS_MAX = 1 << 14
};

static const struct wtri_decoder *const decoders[WTRI_DECODERS] = {&wtri_x86_64_decoder,
                                                                   &wtri_aarch64_decoder};

static const struct {
    uint16_t machine;
    const char *name;
} unsupported[] = {
    {EM_NONE, "not recorded"}, {EM_386, "32-bit x86"}, {EM_ARM, "32-bit Arm"}, {EM_PPC, "PowerPC"},
    {EM_PPC64, "PowerPC"},     {EM_S390, "s390"},      {EM_RISCV, "RISC-V"},   {EM_MIPS, "MIPS"},
    {EM_SPARCV9, "SPARC"},     {258, "LoongArch"},
};

int wtri_code_open(struct wtri_code *code)
{
    *code = (struct wtri_code){.lock = PTHREAD_MUTEX_INITIALIZER};
    int error = 0;
    for (size_t i = 0; !error && i < WTRI_DECODERS; i++)
        error = decoders[i]->open(&code->states[i]);
    return error;
}

void wtri_code_close(struct wtri_code *code)
{
    for (size_t i = 0; i < WTRI_DECODERS; i++)
        if (code->states[i])
            decoders[i]->close(code->states[i]);
    wtri_table_free(&code->functions);
    wtri_table_free(&code->loads);
}

/* A module's or a kernel's function is one object in all processes, wherever they have it. */
static const wtr_function *symbol_function(struct wtri_code *code,
                                           const struct wtri_location *location, uint64_t offset)
{
    const struct wtri_module *const module = location->module;
    const struct wtri_function *const symbol = &location->function;
    const uint64_t key[] = {module ? (uintptr_t)module : (uintptr_t)location->region->kernel,
                            symbol->start - location->bias};
    wtr_function *const function =
        wtri_table_find_or_add(&code->functions, key, sizeof key, sizeof *function);
    if (function && !function->code) {
        struct wtri_cursor bytes = {0};
        if (location->bytes.left > 0) {
            const struct wtri_image *const image = wtri_module_image(module);
            bytes = wtri_cursor_over(image->bytes, image->size);
            wtri_take_bytes(&bytes, location->offset - offset);
            bytes.left = wtri_min(bytes.left, symbol->size);
        }
        *function = (wtr_function){code,   symbol->name, location->region->name, module,
                                   key[1], symbol->size, location->machine,      bytes};
    }
    return function;
}

static bool is_same_code(const wtr_function *a, const wtr_function *b)
{
    return a->size == b->size && a->machine == b->machine && strcmp(a->name, b->name) == 0 &&
           a->bytes.left == b->bytes.left &&
           (a->bytes.left == 0 || memcmp(a->bytes.at, b->bytes.at, a->bytes.left) == 0);
}

/* The key has only a checksum of the content, and then a counter for those that share it. */
static const wtr_function *intern(struct wtri_code *code, const wtr_function *model)
{
    uint32_t key[] = {(uint32_t)model->address, (uint32_t)(model->address >> 32),
                      wtri_crc32c(model->name, strlen(model->name)),
                      wtri_crc32c(model->bytes.at, model->bytes.left) + (uint32_t)model->size, 0};
    for (;; key[4]++) {
        wtr_function *const function =
            wtri_table_find_or_add(&code->functions, key, sizeof key, sizeof *function);
        if (function && !function->code)
            *function = *model;
        if (!function || is_same_code(function, model))
            return function;
    }
}

/* One load can be recorded several times, so generated functions are identified by content. */
static const wtr_function *generated_function(struct wtri_code *code,
                                              const struct wtri_location *location)
{
    const struct wtri_code_region *const region = location->region;
    if (code->loads.count == LOADS_MAX)
        wtri_table_free(&code->loads);
    const wtr_function **const known =
        wtri_table_find_or_add(&code->loads, &region, sizeof(void *), sizeof(void *));
    if (known && !*known)
        *known = intern(code, &(wtr_function){code, region->name, "[generated]", NULL,
                                              region->start, region->size, location->machine,
                                              wtri_cursor_over(region->bytes, region->bytes_size)});
    return known ? *known : NULL;
}

static wtr_finding finding_of(const struct wtri_location *location)
{
    switch (location->region ? location->region->kind : WTRI_REGION_ANONYMOUS) {
    case WTRI_REGION_ANONYMOUS:
        return WTR_FOUND_UNKNOWN;
    case WTRI_REGION_KERNEL:
        return WTR_FOUND_KERNEL;
    case WTRI_REGION_VDSO:
        return WTR_FOUND_VDSO;
    default:
        return location->bytes.left > 0 ? WTR_FOUND_CODE : WTR_FOUND_NO_BYTES;
    }
}

int wtri_code_fetch(struct wtri_code *code, const struct wtri_location *location, uint64_t address,
                    wtr_instruction *out)
{
    const struct wtri_code_region *const region = location->region;
    *out = (wtr_instruction){.finding = finding_of(location),
                             .machine = location->machine,
                             .address = address,
                             .bytes = location->bytes,
                             .module = region ? region->name : "[unknown]"};
    const bool is_generated = region && region->kind == WTRI_REGION_CODE;
    if (!is_generated && !location->function.name)
        return 0;
    out->offset = address - (is_generated ? region->start : location->function.start);
    pthread_mutex_lock(&code->lock);
    out->function = is_generated ? generated_function(code, location)
                                 : symbol_function(code, location, out->offset);
    pthread_mutex_unlock(&code->lock);
    if (!out->function)
        return wtri_source_errno(NULL, -ENOMEM);
    out->module = out->function->module;
    return 0;
}

static int refuse(uint16_t machine)
{
    const char *name = "an unknown one";
    for (size_t i = 0; i < WTRI_COUNT(unsupported); i++)
        name = unsupported[i].machine == machine ? unsupported[i].name : name;
    return wtri_source_fail(NULL, -ENOTSUP,
                            "the architecture is %s (ELF machine %u); only x86-64 and AArch64 can "
                            "be decoded",
                            name, machine);
}

int wtri_code_decode(const struct wtri_code *code, wtr_instruction *instruction)
{
    const bool has_bytes = instruction->finding == WTR_FOUND_CODE;
    size_t i = 0;
    while (i < WTRI_DECODERS && decoders[i]->machine != instruction->machine)
        i++;
    if (i == WTRI_DECODERS)
        return has_bytes || instruction->machine != EM_NONE ? refuse(instruction->machine) : 0;
    if (!has_bytes)
        return 0;
    instruction->decoder = decoders[i];
    instruction->state = code->states[i];
    if (!decoders[i]->decode(code->states[i], instruction))
        return wtri_source_errno(NULL, -ENOMEM);
    if (!instruction->mnemonic)
        instruction->finding = WTR_FOUND_UNDECODABLE;
    return 0;
}
