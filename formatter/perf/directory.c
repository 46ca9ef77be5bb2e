#include "perf/directory.h"

#include "elf/search.h"
#include "perf/file.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "data."

static bool is_perf_data(const char *path)
{
    char magic[sizeof WTRI_PERF_MAGIC] = "";
    const int fd = wtri_open_regular(path);
    if (fd < 0)
        return fd == -EACCES; /* perf makes it private, and opening it will say so */
    const bool is_read = read(fd, magic, strlen(WTRI_PERF_MAGIC)) > 0;
    close(fd);
    return is_read && strcmp(magic, WTRI_PERF_MAGIC) == 0;
}

int wtri_perf_directory_open(struct wtri_source *source)
{
    char path[PATH_MAX];
    const bool has_slash = source->name[strlen(source->name) - 1] == '/';
    if (!is_perf_data(wtri_format_path(path, "%s%sdata", source->name, has_slash ? "" : "/")))
        return wtri_source_errno(source, -EISDIR);
    char *const name = strdup(path);
    if (!name)
        return wtri_source_errno(source, -ENOMEM);
    wtri_source_close(source);
    free(source->name);
    source->name = name;
    return wtri_source_open(source);
}

static bool is_numbered(const char *name)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *const number = name + strlen(PREFIX);
    return *number && !number[strspn(number, "0123456789")];
}

bool wtri_perf_directory_has(const char *input, const char *path)
{
    char given[PATH_MAX];
    char file[PATH_MAX];
    char data[PATH_MAX];
    if (!realpath(input, given) || !realpath(path, file))
        return false;
    char *const slash = strrchr(file, '/');
    *slash = '\0';
    wtri_format_path(data, "%s/data", file);
    return (is_numbered(slash + 1) || strcmp(slash + 1, "data") == 0) &&
           (strcmp(given, file) == 0 || strcmp(given, data) == 0) && is_perf_data(data);
}

static int is_numbered_entry(const struct dirent *entry)
{
    return is_numbered(entry->d_name);
}

static int add_file(struct wtri_perf_directory *directory, const struct wtri_source *data,
                    const char *path)
{
    struct wtri_source *const file = &directory->files[directory->count++];
    *file =
        (struct wtri_source){.name = strdup(path), .notices = data->notices, .fd = -1, .pipe = -1};
    if (!file->name)
        return wtri_source_errno(data, -ENOMEM);
    if (wtri_source_open(file) == 0)
        wtri_source_drop_fd(file);
    else
        wtri_notice_skipped(data->notices, WTR_DAMAGE, wtr_reader_error_message());
    return 0;
}

int wtri_perf_directory_list(struct wtri_perf_directory *directory, const struct wtri_source *data)
{
    char name[PATH_MAX];
    char path[PATH_MAX];
    struct dirent **entries = NULL;
    wtri_format_path(name, "%s", data->name);
    const char *const parent = dirname(name);
    const bool is_named = !data->is_spool && access(data->name, F_OK) == 0;
    const int count = is_named ? scandir(parent, &entries, is_numbered_entry, versionsort) : 0;
    if (count <= 0) {
        free(entries);
        return wtri_source_fail(
            data, -ENOENT,
            "perf.data: its records are in data.0, data.1 and so on (perf record "
            "--threads), which are not beside it; give the whole directory");
    }
    directory->files = calloc((size_t)count, sizeof *directory->files);
    int error = directory->files ? 0 : wtri_source_errno(data, -ENOMEM);
    unsigned long expected = 0;
    for (int i = 0; i < count; i++) {
        const unsigned long number = strtoul(entries[i]->d_name + strlen(PREFIX), NULL, 10);
        if (number > expected)
            wtri_source_notice(data, WTR_DAMAGE, PREFIX "%lu is missing beside it", expected);
        expected = number + 1;
        if (directory->files && !error)
            error = add_file(directory, data,
                             wtri_format_path(path, "%s/%s", parent, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return error;
}

void wtri_perf_directory_free(struct wtri_perf_directory *directory)
{
    for (size_t i = 0; i < directory->count; i++) {
        wtri_source_close(&directory->files[i]);
        free(directory->files[i].name);
    }
    free(directory->files);
}
