/* Stands in for libFuzzer: runs the target once on each file. */
#include "fuzz/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t bytes[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *const file = fopen(argv[i], "rb");
        MUST(file);
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        char *const exact = copy_of(bytes, size);
        (void)fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)exact, size);
        free(exact);
        MUST(fclose(file) == 0);
    }
    return argc > 1 ? 0 : 1;
}
