#include "options.h"

#include "core/spec.h"
#include "option_text.h"
#include "report.h"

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

/* A rule is a byte of destinations, a byte that says whether it only clears them, and a spec. */
enum {
    RULE_SPEC = 2
};

static size_t rule_size(const char *rule)
{
    return RULE_SPEC + strlen(rule + RULE_SPEC) + 1;
}

/* A rule undoes all that an equal, earlier one did. So toggling never fills the table. */
static void drop_earlier_twin(struct wtri_options *options, const char *latest)
{
    const size_t size = rule_size(latest);
    for (char *rule = options->rules; rule < latest; rule += rule_size(rule)) {
        if (rule_size(rule) == size && memcmp(rule, latest, size) == 0) {
            memmove(rule, rule + size, (size_t)(latest - rule));
            options->rules_size -= size;
            return;
        }
    }
}

static int add_rule(struct wtri_options *options, unsigned destinations, bool clears,
                    struct wtri_span spec)
{
    char *const rule = options->rules + options->rules_size;
    if (RULE_SPEC + spec.size + 1 > sizeof options->rules - options->rules_size)
        return wtri_span_fail(spec, "the selections exceed 64 KiB; 'none' starts afresh");
    rule[0] = (char)destinations;
    rule[1] = (char)clears;
    *wtri_store_bytes((uint8_t *)rule + RULE_SPEC, spec.text, spec.size) = '\0';
    size_t position;
    const char *const error = wtri_spec_check(rule + RULE_SPEC, &position);
    if (error)
        return wtri_span_fail(wtri_span_after(spec, position), "%s", error);
    options->rules_size += rule_size(rule);
    drop_earlier_twin(options, rule);
    return 0;
}

unsigned wtri_options_destinations(const struct wtri_options *options,
                                   const struct wtri_definition *definition)
{
    unsigned destinations = 0;
    const char *const end = options->rules + options->rules_size;
    for (const char *rule = options->rules; rule < end; rule += rule_size(rule)) {
        const unsigned mask = (uint8_t)rule[0];
        const bool clears = rule[1];
        const enum wtri_verdict verdict = wtri_spec_match(rule + RULE_SPEC, definition);
        if (verdict == (clears ? WTRI_INCLUDED : WTRI_EXCLUDED))
            destinations &= ~mask;
        else if (verdict == WTRI_INCLUDED)
            destinations |= mask;
    }
    return destinations;
}

static int set_maximal(struct wtri_options *options, struct wtri_span value)
{
    return add_rule(options, WTRI_TO_MAXIMAL, false, value);
}

static int set_none(struct wtri_options *options, struct wtri_span value)
{
    if (value.size > 0)
        return add_rule(options, WTRI_TO_ALL, true, value);
    options->rules_size = 0;
    return 0;
}

static int set_buffers(struct wtri_options *options, struct wtri_span value)
{
    /* OpenJ9's second word is accepted; `wait=` does its job here. */
    static const char *const modes[] = {"dynamic", "nodynamic"};
    struct wtri_span size;
    if (wtri_span_next(&value, &size))
        return -EINVAL;
    value = wtri_span_trim(value);
    if (value.size > 0 && !wtri_span_is(value, modes[0]) && !wtri_span_is(value, modes[1]))
        return wtri_span_unknown(value, "word", modes, WTRI_COUNT(modes), sizeof *modes);
    return wtri_span_size(size, WTRI_BUFFER_MIN, WTRI_BUFFER_MAX, &options->buffer_size);
}

static int set_ring(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_size(value, UINT64_C(2) * WTRI_BUFFER_MIN, MEMORY_MAX, &options->ring_size);
}

static int set_memory(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_size(value, MEMORY_MIN, MEMORY_MAX, &options->memory);
}

static int set_max_record(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_size(value, MAX_RECORD_MIN, WTRI_RECORD_MAX, &options->max_record);
}

static int set_wait(struct wtri_options *options, struct wtri_span value)
{
    options->wait = WTRI_FOREVER;
    return wtri_span_is(value, "forever") ? 0 : wtri_span_duration(value, &options->wait);
}

static int set_output(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_path(value, &options->output);
}

static int set_persist(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_path(value, &options->persist);
}

static int set_crash(struct wtri_options *options, struct wtri_span value)
{
    return wtri_span_path(value, &options->crash);
}

static int set_keep(struct wtri_options *options, struct wtri_span value)
{
    (void)value;
    options->keep = true;
    return 0;
}

static const struct option {
    const char *name;
    int (*set)(struct wtri_options *options, struct wtri_span value);
    const char *example; /* of the value; NULL if it takes none */
    bool value_is_optional;
} table[] = {
    {"maximal", set_maximal, "all{level3}", false}, {"none", set_none, "shop", true},
    {"output", set_output, "trace.wtr", false},     {"persist", set_persist, "rings.wtr", false},
    {"crash", set_crash, "crash.wtr", false},       {"keep", set_keep, NULL, true},
    {"buffers", set_buffers, "64k", false},         {"ring", set_ring, "1m", false},
    {"memory", set_memory, "256m", false},          {"wait", set_wait, "100ms", false},
    {"maxrecord", set_max_record, "16m", false},
};

static int parse_option(struct wtri_options *options, struct wtri_span item)
{
    const char *const equals = memchr(item.text, '=', item.size);
    struct wtri_span name = item;
    name.size = equals ? (size_t)(equals - item.text) : item.size;
    const struct wtri_span value =
        wtri_span_unbrace(wtri_span_trim(wtri_span_after(item, name.size + (equals != NULL))));
    name = wtri_span_trim(name);
    for (const struct option *option = table; option < table + WTRI_COUNT(table); option++) {
        if (!wtri_span_is(name, option->name))
            continue;
        if (equals && !option->example)
            return wtri_span_fail(value, "'%s' takes no value", option->name);
        if (value.size == 0 && (equals || !option->value_is_optional))
            return wtri_span_fail(value, "'%s' needs a value, as in %s=%s", option->name,
                                  option->name, option->example);
        return option->set(options, value);
    }
    return wtri_span_unknown(name, "option", &table[0].name, WTRI_COUNT(table), sizeof *table);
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

int wtri_options_parse(struct wtri_options *options, const char *text)
{
    static const char prefix[] = "-Xtrace:";
    struct wtri_span list = wtri_span_trim((struct wtri_span){text, strlen(text), text});
    if (list.size >= strlen(prefix) && wtri_word_is(list.text, strlen(prefix), prefix))
        list = wtri_span_after(list, strlen(prefix));
    while (list.size > 0) {
        struct wtri_span item;
        if (wtri_span_next(&list, &item) || (item.size > 0 && parse_option(options, item)))
            return -EINVAL;
    }
    return check_sizes(options);
}

void wtri_options_reset(struct wtri_options *options)
{
    static const char level_one[] = "all{level1}";
    memset(options, 0, offsetof(struct wtri_options, rules));
    options->memory = DEFAULT_MEMORY;
    options->wait = 100 * WTRI_MILLISECOND;
    options->max_record = DEFAULT_MAX_RECORD;
    set_maximal(options, (struct wtri_span){level_one, strlen(level_one), level_one});
}

void wtri_options_copy(struct wtri_options *to, const struct wtri_options *from)
{
    memcpy(to, from, offsetof(struct wtri_options, rules) + from->rules_size);
}
