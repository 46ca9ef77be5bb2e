/* Prints on several cores. The output is the same as from one. */
#ifndef WTRI_PARALLEL_H
#define WTRI_PARALLEL_H

#include "output/printer.h"

/* Gives records in a row, valid until the next call, and returns how many. */
typedef size_t (*wtri_next_fn)(const wtr_record **records, void *user);

/* Prints until `next` gives none or the outlet fails. Returns 0 or the outlet's error. */
int wtri_print_all(struct wtri_printer *printer, wtri_next_fn next, void *user);

#endif
