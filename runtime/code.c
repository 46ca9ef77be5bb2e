/* Code events. A wtr_code is the point of code_load, and the other three follow by `sibling`. */
#include "code_log.h"
#include "configure.h"
#include "hit.h"

#include <errno.h>
#include <wraptrace/embed.h>

/* Readers know these by group and name, so they are a file format. */
static const struct {
    const char *name, *format;
} events[] = {
    [WTR_CODE_LOAD] = {"code_load", "address=%p size=%zu name=%s bytes=%*ph"},
    [WTR_CODE_MOVE] = {"code_move", "from=%p to=%p size=%zu"},
    [WTR_CODE_UNLOAD] = {"code_unload", "address=%p"},
    [WTR_CODE_RUN] = {"code_run", "address=%p size=%zu"},
};

enum wtri_code_role wtri_code_role_of(const struct wtri_definition *definition)
{
    for (unsigned event = WTR_CODE_LOAD; event <= WTR_CODE_UNLOAD; event++)
        if (strcmp(definition->groups, "code") == 0 &&
            strcmp(definition->name, events[event].name) == 0 &&
            strcmp(definition->format, events[event].format) == 0)
            return WTRI_CODE_LOAD + event;
    return WTRI_CODE_NONE;
}

int wtr_code_register(const char *component, uint32_t level, wtr_code **out)
{
    wtr_tracepoint *points[WTRI_COUNT(events)];
    for (size_t i = 0; i < WTRI_COUNT(events); i++) {
        const wtr_definition definition = {.size = sizeof definition,
                                           .component = component,
                                           .name = events[i].name,
                                           .format = events[i].format,
                                           .groups = "code",
                                           .level = level};
        const int error = wtr_tracepoint_register(&definition, out ? &points[i] : NULL);
        if (error || !out)
            return error;
        if (i > 0)
            WTRI_SET(((struct wtri_point *)points[i - 1])->sibling, (struct wtri_point *)points[i]);
    }
    *out = (wtr_code *)points[0];
    return 0;
}

wtr_tracepoint *wtr_code_tracepoint(wtr_code *code, wtr_code_event event)
{
    struct wtri_point *point = (struct wtri_point *)code;
    for (unsigned steps = event; point && steps > 0; steps--)
        point = WTRI_GET(point->sibling);
    return (wtr_tracepoint *)point;
}

/* The first word is the address whose code changes. */
static void change(wtr_code *code, wtr_code_event event, const uint64_t *words)
{
    struct wtri_point *const point = (struct wtri_point *)wtr_code_tracepoint(code, event);
    const bool is_logged = (WTRI_GET(point->destinations) &
                            (WTRI_TO_MAXIMAL | WTRI_TO_EXCEPTION)) == WTRI_TO_MAXIMAL &&
                           !WTRI_GET(wtri_limits.suspended) && wtri_thread_is_tracing();
    const int saved_errno = errno;
    if (!is_logged)
        wtri_code_log_forget(words[0]);
    errno = saved_errno;
    if (wtri_point_is_on(point))
        wtri_hit(point, words);
}

void wtr_code_load(wtr_code *code, uint64_t address, size_t size, const char *name,
                   const void *bytes)
{
    change(code, WTR_CODE_LOAD,
           (const uint64_t[]){address, size, (uintptr_t)name, size, (uintptr_t)bytes});
}

void wtr_code_move(wtr_code *code, uint64_t from, uint64_t to, size_t size)
{
    change(code, WTR_CODE_MOVE, (const uint64_t[]){from, to, size});
}

void wtr_code_unload(wtr_code *code, uint64_t address)
{
    change(code, WTR_CODE_UNLOAD, &address);
}

void wtr_code_run(wtr_thread *thread, wtr_code *code, uint64_t address, size_t size)
{
    const wtr_value values[] = {{.u = address}, {.u = size}};
    wtr_emit_values(thread, wtr_code_tracepoint(code, WTR_CODE_RUN), values, WTRI_COUNT(values));
}
