/*
 * Spins at the end of known call chains, for the tests of `perf record --call-graph dwarf`. Each
 * chain goes through something else that an unwinder must know. The argument is a module.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : abort())

/* Such functions keep their names and frames: they are neither inlined, cloned nor left by a jump.
 */
#define FRAME __attribute__((noinline, used))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum {
    ROUNDS = 100000,
    NANOSECONDS = 30000000
};

static long cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FRAME static void spin(unsigned long rounds)
{
    for (volatile unsigned long i = 0; i < rounds; i++) {
    }
}

FRAME static void repeat(void (*work)(unsigned long))
{
    for (const long end = cpu_time() + NANOSECONDS; cpu_time() < end;)
        work(ROUNDS);
}

FRAME static void read_clock(unsigned long rounds)
{
    struct timespec now;
    for (unsigned long i = 0; i < rounds / 10; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static int compare(const void *a, const void *b)
{
    repeat(spin);
    return *(const int *)a - *(const int *)b;
}

FRAME static void through_libc(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    MUST(numbers[0] == 1);
}

FRAME static void handler(int number)
{
    (void)number;
    repeat(spin);
    KEEP_FRAME();
}

FRAME static void through_signal(void)
{
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    MUST(raise(SIGUSR1) == 0);
}

FRAME static void into_vdso(void)
{
    repeat(read_clock);
    KEEP_FRAME();
}

FRAME static void into_module(const char *path)
{
    void *const module = dlopen(path, RTLD_NOW);
    MUST(module);
    repeat((void (*)(unsigned long))dlsym(module, "run"));
    MUST(dlclose(module) == 0);
}

FRAME static void *in_thread(void *unused)
{
    repeat(spin);
    return unused;
}

FRAME static void in_child(void)
{
    repeat(spin);
    KEEP_FRAME();
}

FRAME static void after_exec(void)
{
    repeat(spin);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status;
    if (argc == 1) {
        after_exec();
        return 0;
    }
    through_libc();
    through_signal();
    into_vdso();
    for (int i = 1; i < argc; i++)
        into_module(argv[i]);
    MUST(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    const pid_t child = fork();
    if (child == 0) {
        in_child();
        execlp(argv[0], argv[0], NULL);
        abort();
    }
    MUST(waitpid(child, &status, 0) == child && status == 0);
    return 0;
}
