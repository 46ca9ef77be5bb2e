/* What `snap` and `top` say of a process whose rings they cannot read. */
#ifndef WTRI_CLI_SNAP_H
#define WTRI_CLI_SNAP_H

#include "cli/cli.h"

/* `error` is one of wtr/process.h, or -ENOPKG if the process lacks the library. */
enum status complain_of_process(unsigned pid, int error);

#endif
