/* Prints on several cores. The output is the same as from one. */
#ifndef WTRI_PARALLEL_H
#define WTRI_PARALLEL_H

#include "output/printer.h"

/* Gives a record that is valid until the next call, or NULL. Any thread calls it, one at a time. */
typedef const wtr_record *(*wtri_next_fn)(void *user);

/* Prints until `next` gives NULL or the outlet fails. Returns 0 or the outlet's error. */
int wtri_print_all(struct wtri_printer *printer, wtri_next_fn next, void *user);

#endif
