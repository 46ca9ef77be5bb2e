#include "bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wraptrace/reader.h>

enum {
    ROUNDS = 5
};

/* The lines that `wraptrace format` prints, with the date given and only once. */
static double format_with_snprintf(size_t count)
{
    static char lines[1 << 16];
    const int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const int pid = getpid();
    const double start = now();
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += (size_t)snprintf(lines + size, sizeof lines - size,
                                 "%s.%09uZ %d/%d %-15s - %s.%s a=%d b=%d\n", "2026-01-05T10:00:00",
                                 (unsigned)(i * 13 % 1000000000), pid, pid, "bench", "bench",
                                 "ints", (int)i, (int)(i * 7));
        if (size > sizeof lines - 256)
            size -= (size_t)write(fd, lines, size);
    }
    close(fd);
    return (now() - start) / (double)count;
}

static double format_with_command(const char *command, const char *path, size_t count,
                                  long *peak_kib)
{
    char *const argv[] = {(char *)command, "format", "-o", "/dev/null", (char *)path, NULL};
    const double start = now();
    struct rusage usage;
    pid_t pid;
    int status;
    if (posix_spawn(&pid, command, NULL, NULL, argv, environ) != 0 ||
        wait4(pid, &status, 0, &usage) < 0 || status != 0)
        die(command, "it failed");
    *peak_kib = usage.ru_maxrss;
    return (now() - start) / (double)count;
}

static int count_record(const wtr_record *record, void *counts)
{
    ((size_t *)counts)[wtr_record_kind(record) == WTR_KIND_LOST]++;
    return 0;
}

static double walk(const char *path, size_t count)
{
    const double start = now();
    size_t counts[2] = {0};
    wtr_reader *reader;
    if (wtr_reader_open(&path, 1, NULL, &reader) != 0 ||
        wtr_reader_walk(reader, count_record, counts) != 0)
        die("reader", wtr_reader_error_message());
    if (counts[0] != count || counts[1] != 0 || wtr_reader_damage(reader) != 0)
        die(path, "it does not hold exactly the records that were written");
    wtr_reader_close(reader);
    return (now() - start) / (double)count;
}

void bench_reading(const char *command, const char *path, size_t count)
{
    static struct series plain;
    static struct series text;
    static struct series walking;
    long peak_kib = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const double baseline = format_with_snprintf(count / 8);
        const double formatted = format_with_command(command, path, count, &peak_kib);
        add_round(&plain, baseline, formatted);
        add_round(&text, formatted, formatted);
        add_round(&walking, walk(path, count), read_clock(count / 4));
    }
    print_series("walking through the reader", &walking, "clock read");
    print_series("wraptrace format, to text", &text, NULL);
    print_series("snprintf loop, the same lines", &plain, "wraptrace format");
    struct stat status;
    if (stat(path, &status) != 0)
        die(path, "it is gone");
    printf("%-38s %7.2f bytes\n", "two-int record on disk", (double)status.st_size / (double)count);
    printf("%-38s %7.1f MB\n", "wraptrace format, peak memory", (double)peak_kib / 1024);
}
