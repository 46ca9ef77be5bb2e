/* A report's data as one JSON object. page/data.d.ts describes it; it is no public format. */
#ifndef WTRI_REPORT_DATA_H
#define WTRI_REPORT_DATA_H

#include "report/data_writer.h"
#include "report/overview.h"

/* What the command knows, and the inputs do not say. */
struct wtri_invocation {
    const char *const *inputs;
    size_t input_count;
    const char *dat, *sysroot;          /* the flags that reading the inputs again takes, or NULL */
    const char *since, *until, *thread; /* the filters as they were given, or NULL */
    struct wtri_cursor messages;        /* that reading gave, each with a NUL */
    bool is_damaged;
};

/* The writer's `size` stays within `limit`, which must be at least 8,000,000. */
void wtri_data_write(struct wtri_data_writer *writer, const struct wtri_overview *overview,
                     const struct wtri_invocation *invocation, size_t limit);

/* span_data.c: the lists `spans`, `details` and `instances`, as the last of the object. */
void wtri_data_write_spans(struct wtri_data_writer *writer, const struct wtri_overview *overview,
                           size_t limit);

#endif
