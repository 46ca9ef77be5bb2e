/* Ten times the records, and ten times the threads: the time for each record must not grow. */
#include "bench.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROUNDS = 7,
    THREADS_MAX = 100
};

/* Each shape is compared with the one before it that has a tenth of the work. */
static const struct shape {
    size_t threads, records; /* of each thread */
} shapes[] = {{1, 2000000}, {1, 20000000}, {10, 200000}, {THREADS_MAX, 200000}};

/* For the process that writes. */
static const struct shape *shape;
static const char *trace;
static double *writing_time;
static pthread_barrier_t barrier;

static void *write_records(void *unused)
{
    pthread_barrier_wait(&barrier);
    write_two_ints(shape->records);
    return unused;
}

static void write_trace(void)
{
    pthread_t threads[THREADS_MAX];
    configure("wait=forever,output={%s}", trace);
    pthread_barrier_init(&barrier, NULL, (unsigned)shape->threads);
    const double start = now();
    for (size_t i = 0; i < shape->threads; i++)
        if (pthread_create(&threads[i], NULL, write_records, NULL) != 0)
            die("threads", "cannot start one");
    for (size_t i = 0; i < shape->threads; i++)
        pthread_join(threads[i], NULL);
    flush();
    *writing_time = now() - start;
}

static void print_shape(const char *verb, const struct series *series)
{
    char name[64];
    (void)snprintf(name, sizeof name, "%s, %zu thread%s of %zu k", verb, shape->threads,
                   shape->threads > 1 ? "s" : "", shape->records / 1000);
    print_series(name, series, (shape - shapes) % 2 ? "a tenth of it" : NULL);
}

void bench_scaling(const char *command, const char *path)
{
    static struct series writing[COUNT_OF(shapes)];
    static struct series formatting[COUNT_OF(shapes)];
    double peak = 0;
    trace = path;
    writing_time =
        mmap(NULL, sizeof *writing_time, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (writing_time == MAP_FAILED)
        die("scaling", "no memory");
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            shape = &shapes[i];
            const size_t count = shape->threads * shape->records;
            const size_t smaller = i & ~(size_t)1;
            run_apart(write_trace);
            walk(path, count);
            const struct cost cost = run((const char *[]){command, "format", path, NULL});
            unlink(path);
            peak = cost.peak_megabytes > peak ? cost.peak_megabytes : peak;
            add_round(&writing[i], *writing_time / (double)count,
                      i == smaller ? 1 : writing[smaller].nanoseconds[round]);
            add_round(&formatting[i], cost.nanoseconds / (double)count,
                      i == smaller ? 1 : formatting[smaller].nanoseconds[round]);
        }
    }
    for (shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
        print_shape("to a file", &writing[shape - shapes]);
    for (shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
        print_shape("to text", &formatting[shape - shapes]);
    printf("%-38s %7.1f MB\n", "to text, highest peak of memory", peak);
}
