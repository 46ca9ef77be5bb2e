#include "export/code_context.h"

#include "common/format/trailer.h"
#include "output/printer.h"
#include "spans/profile.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <wraptrace/analysis.h>

/* Each process gets a stream for these records, with this bit and its pid as the id. */
#define OWN_STREAM (UINT64_C(1) << (WTRI_INSTANCE_SHIFT - 1))

enum {
    ARGUMENTS_MAX = 6
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

/* The record that needs names. */
struct need {
    struct wtri_code_context *context;
    const wtr_record *record;
    size_t input;
};

/* A number, or else `bytes`. */
struct argument {
    uint64_t word;
    struct wtri_cursor bytes;
    bool has_star; /* its conversion is %.*s, so the precision comes first */
};

struct unload {
    uint64_t process;
    const struct wtri_code_region *region;
};

static struct argument bytes_of(const void *bytes, size_t size)
{
    return (struct argument){.bytes = wtri_cursor_over(size > 0 ? bytes : "", size)};
}

static struct argument text_of(const char *text)
{
    return bytes_of(text, text ? strlen(text) : 0);
}

static const struct wtri_tracepoint *tracepoint_of(struct wtri_code_context *context,
                                                   enum wtri_meaning meaning)
{
    static const char *const code_names[] = {"address", "size", "name", "bytes"};
    struct wtri_tracepoint *const tracepoint = &context->tracepoints[meaning];
    struct wtri_definition *const definition = &tracepoint->definition;
    if (!tracepoint->label) {
        *definition = wtri_perf_definition(meaning);
        tracepoint->label = definition->name;
        if (definition->arg_count == 0) { /* a runtime names its code events itself */
            definition->arg_count = meaning == WTRI_MEANS_CODE_LOAD ? WTRI_COUNT(code_names) : 1;
            memcpy(definition->arg_names, code_names, definition->arg_count * sizeof *code_names);
        }
    }
    return tracepoint;
}

static int send(const struct need *need, uint64_t process, enum wtri_meaning meaning,
                const struct argument arguments[ARGUMENTS_MAX])
{
    struct wtri_code_context *const context = need->context;
    const struct wtri_tracepoint *const tracepoint = tracepoint_of(context, meaning);
    context->args.size = 0;
    for (size_t i = 0; i < tracepoint->definition.arg_count; i++) {
        const struct wtri_cursor bytes = arguments[i].bytes;
        uint8_t head[4 + WTRI_SIZE_PREFIX_MAX];
        uint8_t *const value = wtri_store(head, bytes.left, arguments[i].has_star ? 4 : 0);
        const uint8_t *const end =
            bytes.at ? wtri_store(wtri_store(value, WTRI_SIZE_LONG, 1), bytes.left, 4)
                     : wtri_store(value, arguments[i].word, 8);
        if (!wtri_buffer_append(&context->args, head, (size_t)(end - head), heap) ||
            !wtri_buffer_append(&context->args, bytes.at, bytes.left, heap))
            return -ENOMEM;
    }
    const uint32_t pid = (uint32_t)process;
    const struct wtri_thread thread = {
        .stream = process >> 32 << WTRI_INSTANCE_SHIFT | OWN_STREAM | pid, .pid = pid};
    return context->sink(&(wtr_record){.tracepoint = tracepoint,
                                       .thread = &thread,
                                       .time = need->record->time,
                                       .ticks = need->record->ticks,
                                       .args = context->args.bytes,
                                       .args_size = context->args.size},
                         context->user);
}

/* Returns 1 if the sink does not have it yet, 0 if it does, or -ENOMEM. */
static int mark_sent(const struct need *need, uint64_t process, uint64_t start, uint64_t from)
{
    const uint64_t key[] = {need->input, process, start, from};
    struct wtri_table *const sent = &need->context->sent;
    if (wtri_table_find(sent, key, sizeof key))
        return 0;
    return wtri_table_add(sent, key, sizeof key, 0) ? 1 : -ENOMEM;
}

static bool unloads_earlier(const void *first, const void *second)
{
    return ((const struct unload *)first)->region->until <
           ((const struct unload *)second)->region->until;
}

static int send_load(const struct need *need, uint64_t process,
                     const struct wtri_code_region *region)
{
    struct wtri_min_heap *const unloads = wtri_table_find_or_add(
        &need->context->unloads, &need->input, sizeof need->input, sizeof *unloads);
    struct unload *const unload = malloc(sizeof *unload);
    if (unload)
        *unload = (struct unload){process, region};
    if (!unloads || !unload || !wtri_min_heap_push(unloads, unload, unloads_earlier)) {
        free(unload);
        return -ENOMEM;
    }
    return send(
        need, process, WTRI_MEANS_CODE_LOAD,
        (const struct argument[ARGUMENTS_MAX]){{.word = region->start},
                                               {.word = region->size},
                                               text_of(region->name),
                                               bytes_of(region->bytes, region->bytes_size)});
}

/* The slice may lack the unloads too, and the code would then name what came after it. */
static int send_due_unloads(const struct need *need)
{
    struct wtri_min_heap *const unloads =
        wtri_table_find(&need->context->unloads, &need->input, sizeof need->input);
    int error = 0;
    for (struct unload *due; !error && unloads && (due = wtri_min_heap_top(unloads)) &&
                             due->region->until <= need->record->ticks;) {
        wtri_min_heap_pop(unloads, unloads_earlier);
        error = send(need, due->process, WTRI_MEANS_CODE_UNLOAD,
                     (const struct argument[ARGUMENTS_MAX]){{.word = due->region->start}});
        free(due);
    }
    return error;
}

static int send_mapping(const struct need *need, uint64_t process,
                        const struct wtri_code_region *region, const char *path,
                        struct argument build_id)
{
    return send(need, process, WTRI_MEANS_MAP,
                (const struct argument[ARGUMENTS_MAX]){{.word = region->start},
                                                       {.word = region->size},
                                                       text_of(path),
                                                       build_id,
                                                       {.word = region->offset},
                                                       {.word = region->from}});
}

/* perf.data maps the kernel as a process of its own, and before any loadable module. */
static int send_perf_kernel(const struct need *need, const struct wtri_code_region *region)
{
    const struct wtri_kernel_identity *const identity = wtri_kernel_identity(region->kernel);
    const struct wtri_code_region whole = {.start = identity->start,
                                           .size = identity->end - identity->start,
                                           .offset = identity->anchor_address};
    char path[sizeof WTRI_PERF_KERNEL + sizeof identity->anchor];
    (void)snprintf(path, sizeof path, WTRI_PERF_KERNEL "%s", identity->anchor);
    int result = mark_sent(need, WTRI_KERNEL_PID, whole.start, 0);
    if (result > 0)
        result = send_mapping(need, WTRI_KERNEL_PID, &whole, path,
                              bytes_of(identity->build_id, identity->build_id_size));
    if (result == 0 && region->kernel_module &&
        (result = mark_sent(need, WTRI_KERNEL_PID, region->start, region->from)) > 0)
        result = send_mapping(need, WTRI_KERNEL_PID, region, region->kernel_module, text_of(""));
    return result;
}

static int send_region(const struct need *need, const struct wtri_code_region *region)
{
    const uint64_t process = wtri_process_key(need->record->thread);
    const struct wtri_module *const module = region->module;
    const char *const boot_id = region->kernel ? wtri_kernel_identity(region->kernel)->boot_id : "";
    if (region->kind == WTRI_REGION_KERNEL && !*boot_id)
        return region->kernel ? send_perf_kernel(need, region) : 0;
    const int is_new = mark_sent(need, process, region->start, region->from);
    if (is_new <= 0)
        return is_new;
    if (region->kind == WTRI_REGION_CODE)
        return send_load(need, process, region);
    if (region->kind == WTRI_REGION_KERNEL)
        return send(need, process, WTRI_MEANS_KERNEL,
                    (const struct argument[ARGUMENTS_MAX]){
                        {.word = region->start}, {.word = region->size}, text_of(boot_id)});
    if (module)
        return send_mapping(need, process, region, module->path,
                            bytes_of(module->build_id, module->build_id_size));
    return send_mapping(need, process, region,
                        region->kind == WTRI_REGION_VDSO ? "[vdso]" : "//anon", text_of(""));
}

/* Sends what lies in the range, up to its first unknown address. */
static int send_range(const struct need *need, const struct wtri_history *history, uint64_t address,
                      uint64_t size)
{
    const wtr_record *const record = need->record;
    int error = 0;
    for (const struct wtri_code_region *region;
         !error && size > 0 &&
         (region = wtri_history_find(history, wtri_process_key(record->thread), address,
                                     record->ticks));) {
        const uint64_t covered = wtri_min(size, region->size - (address - region->start));
        error = send_region(need, region);
        address += covered;
        size -= covered;
    }
    return error;
}

static int send_frame(const struct need *need, const struct wtri_history *history, uint64_t address)
{
    const struct wtri_host_function *const function =
        wtri_is_host_frame(address) ? wtri_history_host_function(history, address) : NULL;
    if (!function) { /* a return address is looked up one byte earlier */
        const int error = send_range(need, history, address, 1);
        return error ? error : send_range(need, history, address - 1, 1);
    }
    const uint64_t start = address - address % WTRI_HOST_LINES;
    const struct argument file = {.bytes = text_of(function->file).bytes, .has_star = true};
    const int is_new = mark_sent(need, 0, start, 0);
    return is_new <= 0
               ? is_new
               : send(need, wtri_process_key(need->record->thread), WTRI_MEANS_HOST_FUNCTION,
                      (const struct argument[ARGUMENTS_MAX]){{.word = start},
                                                             {.word = WTRI_HOST_LINES},
                                                             text_of(function->name),
                                                             file});
}

/* Notes a record of the slice that we would otherwise make up again. A move has no name. */
static int note_record(const struct need *need)
{
    const wtr_record *const record = need->record;
    const unsigned meaning = record->tracepoint->meaning;
    uint64_t start;
    uint64_t since = record->ticks;
    if ((meaning != WTRI_MEANS_MAP && meaning != WTRI_MEANS_KERNEL &&
         meaning != WTRI_MEANS_HOST_FUNCTION && meaning != WTRI_MEANS_CODE_LOAD) ||
        wtr_record_arg_pointer(record, 0, &start) != 0 ||
        (meaning == WTRI_MEANS_MAP && wtr_record_arg_uint(record, 5, &since) != 0))
        return 0;
    const int result = meaning == WTRI_MEANS_HOST_FUNCTION
                           ? mark_sent(need, 0, start, 0)
                           : mark_sent(need, wtri_process_key(record->thread), start,
                                       wtri_min(since, record->ticks));
    return result < 0 ? result : 0;
}

int wtri_code_context_send(struct wtri_code_context *context, const wtr_record *record)
{
    const struct need need = {context, record, wtri_reader_origin(context->symbols.reader)->index};
    const struct wtri_tracepoint *const tracepoint = record->tracepoint;
    struct wtri_sample stack;
    uint64_t address;
    uint64_t size;
    const bool has_stack = wtri_has_stack(tracepoint) && !tracepoint->is_backtrace &&
                           wtri_stack_decode(record, &stack);
    int error = send_due_unloads(&need);
    if (error || (!has_stack && wtr_record_ran(record, &address, &size) != WTR_RAN_BLOCK))
        return error ? error : note_record(&need);
    const struct wtri_history *const history = wtri_symbols_history(&context->symbols);
    if (!history)
        return context->symbols.error;
    if (!has_stack)
        return send_range(&need, history, address, size);
    error = send_range(&need, history, stack.ip, 1);
    for (size_t i = !stack.host_leaf; !error && i < stack.depth; i++)
        error = send_frame(&need, history, wtri_sample_frame(&stack, i));
    return error;
}

void wtri_code_context_free(struct wtri_code_context *context)
{
    for (struct wtri_min_heap *unloads = wtri_table_first(&context->unloads); unloads;
         unloads = wtri_table_next(unloads)) {
        for (size_t i = 0; i < unloads->count; i++)
            free(wtri_min_heap_items(unloads)[i]);
        wtri_buffer_free(&unloads->storage, heap);
    }
    wtri_table_free(&context->unloads);
    wtri_table_free(&context->sent);
    wtri_buffer_free(&context->args, heap);
    wtri_symbols_free(&context->symbols);
}
