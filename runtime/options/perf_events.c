#include "options/perf_events.h"

#include "common/format/names.h"
#include "common/format/perf_event.h"

#include <errno.h>
#include <inttypes.h>

enum {
    STACK_COPY_MIN = 1 << 10,
    STACK_COPY_MAX = 63 << 10 /* the size of the kernel's record has 16 bits */
};

static struct wtri_str before(struct wtri_str str, const char *end)
{
    str.size = (size_t)(end - str.text);
    return str;
}

static struct wtri_str beyond(struct wtri_str str, const char *mark)
{
    return wtri_str_after(str, (size_t)(mark - str.text) + 1);
}

static bool consists_of(struct wtri_str str, const char *characters)
{
    for (size_t i = 0; i < str.size; i++)
        if (!strchr(characters, str.text[i]))
            return false;
    return str.size > 0;
}

const char *wtri_precise_suffix(unsigned precise)
{
    static const char *const suffixes[] = {"", ":p", ":pp", ":ppp", ":P", ""};
    return suffixes[precise];
}

static int parse_rate(struct wtri_str text, struct wtri_sample_syntax *out)
{
    out->is_frequency = text.size > 0 && text.text[0] == 'f';
    text = wtri_str_after(text, out->is_frequency);
    const char *const what = out->is_frequency ? "frequency" : "period";
    if (!consists_of(text, "0123456789"))
        return wtri_option_fail(text, "'@%s' needs a %s in digits, as in cpu-clock@%s1000",
                                out->is_frequency ? "f" : "", what, out->is_frequency ? "f" : "");
    wtri_parse_decimal(text.text, text.size, &out->rate);
    if (out->rate > INT64_MAX)
        return wtri_option_fail(text, "the %s is too large: it overflows 63 bits", what);
    return out->rate > 0 ? 0 : wtri_option_fail(text, "a %s of 0 would take no sample", what);
}

int wtri_sample_syntax_parse(struct wtri_str text, struct wtri_sample_syntax *out)
{
    *out = (struct wtri_sample_syntax){text, WTRI_PRECISE_UNSAID, WTRI_DEFAULT_FREQUENCY, true};
    const char *const at = memrchr(text.text, '@', text.size);
    if (at && parse_rate(beyond(text, at), out))
        return -EINVAL;
    out->name = text = at ? before(text, at) : text;
    const char *const colon = memrchr(text.text, ':', text.size);
    const struct wtri_str suffix = colon ? beyond(text, colon) : wtri_str_after(text, text.size);
    if (consists_of(suffix, "p") && suffix.size > WTRI_PRECISE_MAX)
        return wtri_option_fail(suffix, "the highest precision is ':ppp'");
    if (consists_of(suffix, "p") || (consists_of(suffix, "P") && suffix.size == 1)) {
        out->precise = *suffix.text == 'P' ? WTRI_PRECISE_AUTOMATIC : (unsigned)suffix.size;
        out->name = before(text, colon);
    }
    return out->name.size > 0 ? 0 : wtri_option_fail(text, "the name of an event is missing");
}

/* Parses a raw event code, written rNNNN as for perf. */
static bool parse_raw_code(struct wtri_str name, uint64_t *config)
{
    static const char digits[] = "0123456789abcdefABCDEF";
    const struct wtri_str code = wtri_str_after(name, 1);
    if (name.text[0] != 'r' || code.size > 16 || !consists_of(code, digits))
        return false;
    for (size_t i = 0; i < code.size; i++)
        *config = *config << 4 | (uint64_t)(strchr(digits, code.text[i] | ' ') - digits);
    return true;
}

static int look_up(struct wtri_str name, struct wtri_sample_option *out)
{
    const struct wtri_perf_name *known = wtri_perf_names;
    while (known->name && !wtri_str_is(name, known->name))
        known++;
    if (!known->name && !parse_raw_code(name, &out->config))
        return wtri_option_unknown(name, "event", &wtri_perf_names->name,
                                   (size_t)(known - wtri_perf_names), sizeof *known);
    out->type = known->name ? known->type : PERF_TYPE_RAW;
    out->config |= known->config;
    memcpy(out->name, known->name ? known->name : name.text, name.size);
    return 0;
}

/* Returns what follows `dwarf`, which is nothing or begins with '='; or a NULL text. */
static struct wtri_str after_dwarf(struct wtri_str item)
{
    const char *const equals = memchr(item.text, '=', item.size);
    const struct wtri_str word = equals ? before(item, equals) : item;
    return wtri_str_is(word, "dwarf") ? wtri_str_after(item, word.size) : (struct wtri_str){0};
}

static bool is_chain(struct wtri_str item)
{
    return wtri_str_is(item, "callchain") || after_dwarf(item).text;
}

/* `dwarf` is a kind of `callchain`, so it stays if both are given. */
static int parse_chain(struct wtri_str item, struct wtri_chain_option *out)
{
    const struct wtri_str rest = after_dwarf(item);
    uint64_t size = rest.text ? WTRI_DEFAULT_STACK_COPY : out->stack_copy;
    if (rest.size > 0 &&
        wtri_option_parse_size(wtri_str_after(rest, 1), STACK_COPY_MIN, STACK_COPY_MAX, &size))
        return -EINVAL;
    out->stack_copy = (uint32_t)wtri_round_up(size, 1 << 10);
    out->is_wanted = true;
    return 0;
}

/* An assignment might copy the padding too, which must stay zeros. */
static void set_chain(struct wtri_chain_option *to, struct wtri_chain_option chain)
{
    to->stack_copy = chain.stack_copy;
    to->is_wanted = chain.is_wanted;
}

/* Replaces an earlier event of the same name. Returns the event's index, or a negative errno. */
static int add_sampled(struct wtri_perf_options *sources, struct wtri_str item)
{
    struct wtri_sample_syntax syntax;
    struct wtri_sample_option sampled;
    memset(&sampled, 0, sizeof sampled);
    if (wtri_sample_syntax_parse(item, &syntax) || look_up(syntax.name, &sampled))
        return -EINVAL;
    sampled.rate = syntax.rate;
    sampled.precise = syntax.precise;
    sampled.is_frequency = syntax.is_frequency;
    size_t index = 0;
    while (index < sources->sampled_count &&
           strcmp(sources->sampled[index].name, sampled.name) != 0)
        index++;
    if (index == WTRI_SAMPLED_MAX)
        return wtri_option_fail(item, "at most %d events can be sampled", WTRI_SAMPLED_MAX);
    memcpy(&sources->sampled[index], &sampled, sizeof sampled);
    sources->sampled_count = wtri_max(sources->sampled_count, index + 1);
    return (int)index;
}

int wtri_perf_options_add_sampled(struct wtri_perf_options *sources, struct wtri_str list)
{
    const struct wtri_str whole = list;
    unsigned added = 0;
    struct wtri_chain_option chain = {0};
    if (wtri_str_is(list, "none")) {
        memset(sources->sampled, 0, sizeof sources->sampled);
        sources->sampled_count = 0;
        return 0;
    }
    for (struct wtri_str item; list.size > 0;) {
        if (wtri_option_next(&list, &item))
            return -EINVAL;
        if (is_chain(item)) {
            if (parse_chain(item, &chain))
                return -EINVAL;
            continue;
        }
        const int index = add_sampled(sources, item);
        if (index < 0)
            return index;
        added |= 1U << index;
    }
    for (size_t i = 0; i < sources->sampled_count; i++)
        if (added >> i & 1)
            set_chain(&sources->sampled[i].chain, chain);
    return added ? 0 : wtri_option_fail(whole, "an event is missing, as in {cpu-clock,callchain}");
}

/* It becomes a path in tracefs, so it has no dots or slashes. */
static bool is_label(struct wtri_str str)
{
    size_t colons = 0;
    for (size_t i = 0; i < str.size; i++) {
        const bool is_inner_colon = str.text[i] == ':' && i > 0 && i + 1 < str.size;
        if (!is_inner_colon && str.text[i] != '-' && !wtri_is_word_character(str.text[i]))
            return false;
        colons += is_inner_colon;
    }
    return colons == 1;
}

/* Replaces an earlier event with the same label. Returns its index, or a negative errno. */
static int add_traced(struct wtri_perf_options *sources, struct wtri_str label,
                      struct wtri_str filter)
{
    struct wtri_kernel_option traced;
    memset(&traced, 0, sizeof traced);
    if (!is_label(label))
        return wtri_option_fail(label, "a kernel event is SYSTEM:EVENT, as in sched:sched_switch");
    if (label.size >= sizeof traced.label)
        return wtri_option_fail(label, "no kernel event has so long a name");
    if (filter.size >= sizeof traced.filter)
        return wtri_option_fail(filter, "a filter has at most %zu bytes", sizeof traced.filter - 1);
    memcpy(traced.label, label.text, label.size);
    memcpy(traced.filter, filter.text, filter.size);
    size_t index = 0;
    while (index < sources->traced_count && strcmp(sources->traced[index].label, traced.label) != 0)
        index++;
    if (index == WTRI_TRACED_MAX)
        return wtri_option_fail(label, "at most %d kernel events can be traced", WTRI_TRACED_MAX);
    memcpy(&sources->traced[index], &traced, sizeof traced);
    sources->traced_count = wtri_max(sources->traced_count, index + 1);
    return (int)index;
}

/* Takes the filter that follows an event, if any. It may have commas, so it is all but a chain. */
static int take_filter(struct wtri_str *list, struct wtri_str *filter)
{
    struct wtri_str rest = *list;
    struct wtri_str next;
    if (wtri_option_next(&rest, &next))
        return -EINVAL;
    const char *const comma = memrchr(list->text, ',', list->size);
    if (is_label(next) || wtri_str_is(next, "switches") || is_chain(next)) {
        *filter = before(*list, list->text);
    } else if (comma && is_chain(wtri_str_trim(beyond(*list, comma)))) {
        *filter = before(*list, comma);
        *list = beyond(*list, comma);
    } else {
        *filter = *list;
        *list = wtri_str_after(*list, list->size);
    }
    *filter = wtri_str_trim(*filter);
    return 0;
}

int wtri_perf_options_add_traced(struct wtri_perf_options *sources, struct wtri_str list)
{
    if (wtri_str_is(list, "none")) {
        memset(sources->traced, 0, sizeof sources->traced);
        sources->traced_count = 0;
        sources->has_switches = false;
        set_chain(&sources->switch_chain, (struct wtri_chain_option){0});
        return 0;
    }
    const struct wtri_str whole = list;
    struct wtri_chain_option chain = {0};
    uint64_t added = 0;
    bool names_switches = false;
    for (struct wtri_str item, filter; list.size > 0;) {
        if (wtri_option_next(&list, &item) || (is_chain(item) && parse_chain(item, &chain)))
            return -EINVAL;
        /* A thread's own sched_switch tells only when it leaves. */
        names_switches |= wtri_str_is(item, "switches") || wtri_str_is(item, "sched:sched_switch");
        if (is_chain(item) || wtri_str_is(item, "switches"))
            continue;
        const int index = take_filter(&list, &filter) ? -EINVAL : add_traced(sources, item, filter);
        if (index < 0)
            return index;
        added |= UINT64_C(1) << index;
    }
    if (chain.is_wanted && !added && !names_switches)
        return wtri_option_fail(whole, "an event is missing, as in {switches,callchain}");
    for (size_t i = 0; i < sources->traced_count; i++)
        if (added >> i & 1)
            set_chain(&sources->traced[i].chain, chain);
    sources->has_switches |= names_switches;
    if (names_switches && chain.is_wanted)
        set_chain(&sources->switch_chain, chain);
    return 0;
}

bool wtri_perf_options_are_empty(const struct wtri_perf_options *sources)
{
    return sources->sampled_count + sources->traced_count == 0 && !sources->has_switches;
}

bool wtri_perf_options_equal(const struct wtri_perf_options *a, const struct wtri_perf_options *b)
{
    return memcmp((const uint8_t *)a, (const uint8_t *)b, sizeof *a) == 0;
}

/* Ends the braces of an event too. */
static void put_chain(struct wtri_text *out, struct wtri_chain_option chain)
{
    if (chain.stack_copy)
        wtri_text_printf(out, ",dwarf=%" PRIu32 "k}", chain.stack_copy >> 10);
    else
        wtri_text_string(out, chain.is_wanted ? ",callchain}" : "}");
}

void wtri_perf_options_print(const struct wtri_perf_options *sources, struct wtri_text *out)
{
    for (size_t i = 0; i < sources->sampled_count; i++) {
        const struct wtri_sample_option *const sampled = &sources->sampled[i];
        wtri_text_printf(out, ",sample={%s%s@%s%" PRIu64, sampled->name,
                         wtri_precise_suffix(sampled->precise), sampled->is_frequency ? "f" : "",
                         sampled->rate);
        put_chain(out, sampled->chain);
    }
    for (size_t i = 0; i < sources->traced_count; i++) {
        const struct wtri_kernel_option *const traced = &sources->traced[i];
        wtri_text_printf(out, ",kernel={%s%s%s", traced->label, *traced->filter ? "," : "",
                         traced->filter);
        put_chain(out, traced->chain);
    }
    if (sources->switch_chain.is_wanted) {
        wtri_text_string(out, ",kernel={switches");
        put_chain(out, sources->switch_chain);
    } else if (sources->has_switches) {
        wtri_text_string(out, ",kernel=switches");
    }
}
