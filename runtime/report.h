/* Error messages. With only %s and integer conversions, as used here, they are signal-safe. */
#ifndef WTRI_REPORT_H
#define WTRI_REPORT_H

#include "core/text.h"

enum {
    WTRI_MESSAGE_SIZE = 512
};

/* Sets what wtr_error_message gives on this thread, and returns `error`. */
int wtri_fail(int error, const char *format, ...) WTRI_PRINTF(2, 3);

/* One line on the host's standard error, for a failure that no caller can be told of. */
void wtri_report(const char *format, ...) WTRI_PRINTF(1, 2);

/* Writes to the host's standard error, also from a thread with its own descriptor table. */
void wtri_write_stderr(const char *bytes, size_t size);

/* strerror without locks or translation. `error` is negative. */
const char *wtri_strerror(int error);

#endif
