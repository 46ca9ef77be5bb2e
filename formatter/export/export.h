/* An exporter writes records in another tool's format. Each is a file, and a row in export.c. */
#ifndef WTRI_EXPORT_H
#define WTRI_EXPORT_H

#include "common/spans/spans.h"
#include "reader/reader.h"

/* The functions return 0 or a negative errno. */
struct wtri_exporter {
    const char *name;
    bool is_binary;
    bool fills_directory; /* if true, `fd` is an empty directory; otherwise it may be a pipe */

    /* The records will be those of `reader`, oldest first. */
    int (*open)(const wtr_reader *reader, int fd, void **state);

    /* It has one of these. Steps come from a query with foresight, so filters keep spans whole. */
    wtr_record_fn add;
    wtri_step_fn step;

    /* Writes what is left and frees the state. It is called after a failure too. */
    int (*close)(void *state);

    bool needs_catalogs; /* they are made whole before it is opened */

    /* Optional: in place of `add` if the reader gives only a slice. */
    wtr_record_fn add_of_slice;
};

extern const struct wtri_exporter wtri_export_perfetto, wtri_export_chrome, wtri_export_folded,
    wtri_export_ctf, wtri_export_ctf2, wtri_export_csv, wtri_export_wtr;

/* All exporters, and then NULL. */
extern const struct wtri_exporter *const wtri_exporters[];

#endif
