#include "spans/profile.h"

#include "common/decode/sample.h"

enum {
    KEY_MAX = 4096 /* names that differ only beyond this share a row */
};

/* The arguments of WTRI_BACKTRACE_FORMAT. */
enum {
    BACKTRACE_ADDRESS = 1,
    BACKTRACE_MODULE = 3,
    BACKTRACE_OFFSET,
    BACKTRACE_PATH,
    BACKTRACE_BUILD_ID
};

/* An argument that the record lacks is all zeros. */
static struct wtri_value argument(const wtr_record *record, size_t index)
{
    struct wtri_value value;
    return index < wtri_arg_count(record->tracepoint) && wtri_record_value(record, index, &value)
               ? value
               : (struct wtri_value){0};
}

/* The record says itself which file it means. Release 0.3.0 has only the name from dladdr. */
static struct wtri_frame backtrace_frame(struct wtri_modules *modules, const wtr_record *record)
{
    const struct wtri_value id = argument(record, BACKTRACE_BUILD_ID);
    const uint64_t offset = argument(record, BACKTRACE_OFFSET).word;
    struct wtri_value path = argument(record, BACKTRACE_PATH);
    path = path.size > 0 ? path : argument(record, BACKTRACE_MODULE);
    const struct wtri_module *const module =
        path.size > 0 && *path.bytes == '/'
            ? wtri_modules_add(modules, wtri_cursor_over(path.bytes, path.size),
                               wtri_cursor_over(id.bytes, id.size))
            : NULL;
    if (!module)
        return (struct wtri_frame){NULL, "[unknown]",
                                   .offset = argument(record, BACKTRACE_ADDRESS).word};
    const uint64_t address = wtri_module_base(module) + offset;
    const struct wtri_function function = wtri_module_function(module, address - 1);
    return (struct wtri_frame){function.name, module->name,
                               function.name ? address - function.start : offset, module,
                               .address = address - 1};
}

bool wtri_stack_decode(const wtr_record *record, struct wtri_sample *stack)
{
    if (wtri_sample_decode(record, stack))
        return true;
    if (record->tracepoint->is_backtrace) {
        *stack = (struct wtri_sample){.ip = argument(record, BACKTRACE_ADDRESS).word, .depth = 1};
        return stack->ip != 0;
    }
    struct wtri_cursor chain = wtri_event_split(record->args, record->args_size).chain;
    const uint64_t ip = wtri_take(&chain, 8);
    *stack = (struct wtri_sample){.ip = ip, .depth = 1 + chain.left / 8, .chain = chain.at};
    return !chain.failed;
}

struct wtri_frame wtri_frame_of(const struct wtri_history *history, const wtr_record *record,
                                const struct wtri_sample *sample, size_t index)
{
    if (record->tracepoint->is_backtrace)
        return backtrace_frame(history->files.modules, record);
    const uint64_t address = wtri_sample_frame(sample, index);
    const struct wtri_host_function *const hosts =
        wtri_is_host_frame(address) ? wtri_history_host_function(history, address) : NULL;
    if (hosts)
        return (struct wtri_frame){hosts->name, "[runtime]", .address = address,
                                   .host_function = hosts};
    /*
     * Look up a return address minus one, since the call may be its function's last instruction.
     * The first frame outside the kernel is no return address, but where the thread was stopped.
     */
    const uint64_t back = index > 0 && (address >= WTRI_KERNEL_START ||
                                        wtri_sample_frame(sample, index - 1) < WTRI_KERNEL_START);
    const struct wtri_location at = wtri_history_locate(history, wtri_process_key(record->thread),
                                                        address - back, record->ticks);
    if (!at.region)
        return (struct wtri_frame){NULL, "[unknown]", .offset = address};
    const enum wtri_region_kind kind = at.region->kind;
    return (struct wtri_frame){at.function.name,
                               kind == WTRI_REGION_CODE ? "[generated]" : at.region->name,
                               at.function.name             ? address - at.function.start
                               : kind == WTRI_REGION_KERNEL ? address
                                                            : at.offset + back,
                               at.module, .address = address - back - at.bias};
}

size_t wtri_stack_names(const struct wtri_history *history, const wtr_record *record,
                        const struct wtri_sample *sample, const char **names, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->depth; i++) {
        const struct wtri_frame frame = wtri_frame_of(history, record, sample, i);
        for (struct wtri_source_position at = wtri_frame_position(&frame);
             at.inlined && count < room; at = wtri_position_of_call(at))
            names[count++] = at.inlined->function;
        if (count == room) {
            names[room - 1] = "...";
            break;
        }
        names[count++] = frame.function ? frame.function : frame.module;
    }
    return count;
}

const struct wtri_history *wtri_wait_stack(const struct wtri_wait *wait,
                                           struct wtri_symbols *symbols, struct wtri_sample *stack)
{
    if (!wait->stack || !wtri_stack_decode(wait->stack, stack))
        return NULL;
    return wtri_symbols_history_of(symbols, wait->stack_file);
}

/* Rows are keyed by name, so that code which was moved or recompiled keeps its row. */
static struct wtri_function_row *get_row(struct wtri_table *functions,
                                         const struct wtri_display_name *display,
                                         struct wtri_frame frame)
{
    char bytes[KEY_MAX];
    struct wtri_text key = {bytes, 0, sizeof bytes};
    wtri_text_add(&key, &display->number, sizeof display->number);
    wtri_text_add(&key, frame.module, strlen(frame.module) + 1);
    wtri_text_string(&key, frame.function ? frame.function : "");
    return wtri_table_find_or_add(functions, bytes, wtri_min(key.size, sizeof bytes),
                                  sizeof(struct wtri_function_row));
}

struct address_row {
    struct wtri_function_row *function;
    struct wtri_frame frame;
    uint64_t period;
};

static bool add_to_address(struct wtri_table *addresses, struct wtri_function_row *function,
                           const struct wtri_frame *frame, uint64_t period)
{
    const uint64_t key[] = {(uintptr_t)function, (uintptr_t)frame->file, frame->address};
    struct address_row *const row = wtri_table_find_or_add(addresses, key, sizeof key, sizeof *row);
    if (row)
        *row = (struct address_row){function, *frame, row->period + period};
    return row;
}

bool wtri_profile_add(struct wtri_profile *profile, struct wtri_table *functions,
                      const struct wtri_display_name *display, const wtr_record *record)
{
    struct wtri_sample sample;
    if (!wtri_sample_decode(record, &sample))
        return true;
    const struct wtri_history *const history = wtri_symbols_history(&profile->symbols);
    struct wtri_event_row *const event = wtri_table_find_or_add(
        &profile->events, &display->number, sizeof display->number, sizeof *event);
    if (!history || !event)
        return false;
    event->samples++;
    event->period += sample.period;
    for (size_t i = 0; i < sample.depth; i++) {
        const struct wtri_frame frame = wtri_frame_of(history, record, &sample, i);
        struct wtri_function_row *const row = get_row(functions, display, frame);
        if (!row)
            return false;
        if (!row->display)
            *row =
                (struct wtri_function_row){display, event, frame.function, .module = frame.module};
        if (i == 0 && (frame.file || frame.host_function) &&
            !add_to_address(&profile->addresses, row, &frame, sample.period))
            return false;
        row->samples += i == 0;
        row->period += i == 0 ? sample.period : 0;
        row->total_period += row->last_sample != event->samples ? sample.period : 0;
        row->last_sample = event->samples;
    }
    return true;
}

bool wtri_profile_find_lines(const struct wtri_profile *profile, double least_share)
{
    struct wtri_table lines = {0};
    const struct address_row *at = wtri_table_first(&profile->addresses);
    for (; at; at = wtri_table_next(at)) {
        struct wtri_function_row *const row = at->function;
        if (wtri_function_share(row, row->period) < least_share)
            continue;
        const struct wtri_source_position position = wtri_frame_position(&at->frame);
        const uint64_t key[] = {(uintptr_t)row, (uintptr_t)position.file, position.line};
        uint64_t *const sum = wtri_table_find_or_add(&lines, key, sizeof key, sizeof *sum);
        if (!sum)
            break;
        if (position.file && (*sum += at->period) > row->hottest_period) {
            row->hottest = position;
            row->hottest_period = *sum;
        }
    }
    wtri_table_free(&lines);
    return !at;
}

void wtri_profile_free(struct wtri_profile *profile)
{
    wtri_symbols_free(&profile->symbols);
    wtri_table_free(&profile->events);
    wtri_table_free(&profile->addresses);
}
