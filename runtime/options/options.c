#include "options/options.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>

enum {
    DEFAULT_BUFFER = 64 << 10,
    DEFAULT_RING = 1 << 20,
    DEFAULT_MEMORY = 256 << 20,
    DEFAULT_MAX_RECORD = 16 << 20,
    MEMORY_MIN = 16 << 10,
    MAX_RECORD_MIN = 64,
};

#define MEMORY_MAX (UINT64_C(1) << 40)

/* Each option's row has the function that takes its value, and a parameter for it. */
typedef int setter(struct wtri_options *options, struct wtri_str value, size_t parameter);

static int set_destination(struct wtri_options *options, struct wtri_str value, size_t destinations)
{
    if (value.size > 0)
        return wtri_rules_add(options, (unsigned)destinations, value);
    options->rules_size = 0; /* a bare `none` */
    return 0;
}

static int set_functions(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    (void)unused;
    options->requests.functions = true;
    return wtri_rules_add_functions(options, value);
}

static int set_buffers(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    /* OpenJ9's modes are accepted; `wait=` does their job here. */
    static const char *const modes[] = {"dynamic", "nodynamic"};
    bool has_size = false;
    (void)unused;
    while (value.size > 0) {
        struct wtri_str word;
        if (wtri_option_next(&value, &word))
            return -EINVAL;
        if (wtri_str_is(word, modes[0]) || wtri_str_is(word, modes[1]))
            continue;
        if (has_size)
            return wtri_option_unknown(word, "word", modes, WTRI_COUNT(modes), sizeof *modes);
        if (wtri_option_parse_size(word, WTRI_BUFFER_MIN, WTRI_BUFFER_MAX, &options->buffer_size))
            return -EINVAL;
        has_size = true;
    }
    return 0;
}

#define FIELD(name) offsetof(struct wtri_options, name)

static void *field_of(struct wtri_options *options, size_t offset)
{
    return (char *)options + offset;
}

static int set_size(struct wtri_options *options, struct wtri_str value, size_t field)
{
    const uint64_t least = field == FIELD(ring_size)    ? 2 * WTRI_BUFFER_MIN
                           : field == FIELD(memory)     ? MEMORY_MIN
                           : field == FIELD(max_record) ? MAX_RECORD_MIN
                                                        : 0;
    const bool is_memory = field == FIELD(ring_size) || field == FIELD(memory);
    return wtri_option_parse_size(value, least, is_memory ? MEMORY_MAX : WTRI_RECORD_MAX,
                                  field_of(options, field));
}

bool wtri_parse_wait(struct wtri_str text, uint64_t *nanoseconds)
{
    *nanoseconds = WTRI_FOREVER;
    return wtri_str_is(text, "forever") || wtri_parse_duration(text, nanoseconds);
}

static int set_stall(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    (void)unused;
    options->stall = WTRI_FOREVER;
    if (wtri_str_is(value, "none"))
        return 0;
    const size_t digits = wtri_parse_scaled(value, WTRI_SECOND / 100, &options->stall);
    const struct wtri_str unit = wtri_str_trim(wtri_str_after(value, digits));
    if (digits == 0 || options->stall > WTRI_SECOND ||
        !(wtri_str_is(unit, "%") || wtri_str_is(value, "0")))
        return wtri_option_fail(value, "'stall' takes a share from 0%% to 100%%, or none");
    return 0;
}

static int set_time(struct wtri_options *options, struct wtri_str value, size_t field)
{
    uint64_t *const time = field_of(options, field);
    if (field == FIELD(wait) && wtri_parse_wait(value, time))
        return 0;
    const char last = value.text[value.size - 1];
    if (field == FIELD(wait) || last < '0' || last > '9')
        return wtri_option_parse_duration(value, time);
    const int error =
        wtri_option_parse_count(value, 0, UINT32_MAX, time); /* OpenJ9's bare milliseconds */
    *time *= WTRI_MILLISECOND;
    return error;
}

static int set_stack_depth(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    (void)unused;
    return wtri_option_parse_count(value, 1, WTRI_STACK_DEPTH_MAX, &options->stack_depth);
}

static int set_path(struct wtri_options *options, struct wtri_str value, size_t field)
{
    options->requests.crash |= field == FIELD(crash);
    return wtri_option_parse_path(value, field_of(options, field));
}

static int set_flag(struct wtri_options *options, struct wtri_str value, size_t field)
{
    (void)value;
    if (field == FIELD(requests.suspend) || field == FIELD(requests.resume))
        options->requests.suspend = options->requests.resume = false; /* the later one counts */
    *(bool *)field_of(options, field) = true;
    return 0;
}

static int clear_flag(struct wtri_options *options, struct wtri_str value, size_t field)
{
    (void)value;
    *(bool *)field_of(options, field) = false;
    return 0;
}

static int set_thread_count(struct wtri_options *options, struct wtri_str value, size_t field)
{
    uint64_t count;
    if (wtri_option_parse_count(value, 0, WTRI_THREAD_COUNT_MAX, &count))
        return -EINVAL;
    if (field == FIELD(suspend_count) && count == 0) { /* in OpenJ9, this means resumecount=1 */
        field = FIELD(resume_count);
        count = 1;
    }
    *(uint32_t *)field_of(options, field) = (uint32_t)count;
    if (options->suspend_count && options->resume_count)
        return wtri_option_fail(value, "only one of 'suspendcount' and 'resumecount' can be given");
    return 0;
}

static int set_output(struct wtri_options *options, struct wtri_str value, size_t kind)
{
    struct wtri_output_option *const output = &options->outputs[kind];
    struct wtri_str name;
    struct wtri_str size;
    uint64_t generations = 0;
    output->size = 0;
    options->requests.outputs[kind] = true;
    if (wtri_str_is(value, "none")) {
        *output->path.pattern = '\0';
        output->generations = 0;
        return 0;
    }
    if (wtri_option_next(&value, &name) || wtri_option_next(&value, &size))
        return -EINVAL;
    name = wtri_option_unbrace(name);
    value = wtri_str_trim(value);
    if (name.size == 0)
        return wtri_option_fail(name, "the file name is missing");
    if (wtri_option_parse_path(name, &output->path) ||
        ((size.size > 0 || value.size > 0) &&
         wtri_option_parse_size(size, 1, MEMORY_MAX, &output->size)) ||
        (value.size > 0 && wtri_option_parse_count(value, 2, WTRI_GENERATIONS_MAX, &generations)))
        return -EINVAL;
    output->generations = (uint32_t)generations;
    if (generations > 0 && !memchr(name.text, '#', name.size))
        return wtri_option_fail(name, "generations need a '#' in the file name");
    return 0;
}

static int set_snaps(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    struct wtri_str name;
    (void)unused;
    *options->snaps.pattern = '\0';
    options->snaps_size = 0;
    if (wtri_str_is(value, "none"))
        return 0;
    if (wtri_option_next(&value, &name))
        return -EINVAL;
    name = wtri_option_unbrace(name);
    value = wtri_str_trim(value);
    if (name.size == 0)
        return wtri_option_fail(name, "the directory is missing");
    options->requests.snaps = true;
    if (wtri_option_parse_path(name, &options->snaps))
        return -EINVAL;
    return value.size > 0 ? wtri_option_parse_size(value, 1, MEMORY_MAX, &options->snaps_size) : 0;
}

static int set_triggers(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    (void)unused;
    return wtri_triggers_parse(options, value);
}

static int set_sources(struct wtri_options *options, struct wtri_str value, size_t is_sampled)
{
    options->requests.sources = true;
    return is_sampled ? wtri_perf_options_add_sampled(&options->sources, value)
                      : wtri_perf_options_add_traced(&options->sources, value);
}

static int set_properties(struct wtri_options *options, struct wtri_str value, size_t unused)
{
    (void)unused;
    return wtri_properties_parse(options, value);
}

static const struct option {
    const char *name;
    setter *set;
    size_t parameter;
    const char *example; /* of the value; NULL if it takes none */
    bool value_is_optional;
    const char *help;
} table[] = {
    /* clang-format off */
    {"maximal", set_destination, WTRI_TO_MAXIMAL, "all{level3}", false, "record with arguments"},
    {"minimal", set_destination, WTRI_TO_MINIMAL, "shop", false, "record without arguments"},
    {"count", set_destination, WTRI_TO_COUNT, "shop.sold", false, "count hits"},
    {"print", set_destination, WTRI_TO_PRINT, "shop.*", false, "print to standard error at once"},
    {"iprint", set_destination, WTRI_TO_IPRINT, "all{entry;exit}", false, "the same, indented"},
    {"exception", set_destination, WTRI_TO_EXCEPTION, "all{exception}", false,
     "record in a ring that other records cannot flood"},
    {"none", set_destination, 0, "shop", true, "clear all destinations; of all without a value"},
    {"functions", set_functions, 0, "{*,!std::*}", false,
     "trace these functions of an instrumented program, or none"},
    {"throttle", set_flag, FIELD(throttle), NULL, true, "turn off those that prove hot and short"},
    {"nothrottle", clear_flag, FIELD(throttle), NULL, true, "turn them on again"},
    {"output", set_output, WTRI_OUTPUT_ALL, "trace.wtr", false,
     "write all records to FILE, {FILE,SIZE}, {FILE#,SIZE,GENERATIONS} or none"},
    {"exception.output", set_output, WTRI_OUTPUT_EXCEPTIONS, "rare.wtr", false,
     "the same for the exception rings alone"},
    {"compress", set_flag, FIELD(compress), NULL, true, "compress both outputs with zstd"},
    {"persist", set_path, FIELD(persist), "rings.wtr", false, "keep the rings in a mapped file"},
    {"crash", set_path, FIELD(crash), "crash.wtr", false, "snap on a fatal signal"},
    {"keep", set_flag, FIELD(keep), NULL, true, "replace no file: add the pid to the name"},
    {"buffers", set_buffers, 0, "64k", false, "the size of one buffer"},
    {"ring", set_size, FIELD(ring_size), "1m", false, "the size of one thread's ring"},
    {"memory", set_size, FIELD(memory), "256m", false, "the cap on all rings"},
    {"wait", set_time, FIELD(wait), "100ms", false, "for a slow subscriber; also 0 or forever"},
    {"stall", set_stall, 0, "5%", false, "the most of each second that a thread spends in such waits"},
    {"maxrecord", set_size, FIELD(max_record), "16m", false, "cut longer records"},
    {"maxstringlength", set_size, FIELD(max_string), "64", false, "cut longer strings"},
    {"suspend", set_flag, FIELD(requests.suspend), NULL, true, "stop all tracing"},
    {"resume", set_flag, FIELD(requests.resume), NULL, true, "start it again"},
    {"suspendcount", set_thread_count, FIELD(suspend_count), "1", false,
     "how many suspendthis stop a thread"},
    {"resumecount", set_thread_count, FIELD(resume_count), "1", false,
     "how many resumethis start a thread"},
    {"fatalassert", set_flag, FIELD(fatal_assert), NULL, true, "abort on a failed assertion"},
    {"nofatalassert", clear_flag, FIELD(fatal_assert), NULL, true, "only record it"},
    {"trigger", set_triggers, 0, "tpnid{shop.sold,snap}", false,
     "also group{NAME,ACTION}, and slow or stuck{SPEC,DURATION,ACTION}"},
    {"snaps", set_snaps, 0, "{snaps,1g}", false,
     "put triggers' snaps in DIR or {DIR,SIZE}, on a thread of their own"},
    {"sleeptime", set_time, FIELD(sleep_time), "30s", false, "for the action sleep"},
    {"stackdepth", set_stack_depth, 0, "64", false, "the most frames that an action records"},
    {"sample", set_sources, true, "cpu-clock@f1000", false,
     "sample EVENT[:p|:pp|:ppp|:P][@PERIOD|@fHERTZ], {EVENT,callchain|dwarf} or none"},
    {"kernel", set_sources, false, "sched:sched_switch", false,
     "record a kernel event, {EVENT,FILTER}, switches, {switches,callchain|dwarf} or none"},
    {"control", set_flag, FIELD(control), NULL, true, "accept wraptrace ctl"},
    {"properties", set_properties, 0, "trace.properties", true, "read options from a file"},
    {"what", set_flag, FIELD(requests.what), NULL, true, "print the options in force"},
    {"help", set_flag, FIELD(requests.help), NULL, true, "print this list"},
    /* clang-format on */
};

void wtri_options_help(struct wtri_text *out)
{
    wtri_text_string(
        out, "wraptrace options, separated by commas; a value with commas goes in braces:\n");
    for (const struct option *option = table; option < table + WTRI_COUNT(table); option++)
        wtri_text_printf(out, "  %s%c%-*s %s\n", option->name, option->example ? '=' : ' ',
                         28 - (int)strlen(option->name), option->example ? option->example : "",
                         option->help);
}

/* The part of an item before any '='. */
static struct wtri_str name_of(struct wtri_str item)
{
    const char *const equals = memchr(item.text, '=', item.size);
    return equals ? wtri_str_prefix(item, (size_t)(equals - item.text)) : item;
}

static const struct option *find_option(struct wtri_str name)
{
    for (const struct option *option = table; option < table + WTRI_COUNT(table); option++)
        if (wtri_str_is(wtri_str_trim(name), option->name))
            return option;
    return NULL;
}

static int parse_option(struct wtri_options *options, struct wtri_str item)
{
    struct wtri_str name = name_of(item);
    const bool has_equals = name.size < item.size;
    struct wtri_str value = wtri_str_trim(wtri_str_after(item, name.size + has_equals));
    /* Quotes that no shell has removed, as in a properties file, are not part of a name. */
    if (value.size >= 2 && strchr("\"'", value.text[0]) &&
        value.text[value.size - 1] == value.text[0])
        value = (struct wtri_str){value.text + 1, value.size - 2};
    value = wtri_option_unbrace(value);
    name = wtri_str_trim(name);
    const struct option *const option = find_option(name);
    if (option) {
        if (has_equals && !option->example)
            return wtri_option_fail(value, "'%s' takes no value", option->name);
        if (value.size == 0 && (has_equals || !option->value_is_optional))
            return wtri_option_fail(value, "'%s' needs a value, as in %s=%s", option->name,
                                    option->name, option->example);
        return option->set(options, value, option->parameter);
    }
    const char *const hosts_name = wtri_host_option_find(options, name);
    if (hosts_name)
        return wtri_host_option_add(options, hosts_name, value);
    if (wtri_str_is(name, "external"))
        return wtri_option_fail(name, "OpenJ9's 'external' is not supported; select with "
                                      "'maximal', and listen with wtr_subscribe");
    if (!has_equals && (item.text[0] == '!' || memchr(item.text, '{', item.size)))
        return wtri_option_fail(
            item, "this is no option; a list of specs goes in braces, as in maximal={all,!shop}");
    return wtri_option_unknown(name, "option", &table[0].name, WTRI_COUNT(table), sizeof *table);
}

/* Whether the item sets an option whose value can have commas. */
static bool takes_list(const struct wtri_options *options, struct wtri_str item)
{
    static setter *const setters[] = {set_destination, set_functions, set_buffers, set_output,
                                      set_snaps,       set_triggers,  set_sources};
    const struct wtri_str name = name_of(item);
    const struct option *const option = find_option(name);
    bool is_list = !option && wtri_host_option_find(options, wtri_str_trim(name));
    for (size_t i = 0; option && i < WTRI_COUNT(setters); i++)
        is_list |= option->set == setters[i];
    return is_list && name.size < item.size;
}

/*
 * In OpenJ9's properties files a line is one option, so its value needs no braces. In ours it can
 * also be several. So the value goes on up to the next item that is written like an option.
 */
static int extend_value(const struct wtri_options *options, struct wtri_str *list,
                        struct wtri_str *item)
{
    for (struct wtri_str rest = *list, next; rest.size > 0; *list = rest) {
        if (wtri_option_next(&rest, &next))
            return -EINVAL;
        const struct option *const option = find_option(next);
        if (name_of(next).size < next.size || (option && option->value_is_optional) ||
            wtri_host_option_find(options, next))
            break;
        if (next.size > 0)
            item->size = (size_t)(next.text + next.size - item->text);
    }
    return 0;
}

uint64_t wtri_options_buffer_size(const struct wtri_options *options)
{
    if (options->buffer_size)
        return options->buffer_size;
    const uint64_t ring = options->ring_size ? options->ring_size : DEFAULT_RING;
    return wtri_max(WTRI_BUFFER_MIN, wtri_min(DEFAULT_BUFFER, ring / 8));
}

uint64_t wtri_options_ring_size(const struct wtri_options *options)
{
    return options->ring_size ? options->ring_size
                              : wtri_max(DEFAULT_RING, 4 * options->buffer_size);
}

static int check_sizes(const struct wtri_options *options)
{
    const uint64_t buffer = wtri_options_buffer_size(options);
    const uint64_t ring = wtri_options_ring_size(options);
    if (ring / buffer < 2 || ring / buffer > WTRI_RING_BUFFERS_MAX)
        return wtri_fail(-EINVAL, "ring=%" PRIu64 " must hold from 2 to %d of buffers=%" PRIu64,
                         ring, WTRI_RING_BUFFERS_MAX, buffer);
    if (options->ring_size > options->memory)
        return wtri_fail(-EINVAL, "ring=%" PRIu64 " does not fit in memory=%" PRIu64, ring,
                         options->memory);
    return 0;
}

int wtri_options_parse_list(struct wtri_options *options, struct wtri_str list)
{
    static const char prefix[] = "-Xtrace:";
    list = wtri_str_trim(list);
    if (list.size >= strlen(prefix) && wtri_str_is(wtri_str_prefix(list, strlen(prefix)), prefix))
        list = wtri_str_after(list, strlen(prefix));
    int error = 0;
    while (!error && list.size > 0) {
        struct wtri_str item;
        error = wtri_option_next(&list, &item);
        if (!error && options->requests.is_in_file && takes_list(options, item))
            error = extend_value(options, &list, &item);
        if (!error && item.size > 0)
            error = parse_option(options, item);
    }
    return error;
}

int wtri_options_parse(struct wtri_options *options, const char *text)
{
    wtri_option_set_origin(text);
    const int error = wtri_options_parse_list(options, wtri_str_from(text));
    return error ? error : check_sizes(options);
}

void wtri_options_reset(struct wtri_options *options)
{
    memset(options, 0, FIELD(triggers));
    options->host_size = options->rules_size = 0;
    options->stack_depth = WTRI_STACK_DEPTH_DEFAULT;
    options->memory = DEFAULT_MEMORY;
    options->wait = 100 * WTRI_MILLISECOND;
    options->stall = WTRI_FOREVER;
    options->max_record = DEFAULT_MAX_RECORD;
    options->max_string = WTRI_RECORD_MAX;
    options->sleep_time = 30 * WTRI_SECOND;
    wtri_rules_add(options, WTRI_TO_MAXIMAL, wtri_str_from("all{level1}"));
}

void wtri_options_copy(struct wtri_options *to, const struct wtri_options *from)
{
    memcpy(to, from, FIELD(host) + from->host_size);
    memcpy(to->rules, from->rules, to->rules_size = from->rules_size);
    to->requests = (struct wtri_requests){0};
}
