/* What the command needs of a reader beyond <wraptrace/reader.h>. */
#ifndef WTRI_READER_H
#define WTRI_READER_H

#include "input/input.h"
#include <wraptrace/reader.h>

/* As wtr_reader_open, oldest first, but starting `count` records before the end. */
int wtri_reader_open_tail(const char *const *paths, size_t path_count,
                          const wtr_reader_options *options, uint64_t count, wtr_reader **out);

/* Of the record given last. It stays at its address, as tracepoints do, until the reader closes. */
const struct wtri_origin *wtri_reader_origin(const wtr_reader *reader);

/* How many origins the records can have. Consecutive generations of a trace are one. */
size_t wtri_reader_origin_count(const wtr_reader *reader);

/* The tracepoints of one input: all of them if the reader runs newest first. */
const struct wtri_catalog *wtri_reader_catalog(const wtr_reader *reader, size_t input);

#endif
