/*
 * The outline of a VM: it defines its tracepoints while it runs, "compiles" a function, and runs
 * fibers that begin on one thread and end on another.
 *
 *     fibers output=fibers.wtr && wraptrace format fibers.wtr
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <wraptrace/embed.h>

enum {
    FIBERS = 3
};

static wtr_tracepoint *fiber_begins, *fiber_ends;

static void check(int error)
{
    if (error) {
        (void)fprintf(stderr, "fibers: %s\n", wtr_error_message());
        exit(1);
    }
}

static wtr_tracepoint *define(wtr_kind kind, const char *format)
{
    const wtr_definition definition = {.size = sizeof definition,
                                       .component = "vm",
                                       .name = "fiber",
                                       .format = format,
                                       .kind = kind,
                                       .level = 1,
                                       .task = "id"};
    wtr_tracepoint *tracepoint;
    check(wtr_tracepoint_register(&definition, &tracepoint));
    return tracepoint;
}

static void *finish_fibers(void *unused)
{
    wtr_thread *self;
    check(wtr_thread_attach(2, "carrier-2", &self));
    for (int id = 1; id <= FIBERS; id++)
        if (*wtr_tracepoint_flag(fiber_ends)) /* as generated code would, to skip the operands */
            wtr_emit_values(self, fiber_ends, (wtr_value[]){{.i = id}, {.d = id / 2.0}}, 2);
    check(wtr_thread_detach(self));
    return unused;
}

int main(int argc, char **argv)
{
    static const unsigned char half[] = {0xF2, 0x0F, 0x59, 0xC1, 0xC3}; /* mulsd; ret */
    wtr_thread *self;
    wtr_code *code;
    check(wtr_startup(&(wtr_config){sizeof(wtr_config), .options = argc > 1 ? argv[1] : ""}));
    check(wtr_thread_attach(1, "carrier-1", &self));
    check(wtr_code_register("vm", 1, &code));
    fiber_begins = define(WTR_KIND_ENTRY, "id=%d function=%s");
    fiber_ends = define(WTR_KIND_EXIT, "id=%d result=%g");

    wtr_code_load(code, (uintptr_t)half, sizeof half, "half", half);
    for (int id = 1; id <= FIBERS; id++)
        wtr_emit(self, fiber_begins, id, "half");
    pthread_t other;
    if (pthread_create(&other, NULL, finish_fibers, NULL) == 0)
        pthread_join(other, NULL);
    wtr_code_unload(code, (uintptr_t)half);
    check(wtr_shutdown());
    return 0;
}
