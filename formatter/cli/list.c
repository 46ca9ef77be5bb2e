#include "cli/cli.h"

#include "core/escape.h"

#include <stdio.h>
#include <stdlib.h>

typedef const struct wtri_tracepoint *entry;

static int compare(const void *first, const void *second)
{
    const struct wtri_definition *const a = &(*(const entry *)first)->definition;
    const struct wtri_definition *const b = &(*(const entry *)second)->definition;
    int order = strcmp(a->component, b->component);
    if (order == 0)
        order = (a->number > b->number) - (a->number < b->number);
    if (order == 0)
        order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcmp(a->format, b->format);
    return order != 0 ? order : a->kind - b->kind;
}

static void put_json_string(struct wtri_text *out, const char *before, const char *string)
{
    wtri_text_string(out, before);
    wtri_escape_json(out, string, strlen(string));
}

static void describe_as_json(entry tracepoint, struct wtri_text *out)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    put_json_string(out, "{\"tracepoint\":", tracepoint->label);
    wtri_text_printf(out, ",\"number\":%u,\"kind\":\"%s\",\"level\":%u,\"groups\":[",
                     definition->number, wtri_kind_name(definition->kind), definition->level);
    const char *separator = "";
    for (const char *at = definition->groups; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        wtri_text_string(out, separator);
        wtri_escape_json(out, at, strcspn(at, ", "));
        separator = ",";
    }
    put_json_string(out, "],\"template\":", definition->format);
    wtri_text_string(out, ",\"args\":[");
    for (size_t i = 0; i < definition->arg_count; i++)
        put_json_string(out, i > 0 ? "," : "", definition->arg_names[i]);
    put_json_string(out, "],\"file\":", definition->file);
    wtri_text_printf(out, ",\"line\":%u}", definition->line);
}

static void put_column(struct wtri_text *out, const char *string, size_t width)
{
    const size_t start = out->size;
    wtri_escape_line(out, string, strlen(string));
    wtri_text_repeat(out, ' ', width - wtri_min(out->size - start, width));
}

static void describe_as_text(entry tracepoint, struct wtri_text *out)
{
    const struct wtri_definition *const definition = &tracepoint->definition;
    put_column(out, tracepoint->label, 24);
    wtri_text_printf(out, " %4u %-9s level%u ", definition->number,
                     wtri_kind_name(definition->kind), definition->level);
    put_column(out, *definition->groups ? definition->groups : "-", 8);
    wtri_text_string(out, " \"");
    put_column(out, definition->format, 0);
    wtri_text_string(out, "\" ");
    put_column(out, definition->file, 0);
    wtri_text_printf(out, ":%u", definition->line);
}

static bool collect(const wtr_reader *reader, size_t inputs, struct wtri_buffer *entries)
{
    for (size_t input = 0; input < inputs; input++) {
        const struct wtri_map *const map = &wtri_reader_catalog(reader, input)->by_id;
        for (uint32_t i = 0; i < map->capacity; i++)
            if (map->slots[i].value && !wtri_buffer_append(entries, &map->slots[i].value,
                                                           sizeof(void *), &wtri_libc_allocator))
                return false;
    }
    return true;
}

static void print_sorted(entry *entries, size_t count, bool as_json)
{
    static char line[7 * WTRI_ENTRY_MAX]; /* no byte is escaped as more than six */
    qsort(entries, count, sizeof(void *), compare);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare(&entries[i - 1], &entries[i]) == 0)
            continue; /* the same program in two inputs */
        struct wtri_text text = {line, 0, sizeof line};
        (as_json ? describe_as_json : describe_as_text)(entries[i], &text);
        wtri_text_end(&text);
        puts(line);
    }
}

static enum status run(const struct arguments *arguments)
{
    const wtr_reader_options options = reader_options(WTR_NEWEST_FIRST);
    wtr_reader *reader;
    if (wtr_reader_open(input_paths(arguments), arguments->operand_count, &options, &reader) != 0)
        return complain("%s", wtr_reader_error_message());
    struct wtri_buffer entries = {0};
    enum status status = wtr_reader_damage(reader) > 0 ? STATUS_DAMAGED : STATUS_FINE;
    if (!collect(reader, arguments->operand_count, &entries))
        status = complain("out of memory");
    else if (entries.size > 0)
        print_sorted((entry *)entries.bytes, entries.size / sizeof(void *),
                     arguments->flags[FLAG_JSON]);
    free(entries.bytes);
    wtr_reader_close(reader);
    return status;
}

const struct verb verb_list = {
    .name = "list",
    .summary = "print the tracepoints, whether or not they were hit",
    .usage = "[OPTION...] INPUT...",
    .description =
        "Prints each tracepoint of the traced program: name, number in its component, kind,\n"
        "level, groups, template and place in the source.",
    .examples = "  wraptrace list app.wtr\n"
                "  wraptrace list --json app.wtr | jq -r 'select(.level > 1).tracepoint'\n",
    .flags = FLAG_BIT(FLAG_JSON),
    .run = run,
};
