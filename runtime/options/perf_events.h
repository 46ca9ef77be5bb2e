/* What `sample=` and `kernel=` ask for, and their parsers. Nothing here opens or allocates. */
#ifndef WTRI_PERF_EVENTS_H
#define WTRI_PERF_EVENTS_H

#include "options/syntax.h"

enum {
    WTRI_SAMPLED_MAX = 8,
    WTRI_TRACED_MAX = 32,
    WTRI_DEFAULT_FREQUENCY = 1000,
    WTRI_DEFAULT_STACK_COPY = 16 << 10,

    /* Beyond the values of precise_ip. */
    WTRI_PRECISE_MAX = 3,
    WTRI_PRECISE_AUTOMATIC,
    WTRI_PRECISE_UNSAID
};

/* NAME[:p|:pp|:ppp|:P][@PERIOD|@fFREQUENCY] */
struct wtri_sample_syntax {
    struct wtri_str name;
    unsigned precise;
    uint64_t rate;
    bool is_frequency;
};

/* `callchain` or `dwarf[=SIZE]`; all zeros for neither. */
struct wtri_chain_option {
    uint32_t stack_copy; /* the bytes to unwind, or 0 to follow frame pointers */
    bool is_wanted;
};

struct wtri_sample_option {
    char name[32];
    uint64_t config, rate;
    uint32_t type, precise;
    struct wtri_chain_option chain;
    bool is_frequency;
};

struct wtri_kernel_option {
    char label[128]; /* system:event */
    char filter[512];
    struct wtri_chain_option chain;
};

/* Unused bytes are zeros, so two of these can be compared whole. */
struct wtri_perf_options {
    size_t sampled_count, traced_count;
    struct wtri_sample_option sampled[WTRI_SAMPLED_MAX];
    struct wtri_kernel_option traced[WTRI_TRACED_MAX];
    struct wtri_chain_option switch_chain;
    bool has_switches;
};

/* These return 0, or -EINVAL with the message set. wtri_sample_syntax_parse accepts any name. */
int wtri_sample_syntax_parse(struct wtri_str text, struct wtri_sample_syntax *out);
int wtri_perf_options_add_sampled(struct wtri_perf_options *sources, struct wtri_str list);
int wtri_perf_options_add_traced(struct wtri_perf_options *sources, struct wtri_str list);

bool wtri_perf_options_are_empty(const struct wtri_perf_options *sources);
bool wtri_perf_options_equal(const struct wtri_perf_options *a, const struct wtri_perf_options *b);

/* Returns "", ":p" and so on. */
const char *wtri_precise_suffix(unsigned precise);

/* Prints them as options, each after a comma. */
void wtri_perf_options_print(const struct wtri_perf_options *sources, struct wtri_text *out);

#endif
