#include "perf/file.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    FEATURES_MAX = 256,
    FEATURE_DIRECTORY = 24,
    METADATA_MAX = 60 << 20,
    MISC_BUILD_ID_SIZE = 1 << 15
};

enum record_type {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    SIMPLEPERF_SPLIT = 32772,
    SIMPLEPERF_SPLIT_END = 32773,
    SIMPLEPERF_EVENT_ID = 32774,
    SIMPLEPERF_TRACING_DATA = 32777
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

static int refuse(const struct wtri_perf_file *file, const char *why)
{
    return wtri_source_fail(file->source, -ENOTSUP, "perf.data: %s", why);
}

static int error_of(const struct wtri_cursor *bytes)
{
    return bytes->failed ? -EBADMSG : 0;
}

static int add_id(struct wtri_perf_file *file, uint64_t id, uint64_t index)
{
    uint64_t *const slot = wtri_table_find_or_add(&file->ids, &id, sizeof id, sizeof *slot);
    if (slot)
        *slot = index;
    return slot ? 0 : wtri_perf_no_memory(file);
}

struct wtri_perf_attr *wtri_perf_find_attr(const struct wtri_perf_file *file, uint64_t id)
{
    const uint64_t *const index = wtri_table_find(&file->ids, &id, sizeof id);
    return index ? wtri_perf_attr_at(file, *index) : NULL;
}

/* perf_event_attr has grown at its end over the years, so any size from the first on is read. */
static int add_attr(struct wtri_perf_file *file, struct wtri_cursor bytes, struct wtri_cursor ids)
{
    struct perf_event_attr given = {0};
    if (bytes.left < PERF_ATTR_SIZE_VER0)
        return -EBADMSG;
    memcpy(&given, bytes.at, wtri_min(bytes.left, sizeof given));
    const struct wtri_perf_attr attr = {
        .shape = {given.sample_type, given.read_format, given.sample_id_all},
        .type = given.type,
        .config = given.config,
        .period = given.freq ? 1 : given.sample_period,
        .branch_type = given.branch_sample_type,
        .user_registers = given.sample_regs_user,
        .is_inherited = given.inherit,
        .has_chain = given.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)};
    const uint64_t index = file->attrs.size / sizeof attr;
    if (index == 0)
        file->is_monotonic = given.use_clockid && given.clockid == CLOCK_MONOTONIC;
    file->has_stack_copies |= (given.sample_type & PERF_SAMPLE_STACK_USER) != 0;
    int error =
        wtri_buffer_append(&file->attrs, &attr, sizeof attr, heap) ? 0 : wtri_perf_no_memory(file);
    while (!error && ids.left >= 8)
        error = add_id(file, wtri_take(&ids, 8), index);
    return error;
}

static int parse_build_ids(struct wtri_perf_file *file, struct wtri_cursor records)
{
    while (records.left > 0) {
        const uint64_t header = wtri_take(&records, WTRI_PERF_HEADER_SIZE);
        struct wtri_cursor body = wtri_take_part(&records, (header >> 48) - WTRI_PERF_HEADER_SIZE);
        wtri_take32(&body); /* a pid, which says only whether it is the host's */
        const uint8_t *const id = wtri_take_bytes(&body, WTRI_BUILD_ID_MAX);
        const uint8_t size = (uint8_t)wtri_take32(&body);
        const char *const path = wtri_take_string(&body);
        if (body.failed)
            return -EBADMSG;
        uint8_t *const kept =
            wtri_table_find_or_add(&file->build_ids, path, strlen(path), 1 + WTRI_BUILD_ID_MAX);
        if (!kept)
            return wtri_perf_no_memory(file);
        kept[0] = (uint8_t)(header >> 32 & MISC_BUILD_ID_SIZE ? wtri_min(size, WTRI_BUILD_ID_MAX)
                                                              : WTRI_BUILD_ID_MAX);
        memcpy(kept + 1, id, WTRI_BUILD_ID_MAX);
    }
    return 0;
}

static const char *take_counted_string(struct wtri_cursor *bytes)
{
    struct wtri_cursor padded = wtri_take_part(bytes, wtri_take32(bytes));
    return wtri_take_string(&padded);
}

static int parse_architecture(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    static const struct {
        const char *start;
        uint16_t machine;
    } machines[] = {{"x86_64", EM_X86_64}, {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64},
                    {"arm", EM_ARM},       {"i386", EM_386},        {"i686", EM_386},
                    {"riscv", EM_RISCV},   {"ppc64", EM_PPC64}};
    const char *const name = take_counted_string(&bytes);
    for (size_t i = 0; !file->machine && i < WTRI_COUNT(machines); i++)
        if (strncmp(name, machines[i].start, strlen(machines[i].start)) == 0)
            file->machine = machines[i].machine;
    return error_of(&bytes);
}

static int parse_release(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    struct utsname own;
    file->is_of_this_kernel =
        uname(&own) == 0 && strcmp(take_counted_string(&bytes), own.release) == 0;
    return error_of(&bytes);
}

/* In version 0, the directory has no data beside this file's. */
static int parse_directory_version(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    file->is_directory &= wtri_take(&bytes, 8) != 0 || bytes.failed;
    return error_of(&bytes);
}

static void name_attr(struct wtri_perf_attr *attr, const char *name)
{
    if (attr)
        *wtri_store_bytes((uint8_t *)attr->name, name, strnlen(name, sizeof attr->name - 1)) = '\0';
}

static int parse_event_names(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    const uint32_t count = wtri_take32(&bytes);
    const uint32_t attr_size = wtri_take32(&bytes);
    for (uint32_t i = 0; i < count && !bytes.failed; i++) {
        wtri_take_bytes(&bytes, attr_size);
        const size_t id_count = wtri_take32(&bytes);
        name_attr(wtri_perf_attr_at(file, i), take_counted_string(&bytes));
        wtri_take_bytes(&bytes, 8 * id_count);
    }
    return error_of(&bytes);
}

/* simpleperf lists its events as lines of "NAME,TYPE,CONFIG", under one of several keys. */
static int parse_simpleperf_info(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    while (bytes.left > 0) {
        const bool has_events = strcmp(wtri_take_string(&bytes), "event_type_info") == 0;
        const char *const value = wtri_take_string(&bytes);
        if (has_events && !file->event_list && !(file->event_list = strdup(value)))
            return wtri_perf_no_memory(file);
    }
    return 0;
}

static int parse_clock(struct wtri_perf_file *file, struct wtri_cursor bytes)
{
    wtri_take(&bytes, 8); /* the version and the clock id, which the attributes have too */
    const uint64_t wall = wtri_take(&bytes, 8);
    const uint64_t offset = wall - wtri_take(&bytes, 8);
    file->knows_wall = !bytes.failed;
    file->wall_offset = file->knows_wall ? offset : 0;
    return error_of(&bytes);
}

static const struct feature {
    unsigned number;
    int (*parse)(struct wtri_perf_file *file, struct wtri_cursor bytes);
    const char *refusal;
} features[] = {
    {1, wtri_perf_parse_formats, NULL},
    {2, parse_build_ids, NULL},
    {4, parse_release, NULL},
    {6, parse_architecture, NULL},
    {12, parse_event_names, NULL},
    {19, NULL, "it holds counts (perf stat record), which are not supported"},
    {FEATURE_DIRECTORY, parse_directory_version, NULL},
    {29, parse_clock, NULL},
    {129, parse_simpleperf_info, NULL},
};

static const struct feature *find_feature(uint64_t number)
{
    for (size_t i = 0; i < WTRI_COUNT(features); i++)
        if (features[i].number == number)
            return &features[i];
    return NULL;
}

/* simpleperf splits a record of over 64 KiB. Only one with tracefs formats is used here. */
static int handle_split(struct wtri_perf_file *file, uint32_t type, struct wtri_cursor body)
{
    if (type == SIMPLEPERF_SPLIT)
        return file->split.size > METADATA_MAX ||
                       wtri_buffer_append(&file->split, body.at, body.left, heap)
                   ? 0
                   : wtri_perf_no_memory(file);
    struct wtri_cursor whole = wtri_cursor_over(file->split.bytes, file->split.size);
    file->split.size = 0;
    const uint32_t inner = (uint32_t)wtri_take(&whole, WTRI_PERF_HEADER_SIZE);
    wtri_take32(&whole);
    return inner == SIMPLEPERF_TRACING_DATA || inner == WTRI_PERF_TRACING_DATA
               ? wtri_perf_parse_formats(file, whole)
               : 0;
}

static int parse_id_pairs(struct wtri_perf_file *file, struct wtri_cursor body)
{
    int error = 0;
    for (wtri_take(&body, 8); !error && body.left >= 16;) {
        const uint64_t index = wtri_take(&body, 8);
        error = add_id(file, wtri_take(&body, 8), index);
    }
    return error;
}

int wtri_perf_file_handle(struct wtri_perf_file *file, struct wtri_cursor record)
{
    const uint64_t update_of_name = 2;
    struct wtri_cursor body = record;
    const uint64_t header = wtri_take(&body, WTRI_PERF_HEADER_SIZE);
    switch ((uint32_t)header) {
    case RECORD_ATTR: {
        struct wtri_cursor sized = body;
        const struct wtri_cursor attr = wtri_take_part(&body, wtri_take(&sized, 8) >> 32);
        return add_attr(file, attr, body);
    }
    case WTRI_PERF_TRACING_DATA:
    case SIMPLEPERF_TRACING_DATA:
        wtri_take_bytes(&body, header >> 48 == 16 ? 8 : 4);
        return wtri_perf_parse_formats(file, body);
    case RECORD_BUILD_ID:
        return parse_build_ids(file, record);
    case RECORD_EVENT_UPDATE:
        if (wtri_take(&body, 8) == update_of_name) {
            struct wtri_perf_attr *const attr = wtri_perf_find_attr(file, wtri_take(&body, 8));
            name_attr(attr, wtri_take_string(&body));
        }
        return error_of(&body);
    case RECORD_FEATURE: {
        const struct feature *const feature = find_feature(wtri_take(&body, 8));
        return feature && feature->parse && body.left > 0 ? feature->parse(file, body) : 0;
    }
    case SIMPLEPERF_SPLIT:
    case SIMPLEPERF_SPLIT_END:
        return handle_split(file, (uint32_t)header, body);
    case SIMPLEPERF_EVENT_ID:
        return parse_id_pairs(file, body);
    default:
        return 0;
    }
}

const struct wtri_perf_attr *wtri_perf_file_decode(const struct wtri_perf_file *file,
                                                   struct wtri_cursor record,
                                                   struct wtri_perf_event *out)
{
    const struct wtri_perf_attr *attr = wtri_perf_attr_at(file, 0);
    const uint64_t id = wtri_perf_attr_at(file, 1) ? wtri_perf_event_id(&attr->shape, record) : 0;
    if (id != 0) /* records that perf synthesises have none */
        attr = wtri_perf_find_attr(file, id);
    if (!attr || !wtri_perf_event_decode(&attr->shape, record, out))
        return NULL;
    if (!(attr->shape.sample_type & PERF_SAMPLE_PERIOD))
        out->period = attr->period;
    return attr;
}

struct wtri_cursor wtri_perf_build_id(const struct wtri_perf_file *file, struct wtri_cursor path,
                                      struct wtri_cursor own)
{
    /* The kernel's mapping has a symbol after the name under which its id is listed. */
    const uint8_t *const bracket =
        path.left > 0 && *path.at == '[' ? memchr(path.at, ']', path.left) : NULL;
    const uint8_t *const listed = wtri_table_find(
        &file->build_ids, path.at, bracket ? (size_t)(bracket + 1 - path.at) : path.left);
    return own.left == 0 && listed ? wtri_cursor_over(listed + 1, *listed) : own;
}

void wtri_perf_report_damage(const struct wtri_source *source, const char *what, uint64_t offset,
                             uint64_t size)
{
    wtri_source_notice(source, WTR_DAMAGE,
                       "damaged %s at offset %" PRIu64 ": %" PRIu64 " bytes skipped", what, offset,
                       size);
}

/* Borrows bytes until the next view. The cursor has failed if they are not all in the file. */
static struct wtri_cursor view(const struct wtri_perf_file *file, uint64_t offset, uint64_t size)
{
    struct wtri_source *const source = file->source;
    const bool is_there =
        offset <= source->size && size <= wtri_min(source->size - offset, METADATA_MAX);
    const uint8_t *const bytes =
        is_there && size > 0 ? wtri_source_view(source, offset, size, false) : NULL;
    return bytes ? wtri_cursor_over(bytes, size)
                 : (struct wtri_cursor){(const uint8_t *)"", 0, size > 0};
}

static struct wtri_cursor view_section(const struct wtri_perf_file *file, uint64_t row)
{
    struct wtri_cursor place = view(file, row, SECTION_SIZE);
    const uint64_t offset = wtri_take(&place, 8);
    const uint64_t size = wtri_take(&place, 8);
    return place.failed ? place : view(file, offset, size);
}

static int read_attrs(struct wtri_perf_file *file, uint64_t offset, uint64_t size,
                      uint64_t attr_size)
{
    int error = attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || size < attr_size ? -EBADMSG : 0;
    for (uint64_t ids = 0; !error && size >= attr_size; offset += attr_size, size -= attr_size) {
        uint8_t attr[sizeof(struct perf_event_attr)];
        const struct wtri_cursor bytes =
            view(file, offset, wtri_min(attr_size - SECTION_SIZE, sizeof attr));
        wtri_store_bytes(attr, bytes.at, bytes.left);
        const struct wtri_cursor list = view_section(file, offset + attr_size - SECTION_SIZE);
        ids += list.left;
        error = list.failed || ids > file->source->size
                    ? -EBADMSG
                    : add_attr(file, wtri_cursor_over(attr, bytes.left), list);
    }
    if (error == -EBADMSG)
        return wtri_source_fail(file->source, error,
                                "perf.data: its events, at offset %" PRIu64 ", are damaged",
                                offset);
    return error;
}

static bool has_feature(const uint8_t *bits, unsigned number)
{
    return bits[number / 8] >> number % 8 & 1;
}

/* Reads the table after the data, which lists a section for each feature bit that is set. */
static int read_features(struct wtri_perf_file *file, const uint8_t *bits, uint64_t row)
{
    for (unsigned number = 0; number < FEATURES_MAX; number++) {
        if (!has_feature(bits, number))
            continue;
        const struct feature *const feature = find_feature(number);
        if (feature && feature->refusal)
            return refuse(file, feature->refusal);
        if (feature && row < file->source->size) {
            const struct wtri_cursor bytes = view_section(file, row);
            const int error = bytes.failed ? -EBADMSG : feature->parse(file, bytes);
            if (error == -EBADMSG)
                wtri_perf_report_damage(file->source, "section of the header, listed", row,
                                        bytes.left);
            else if (error)
                return error;
        }
        row += row < file->source->size ? SECTION_SIZE : 0;
    }
    return 0;
}

static int read_header(struct wtri_perf_file *file, struct wtri_cursor header)
{
    const uint64_t file_size = file->source->size;
    uint8_t bits[FEATURES_MAX / 8];
    uint64_t words[7]; /* the size of one attr; then offset and size of attrs, data and types */
    for (size_t i = 0; i < WTRI_COUNT(words); i++)
        words[i] = wtri_take(&header, 8);
    memcpy(bits, header.at, sizeof bits);
    file->start = wtri_min(words[3], file_size);
    const uint64_t rest = file_size - file->start;
    file->end = file->start + (words[4] > 0 ? wtri_min(words[4], rest) : rest);
    file->is_unfinished = words[4] == 0 && rest > 0;
    file->is_directory = has_feature(bits, FEATURE_DIRECTORY);
    if (words[4] >= rest && (words[4] > rest || !wtri_ends_in_zeros(bits, 0, sizeof bits)))
        wtri_source_notice(file->source, WTR_DAMAGE,
                           "it is cut short at offset %" PRIu64 ": %" PRIu64
                           " bytes of data and the rest of the header are missing",
                           file_size, words[4] - rest);
    const int error = read_attrs(file, words[1], words[2], words[0]);
    return error ? error : read_features(file, bits, file->end);
}

int wtri_perf_file_open(struct wtri_perf_file *file)
{
    struct wtri_cursor header = view(file, 0, wtri_min(file->source->size, FILE_HEADER_SIZE));
    const uint8_t *const magic = wtri_take_bytes(&header, 8);
    const uint64_t size = wtri_take(&header, 8);
    if (magic && (memcmp(magic, WTRI_PERF_SWAPPED_MAGIC, 8) == 0 ||
                  __builtin_bswap64(size) == FILE_HEADER_SIZE)) /* version 1 shows it only there */
        return refuse(file, "it is big-endian, which is not supported");
    if (size == PIPE_HEADER_SIZE) {
        file->start = size;
        file->end = file->source->size;
        return 0;
    }
    if (size < FILE_HEADER_SIZE || header.left < FILE_HEADER_SIZE - PIPE_HEADER_SIZE)
        return wtri_source_fail(file->source, -EBADMSG,
                                "perf.data: its header is damaged or cut short");
    return read_header(file, header);
}

void wtri_perf_file_free(struct wtri_perf_file *file)
{
    wtri_buffer_free(&file->attrs, heap);
    wtri_buffer_free(&file->split, heap);
    free(file->event_list);
    wtri_table_free(&file->ids);
    wtri_table_free(&file->formats);
    wtri_table_free(&file->build_ids);
    wtri_catalog_free(&file->catalog, heap);
}
