/*
 * perf.data files, through the reader and the history of their address spaces. An input with
 * SEPARATOR in it is a directory: `data`, then data.0 and so on.
 */
#include "fuzz/fuzz.h"

#include "common/decode/sample.h"
#include "spans/profile.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define SEPARATOR "NEXTFILE"

enum {
    FILES_MAX = 4,
    FILE_SIZE_MAX = 256 << 10
};

/* Under this root no path leads to a file that names frames. Unwinding does open this machine's. */
static void name_frames(const char *path)
{
    wtr_reader *reader;
    if (wtr_reader_open(&path, 1, NULL, &reader) != 0)
        return;
    struct wtri_symbols symbols = {.reader = reader, .search.sysroot = "/dev/null/"};
    struct wtri_sample sample;
    for (const wtr_record *record; wtr_reader_next(reader, &record) > 0;) {
        const struct wtri_history *const history =
            wtri_sample_decode(record, &sample) ? wtri_symbols_history(&symbols) : NULL;
        for (size_t i = 0; history && i < sample.depth; i++)
            MUST(wtri_frame_of(history, record, &sample, i).module);
    }
    wtri_symbols_free(&symbols);
    wtr_reader_close(reader);
}

static void exercise_directory(const uint8_t *data, size_t size)
{
    char directory[] = "/tmp/fuzz-XXXXXX";
    char paths[FILES_MAX][sizeof directory + 32];
    size_t count = 0;
    MUST(mkdtemp(directory));
    for (const uint8_t *end = data; end && count < FILES_MAX; count++) {
        end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
        const size_t own = end ? (size_t)(end - data) : size;
        (void)snprintf(paths[count], sizeof *paths, count > 0 ? "%s/data.%zu" : "%s/data",
                       directory, count - 1);
        FILE *const file = fopen(paths[count], "wb");
        MUST(file && fwrite(data, 1, own, file) == own && fclose(file) == 0);
        data += end ? own + strlen(SEPARATOR) : 0;
        size -= end ? own + strlen(SEPARATOR) : 0;
    }
    name_frames(directory);
    while (count > 0)
        MUST(unlink(paths[--count]) == 0);
    MUST(rmdir(directory) == 0);
}

/* A zstd frame may ask for a window of 128 MiB, as perf's highest level does. */
static void shrink_windows(uint8_t *data, size_t size)
{
    for (size_t i = 0; i + 6 <= size; i++) {
        if (memcmp(data + i + 1, "\xB5\x2F\xFD", 3) == 0) {
            data[i] = 0x28;
            data[i + 4] = 0;
            data[i + 5] &= 0x5F;
        }
    }
}

/* A few compressed bytes can stand for gigabytes. The limit makes that a full disk. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rlimit limit;
    if (size < 8 || size > FILE_SIZE_MAX || memcmp(data, "PERFILE2", 8) != 0)
        return 0;
    uint8_t *const copy = (uint8_t *)copy_of(data, size);
    shrink_windows(copy, size);
    MUST(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_SIZE_MAX, limit.rlim_max}) == 0);
    if (memmem(copy, size, SEPARATOR, strlen(SEPARATOR))) {
        exercise_directory(copy, size);
    } else {
        const struct memory_file file = memory_file_of(copy, size);
        exercise_input(copy, size);
        name_frames(file.path);
        close(file.fd);
    }
    MUST(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    free(copy);
    return 0;
}
