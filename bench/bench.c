/* bench WRAPTRACE-COMMAND SCRATCH-DIRECTORY */
#include "bench.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wraptrace/wraptrace.h>

enum {
    FILE_RECORDS = 21000000
};

static char trace[4096], rings[4096];

static void configure(const char *name, const char *value)
{
    char options[4200];
    (void)snprintf(options, sizeof options, "%s={%s}", name, value);
    if (wtr_configure(options) != 0)
        die(options, wtr_error_message());
}

static void in_memory(void)
{
    bench_records("");
    bench_embedding();
    bench_threads();
}

static void persistent(void)
{
    configure("persist", rings);
    bench_records(", persist=");
}

/* Other tracepoints have triggers and further destinations; the measured ones must not notice. */
static void beside_triggers(void)
{
    configure("trigger", "tpnid{bench.rare,backtrace},slow{bench.rare,1s,snap}");
    configure("count", "bench.rare");
    configure("exception", "bench.rare");
    {
        WTR_SCOPE(bench, rare, "");
    }
    bench_records(", triggers");
}

static void to_subscriber(void)
{
    configure("wait", "forever");
    bench_subscriber();
}

static void to_file(void)
{
    configure("wait", "forever");
    bench_output(trace, FILE_RECORDS);
}

/* A process each, since some options are for start-up only. */
static void run_apart(void (*part)(void))
{
    (void)fflush(stdout);
    const pid_t pid = fork();
    if (pid == 0) {
        part();
        exit(0);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
        die("a part", "it failed");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die("usage", "bench WRAPTRACE-COMMAND SCRATCH-DIRECTORY");
    (void)snprintf(trace, sizeof trace, "%s/bench.wtr", argv[2]);
    (void)snprintf(rings, sizeof rings, "%s/rings.wtr", argv[2]);
    Dl_info library;
    if (dladdr(dlsym(RTLD_NEXT, "wtr_flush"), &library))
        printf("%s\nMedians; in brackets the quartiles of the ratio.\n\n", library.dli_fname);
    run_apart(in_memory);
    run_apart(persistent);
    run_apart(beside_triggers);
    run_apart(to_subscriber);
    run_apart(to_file);
    bench_reading(argv[1], trace, FILE_RECORDS);
    bench_slicing(argv[1], trace);
    bench_omr(argv[1], argv[2]);
    unlink(trace);
    unlink(rings);
    return 0;
}
