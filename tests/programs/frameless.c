/*
 * Scenarios for `dwarf` call chains. It is built without frame pointers, as distributions build,
 * and knows nothing of wraptrace. Work is measured in CPU time, so load does not change it.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A function that stays one, under its own name. */
#define FRAME __attribute__((noinline, used)) static

static volatile long returns; /* counted after a call, so that it is no tail call */

static long cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME void spin(void)
{
    for (volatile int i = 0; i < 200000; i++) {
    }
}

/* Through the PLT and the C library into the vDSO. */
FRAME void ask_time(void)
{
    struct timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void repeat(void (*work)(void))
{
    for (const long end = cpu_milliseconds() + 100; cpu_milliseconds() < end;)
        work();
}

FRAME void *run_thread(void *unused)
{
    repeat(ask_time);
    returns++;
    return unused;
}

FRAME void on_signal(int signal)
{
    repeat(spin);
    returns += signal;
}

FRAME void threads(char **unused)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, unused) != 0 ||
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL) != 0 ||
        raise(SIGUSR1) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

FRAME void large_frame(void)
{
    char buffer[24 << 10];
    memset(buffer, 1, sizeof buffer); /* the kernel's copy would end at an untouched page */
    __asm__ volatile("" : : "r"(buffer) : "memory");
    repeat(spin);
    returns++;
}

FRAME void deep(char **unused)
{
    (void)unused;
    large_frame();
    returns++;
}

/* Generated code that keeps a frame pointer, and calls its argument. */
FRAME void generated(char **unused)
{
#if defined(__x86_64__)
    /* push, mov, sub, call, leave, ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0x83,
                                   0xEC, 0x20, 0xFF, 0xD7, 0xC9, 0xC3};
#else
    /* stp, mov, blr, ldp, ret */
    static const uint32_t code[] = {0xA9BD7BFD, 0x910003FD, 0xD63F0000, 0xA8C37BFD, 0xD65F03C0};
#endif
    char *const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    (void)unused;
    if (page == MAP_FAILED ||
        mprotect(memcpy(page, code, sizeof code), 4096, PROT_READ | PROT_EXEC) != 0)
        abort();
    __builtin___clear_cache(page, page + sizeof code);
    for (const long end = cpu_milliseconds() + 100; cpu_milliseconds() < end;)
        ((void (*)(void (*)(void)))page)(spin);
}

/* Each stays long at first. Then they take turns faster than samples are collected. */
FRAME void modules(char **paths)
{
    for (int turn = 0; turn < 600; turn++) {
        void *const module = dlopen(paths[turn % 2], RTLD_NOW);
        if (!module)
            abort();
        void (*const run)(unsigned long) = (void (*)(unsigned long))dlsym(module, "run");
        const long end = cpu_milliseconds() + (turn < 2 ? 100 : 0);
        do
            run(100000);
        while (cpu_milliseconds() < end);
        dlclose(module);
    }
}

FRAME void nap(void)
{
    usleep(20000);
    returns += write(77, "", 0);
}

FRAME void naps(char **unused)
{
    (void)unused;
    for (int i = 0; i < 3; i++)
        nap();
    returns++;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } scenarios[] = {{"threads", threads},
                     {"deep", deep},
                     {"generated", generated},
                     {"modules", modules},
                     {"naps", naps}};
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
