/*
 * What `wraptrace top` costs a writer. It runs on another core, and is stopped for one half of each
 * round. It reads every record of the slower writer, and only samples of the faster ones.
 */
#include "bench.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wraptrace/wraptrace.h>

enum {
    ROUNDS = 41,
    BATCH = 20000,
    REQUEST_STEPS = 1000
};

#define HALF_ROUND 200e6
#define SETTLING 100e6 /* for it to find its pace after a stop */

static const char *wraptrace, *tables;
static pid_t reader;

static inline void empty_scope(size_t i)
{
    WTR_SCOPE(bench, empty, "n=%zu", i);
}

static inline void request(size_t i)
{
    WTR_SCOPE(bench, request, "n=%zu", i);
    for (size_t step = 0; step < REQUEST_STEPS; step++) {
        i *= 3;
        OPAQUE(i);
    }
}

/* clang-format off */
static WORKLOAD(write_scopes, empty_scope(i))
static WORKLOAD(serve_requests, request(i))

static void start_reader(void)
/* clang-format on */
{
    char pid[16];
    posix_spawn_file_actions_t actions;
    (void)snprintf(pid, sizeof pid, "%d", getpid());
    const char *const argv[] = {wraptrace, "top", pid, NULL};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, tables, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    if (posix_spawnp(&reader, wraptrace, &actions, NULL, (char *const *)argv, environ) != 0)
        die(wraptrace, "it cannot be started");
    posix_spawn_file_actions_destroy(&actions);
}

static double time_on(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Nanoseconds for each step. */
struct times {
    double wall, cpu;
};

/* The mean, since a median would hide the batches that a look disturbs. */
static struct times run_for(double (*workload)(size_t), double nanoseconds)
{
    const double cpu_start = time_on(CLOCK_THREAD_CPUTIME_ID);
    const double start = now();
    double steps = 0;
    do {
        workload(BATCH);
        steps += BATCH;
    } while (now() < start + nanoseconds);
    return (struct times){(now() - start) / steps,
                          (time_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start) / steps};
}

static double reader_time(void)
{
    clockid_t clock;
    if (waitpid(reader, NULL, WNOHANG) != 0 || clock_getcpuclockid(reader, &clock) != 0)
        die("top", "it has ended");
    return time_on(clock);
}

static void measure(const char *name, double (*workload)(size_t))
{
    static struct series wall;
    static struct series cpu;
    double loads[ROUNDS];
    wall.count = cpu.count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct times times[2];
        for (int half = 0; half < 2; half++) {
            const int is_watched = (round + half) % 2;
            kill(reader, is_watched ? SIGCONT : SIGSTOP);
            run_for(workload, SETTLING);
            const double before = reader_time();
            times[is_watched] = run_for(workload, HALF_ROUND);
            if (is_watched)
                loads[round] = (reader_time() - before) / HALF_ROUND;
        }
        add_round(&wall, times[1].wall, times[0].wall);
        add_round(&cpu, times[1].cpu, times[0].cpu);
    }
    print_series(name, &wall, "without top");
    print_series("  the writer's CPU time", &cpu, "without top");
    printf("%-38s %7.1f %% of a core\n", "  top itself", 100 * median(loads, ROUNDS));
}

void bench_top(const char *command, const char *path)
{
    wraptrace = command;
    tables = path;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    write_two_ints(BATCH);
    start_on_other_cores(start_reader);
    measure("a request with a span, under top", serve_requests);
    measure("an empty span, under top", write_scopes);
    measure("two ints, under top", write_two_ints);
    kill(reader, SIGKILL);
    waitpid(reader, NULL, 0);
    run((const char *const[]){"grep", "-q", "^bench.request", path, NULL});
}
