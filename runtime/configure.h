/* Puts options into force, from $WRAPTRACE and from wtr_configure. */
#ifndef WTRI_CONFIGURE_H
#define WTRI_CONFIGURE_H

#include "options.h"

/* The options in force. Hold either of the process's locks while using them. */
const struct wtri_options *wtri_options(void);

/* Copies of the options that writers read without a lock. */
struct wtri_limits {
    _Atomic uint64_t wait;
    _Atomic uint64_t max_record;
    _Atomic uint32_t short_record; /* the longest that needs neither a long trailer nor a cut */
};

extern __attribute__((visibility("hidden"))) struct wtri_limits wtri_limits;

/* The half of start-up that may run anywhere, even inside malloc. The lock is held. */
void wtri_configure_read_environment(void);

/* The other half, from the library's constructor: files, threads and signal handlers. */
void wtri_configure_start(void);

#endif
