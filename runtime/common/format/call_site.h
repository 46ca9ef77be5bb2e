/* Tells a return address from other words, for the unwinders that have had to guess at one. */
#ifndef WTRI_CALL_SITE_H
#define WTRI_CALL_SITE_H

#include "common/util/bytes.h"

#include <elf.h>

enum {
    WTRI_CALL_SIZE_MAX = 7 /* without prefixes */
};

/* Whether a call of x86-64 or AArch64 may end at `end`, after WTRI_CALL_SIZE_MAX readable bytes. */
static inline bool wtri_call_ends_at(uint16_t machine, const uint8_t *end)
{
    if (machine == EM_AARCH64) { /* bl, or blr with or without authentication */
        const uint64_t instruction = wtri_load(end - 4, 4);
        return instruction >> 26 == 0x25 || (instruction & 0xFEFFF000) == 0xD63F0000;
    }
    /* A call is E8 and 4 bytes, or FF, a ModRM byte with 2 in its middle, and up to 5 more. */
    static const uint8_t lengths[] = {2, 3, 4, 6, 7};
    for (size_t i = 0; i < WTRI_COUNT(lengths); i++)
        if (end[-lengths[i]] == 0xFF && (end[1 - lengths[i]] & 0x38) == 0x10)
            return true;
    return end[-5] == 0xE8;
}

#endif
