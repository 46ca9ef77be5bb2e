/*
 * Checksums a directory tree on several threads. A live subscriber adds up the bytes from the
 * records alone, and main compares its total with the workers' own.
 *
 *     wraptrace record -o checksum.wtr -- checksum DIRECTORY
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wraptrace/subscriber.h>
#include <wraptrace/wraptrace.h>

enum {
    WORKERS = 3
};

static char **paths;
static size_t path_count;
static _Atomic size_t next_path;
static _Atomic uint64_t bytes_read, tree_sum;

struct totals {
    uint64_t files, bytes, lost;
};

static int tally(const wtr_record *record, void *user)
{
    struct totals *const totals = user;
    uint64_t size;
    totals->lost += wtr_record_lost(record);
    if (strcmp(wtr_record_name(record), "done") == 0 &&
        wtr_record_arg_uint(record, 0, &size) == 0) {
        totals->files++;
        totals->bytes += size;
    }
    return 0;
}

static void checksum_file(const char *path)
{
    WTR_SCOPE(checksum, file, "path=%s", path);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        WTR_EXCEPTION(checksum, unreadable, "errno=%d", errno);
        return;
    }
    uint64_t sum = 0xcbf29ce484222325U; /* FNV-1a */
    uint64_t size = 0;
    unsigned char block[16384];
    ssize_t count;
    for (; (count = read(fd, block, sizeof block)) > 0; size += (uint64_t)count) {
        WTR_EVENT_AT(3, "io", checksum, read, "count=%zd start=%*ph", count,
                     count < 8 ? (int)count : 8, block);
        for (ssize_t i = 0; i < count; i++)
            sum = (sum ^ block[i]) * 0x100000001b3U;
    }
    WTR_ASSERT(checksum, complete, count == 0, "errno=%d", errno);
    close(fd);
    WTR_EVENT(checksum, done, "size=%" PRIu64 " sum=%016" PRIx64, size, sum);
    bytes_read += size;
    tree_sum += sum;
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (size_t index; (index = next_path++) < path_count;) {
        WTR_COUNTER(checksum, queue, "left=%zu", path_count - index - 1);
        checksum_file(paths[index]);
    }
    return NULL;
}

static int add_path(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    if (type != FTW_F || !S_ISREG(status->st_mode))
        return 0;
    char **const grown = realloc(paths, (path_count + 1) * sizeof *paths);
    if (!grown)
        return -1;
    paths = grown;
    return (paths[path_count++] = strdup(path)) ? 0 : -1;
}

int main(int argc, char **argv)
{
    static char names[WORKERS][16] = {"worker-1", "worker-2", "worker-3"};
    const char *const root = argc > 1 ? argv[1] : ".";
    struct totals totals = {0};
    wtr_subscription *subscription;
    if (wtr_subscribe(tally, &totals, &subscription) != 0) {
        (void)fprintf(stderr, "checksum: %s\n", wtr_error_message());
        return 1;
    }

    WTR_ENTRY(checksum, tree, "root=%s", root);
    if (nftw(root, add_path, 16, FTW_PHYS) != 0) {
        perror(root);
        wtr_unsubscribe(subscription);
        return 1;
    }
    pthread_t workers[WORKERS];
    int started = 0;
    while (started < WORKERS && pthread_create(&workers[started], NULL, work, names[started]) == 0)
        started++;
    while (started > 0)
        pthread_join(workers[--started], NULL);
    WTR_EXIT(checksum, tree, "files=%zu", path_count);

    wtr_unsubscribe(subscription); /* delivers what remains first */
    printf("checksum %016" PRIx64 " over %" PRIu64 " bytes\n", tree_sum, bytes_read);
    printf("the subscriber saw %" PRIu64 " files and %" PRIu64 " bytes, and lost %" PRIu64
           " records\n",
           totals.files, totals.bytes, totals.lost);
    return totals.bytes == bytes_read || totals.lost > 0 ? 0 : 1;
}
