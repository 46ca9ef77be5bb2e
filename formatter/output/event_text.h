/* What a line says of a sample or a kernel event, beyond what the record alone can. */
#ifndef WTRI_EVENT_TEXT_H
#define WTRI_EVENT_TEXT_H

#include "output/printer.h"

/* In place of wtri_record_render: with a sample's functions, or in the kernel's style. */
void wtri_event_render(const struct wtri_printer *printer, const wtr_record *record,
                       struct wtri_text *out);

/* The further keys of its JSON object, each after a comma. */
void wtri_event_put_keys(const struct wtri_printer *printer, const wtr_record *record,
                         struct wtri_text *out);

#endif
