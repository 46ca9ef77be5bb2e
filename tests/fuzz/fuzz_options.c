/*
 * Option strings, properties files and control requests. They are parsed and matched, and never
 * applied.
 */
#include "fuzz/fuzz.h"

#include "control/server.h"
#include "trigger/actions.h"

#include <wraptrace/wraptrace.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct wtri_definition definition = {
        .component = "shop", .name = "sold", .groups = "io,slow", .level = 2, .number = 3};
    static struct wtri_options options;
    char *const text = copy_of(data, size);
    wtri_options_reset(&options);
    wtri_actions_list(&options.requests.actions);
    options.requests.is_in_file = true; /* which refuses `properties=`, so that no file is opened */
    options.requests.is_early = size % 2;
    if (wtri_options_parse(&options, text) == 0) {
        char printed[256];
        wtri_rules_match(&options, &definition);
        wtri_triggers_match(&options, &definition);
        wtri_options_print(&options, &(struct wtri_text){printed, 0, sizeof printed});
    } else {
        MUST(*wtr_error_message());
    }
    const char *argument;
    if (wtri_server_split((const char *)data, size, &argument))
        MUST(argument + strlen(argument) < (const char *)data + size);
    wtri_options_reset(&options);
    wtri_actions_list(&options.requests.actions);
    options.requests.is_in_file = true;
    options.requests.is_early = size % 2;
    if (wtri_properties_parse_text(&options, text) == 0)
        wtri_rules_match(&options, &definition);
    free(text);
    return 0;
}
