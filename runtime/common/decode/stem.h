/*
 * OMR defines entries and exits apart, and only their symbols relate them: Trc_find_Entry is ended
 * by Trc_find_Exit, but also by Trc_find_NoMemory. The part that they share is the stem.
 */
#ifndef WTRI_STEM_H
#define WTRI_STEM_H

#include <stddef.h>

/* The size of what precedes "entry", or else a last word such as "entered" or "start". */
size_t wtri_entry_stem(const char *entry);

/* The size of what precedes "exit", or 0 if the symbol has no such word. */
size_t wtri_exit_stem(const char *exit);

/*
 * If the exit begins with the entry's whole symbol or else its stem, and that has more than
 * `longest` bytes, returns its size. Otherwise returns `longest`.
 */
size_t wtri_longer_stem(const char *exit, const char *entry, size_t longest);

#endif
