/* Puts a report's data into the page, which the build has joined from the files in page/. */
#ifndef WTRI_REPORT_PAGE_H
#define WTRI_REPORT_PAGE_H

#include "report/data.h"

/* Writes less than 10,000,000 bytes. Returns 0 or a negative errno. */
int wtri_page_write(int fd, const struct wtri_overview *overview,
                    const struct wtri_invocation *invocation);

#endif
