/* Prints finished statistics. docs/stats.md describes both forms. */
#ifndef WTRI_OUTPUT_STATS_H
#define WTRI_OUTPUT_STATS_H

#include "output/printer.h"
#include "spans/stats.h"

/* In the text, a source line with this share of an event gets a row under its function. */
#define WTRI_HOT_LINE_SHARE 0.02

struct wtri_stats_output {
    const struct wtri_stats *stats;
    struct wtri_printer printer; /* for its writer, which keeps any error, and its date cache */
};

void wtri_print_stats_text(struct wtri_stats_output *output);
void wtri_print_stats_json(struct wtri_stats_output *output);

/* Appends one part. It is called again with more room if the text did not fit. */
typedef void (*wtri_part_fn)(struct wtri_stats_output *output, const void *row,
                             struct wtri_text *out);

static inline void wtri_stats_part(struct wtri_stats_output *output, wtri_part_fn put,
                                   const void *row)
{
    struct wtri_text text;
    do {
        text = wtri_bufwriter_text(&output->printer.writer);
        put(output, row, &text);
    } while (!wtri_bufwriter_commit(&output->printer.writer, &text));
}

static inline void wtri_stats_string(struct wtri_stats_output *output, const char *string)
{
    wtri_bufwriter_write(&output->printer.writer, string, strlen(string));
}

#endif
