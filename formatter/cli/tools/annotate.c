/* The tool `annotate`: disassembles the hot functions, with each instruction's share. */
#include "analysis/code.h"
#include "cli/tools/counts.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

/* Limits on the text output. They do not apply if a function is asked for by name. */
enum {
    HOT_FUNCTIONS = 10,
    WHOLE_SIZE_MAX = 512, /* bytes; a larger function is shown in excerpts */
    EXCERPT_SHARE = 100,  /* excerpts show the hottest instruction, and those above 1/100 */
    EXCERPT_REACH = 24    /* bytes before and after such an instruction */
};

enum {
    HELD_MAX = 1 << 20 /* bytes of the report; beyond that it is written as it is made */
};

struct annotation {
    struct wtri_counting_tool tool;
    size_t shown; /* how many functions were printed, over all events */
};

/* The count of a function, or of all addresses in a module that are in none. */
struct sum {
    const struct wtri_instruction_run *runs; /* the function's first, or NULL */
    const char *module;
    uint64_t count;
    uint32_t run_count, order;
};

/* One function's counts, sorted by offset. */
struct profile {
    const struct wtri_event_counts *event;
    const wtr_function *function;
    const struct wtri_count *hot, *end;
};

static struct wtri_count_key classify(const wtr_instruction *instruction)
{
    struct wtri_count_key key = {.module = wtr_instruction_module(instruction)};
    key.function = wtr_instruction_function(instruction, &key.offset);
    return key;
}

static int compare_offsets(const void *first, const void *second)
{
    const uint64_t a = ((const struct wtri_count *)first)->key.offset;
    const uint64_t b = ((const struct wtri_count *)second)->key.offset;
    return (a > b) - (a < b);
}

static int note_length(const wtr_instruction *instruction, void *length, void *unused)
{
    (void)unused;
    *(uint64_t *)length = wtr_instruction_length(instruction);
    return 0;
}

/* Gives each instruction of the run its count, in a table by offset. */
static int spread(const struct wtri_instruction_run *run, struct wtri_table *counts)
{
    uint64_t offset = run->offset;
    for (uint32_t left = run->length; left > 0 && offset < wtr_function_size(run->function);
         left--) {
        struct wtri_count *const row = wtri_count_add(counts, &offset, sizeof offset, run->count);
        if (!row)
            return -ENOMEM;
        row->key.offset = offset;
        uint64_t length = 0;
        const int error =
            left > 1 ? wtr_function_decode(run->function, offset, note_length, &length, NULL) : 0;
        if (length == 0)
            return error;
        offset += length;
    }
    return 0;
}

static uint64_t peak_of(struct profile profile)
{
    uint64_t peak = 0;
    for (; profile.hot < profile.end; profile.hot++)
        peak = wtri_max(peak, profile.hot->count);
    return peak;
}

/* The text gives a position only where it differs from `before`. */
static void put_line(struct wtri_tool_output *output, const struct wtri_listing_line *line,
                     uint64_t count, const struct wtri_event_counts *event,
                     struct wtri_source_position before)
{
    if (output->is_json)
        wtri_tool_printf(output, "%s{", line->offset > 0 ? "," : "");
    wtri_tool_print_share(output, count, event);
    wtri_tool_printf(output, output->is_json ? "," : "  ");
    wtri_tool_print_instruction(output, line);
    if (output->is_json || !wtri_position_equals(line->position, before))
        wtri_tool_print_position(output, line->position);
    wtri_tool_printf(output, output->is_json ? "}" : "\n");
}

/*
 * Whether an instruction with a count of at least `least` lies within EXCERPT_REACH of `offset`.
 * Call it with rising offsets; `*near` keeps the position between calls.
 */
static bool is_in_excerpt(const struct wtri_count **near, const struct wtri_count *end,
                          uint64_t least, uint64_t offset)
{
    while (*near < end && ((*near)->count < least || (*near)->key.offset + EXCERPT_REACH < offset))
        ++*near;
    return *near < end && (*near)->key.offset <= offset + EXCERPT_REACH;
}

/*
 * Prints the excerpts around counts of at least `least`, or the whole function if that is 0. Data
 * among the code can make a linear sweep lose the instruction boundaries. An address that ran is
 * certainly a boundary, so the sweep restarts at each of those.
 */
static int put_listing(struct wtri_tool_output *output, struct profile profile, uint64_t least)
{
    const uint64_t size = wtr_function_size(profile.function);
    const struct wtri_count *near = profile.hot;
    bool is_in_gap = false;
    struct wtri_source_position before = {0};
    for (uint64_t offset = 0; offset < size;) {
        struct wtri_listing_line line;
        const int error =
            wtr_function_decode(profile.function, offset, wtri_listing_line_fill, &line, NULL);
        if (error)
            return error;
        const bool is_hot = profile.hot < profile.end && profile.hot->key.offset == offset;
        const uint64_t count = is_hot ? profile.hot++->count : 0;
        const bool is_shown = least == 0 || is_in_excerpt(&near, profile.end, least, offset);
        if (is_shown)
            put_line(output, &line, count, profile.event, before);
        else if (!is_in_gap)
            wtri_tool_printf(output, "%33s\n", "...");
        is_in_gap = !is_shown;
        before = is_shown ? line.position : (struct wtri_source_position){0};
        const uint64_t stop = profile.hot < profile.end ? profile.hot->key.offset : size;
        offset = line.size > 0 ? offset + wtri_min(line.size, stop - offset) : stop;
    }
    return 0;
}

static int put_instructions(struct wtri_analysis *analysis, const struct wtri_event_counts *event,
                            const struct sum *sum)
{
    const wtr_function *const function = sum->runs->function;
    struct wtri_table counts = {0};
    int error = 0;
    for (size_t i = 0; !error && i < sum->run_count; i++)
        error = spread(&sum->runs[i], &counts);
    struct wtri_count *const sorted = error ? NULL : wtri_counts_sorted(&counts, compare_offsets);
    if (sorted) {
        const struct profile profile = {event, function, sorted, sorted + counts.count};
        const bool is_whole = analysis->output.is_json || analysis->function ||
                              wtr_function_size(function) <= WHOLE_SIZE_MAX;
        error =
            put_listing(&analysis->output, profile,
                        is_whole ? 0 : wtri_min(sum->count / EXCERPT_SHARE + 1, peak_of(profile)));
    } else if (!error) {
        error = -ENOMEM;
    }
    free(sorted);
    wtri_table_free(&counts);
    return error;
}

static void release_long_report(struct wtri_analysis *analysis)
{
    struct wtri_bufwriter *const writer = &analysis->output.printer.writer;
    if (writer->bytes.size < HELD_MAX)
        return;
    if (analysis->clear_progress)
        analysis->clear_progress();
    writer->is_held = false;
}

static int put_function(struct wtri_analysis *analysis, const struct wtri_event_counts *event,
                        const struct sum *sum)
{
    struct wtri_tool_output *const output = &analysis->output;
    const char *const name = sum->runs ? wtr_function_name(sum->runs->function) : NULL;
    if (output->is_json) {
        wtri_tool_print_name(output, "{\"function\":", name);
        wtri_tool_print_name(output, ",\"module\":", sum->module);
        wtri_tool_printf(output, ",");
        wtri_tool_print_share(output, sum->count, event);
        wtri_tool_printf(output, ",\"instructions\":[");
    } else {
        wtri_tool_printf(output, "\n");
        wtri_tool_print_share(output, sum->count, event);
        if (name)
            wtri_tool_print_name(output, "  ", name);
        wtri_tool_print_name(output, name ? " in " : "  ", sum->module);
        wtri_tool_printf(output, "\n");
    }
    const int error = sum->runs ? put_instructions(analysis, event, sum) : 0;
    if (output->is_json)
        wtri_tool_printf(output, "]}");
    return error;
}

static bool matches(const struct sum *sum, const char *wanted, bool in_part)
{
    const char *const name = sum->runs ? wtr_function_name(sum->runs->function) : sum->module;
    return strcmp(name, wanted) == 0 || fnmatch(wanted, name, 0) == 0 ||
           (in_part && strstr(name, wanted));
}

static int put_functions(struct annotation *annotation, const struct wtri_event_counts *event,
                         const struct sum *sums, size_t count)
{
    struct wtri_analysis *const analysis = annotation->tool.analysis;
    struct wtri_tool_output *const output = &analysis->output;
    const char *const wanted = analysis->function;
    bool in_part = true; /* match substrings only if nothing matches the name or glob */
    for (size_t i = 0; wanted && i < count; i++)
        in_part &= !matches(&sums[i], wanted, false);
    int error = 0;
    for (size_t i = 0, shown = 0; !error && !output->printer.writer.error && i < count; i++) {
        if (wanted && !matches(&sums[i], wanted, in_part))
            continue;
        if (!wanted && !output->is_json && shown == HOT_FUNCTIONS) {
            wtri_tool_printf(output,
                             "\n        ...  %zu more; '*' as the function lists them all\n",
                             count - shown);
            break;
        }
        if (shown++ > 0 && output->is_json)
            wtri_tool_printf(output, ",");
        error = put_function(analysis, event, &sums[i]);
        annotation->shown++;
        release_long_report(analysis);
    }
    return error;
}

/* Returns the end of the sums. */
static struct sum *sum_functions(const struct wtri_runs *runs, struct sum *end)
{
    for (size_t i = 0; i < wtri_runs_count(runs); i++) {
        const struct wtri_instruction_run *const run = wtri_runs_begin(runs) + i;
        if (i == 0 || run->function != run[-1].function)
            *end++ = (struct sum){run, run->function->module, .order = run->order};
        end[-1].count += run->count * run->length;
        end[-1].run_count++;
        end[-1].order = (uint32_t)wtri_min(end[-1].order, run->order);
    }
    return end;
}

/* Modules of one name share a sum. Returns the end of the sums, or NULL if out of memory. */
static struct sum *sum_modules(const struct wtri_event_counts *event, struct sum *end)
{
    struct wtri_table by_name = {0};
    for (const struct wtri_count *row = wtri_table_first(&event->counts); end && row;
         row = wtri_table_next(row)) {
        const char *const name = row->key.module;
        struct sum **const sum =
            wtri_table_find_or_add(&by_name, name, strlen(name), sizeof(void *));
        if (sum && !*sum) {
            *end = (struct sum){NULL, name, .order = event->runs.added + (uint32_t)row->order};
            *sum = end++;
        }
        if (sum)
            (*sum)->count += row->count;
        else
            end = NULL;
    }
    wtri_table_free(&by_name);
    return end;
}

static int compare_sums(const void *first, const void *second)
{
    const struct sum *const a = first;
    const struct sum *const b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static int report(struct wtri_counting_tool *tool, const struct wtri_event_counts *event)
{
    struct wtri_tool_output *const output = &tool->analysis->output;
    struct sum *const sums =
        malloc((wtri_runs_count(&event->runs) + event->counts.count + 1) * sizeof *sums);
    const struct sum *const end =
        sums ? sum_modules(event, sum_functions(&event->runs, sums)) : NULL;
    int error = -ENOMEM;
    if (end) {
        qsort(sums, (size_t)(end - sums), sizeof *sums, compare_sums);
        if (output->is_json)
            wtri_tool_printf(output, ",\"functions\":[");
        error = put_functions((struct annotation *)tool, event, sums, (size_t)(end - sums));
        if (output->is_json)
            wtri_tool_printf(output, "]");
    }
    free(sums);
    return error;
}

int wtri_annotate(struct wtri_analysis *analysis)
{
    struct annotation annotation = {
        .tool = {.analysis = analysis, .classify = classify, .report = report}};
    const int error = wtri_counting_tool_run(&annotation.tool);
    if (!error && analysis->function && annotation.shown == 0)
        return wtr_analysis_fail(-ENOENT, "no sample or code_run is in a function named '%.200s'",
                                 analysis->function);
    return error;
}
