/* Message files (.dat): the template of each tracepoint, by module and number. */
#ifndef WTRI_OMR_DAT_H
#define WTRI_OMR_DAT_H

#include "input/source.h"

struct wtri_message {
    const char *module, *symbol;
    const char *text; /* without the two marks before it */
    uint32_t number;
    uint8_t type, level;
};

/* All zeros is the empty one. */
struct wtri_messages {
    struct wtri_buffer items; /* in the order of the files, so that the first one wins */
    struct wtri_buffer texts; /* pointers to the files' contents */
};

static inline size_t wtri_messages_count(const struct wtri_messages *messages)
{
    return messages->items.size / sizeof(struct wtri_message);
}

static inline const struct wtri_message *wtri_messages_at(const struct wtri_messages *messages,
                                                          size_t index)
{
    return (const struct wtri_message *)messages->items.bytes + index;
}

/*
 * Reads the files in `list`, which commas separate. Without a list it reads those beside `trace`,
 * if that is given, and those in $JAVA_HOME. What cannot be read is a notice. False for no memory.
 */
bool wtri_messages_load(struct wtri_messages *messages, const char *list, const char *trace,
                        struct wtri_notices *notices);

void wtri_messages_free(struct wtri_messages *messages);

#endif
