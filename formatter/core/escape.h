/* Keeps recorded bytes from breaking the line or the JSON string that they stand in. */
#ifndef WTRI_ESCAPE_H
#define WTRI_ESCAPE_H

#include "core/text.h"

bool wtri_is_utf8(const void *bytes, size_t size);

/* Whether wtri_escape_line would surely copy the bytes as they are. */
bool wtri_is_printable_ascii(const void *bytes, size_t size);

/* Control characters become \n, \r, \t or \xNN, and so do bytes that are not UTF-8. */
void wtri_escape_line(struct wtri_text *out, const void *bytes, size_t size);

/* A quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void wtri_escape_json(struct wtri_text *out, const void *bytes, size_t size);

#endif
