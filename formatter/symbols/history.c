#include "symbols/history.h"

#include "common/format/perf_records.h"

#include <stdlib.h>

struct address_space {
    uint64_t from;
    const struct address_space *earlier; /* of the same process */
    const struct address_space *parent;  /* of a fork, which inherits its mappings */
    struct wtri_regions mappings, code;
    bool is_self_sampled; /* by libwraptrace, so a perf.data that was merged in may be of elsewhere
                           */
};

static struct address_space *add_space(struct wtri_history *history, uint64_t process,
                                       uint64_t from, const struct address_space *parent)
{
    const uint64_t number = history->spaces.count;
    struct address_space **const latest =
        wtri_table_find_or_add(&history->processes, &process, sizeof process, sizeof(void *));
    struct address_space *const space =
        latest ? wtri_table_find_or_add(&history->spaces, &number, sizeof number, sizeof *space)
               : NULL;
    if (space) {
        *space = (struct address_space){.from = from, .earlier = *latest, .parent = parent};
        *latest = space;
    }
    return space;
}

static struct address_space *latest_space(const struct wtri_history *history, uint64_t process)
{
    struct address_space *const *const latest =
        wtri_table_find(&history->processes, &process, sizeof process);
    return latest ? *latest : NULL;
}

/* A fork record gives the child's pid, but only the child's own records give its instance. */
struct fork {
    uint64_t ticks;
    uint32_t parent_instance;
    const struct address_space *parent;
};

static bool handle_fork(struct wtri_history *history, const struct address_space *space,
                        const wtr_record *record, uint32_t child)
{
    struct fork *const fork =
        wtri_table_find_or_add(&history->forks, &child, sizeof child, sizeof *fork);
    if (fork)
        *fork = (struct fork){record->ticks, wtri_instance_of(record->thread), space};
    return fork;
}

/* Gives a child its inherited address space, if `thread` is the first that is seen of it. */
static bool complete_fork(struct wtri_history *history, const struct wtri_thread *thread)
{
    struct fork *const found = wtri_table_find(&history->forks, &thread->pid, sizeof thread->pid);
    const uint64_t process = wtri_process_key(thread);
    if (!found ||
        (found->parent_instance != wtri_instance_of(thread) && latest_space(history, process)))
        return true;
    const struct fork fork = *found;
    wtri_table_remove(&history->forks, found);
    return add_space(history, process, fork.ticks, fork.parent);
}

static struct wtri_cursor bytes_of(const struct wtri_value *value)
{
    return wtri_cursor_over(value->bytes, value->size);
}

/* Adds a copy of `model`. Unless the model has a name, it also copies `name` and `bytes`. */
static struct wtri_code_region *add_region(struct wtri_history *history, struct wtri_regions *set,
                                           struct wtri_code_region model, struct wtri_cursor name,
                                           struct wtri_cursor bytes)
{
    struct wtri_code_region *const region = calloc(1, sizeof *region + name.left + 1 + bytes.left);
    if (!region)
        return NULL;
    uint8_t *const copies = (uint8_t *)(region + 1);
    wtri_store_bytes(wtri_store_bytes(copies, name.at, name.left) + 1, bytes.at, bytes.left);
    *region = model;
    region->until = UINT64_MAX;
    region->serial = ++history->regions;
    if (!model.name) {
        region->name = (const char *)copies;
        region->bytes = copies + name.left + 1;
        region->bytes_size = wtri_min(bytes.left, model.size);
    }
    return wtri_regions_add(set, region) ? region : NULL;
}

static bool begins_with(struct wtri_cursor text, const char *start)
{
    return text.left >= strlen(start) && memcmp(text.at, start, strlen(start)) == 0;
}

/* The kernel is "[kernel.kallsyms]" and a symbol, whose address is in place of the offset. */
static bool add_perf_kernel(struct wtri_history *history, struct wtri_code_region *region,
                            const struct wtri_value *args)
{
    static const char prefix[] = WTRI_PERF_KERNEL;
    struct wtri_kernel_identity identity;
    memset(&identity, 0, sizeof identity);
    if (strncmp(region->name, prefix, strlen(prefix)) == 0) {
        strncpy(identity.anchor, region->name + strlen(prefix), sizeof identity.anchor - 1);
        identity.anchor_address = args[4].word;
        identity.start = region->start;
        identity.end = region->start + region->size;
        identity.build_id_size = (uint8_t)wtri_min(args[3].size, WTRI_BUILD_ID_MAX);
        wtri_store_bytes(identity.build_id, args[3].bytes, identity.build_id_size);
        history->perf_kernel = NULL;
        if (*identity.anchor && identity.anchor_address != 0 &&
            !(history->perf_kernel = wtri_kernels_add(history->files.kernels, &identity)))
            return false;
    } else {
        region->kernel_module = region->name;
    }
    region->kernel = history->perf_kernel;
    region->name = "[kernel]";
    return true;
}

static bool handle_kernel(struct wtri_history *history, struct address_space *space, uint64_t ticks,
                          const struct wtri_value *args)
{
    struct wtri_kernel_identity identity;
    memset(&identity, 0, sizeof identity);
    if (args[2].size != WTRI_BOOT_ID_SIZE || !args[2].bytes[0])
        return true;
    memcpy(identity.boot_id, args[2].bytes, WTRI_BOOT_ID_SIZE);
    const struct wtri_code_region model = {.kind = WTRI_REGION_KERNEL,
                                           .start = args[0].word,
                                           .size = args[1].word,
                                           .from = ticks,
                                           .name = "[kernel]",
                                           .kernel =
                                               wtri_kernels_add(history->files.kernels, &identity)};
    return model.kernel && add_region(history, &space->mappings, model, (struct wtri_cursor){0},
                                      (struct wtri_cursor){0});
}

static bool handle_mapping(struct wtri_history *history, struct address_space *space,
                           const wtr_record *record, const struct wtri_value *args)
{
    const struct wtri_cursor path = bytes_of(&args[2]);
    struct wtri_code_region model = {.kind = WTRI_REGION_ANONYMOUS,
                                     .start = args[0].word,
                                     .size = args[1].word,
                                     .from = wtri_min(args[5].word, record->ticks),
                                     .name = "[anonymous]"};
    if (record->thread->pid == WTRI_KERNEL_PID) {
        model.kind = WTRI_REGION_KERNEL;
        model.name = NULL;
        struct wtri_code_region *const region =
            add_region(history, &space->mappings, model, path, (struct wtri_cursor){0});
        return region && add_perf_kernel(history, region, args);
    }
    if (begins_with(path, "[vdso]")) {
        model.kind = WTRI_REGION_VDSO;
        model.name = "[vdso]";
        if (args[3].size > 0 &&
            !(model.module = wtri_modules_add(history->files.modules, path, bytes_of(&args[3]))))
            return false;
    } else if (begins_with(path, "/") && !begins_with(path, "//anon")) {
        if (!(model.module = wtri_modules_add(history->files.modules, path, bytes_of(&args[3]))))
            return false;
        model.kind = WTRI_REGION_MODULE;
        model.name = model.module->name;
        model.offset = args[4].word;
    }
    return add_region(history, &space->mappings, model, (struct wtri_cursor){0},
                      (struct wtri_cursor){0});
}

/* Marks the code that starts at `address` as unloaded at `ticks`. Returns it, or NULL. */
static const struct wtri_code_region *unload(struct wtri_history *history,
                                             const struct address_space *space, uint64_t address,
                                             uint64_t ticks)
{
    const uint64_t key[] = {(uintptr_t)space, address};
    struct wtri_code_region **const loaded = wtri_table_find(&history->loaded, key, sizeof key);
    struct wtri_code_region *const region = loaded ? *loaded : NULL;
    if (loaded)
        wtri_table_remove(&history->loaded, loaded);
    if (region)
        region->until = ticks;
    return region;
}

static bool load(struct wtri_history *history, struct address_space *space,
                 struct wtri_code_region model, struct wtri_cursor name, struct wtri_cursor bytes)
{
    const uint64_t key[] = {(uintptr_t)space, model.start};
    unload(history, space, model.start, model.from);
    struct wtri_code_region **const loaded =
        wtri_table_find_or_add(&history->loaded, key, sizeof key, sizeof(void *));
    model.kind = WTRI_REGION_CODE;
    return loaded && (*loaded = add_region(history, &space->code, model, name, bytes));
}

static bool handle_move(struct wtri_history *history, struct address_space *space, uint64_t ticks,
                        const struct wtri_value *args)
{
    const struct wtri_code_region *const old = unload(history, space, args[0].word, ticks);
    const struct wtri_code_region moved = {
        .start = args[1].word,
        .size = args[2].word,
        .from = ticks,
        .name = old ? old->name : "",
        .bytes = old ? old->bytes : NULL,
        .bytes_size = old ? wtri_min(old->bytes_size, args[2].word) : 0,
    };
    return load(history, space, moved, (struct wtri_cursor){0}, (struct wtri_cursor){0});
}

const struct wtri_host_function *wtri_history_host_function(const struct wtri_history *history,
                                                            uint64_t address)
{
    const uint64_t start = address - address % WTRI_HOST_LINES;
    return wtri_table_find(&history->host_functions, &start, sizeof start);
}

static bool add_host_function(struct wtri_history *history, const struct wtri_value *args)
{
    const struct wtri_cursor name = bytes_of(&args[2]);
    const struct wtri_cursor file = bytes_of(&args[3]);
    if (args[0].word % WTRI_HOST_LINES != 0 || wtri_history_host_function(history, args[0].word))
        return true;
    struct wtri_host_function *const function =
        wtri_table_add(&history->host_functions, &args[0].word, sizeof args[0].word,
                       sizeof *function + name.left + file.left + 2);
    if (!function)
        return false;
    uint8_t *const file_copy = wtri_store_bytes((uint8_t *)function->name, name.at, name.left) + 1;
    wtri_store_bytes(file_copy, file.at, file.left);
    function->file = file.left > 0 ? (const char *)file_copy : NULL;
    return true;
}

bool wtri_history_add(struct wtri_history *history, const wtr_record *record)
{
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    history->may_lack_code |= record->lost > 0 && record->thread->tid == 0;
    if (history->forks.count > 0 && !complete_fork(history, record->thread))
        return false;
    if (WTRI_LIKELY(tracepoint->meaning < WTRI_MEANS_MAP &&
                    tracepoint->meaning != WTRI_MEANS_SAMPLING))
        return true;
    struct wtri_value args[WTRI_ARGS_MAX] = {0};
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++)
        if (!wtri_record_value(record, i, &args[i]))
            return true;
    if (tracepoint->meaning == WTRI_MEANS_HOST_FUNCTION)
        return add_host_function(history, args);
    const uint32_t pid = record->thread->pid;
    const uint64_t process = pid == WTRI_KERNEL_PID ? pid : wtri_process_key(record->thread);
    const uint64_t ticks = tracepoint->meaning == WTRI_MEANS_MAP
                               ? wtri_min(args[5].word, record->ticks)
                               : record->ticks;
    if (!wtri_buffer_append(&history->changes, &ticks, sizeof ticks, &wtri_libc_allocator))
        return false;
    struct address_space *space = latest_space(history, process);
    if (!space && !(space = add_space(history, process, 0, NULL)))
        return false;
    switch (tracepoint->meaning) {
    case WTRI_MEANS_SAMPLING:
        space->is_self_sampled = true;
        return true;
    case WTRI_MEANS_KERNEL:
        return handle_kernel(history, space, ticks, args);
    case WTRI_MEANS_MAP:
        return handle_mapping(history, space, record, args);
    case WTRI_MEANS_COMM:
        return !args[1].word || add_space(history, process, ticks, NULL);
    case WTRI_MEANS_FORK:
        return args[0].word == pid || handle_fork(history, space, record, (uint32_t)args[0].word);
    case WTRI_MEANS_CODE_LOAD:
        return load(
            history, space,
            (struct wtri_code_region){.start = args[0].word, .size = args[1].word, .from = ticks},
            bytes_of(&args[2]), bytes_of(&args[3]));
    case WTRI_MEANS_CODE_MOVE:
        return handle_move(history, space, ticks, args);
    default:
        unload(history, space, args[0].word, ticks);
        return true;
    }
}

static int compare_ticks(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first;
    const uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

void wtri_history_index(struct wtri_history *history)
{
    const struct wtri_buffer *const changes = &history->changes;
    if (history->sorted_size < changes->size)
        qsort(changes->bytes, changes->size / sizeof(uint64_t), sizeof(uint64_t), compare_ticks);
    history->sorted_size = changes->size;
    for (struct address_space *space = wtri_table_first(&history->spaces); space;
         space = wtri_table_next(space)) {
        wtri_regions_index(&space->mappings);
        wtri_regions_index(&space->code);
    }
}

void wtri_history_free(struct wtri_history *history)
{
    for (struct address_space *space = wtri_table_first(&history->spaces); space;
         space = wtri_table_next(space)) {
        wtri_regions_free(&space->mappings);
        wtri_regions_free(&space->code);
    }
    wtri_table_free(&history->spaces);
    wtri_table_free(&history->processes);
    wtri_table_free(&history->forks);
    wtri_table_free(&history->loaded);
    wtri_table_free(&history->host_functions);
    wtri_buffer_free(&history->changes, &wtri_libc_allocator);
}

static const struct wtri_code_region *find_mapping(const struct address_space *space,
                                                   uint64_t address, uint64_t ticks)
{
    const struct wtri_code_region *mapping = NULL;
    for (; space && !mapping; ticks = space->from, space = space->parent)
        mapping = wtri_regions_latest(&space->mappings, address, ticks);
    return mapping;
}

static const struct wtri_code_region *find_in(const struct address_space *space, uint64_t address,
                                              uint64_t ticks)
{
    const struct wtri_code_region *const code = wtri_regions_latest(&space->code, address, ticks);
    const struct wtri_code_region *const mapping = find_mapping(space, address, ticks);
    if (code)
        return ticks < code->until ? code : mapping;
    if (mapping && mapping->kind != WTRI_REGION_ANONYMOUS)
        return mapping;
    const struct wtri_code_region *const late = wtri_regions_first(&space->code, address);
    return late ? late : mapping ? mapping : wtri_regions_first(&space->mappings, address);
}

static const struct address_space *space_at(const struct wtri_history *history, uint64_t process,
                                            uint64_t ticks)
{
    const struct address_space *space = latest_space(history, process);
    while (space && space->from > ticks)
        space = space->earlier;
    return space;
}

const struct wtri_code_region *wtri_history_find(const struct wtri_history *history,
                                                 uint64_t process, uint64_t address, uint64_t ticks)
{
    static const struct wtri_code_region kernel = {WTRI_REGION_KERNEL, WTRI_KERNEL_START,
                                                   0 - WTRI_KERNEL_START, .until = UINT64_MAX,
                                                   .name = "[kernel]"};
    const struct address_space *const space = space_at(history, process, ticks);
    const struct wtri_code_region *region = space ? find_in(space, address, ticks) : NULL;
    if (!region && !(space && space->is_self_sampled))
        region = find_mapping(latest_space(history, WTRI_KERNEL_PID), address, ticks);
    return address >= WTRI_KERNEL_START && !(region && region->kind == WTRI_REGION_KERNEL) ? &kernel
                                                                                           : region;
}

struct wtri_epoch wtri_history_epoch(const struct wtri_history *history, uint64_t ticks)
{
    const uint64_t *const changes = (const uint64_t *)history->changes.bytes;
    const size_t count = history->sorted_size / sizeof *changes;
    size_t past = 0;
    for (size_t end = count; past < end;) {
        const size_t middle = past + (end - past) / 2;
        if (changes[middle] <= ticks)
            past = middle + 1;
        else
            end = middle;
    }
    return (struct wtri_epoch){past + 1, past > 0 ? changes[past - 1] : 0,
                               past < count ? changes[past] - 1 : UINT64_MAX};
}

const struct wtri_code_region *wtri_history_overlap(const struct wtri_history *history,
                                                    uint64_t process, uint64_t start, uint64_t size,
                                                    uint64_t ticks)
{
    const struct address_space *const space = space_at(history, process, ticks);
    return space ? wtri_regions_overlap(&space->code, start, size, ticks) : NULL;
}

bool wtri_history_has_later_code(const struct wtri_history *history, uint64_t process,
                                 uint64_t address, uint64_t ticks)
{
    const struct address_space *const space = space_at(history, process, ticks);
    const struct wtri_code_region *const last =
        space ? wtri_regions_latest(&space->code, address, UINT64_MAX) : NULL;
    return last && last->from > ticks;
}

static void locate_in_module(struct wtri_location *location, uint64_t address)
{
    const struct wtri_code_region *const region = location->region;
    const struct wtri_image *const image = wtri_module_image(region->module);
    uint64_t in_file;
    if (!image || !wtri_module_address(region->module, region->offset, region->size,
                                       location->offset, &in_file))
        return;
    location->module = region->module;
    location->bias = address - in_file;
    location->machine = image->machine;
    if (location->offset < image->size)
        location->bytes = wtri_cursor_over(
            image->bytes + location->offset,
            wtri_min(image->size - location->offset, region->size - (address - region->start)));
    location->function = wtri_module_function(region->module, in_file);
    location->function.start += location->bias;
}

/* Some compilers generate code in a mapping of a file that is no module, such as a memfd. */
static bool may_be_generated(const struct wtri_code_region *region)
{
    return !region || region->kind == WTRI_REGION_ANONYMOUS ||
           (region->kind == WTRI_REGION_MODULE && region->module->build_id_size == 0);
}

struct wtri_location wtri_history_locate(const struct wtri_history *history, uint64_t process,
                                         uint64_t address, uint64_t ticks)
{
    const struct wtri_code_region *region = wtri_history_find(history, process, address, ticks);
    const struct wtri_code_region *const listed =
        may_be_generated(region)
            ? wtri_perf_maps_find(history->files.perf_maps, (uint32_t)process, address)
            : NULL;
    region = listed ? listed : region;
    struct wtri_location location = {.region = region, .machine = history->machine};
    if (!region)
        return location;
    location.offset = address - region->start + region->offset;
    if (region->module)
        locate_in_module(&location, address);
    else if (region->kernel && region->kernel_module)
        location.function = wtri_kernel_module_function(region->kernel, region->kernel_module,
                                                        region->start, address);
    else if (region->kernel)
        location.function = wtri_kernel_function(region->kernel, address);
    else if (region->kind == WTRI_REGION_CODE && *region->name)
        location.function = (struct wtri_function){region->name, region->start, region->size};
    if (location.offset < region->bytes_size)
        location.bytes =
            wtri_cursor_over(region->bytes + location.offset, region->bytes_size - location.offset);
    return location;
}
