#include "perf/address_spaces.h"

#include "elf/regions.h"

#include <stdlib.h>

/* A fork or an exec is a mapping too: one of the whole address space, which hides the earlier. */
struct mapping {
    struct wtri_code_region region;
    struct wtri_cfi *cfi; /* NULL for generated code */
    enum {
        MAPPING_CODE,
        MAPPING_FORK,
        MAPPING_EXEC
    } cause;
    uint32_t parent;
};

static bool add(struct wtri_perf_spaces *spaces, uint32_t pid, struct mapping mapping)
{
    struct wtri_regions *const regions =
        wtri_table_find_or_add(&spaces->processes, &pid, sizeof pid, sizeof *regions);
    struct mapping *const copy = regions ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return false;
    *copy = mapping;
    copy->region.serial = ++spaces->count;
    return wtri_regions_add(regions, &copy->region);
}

/* The kernel gives some memory that has no file a name like a path. */
static enum wtri_region_kind kind_of(const char *name)
{
    static const char *const anonymous[] = {"//", "/memfd:", "/dev/", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < WTRI_COUNT(anonymous); i++)
        if (strncmp(name, anonymous[i], strlen(anonymous[i])) == 0)
            return WTRI_REGION_ANONYMOUS;
    return *name == '/'                  ? WTRI_REGION_MODULE
           : strcmp(name, "[vdso]") == 0 ? WTRI_REGION_VDSO
                                         : WTRI_REGION_ANONYMOUS;
}

static bool add_code(struct wtri_perf_spaces *spaces, const struct wtri_perf_event *event)
{
    uint8_t key[PATH_MAX + WTRI_BUILD_ID_MAX];
    uint8_t *end = wtri_store_bytes(key, event->name.at, wtri_min(event->name.left, PATH_MAX - 1));
    end = wtri_store_bytes(wtri_store(end, 0, 1), event->build_id.at, event->build_id.left);
    struct mapping mapping = {.region = {.kind = kind_of((const char *)key),
                                         .start = event->address,
                                         .size = event->size,
                                         .from = event->time,
                                         .offset = event->offset}};
    if (mapping.region.kind != WTRI_REGION_ANONYMOUS &&
        !(mapping.cfi = wtri_table_find_or_add(&spaces->modules, key, (size_t)(end - key),
                                               sizeof *mapping.cfi)))
        return false;
    return add(spaces, event->pid, mapping);
}

bool wtri_perf_spaces_add(struct wtri_perf_spaces *spaces, const struct wtri_perf_event *event)
{
    const struct wtri_code_region all = {.size = UINT64_MAX, .from = event->time};
    switch (wtri_perf_event_meaning(event)) {
    case WTRI_MEANS_MAP:
        return add_code(spaces, event);
    case WTRI_MEANS_COMM:
        return !(event->misc & PERF_RECORD_MISC_COMM_EXEC) ||
               add(spaces, event->pid, (struct mapping){all, .cause = MAPPING_EXEC});
    case WTRI_MEANS_FORK: /* one without a time stands for a process that perf found running */
        return event->child_pid == event->pid || event->time == 0 ||
               add(spaces, event->child_pid,
                   (struct mapping){all, .cause = MAPPING_FORK, .parent = event->pid});
    default:
        return true;
    }
}

void wtri_perf_spaces_index(struct wtri_perf_spaces *spaces, const struct wtri_source *source)
{
    spaces->search = (struct wtri_file_search){source->sysroot ? source->sysroot : "",
                                               source->notices->fn, source->notices->user};
    for (struct wtri_regions *regions = wtri_table_first(&spaces->processes); regions;
         regions = wtri_table_next(regions))
        wtri_regions_index(regions);
}

static const struct mapping *find(const struct wtri_perf_spaces *spaces, uint32_t pid,
                                  uint64_t address, uint64_t time)
{
    for (;;) {
        const struct wtri_regions *const regions =
            wtri_table_find(&spaces->processes, &pid, sizeof pid);
        const struct mapping *const mapping =
            regions ? (const struct mapping *)wtri_regions_latest(regions, address, time) : NULL;
        if (!mapping || mapping->cause != MAPPING_FORK)
            return mapping && mapping->cause == MAPPING_CODE ? mapping : NULL;
        pid = mapping->parent;
        time = mapping->region.from - 1;
    }
}

/* In a pipe, a file's build id may come after its mappings. So this waits for the first use. */
static void open_module(const struct wtri_perf_process *process, struct wtri_cfi *cfi)
{
    struct wtri_cursor key = wtri_table_key(cfi);
    const char *const path = wtri_take_string(&key);
    const struct wtri_cursor id =
        wtri_perf_build_id(process->file, wtri_cursor_over(path, strlen(path)), key);
    wtri_cfi_open(cfi,
                  &(struct wtri_cfi_request){&process->spaces->search, path, id, process->machine,
                                             process->file->is_of_this_kernel});
}

bool wtri_perf_find_code(void *context, uint64_t address, struct wtri_mapped_code *out)
{
    const struct wtri_perf_process *const process = context;
    const struct mapping *const mapping =
        find(process->spaces, process->pid, address, process->time);
    if (!mapping)
        return false;
    if (mapping->cfi && !mapping->cfi->path)
        open_module(process, mapping->cfi);
    *out = (struct wtri_mapped_code){mapping->cfi,
                                     address - mapping->region.start + mapping->region.offset,
                                     mapping->region.kind == WTRI_REGION_VDSO};
    return true;
}

void wtri_perf_spaces_free(struct wtri_perf_spaces *spaces)
{
    for (struct wtri_regions *regions = wtri_table_first(&spaces->processes); regions;
         regions = wtri_table_next(regions))
        wtri_regions_free(regions);
    for (struct wtri_cfi *cfi = wtri_table_first(&spaces->modules); cfi; cfi = wtri_table_next(cfi))
        wtri_cfi_close(cfi);
    wtri_table_free(&spaces->processes);
    wtri_table_free(&spaces->modules);
}
