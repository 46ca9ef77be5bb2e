#include "common/util/escape.h"

/* The size of the well-formed character at `bytes`, or 0. */
static size_t character_size(const uint8_t *bytes, size_t left)
{
    const uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    const size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || size > left)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and all above U+10FFFF. */
    const uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return size;
}

size_t wtri_valid_utf8_size(const void *bytes, size_t size)
{
    size_t at = 0;
    for (size_t step = 1; at < size && step > 0; at += step)
        step = character_size((const uint8_t *)bytes + at, size - at);
    return at;
}

static void put_control(struct wtri_text *out, uint8_t byte, const char *prefix)
{
    if (byte == '\n' || byte == '\r' || byte == '\t') {
        wtri_text_string(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
    } else {
        wtri_text_string(out, prefix);
        wtri_text_hex(out, &byte, 1);
    }
}

void wtri_escape_line(struct wtri_text *out, const void *bytes, size_t size)
{
    const uint8_t *const end = (const uint8_t *)bytes + size;
    for (const uint8_t *at = bytes; at < end;) {
        const size_t step = character_size(at, (size_t)(end - at));
        const bool is_c1 =
            step == 2 && at[0] == 0xC2 && at[1] < 0xA0; /* terminals obey these too */
        if (step == 0 || is_c1 || *at < ' ' || *at == 0x7F) {
            put_control(out, *at++, "\\x");
        } else {
            wtri_text_add(out, at, step);
            at += step;
        }
    }
}

void wtri_escape_cut(char *out, size_t capacity, const void *bytes, size_t size)
{
    static const char more[] = "...";
    struct wtri_text text = {out, 0, capacity};
    wtri_escape_line(&text, bytes, wtri_min(size, capacity));
    if (wtri_text_end(&text) >= capacity)
        memcpy(out + wtri_utf8_prefix(out, capacity - sizeof more).left, more, sizeof more);
}

void wtri_escape_json(struct wtri_text *out, const void *bytes, size_t size)
{
    const uint8_t *const end = (const uint8_t *)bytes + size;
    const uint8_t *plain = bytes;
    wtri_text_char(out, '"');
    for (const uint8_t *at = bytes; at < end;) {
        const size_t step = character_size(at, (size_t)(end - at));
        if (step > 0 && *at >= ' ' && *at != '"' && *at != '\\' && *at != 0x7F) {
            at += step;
            continue;
        }
        wtri_text_add(out, plain, (size_t)(at - plain));
        if (step == 0)
            wtri_text_string(out, "\xEF\xBF\xBD");
        else if (*at == '"' || *at == '\\')
            wtri_text_string(out, *at == '"' ? "\\\"" : "\\\\");
        else
            put_control(out, *at, "\\u00");
        plain = ++at;
    }
    wtri_text_add(out, plain, (size_t)(end - plain));
    wtri_text_char(out, '"');
}
