/* The same text as a condition, a time and a list of threads, tried on one record. */
#include "fuzz/fuzz.h"

#include "input/slice.h"

static const struct wtri_tracepoint *tracepoint(void)
{
    static const struct wtri_definition definition = {.arg_count = 4,
                                                      .component = "a",
                                                      .name = "b",
                                                      .groups = "",
                                                      .format = "%d %c %g %s",
                                                      .file = "",
                                                      .arg_names = {"i", "c", "d", "s"}};
    static const struct wtri_tracepoint *compiled;
    struct wtri_template parsed;
    if (!compiled && !wtri_template_parse(definition.format, &parsed))
        compiled = wtri_tracepoint_compile(&definition, &parsed, &wtri_libc_allocator);
    return compiled;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t args[] = "\1\0\0\0A\0\0\0\0\0\0\0\0\0\xF8\x3F\3a\0b";
    static const struct wtri_thread thread = {.stream = 1, .tid = 7, .name = "main"};
    const wtr_record record = {
        .tracepoint = tracepoint(), .thread = &thread, .args = args, .args_size = sizeof args - 1};
    char *const text = copy_of(data, size);
    const wtr_reader_options uses[] = {{.where = text}, {.since = text}, {.thread = text}};
    for (size_t i = 0; i < WTRI_COUNT(uses); i++) {
        struct wtri_slice *slice;
        if (wtri_slice_open(&uses[i], &slice) != 0)
            continue;
        wtri_slice_set_ends(slice, size % 2 ? INT64_MIN : 0, size % 3 ? INT64_MAX : 0);
        wtri_slice_has(slice, &record);
        wtri_slice_close(slice);
    }
    free(text);
    return 0;
}
