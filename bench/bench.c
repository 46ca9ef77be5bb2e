/* bench WRAPTRACE-COMMAND SCRATCH-DIRECTORY [PART...] */
#include "bench.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>
#include <wraptrace/wraptrace.h>

enum {
    FILE_RECORDS = 21000000
};

static const char *command, *scratch, *programs;
static char trace[4096];

static void in_memory(void)
{
    bench_records("");
    bench_embedding();
    bench_threads();
}

static void persistent(void)
{
    configure("persist={%s}", trace);
    bench_records(", persist=");
}

/* Other tracepoints have triggers and further destinations; the measured ones must not notice. */
static void beside_triggers(void)
{
    configure("trigger={tpnid{bench.rare,backtrace},slow{bench.rare,1s,snap}},count=bench.rare,"
              "exception=bench.rare");
    {
        WTR_SCOPE(bench, rare, "");
    }
    bench_records(", triggers");
}

/* Where sysfs names no clocksource, the engine does not trust the TSC. It looks when it is loaded.
 */
static void monotonic(void)
{
    const char *const clocksources = "/sys/devices/system/clocksource/clocksource0";
    if (access("/sys/devices/system/clocksource/clocksource0/current_clocksource", F_OK) != 0) {
        bench_monotonic();
        return;
    }
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
        mount("/proc/sys/fs", clocksources, NULL, MS_BIND, NULL) == 0)
        execl("/proc/self/exe", "bench", command, scratch, "monotonic", NULL);
    die("hiding the clocksource", strerror(errno));
}

static void to_file(void)
{
    bench_output(trace, FILE_RECORDS);
}

static void compressing(void)
{
    bench_compress(trace);
}

static void reading(void)
{
    run_apart(to_file);
    bench_reading(command, trace, FILE_RECORDS);
}

static void slicing(void)
{
    run_apart(to_file);
    bench_slicing(command, trace);
}

static void spans(void)
{
    bench_spans(command, trace);
}

static void top(void)
{
    bench_top(command, trace);
}

static void omr(void)
{
    bench_omr(command, scratch);
}

static void scaling(void)
{
    bench_scaling(command, trace);
}

static void idle(void)
{
    bench_idle(trace);
}

static void start(void)
{
    bench_start(programs);
}

static const struct part {
    const char *name;
    void (*run)(void);
} parts[] = {
    {"memory", in_memory},
    {"persist", persistent},
    {"monotonic", monotonic},
    {"triggers", beside_triggers},
    {"subscriber", bench_subscriber},
    {"top", top},
    {"compress", compressing},
    {"reading", reading},
    {"slicing", slicing},
    {"spans", spans},
    {"omr", omr},
    {"scaling", scaling},
    {"idle", idle},
    {"start", start},
};

static void run_part(const struct part *part)
{
    run_apart(part->run);
    unlink(trace);
}

static const struct part *find_part(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcmp(parts[i].name, name) == 0)
            return &parts[i];
    (void)fprintf(stderr, "bench: there is no part '%s', only", name);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        (void)fprintf(stderr, " %s", parts[i].name);
    (void)fprintf(stderr, "\n");
    exit(2);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        die("usage", "bench WRAPTRACE-COMMAND SCRATCH-DIRECTORY [PART...]");
    programs = dirname(argv[0]);
    command = argv[1];
    scratch = argv[2];
    (void)snprintf(trace, sizeof trace, "%s/bench.wtr", scratch);
    Dl_info library;
    if (dladdr(dlsym(RTLD_NEXT, "wtr_flush"), &library))
        printf("%s\nMedians; in brackets the quartiles of the ratio.\n\n", library.dli_fname);
    for (size_t i = 0; argc == 3 && i < COUNT_OF(parts); i++)
        run_part(&parts[i]);
    for (int i = 3; i < argc; i++)
        run_part(find_part(argv[i]));
    return 0;
}
