#include "common/format/perf_event.h"

#include "common/format/trailer.h"

#define HARDWARE(name, event)                           \
    {                                                   \
        name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event \
    }
#define SOFTWARE(name, event)                           \
    {                                                   \
        name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event \
    }

const struct wtri_perf_name wtri_perf_names[] = {
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
    {NULL, 0, 0},
};

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static uint64_t take_if(struct wtri_cursor *body, uint64_t is_there)
{
    return is_there ? wtri_take(body, 8) : 0;
}

static struct wtri_cursor take_items(struct wtri_cursor *body, uint64_t count, size_t item_size)
{
    return wtri_take_part(body, wtri_min(count, WTRI_PERF_RECORD_MAX + 1) * item_size);
}

static void take_thread(struct wtri_cursor *body, struct wtri_perf_event *out)
{
    out->pid = wtri_take32(body);
    out->tid = wtri_take32(body);
}

/* A sample has these fields in its middle, and any other record at its end. */
static void take_sample_id(struct wtri_cursor *body, uint64_t type, struct wtri_perf_event *out)
{
    if (type & PERF_SAMPLE_TID)
        take_thread(body, out);
    out->time = take_if(body, type & PERF_SAMPLE_TIME);
    take_if(body, type & PERF_SAMPLE_ADDR);
    take_if(body, type & PERF_SAMPLE_ID);
    take_if(body, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        out->cpu = (uint32_t)wtri_min((uint32_t)wtri_take(body, 8), WTRI_NO_CPU);
}

static struct wtri_cursor take_counts(struct wtri_cursor *body, uint64_t format)
{
    const struct wtri_cursor start = *body;
    const uint64_t count = format & PERF_FORMAT_GROUP ? wtri_take(body, 8) : 1;
    take_items(
        body,
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 8);
    take_items(body, count,
               8 * (1 + count_bits(format & (PERF_FORMAT_ID | WTRI_PERF_FORMAT_LOST))));
    return wtri_cursor_over(start.at, start.left - body->left);
}

static void take_sample(struct wtri_cursor *body, const struct wtri_perf_layout *shape,
                        struct wtri_perf_event *out)
{
    const uint64_t type = shape->sample_type;
    take_if(body, type & PERF_SAMPLE_IDENTIFIER);
    out->ip = take_if(body, type & PERF_SAMPLE_IP);
    take_sample_id(body, type, out);
    out->period = take_if(body, type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        out->counts = take_counts(body, shape->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        out->chain = take_items(body, wtri_take(body, 8), 8);
    if (type & PERF_SAMPLE_RAW)
        out->raw = take_items(body, wtri_take32(body), 1);
    out->rest = *body;
}

static struct wtri_cursor take_name(struct wtri_cursor *body)
{
    const char *const name = wtri_take_string(body);
    return wtri_cursor_over(name, strlen(name));
}

static void take_mapping(struct wtri_cursor *body, struct wtri_perf_event *out)
{
    take_thread(body, out);
    out->address = wtri_take(body, 8);
    out->size = wtri_take(body, 8);
    out->offset = wtri_take(body, 8);
    if (out->type == PERF_RECORD_MMAP2) {
        struct wtri_cursor file = take_items(body, 3, 8);
        const size_t id_size = wtri_min(wtri_take32(&file) & 0xFF, WTRI_BUILD_ID_MAX);
        if (out->misc & WTRI_PERF_MISC_MMAP_BUILD_ID)
            out->build_id = take_items(&file, id_size, 1);
        /* Before Linux 3.16 the name follows at once. No `prot` looks like its first character. */
        take_if(body, body->left > 0 && *body->at < ' ');
    }
    out->name = take_name(body);
}

static void take_other(struct wtri_cursor *body, struct wtri_perf_event *out)
{
    switch (out->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(body, out);
        break;
    case PERF_RECORD_COMM:
        take_thread(body, out);
        out->name = take_name(body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
        const uint32_t pid = wtri_take32(body);
        const uint32_t parent_pid = wtri_take32(body);
        const uint32_t tid = wtri_take32(body);
        const uint32_t parent_tid = wtri_take32(body);
        out->child_pid = pid;
        out->child_tid = tid;
        out->pid = out->type == PERF_RECORD_FORK ? parent_pid : pid;
        out->tid = out->type == PERF_RECORD_FORK ? parent_tid : tid;
        break;
    }
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        take_if(body, out->type == PERF_RECORD_LOST);
        out->lost = wtri_take(body, 8);
        break;
    case WTRI_PERF_RECORD_CALLCHAIN_DEFERRED:
        out->cookie = wtri_take(body, 8);
        out->chain = take_items(body, wtri_take(body, 8), 8);
        break;
    default:
        break;
    }
}

bool wtri_perf_event_decode(const struct wtri_perf_layout *shape, struct wtri_cursor record,
                            struct wtri_perf_event *out)
{
    const uint64_t trailing = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    *out = (struct wtri_perf_event){.id = wtri_perf_event_id(shape, record), .cpu = WTRI_NO_CPU};
    out->type = wtri_take32(&record);
    out->misc = (uint16_t)wtri_take32(&record);
    if (out->type == PERF_RECORD_SAMPLE) {
        take_sample(&record, shape, out);
        return !record.failed;
    }
    const uint64_t type = shape->has_sample_id ? shape->sample_type & trailing : 0;
    struct wtri_cursor body = take_items(&record, record.left - 8 * count_bits(type), 1);
    take_sample_id(&record, type, out);
    take_other(&body, out);
    return !record.failed && !body.failed;
}

uint64_t wtri_perf_event_id(const struct wtri_perf_layout *shape, struct wtri_cursor record)
{
    const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const uint64_t type = shape->sample_type;
    const uint64_t others = type & PERF_SAMPLE_IDENTIFIER ? 0 : type;
    const bool is_sample = (uint32_t)wtri_take(&record, 8) == PERF_RECORD_SAMPLE;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || !(is_sample || shape->has_sample_id))
        return 0;
    wtri_take_bytes(&record, is_sample ? 8 * count_bits(others & before)
                                       : record.left - 8 * (1 + count_bits(others & after)));
    return wtri_take(&record, 8);
}

enum wtri_meaning wtri_perf_event_meaning(const struct wtri_perf_event *event)
{
    switch (event->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return event->misc & PERF_RECORD_MISC_MMAP_DATA ? WTRI_MEANS_NOTHING : WTRI_MEANS_MAP;
    case PERF_RECORD_COMM:
        return WTRI_MEANS_COMM;
    case PERF_RECORD_FORK:
        return WTRI_MEANS_FORK;
    case PERF_RECORD_EXIT:
        return WTRI_MEANS_EXIT;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return event->misc & PERF_RECORD_MISC_SWITCH_OUT ? WTRI_MEANS_OFF_CPU : WTRI_MEANS_ON_CPU;
    default:
        return WTRI_MEANS_NOTHING;
    }
}

size_t wtri_perf_pack_sample(const struct wtri_perf_event *event, bool is_tracepoint, uint8_t *out)
{
    if (!is_tracepoint)
        wtri_sample_encode(out, event->ip, event->period, event->misc & PERF_RECORD_MISC_EXACT_IP);
    uint8_t *at = is_tracepoint ? wtri_store_bytes(out, event->raw.at, event->raw.left)
                                : out + WTRI_SAMPLE_RAW_SIZE;
    size_t depth = 0;
    for (struct wtri_cursor chain = event->chain; chain.left > 0;) {
        const uint64_t address = wtri_take(&chain, 8);
        if (address <
            (uint64_t)PERF_CONTEXT_MAX) { /* higher values only mark whose frames follow */
            at = wtri_store(at, address, 8);
            depth++;
        }
    }
    return (size_t)(wtri_store(wtri_store(at, depth, 2), event->cpu, 2) - out);
}

static uint8_t *store_sized(uint8_t *at, struct wtri_cursor bytes)
{
    if (bytes.left >= WTRI_SIZE_LONG)
        at = wtri_store(at, WTRI_SIZE_LONG, 1);
    at = wtri_store(at, bytes.left, bytes.left >= WTRI_SIZE_LONG ? 4 : 1);
    return wtri_store_bytes(at, bytes.at, bytes.left);
}

size_t wtri_perf_pack_other(const struct wtri_perf_event *event, uint64_t ticks, uint8_t *out)
{
    uint8_t *at = out;
    switch (wtri_perf_event_meaning(event)) {
    case WTRI_MEANS_MAP:
        at = wtri_store(wtri_store(at, event->address, 8), event->size, 8);
        at = store_sized(store_sized(at, event->name), event->build_id);
        at = wtri_store(wtri_store(at, event->offset, 8), ticks, 8);
        break;
    case WTRI_MEANS_COMM:
        at = store_sized(at, event->name);
        at = wtri_store(at, (event->misc & PERF_RECORD_MISC_COMM_EXEC) != 0, 4);
        break;
    case WTRI_MEANS_FORK:
        at = wtri_store(wtri_store(at, event->child_pid, 4), event->child_tid, 4);
        break;
    case WTRI_MEANS_OFF_CPU:
        at = wtri_store(at, (event->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0, 4);
        break;
    default:
        break;
    }
    return (size_t)(at - out);
}
