#include "perf/counters.h"

/* A counter writes to one ring, so the scan sees its values in that ring's order. */
struct state {
    uint64_t highest;

    /* Of the value that was seen last. */
    uint64_t time, value, index;
};

size_t wtri_perf_counter_count(const struct wtri_perf_attr *attr,
                               const struct wtri_perf_event *event)
{
    struct wtri_cursor counts = event->counts;
    if (counts.left == 0 || !(attr->shape.read_format & PERF_FORMAT_ID))
        return 0;
    return attr->shape.read_format & PERF_FORMAT_GROUP ? wtri_take(&counts, 8) : 1;
}

struct wtri_perf_increase wtri_perf_increase_at(struct wtri_perf_counters *counters, uint64_t index)
{
    struct wtri_perf_increase increase;
    wtri_spill_read(&counters->increases, index * sizeof increase, &increase, sizeof increase);
    return increase;
}

static void set_increase(struct wtri_perf_counters *counters, uint64_t index,
                         struct wtri_perf_increase increase)
{
    wtri_spill_write(&counters->increases, index * sizeof increase, &increase, sizeof increase);
}

static uint64_t advance(struct wtri_perf_counters *counters, struct state *state, uint64_t time,
                        uint64_t value)
{
    uint64_t period;
    if (time < state->time && value <= state->value) {
        /* With --overwrite the newest comes first, and was given what is this one's. */
        struct wtri_perf_increase newer = wtri_perf_increase_at(counters, state->index);
        period = newer.period - wtri_min(state->value - value, newer.period);
        newer.period -= period;
        set_increase(counters, state->index, newer);
    } else {
        period = value >= state->highest ? value - state->highest : value; /* a tid was reused */
        state->highest = value;
    }
    *state = (struct state){state->highest, time, value, counters->count};
    return period;
}

bool wtri_perf_counters_add(struct wtri_perf_counters *counters, const struct wtri_perf_file *file,
                            const struct wtri_perf_attr *leader,
                            const struct wtri_perf_event *event)
{
    const uint64_t format = leader->shape.read_format;
    const size_t times_size = (format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 8 : 0) +
                              (format & PERF_FORMAT_TOTAL_TIME_RUNNING ? 8 : 0);
    const bool is_group = format & PERF_FORMAT_GROUP;
    struct wtri_cursor counts = event->counts;
    if (counts.left == 0)
        return true;
    wtri_take_bytes(&counts, is_group ? 8 + times_size : 0);
    for (size_t left = wtri_perf_counter_count(leader, event); left > 0; left--) {
        const uint64_t value = wtri_take(&counts, 8);
        wtri_take_bytes(&counts, is_group ? 0 : times_size);
        const uint64_t key[] = {wtri_take(&counts, 8), leader->is_inherited ? event->tid : 0};
        wtri_take_bytes(&counts, format & WTRI_PERF_FORMAT_LOST ? 8 : 0);
        struct wtri_perf_attr *const attr = wtri_perf_find_attr(file, key[0]);
        if (attr) {
            struct state *const state =
                wtri_table_find_or_add(&counters->states, key, sizeof key, sizeof *state);
            if (!state)
                return false;
            attr->is_member |= attr != leader;
            attr->has_chain |= leader->has_chain;
            const struct wtri_perf_increase increase = {
                (uint64_t)(attr - wtri_perf_attr_at(file, 0)),
                advance(counters, state, event->time, value)};
            set_increase(counters, counters->count, increase);
        }
        counters->count++;
    }
    return true;
}

void wtri_perf_counters_free(struct wtri_perf_counters *counters)
{
    wtri_table_free(&counters->states);
    wtri_spill_free(&counters->increases);
}
