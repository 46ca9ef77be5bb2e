/* Ring files, and core files around them. Neither has checksums to get past. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_input(data, size);
    return 0;
}
