/* The options and their parser. Nothing here acts on them, allocates or locks. */
#ifndef WTRI_OPTIONS_H
#define WTRI_OPTIONS_H

#include "file.h"

/* Where a tracepoint's hits go. */
enum wtri_destination {
    WTRI_TO_MAXIMAL = 1,
    WTRI_TO_ALL = 0xFF
};

enum {
    WTRI_RULES_SIZE = 64 << 10
};

struct wtri_options {
    uint64_t buffer_size, ring_size; /* 0 unless given */
    uint64_t memory;
    uint64_t wait; /* nanoseconds, or WTRI_FOREVER */
    uint64_t max_record;
    bool keep;
    struct wtri_path output, persist, crash;

    /* The selections in the order given, kept for tracepoints that are loaded later. */
    size_t rules_size;
    char rules[WTRI_RULES_SIZE];
};

void wtri_options_reset(struct wtri_options *options);
void wtri_options_copy(struct wtri_options *to, const struct wtri_options *from);

/* Adds `text` to `options`. Returns 0, or -EINVAL with the message set and `options` spoiled. */
int wtri_options_parse(struct wtri_options *options, const char *text);

/* The sizes in force: one that was not given follows from the other. */
uint64_t wtri_options_buffer_size(const struct wtri_options *options);
uint64_t wtri_options_ring_size(const struct wtri_options *options);

/* The destinations that the rules give a tracepoint. */
unsigned wtri_options_destinations(const struct wtri_options *options,
                                   const struct wtri_definition *definition);

#endif
