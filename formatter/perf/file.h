/*
 * The metadata of a perf.data file: its events, their formats and names, build ids and the clock. A
 * file has these in sections around its data. A pipe, and Android's simpleperf, have them as
 * records within it. The reference is tools/perf/Documentation/perf.data-file-format.txt in Linux.
 */
#ifndef WTRI_PERF_FILE_H
#define WTRI_PERF_FILE_H

#include "common/decode/record.h"
#include "common/format/perf_event.h"
#include "common/util/hash_table.h"
#include "input/source.h"

#include <errno.h>

#define WTRI_PERF_MAGIC "PERFILE2"
#define WTRI_PERF_SWAPPED_MAGIC "2ELIFREP"
#define WTRI_PERF_OLD_MAGIC "PERFFILE" /* version 1, whose layout is the same */

/* The record types that perf and simpleperf add to the kernel's. */
enum {
    WTRI_PERF_FIRST_TOOL_TYPE = 64,
    WTRI_PERF_TRACING_DATA = 66, /* perf puts the data after the record, simpleperf into it */
    WTRI_PERF_FINISHED_ROUND = 68,
    WTRI_PERF_AUXTRACE = 71, /* the data follows the record */
    WTRI_PERF_COMPRESSED = 81,
    WTRI_PERF_COMPRESSED2 = 83, /* padded, so it gives the data's size */
    WTRI_PERF_FIRST_SIMPLEPERF_TYPE = 32768
};

struct wtri_perf_attr {
    struct wtri_perf_layout shape;
    uint32_t type;
    uint64_t config;
    uint64_t period;         /* for samples that have none of their own */
    char name[128];          /* empty if the file gives none */
    uint64_t branch_type;    /* PERF_SAMPLE_BRANCH_* */
    uint64_t user_registers; /* a bit for each that a sample has */
    bool is_inherited;       /* so each thread has a counter of its own */
    bool is_member;          /* its samples are made from those of its group's leader */
    bool has_chain;
    const struct wtri_tracepoint *tracepoint;
};

/* The owner sets `source`; the rest starts as zeros. */
struct wtri_perf_file {
    struct wtri_source *source;
    uint64_t start, end; /* of the data */
    bool is_unfinished;  /* perf did not get to write the data's size into the header */
    bool is_directory;   /* more data is in files beside this one */
    uint16_t machine;
    bool is_monotonic, knows_wall;
    bool has_stack_copies;  /* --call-graph dwarf */
    bool is_of_this_kernel; /* by its release */
    uint64_t wall_offset;   /* from its clock to wall time */

    struct wtri_buffer attrs;
    struct wtri_table ids;       /* from an event's id to the index of its attributes */
    struct wtri_table formats;   /* by tracepoint id: system, label and text, each with a NUL */
    struct wtri_table build_ids; /* by path: a byte of size, then the id */
    struct wtri_buffer split;    /* the parts so far of a long record of simpleperf */
    char *event_list;            /* simpleperf's, or NULL */

    struct wtri_catalog catalog; /* a meaning is its own id; the events' ids follow */
};

static inline int wtri_perf_no_memory(const struct wtri_perf_file *file)
{
    return wtri_source_errno(file->source, -ENOMEM);
}

static inline struct wtri_perf_attr *wtri_perf_attr_at(const struct wtri_perf_file *file,
                                                       uint64_t index)
{
    return index < file->attrs.size / sizeof(struct wtri_perf_attr)
               ? (struct wtri_perf_attr *)file->attrs.bytes + index
               : NULL;
}

/* Those that return an int return 0, or a negative errno with the message set. */

/* file.c */

int wtri_perf_file_open(struct wtri_perf_file *file);

/*
 * Handles a record of a tool's own type, with any data that follows it. For a malformed record it
 * returns -EBADMSG and sets no message.
 */
int wtri_perf_file_handle(struct wtri_perf_file *file, struct wtri_cursor record);

/* Decodes one of the kernel's records. Returns its event's attributes, or NULL if malformed. */
const struct wtri_perf_attr *wtri_perf_file_decode(const struct wtri_perf_file *file,
                                                   struct wtri_cursor record,
                                                   struct wtri_perf_event *out);

/* The attributes of the event with this id, or NULL. */
struct wtri_perf_attr *wtri_perf_find_attr(const struct wtri_perf_file *file, uint64_t id);

/* A mapping's own build id, or else the one that the file lists for its path. It may be empty. */
struct wtri_cursor wtri_perf_build_id(const struct wtri_perf_file *file, struct wtri_cursor path,
                                      struct wtri_cursor own);

void wtri_perf_report_damage(const struct wtri_source *source, const char *what, uint64_t offset,
                             uint64_t size);

void wtri_perf_file_free(struct wtri_perf_file *file);

/* definitions.c */

/*
 * Keeps the tracefs formats in perf's tracing data. If that is malformed, it returns -EBADMSG and
 * sets no message.
 */
int wtri_perf_parse_formats(struct wtri_perf_file *file, struct wtri_cursor tracing_data);

/* Gives each event its tracepoint. Call it after all records have been seen. */
int wtri_perf_define_events(struct wtri_perf_file *file);

int wtri_perf_define_meaning(struct wtri_perf_file *file, enum wtri_meaning meaning);

#endif
