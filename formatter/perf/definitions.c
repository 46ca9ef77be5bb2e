/* Builds a catalog from the events of a perf.data file and its copies of tracefs formats. */
#include "perf/file.h"

#include "common/util/parse.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TRACING_MAGIC "\x17\x08\x44tracing"

/* The format for an event without a usable one, so that its bytes are still shown. */
#define RAW_FORMAT "field:void raw[]; offset:0; size:0; signed:0;\n"

enum {
    NAME_MAX_SIZE = 200
};

static struct wtri_cursor take_file(struct wtri_cursor *data)
{
    return wtri_take_part(data, wtri_take(data, 8));
}

static int keep_format(struct wtri_perf_file *file, const char *system, struct wtri_cursor bytes)
{
    char *const text = strndup((const char *)bytes.at, bytes.left);
    if (!text)
        return wtri_source_errno(file->source, -ENOMEM);
    const char *name = wtri_event_format_line(text, "name:");
    uint32_t id;
    int error = name && wtri_event_format_id(text, &id) ? 0 : -EBADMSG;
    if (!error && !wtri_table_find(&file->formats, &id, sizeof id)) {
        name += strspn(name, " ");
        const size_t size = wtri_event_format_fit(text);
        const size_t room = 3 * NAME_MAX_SIZE + size + 4;
        char *const kept = wtri_table_find_or_add(&file->formats, &id, sizeof id, room);
        if (kept)
            (void)snprintf(kept, room, "%.*s%c%.*s:%.*s%c%.*s", NAME_MAX_SIZE, system, '\0',
                           NAME_MAX_SIZE, system, (int)wtri_min(strcspn(name, "\n"), NAME_MAX_SIZE),
                           name, '\0', (int)size, text);
        else
            error = wtri_source_errno(file->source, -ENOMEM);
    }
    free(text);
    return error;
}

static int take_system(struct wtri_perf_file *file, const char *system, struct wtri_cursor *data)
{
    int error = 0;
    for (uint32_t count = wtri_take32(data); !error && count > 0; count--)
        error = keep_format(file, system, take_file(data));
    return error || !data->failed ? error : -EBADMSG;
}

int wtri_perf_parse_formats(struct wtri_perf_file *file, struct wtri_cursor tracing_data)
{
    struct wtri_cursor *const data = &tracing_data;
    const uint8_t *const magic = wtri_take_bytes(data, strlen(TRACING_MAGIC));
    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
        return -EBADMSG;
    wtri_take_string(data);   /* the version */
    wtri_take_bytes(data, 6); /* byte order, and the sizes of a long and a page */
    for (int headers = 0; headers < 2; headers++) { /* header_page and header_event */
        wtri_take_string(data);
        take_file(data);
    }
    int error = take_system(file, "ftrace", data);
    for (uint32_t count = wtri_take32(data); !error && count > 0; count--)
        error = take_system(file, wtri_take_string(data), data);
    return error;
}

static int define(struct wtri_perf_file *file, struct wtri_definition definition, uint32_t id)
{
    uint8_t entry[WTRI_CATALOG_ENTRY_MAX];
    definition.id = definition.number = id;
    wtri_definition_encode(&definition, entry);
    const int error =
        wtri_catalog_add(&file->catalog, wtri_cursor_over(entry, wtri_definition_size(&definition)),
                         &wtri_libc_allocator);
    return error ? wtri_source_errno(file->source, error) : 0;
}

int wtri_perf_define_meaning(struct wtri_perf_file *file, enum wtri_meaning meaning)
{
    return define(file, wtri_perf_definition(meaning), meaning);
}

static int define_tracepoint(struct wtri_perf_file *file, const struct wtri_perf_attr *attr,
                             bool has_chain, uint32_t id)
{
    const uint32_t number = (uint32_t)attr->config;
    const char *const system = wtri_table_find(&file->formats, &number, sizeof number);
    if (!system) {
        char label[32];
        (void)snprintf(label, sizeof label, "unknown:%" PRIu32, number);
        wtri_source_notice(file->source, WTR_NOTE,
                           "the format of tracepoint %" PRIu32 " is missing; its bytes are shown",
                           number);
        return define(file, wtri_kernel_definition("unknown", label, RAW_FORMAT, has_chain), id);
    }
    const char *const label = system + strlen(system) + 1;
    const char *const text = label + strlen(label) + 1;
    size_t count;
    const char *const refusal = wtri_event_format_parse(text, has_chain, NULL, &count);
    if (refusal)
        wtri_source_notice(file->source, WTR_DAMAGE,
                           "the format of %s is refused: %s; its bytes are shown", label, refusal);
    return define(
        file, wtri_kernel_definition(system, label, refusal ? RAW_FORMAT : text, has_chain), id);
}

/* The event's name in simpleperf's list, or none. */
static struct wtri_str listed_name(const char *list, const struct wtri_perf_attr *attr)
{
    char ending[48];
    const size_t size =
        (size_t)snprintf(ending, sizeof ending, ",%" PRIu32 ",%" PRIu64, attr->type, attr->config);
    for (const char *line = list; line && *line; line += *line == '\n') {
        const char *const end = strchrnul(line, '\n');
        if ((size_t)(end - line) > size && memcmp(end - size, ending, size) == 0)
            return (struct wtri_str){line, (size_t)(end - line) - size};
        line = end;
    }
    return (struct wtri_str){0};
}

static void set_default_name(const struct wtri_perf_file *file, struct wtri_perf_attr *attr)
{
    const struct wtri_str listed = listed_name(file->event_list, attr);
    const struct wtri_perf_name *known = wtri_perf_names;
    while (known->name && (known->type != attr->type || known->config != attr->config))
        known++;
    if (known->name)
        (void)snprintf(attr->name, sizeof attr->name, "%s", known->name);
    else if (listed.text)
        (void)snprintf(attr->name, sizeof attr->name, "%.*s", (int)listed.size, listed.text);
    else
        (void)snprintf(attr->name, sizeof attr->name, "type%" PRIu32 "-%" PRIx64, attr->type,
                       attr->config);
}

int wtri_perf_define_events(struct wtri_perf_file *file)
{
    int error = 0;
    struct wtri_perf_attr *attr;
    for (uint32_t i = 0; !error && (attr = wtri_perf_attr_at(file, i)); i++) {
        const uint32_t id = WTRI_MEANINGS + i;
        const bool has_fields = attr->type == PERF_TYPE_TRACEPOINT && !attr->is_member &&
                                (attr->shape.sample_type & PERF_SAMPLE_RAW);
        if (!*attr->name)
            set_default_name(file, attr);
        error = has_fields ? define_tracepoint(file, attr, attr->has_chain, id)
                           : define(file, wtri_sample_definition(attr->name, attr->has_chain), id);
        attr->tracepoint = wtri_catalog_find(&file->catalog, id);
    }
    return error;
}
