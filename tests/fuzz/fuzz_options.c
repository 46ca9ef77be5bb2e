/* Option strings, and the specs in them. They are parsed and matched, and never applied. */
#include "fuzz/fuzz.h"

#include "options.h"

#include <wraptrace/wraptrace.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct wtri_definition definition = {
        .component = "shop", .name = "sold", .groups = "io,slow", .level = 2, .number = 3};
    static struct wtri_options options;
    char *const text = copy_of(data, size);
    wtri_options_reset(&options);
    if (wtri_options_parse(&options, text) == 0)
        wtri_options_destinations(&options, &definition);
    else
        MUST(*wtr_error_message());
    free(text);
    return 0;
}
