/* The key/value pairs that a viewer shows with an event. Keys that the export adds have an '@'. */
#ifndef WTRI_FIELDS_H
#define WTRI_FIELDS_H

#include "export/viewer.h"

struct wtri_fields {
    size_t count;
    /*
     * Room for a kernel event's fields, or a template's with a media type each; plus five '@'
     * keys.
     */
    struct wtri_field items[WTRI_FIELDS_MAX + 5];
};

/*
 * Adds the record's arguments and text. If the record is an exit, `entry` is the tracepoint of its
 * entry; otherwise NULL. The fields point into the record and into the writer's scratch buffer.
 */
void wtri_fields_add_record(struct wtri_fields *fields, const wtr_record *record,
                            const struct wtri_tracepoint *entry, struct wtri_bufwriter *writer);

/* Adds only the arguments that can be plotted. */
void wtri_fields_add_quantities(struct wtri_fields *fields, const wtr_record *record);

void wtri_fields_add_string(struct wtri_fields *fields, const char *name, const char *suffix,
                            const char *string);
void wtri_fields_add_count(struct wtri_fields *fields, const char *name, uint64_t count);

#endif
