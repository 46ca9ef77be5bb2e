#include "symbols/kernels.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PAGE = 4096,
    MODULE_NAME_SIZE = 64
};

struct wtri_kernels {
    const struct wtri_file_search *search;
    pthread_mutex_t lock;
    struct wtri_table all; /* by identity */
};

struct wtri_kernel {
    struct wtri_kernels *owner;
    const struct wtri_kernel_identity *identity;
    _Atomic bool is_tried; /* stored with release once the fields below are final */
    struct wtri_buffer text;
    struct wtri_symbol_table functions;
    struct wtri_table modules; /* from a name to where its code starts */
    uint64_t shift;            /* from the recorded addresses to those of the list */
};

/* A line of kallsyms: "ffffffffc0a01000 t name\t[module]". */
struct line {
    uint64_t address;
    const char *name, *module;
    bool is_code;
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

struct wtri_kernels *wtri_kernels_open(const struct wtri_file_search *search)
{
    struct wtri_kernels *const kernels = malloc(sizeof *kernels);
    if (kernels)
        *kernels = (struct wtri_kernels){search, .lock = PTHREAD_MUTEX_INITIALIZER};
    return kernels;
}

static void forget_list(struct wtri_kernel *kernel)
{
    wtri_buffer_free(&kernel->text, heap);
    wtri_symbol_table_free(&kernel->functions);
    wtri_table_free(&kernel->modules);
}

void wtri_kernels_close(struct wtri_kernels *kernels)
{
    if (!kernels)
        return;
    for (struct wtri_kernel *kernel = wtri_table_first(&kernels->all); kernel;
         kernel = wtri_table_next(kernel))
        forget_list(kernel);
    wtri_table_free(&kernels->all);
    free(kernels);
}

const struct wtri_kernel_identity *wtri_kernel_identity(const struct wtri_kernel *kernel)
{
    return kernel->identity;
}

struct wtri_kernel *wtri_kernels_add(struct wtri_kernels *kernels,
                                     const struct wtri_kernel_identity *identity)
{
    struct wtri_kernel *const kernel =
        wtri_table_find_or_add(&kernels->all, identity, sizeof *identity, sizeof *kernel);
    if (kernel && !kernel->owner) {
        kernel->owner = kernels;
        kernel->identity = (const struct wtri_kernel_identity *)wtri_table_key(kernel).at;
        kernel->functions = WTRI_SYMBOL_TABLE_EMPTY;
    }
    return kernel;
}

/* Marks of an end, and programs that come and go, only bound the function before them. */
static bool is_function(const struct line *line, char type)
{
    return strchr("tTwW", type) && strcmp(line->name, "_etext") != 0 &&
           strcmp(line->name, "_einittext") != 0 && strcmp(line->module, "bpf") != 0 &&
           strncmp(line->module, "__builtin", strlen("__builtin")) != 0;
}

/* Splits the text in place, and sorts the lines. It leaves out those whose address is hidden. */
static bool parse(char *text, struct wtri_buffer *lines)
{
    for (char *at; (at = strsep(&text, "\n"));) {
        struct line line = {.address = strtoull(at, &at, 16)};
        if (line.address == 0 || strnlen(at, 4) < 4 || at[0] != ' ' || at[2] != ' ')
            continue;
        char *rest = at + 3;
        line.name = strsep(&rest, "\t");
        line.module = rest && *rest++ == '[' ? strsep(&rest, "]") : "";
        line.is_code = is_function(&line, at[1]);
        if (!wtri_buffer_append(lines, &line, sizeof line, heap))
            return false;
    }
    wtri_sort_array(lines, sizeof(struct line), NULL);
    return true;
}

static uint64_t address_of(const struct line *lines, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(lines[i].name, name) == 0 && !*lines[i].module)
            return lines[i].address;
    return 0;
}

/* Without a build id, all that perf.data says is where the kernel began and ended. */
static bool align(struct wtri_kernel *kernel, const struct line *lines, size_t count)
{
    const struct wtri_kernel_identity *const identity = kernel->identity;
    if (*identity->boot_id)
        return true;
    const uint64_t anchor = address_of(lines, count, identity->anchor);
    kernel->shift = anchor - identity->anchor_address;
    if (anchor == 0 || identity->build_id_size > 0)
        return anchor != 0;
    return kernel->shift == 0 && (identity->end == address_of(lines, count, "_etext") ||
                                  identity->end == address_of(lines, count, "_edata"));
}

/* The list has no sizes. A function reaches to the next symbol, but not across a gap in the code.
 */
static bool add_functions(struct wtri_kernel *kernel, const struct line *lines, size_t count)
{
    for (size_t i = 0, next = 0; i < count; i++) {
        const struct line *const line = &lines[i];
        while (next < count && lines[next].address <= line->address)
            next++;
        if (!line->is_code)
            continue;
        uint64_t size = next < count ? lines[next].address - line->address : PAGE;
        if (next == count || strcmp(lines[next].module, line->module) != 0 ||
            (*line->module && !lines[next].is_code))
            size = wtri_min(size, PAGE - line->address % PAGE);
        uint64_t *const start = wtri_table_find_or_add(&kernel->modules, line->module,
                                                       strlen(line->module), sizeof *start);
        if (!start ||
            !wtri_symbol_table_add(&kernel->functions, line->name, line->address, size, false))
            return false;
        *start = *start ? *start : line->address;
    }
    wtri_symbol_table_sort(&kernel->functions);
    return true;
}

static const char other_boot[] = "it is of another boot than the recording";

/* Returns NULL, or why the list cannot be used. */
static const char *read_list(struct wtri_kernel *kernel, const char *path)
{
    struct wtri_buffer buffer = {0};
    int error = wtri_read_regular(path, &kernel->text);
    if (!error && !parse((char *)kernel->text.bytes, &buffer))
        error = -ENOMEM;
    const struct line *const lines = (const struct line *)buffer.bytes;
    const size_t count = buffer.size / sizeof *lines;
    const char *const refusal =
        error        ? wtri_open_error(error)
        : count == 0 ? "its addresses are hidden from this user, by kernel.kptr_restrict or "
                       "kernel.perf_event_paranoid"
        : !align(kernel, lines, count)         ? other_boot
        : !add_functions(kernel, lines, count) ? strerror(ENOMEM)
                                               : NULL;
    wtri_buffer_free(&buffer, heap);
    if (refusal)
        forget_list(kernel);
    return refusal;
}

static bool file_contains(const char *path, const void *bytes, size_t size)
{
    struct wtri_buffer text = {0};
    const bool contains =
        wtri_read_regular(path, &text) == 0 && memmem(text.bytes, text.size, bytes, size);
    wtri_buffer_free(&text, heap);
    return contains;
}

/* `root` has a machine's /proc and /sys, or a copy of what is needed from them. */
static const char *try_machine(struct wtri_kernel *kernel, const char *root, char path[PATH_MAX])
{
    const struct wtri_kernel_identity *const identity = kernel->identity;
    const bool fits = *identity->boot_id
                          ? file_contains(wtri_format_path(path, "%s" WTRI_BOOT_ID_PATH, root),
                                          identity->boot_id, WTRI_BOOT_ID_SIZE)
                          : identity->build_id_size == 0 ||
                                file_contains(wtri_format_path(path, "%s/sys/kernel/notes", root),
                                              identity->build_id, identity->build_id_size);
    wtri_format_path(path, "%s/proc/kallsyms", root);
    return fits ? read_list(kernel, path) : other_boot;
}

static bool try_perf_cache(struct wtri_kernel *kernel)
{
    const struct wtri_cursor id =
        wtri_cursor_over(kernel->identity->build_id, kernel->identity->build_id_size);
    char stem[PATH_MAX];
    char path[PATH_MAX];
    for (size_t root = 0; wtri_search_by_build_id(kernel->owner->search, id, root, stem); root++)
        if (!read_list(kernel, wtri_format_path(path, "%s/kallsyms", stem)))
            return true;
    return false;
}

static void load(struct wtri_kernel *kernel)
{
    const struct wtri_file_search *const search = kernel->owner->search;
    char path[PATH_MAX];
    const char *refusal = try_machine(kernel, search->sysroot, path);
    if (refusal == other_boot && *search->sysroot)
        refusal = try_machine(kernel, "", path);
    if (refusal && !try_perf_cache(kernel))
        wtri_search_note(search, path, refusal, "the kernel's functions are not named");
}

struct wtri_function wtri_kernel_function(struct wtri_kernel *kernel, uint64_t address)
{
    if (!atomic_load_explicit(&kernel->is_tried, memory_order_acquire)) {
        pthread_mutex_lock(&kernel->owner->lock);
        if (!kernel->is_tried)
            load(kernel);
        kernel->is_tried = true;
        pthread_mutex_unlock(&kernel->owner->lock);
    }
    struct wtri_function function =
        wtri_symbol_table_find(&kernel->functions, address + kernel->shift);
    function.start -= kernel->shift;
    return function;
}

/* Modules move on their own, so the list must have this one at the very same place. */
struct wtri_function wtri_kernel_module_function(struct wtri_kernel *kernel, const char *path,
                                                 uint64_t start, uint64_t address)
{
    const struct wtri_function function = wtri_kernel_function(kernel, address);
    const char *const slash = strrchr(path, '/');
    const char *const file = slash ? slash + 1 : path + (*path == '[');
    char name[MODULE_NAME_SIZE];
    const size_t size = wtri_min(strcspn(file, ".]"), sizeof name);
    for (size_t i = 0; i < size; i++)
        name[i] = (char)(file[i] == '-' ? '_' : file[i]);
    const uint64_t *const listed = wtri_table_find(&kernel->modules, name, size);
    return kernel->shift == 0 && listed && *listed == start ? function : (struct wtri_function){0};
}
