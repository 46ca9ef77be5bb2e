/* A tracefs format, then after a NUL a filter for it, and after another a record of it. */
#include "fuzz/fuzz.h"

#include "common/format/perf_records.h"
#include "perf/tracefs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct wtri_thread thread;
    struct wtri_cursor rest = wtri_cursor_over(data, size);
    struct wtri_kernel_option traced = {.label = "a:b"};
    struct wtri_template none = {0};
    const char *const start = wtri_take_string(&rest);
    const char *const filter = wtri_take_string(&rest);
    char *const text = copy_of((const uint8_t *)start, wtri_event_format_fit(start));
    memcpy(traced.filter, filter, strnlen(filter, sizeof traced.filter - 1));
    wtri_filter_check(&traced, text);

    const struct wtri_definition definition = wtri_kernel_definition("a", "a:b", text, size % 2);
    struct wtri_tracepoint *const tracepoint =
        wtri_tracepoint_compile(&definition, &none, &wtri_libc_allocator);
    for (size_t i = 0; tracepoint && i < wtri_arg_count(tracepoint); i++)
        for (size_t other = 0; other < i; other++)
            MUST(strcmp(wtri_arg_name(tracepoint, i), wtri_arg_name(tracepoint, other)) != 0);
    if (tracepoint)
        exercise_record(&(wtr_record){tracepoint, &thread, rest.at, .args_size = rest.left}, NULL);
    free(tracepoint);
    free(text);
    return 0;
}
