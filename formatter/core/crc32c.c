#include "core/crc32c.h"

#define STEP(c) (((c) >> 1) ^ (((c)&1U) ? 0x82F63B78U : 0U))
#define NIBBLE(n) STEP(STEP(STEP(STEP(n##U))))

uint32_t wtri_crc32c_portable(const void *bytes, size_t size)
{
    /* Half a byte at a time: the table is a constant, so there is nothing to initialise. */
    static const uint32_t table[16] = {
        NIBBLE(0),  NIBBLE(1),  NIBBLE(2),  NIBBLE(3),  NIBBLE(4),  NIBBLE(5),
        NIBBLE(6),  NIBBLE(7),  NIBBLE(8),  NIBBLE(9),  NIBBLE(10), NIBBLE(11),
        NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15),
    };
    const uint8_t *const at = bytes;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= at[i];
        crc = (crc >> 4) ^ table[crc & 15];
        crc = (crc >> 4) ^ table[crc & 15];
    }
    return ~crc;
}

#if defined(__x86_64__)

__attribute__((target("sse4.2"))) static uint32_t crc32c_sse42(const uint8_t *at, size_t size)
{
    uint64_t crc = UINT32_MAX;
    for (; size >= 8; at += 8, size -= 8)
        crc = __builtin_ia32_crc32di(crc, wtri_load(at, 8));
    for (; size > 0; at++, size--)
        crc = __builtin_ia32_crc32qi((uint32_t)crc, *at);
    return ~(uint32_t)crc;
}

uint32_t wtri_crc32c(const void *bytes, size_t size)
{
    /* Before the compiler's runtime has probed the CPU this is false, which is only slower. */
    if (__builtin_cpu_supports("sse4.2"))
        return crc32c_sse42(bytes, size);
    return wtri_crc32c_portable(bytes, size);
}

#else

uint32_t wtri_crc32c(const void *bytes, size_t size)
{
    return wtri_crc32c_portable(bytes, size);
}

#endif
