/* Renders kernel events by their own print format, through libtraceevent. */
#ifndef WTRI_KERNEL_STYLE_H
#define WTRI_KERNEL_STYLE_H

#include "core/record.h"

struct wtri_kernel_style;

/* NULL for no memory. */
struct wtri_kernel_style *wtri_kernel_style_open(void);

/* Accepts NULL. */
void wtri_kernel_style_close(struct wtri_kernel_style *style);

/*
 * False, with nothing appended, if the record has no print format that can be used. Any thread. The
 * tracepoint must outlive the style.
 */
bool wtri_kernel_style_render(struct wtri_kernel_style *style, const wtr_record *record,
                              struct wtri_text *out);

#endif
