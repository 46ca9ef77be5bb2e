#include "cli/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX + 32];

/* Removes a file, or a directory of files. Signal-safe. */
static void remove_flat(const char *path)
{
    const int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0) {
        unlink(path);
        return;
    }
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(directory, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *const entry = (const struct dirent64 *)(entries + at);
            unlinkat(directory, entry->d_name, 0);
            at += entry->d_reclen;
        }
    }
    close(directory);
    rmdir(path);
}

static void discard_and_die(int signal)
{
    if (*draft)
        remove_flat(draft);
    (void)raise(signal);
}

static void watch_signals(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    const struct sigaction ours = {.sa_handler = discard_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction old;
    for (size_t i = 0; i < WTRI_COUNT(signals); i++)
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &ours, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
}

/* The files of a CTF trace. */
static bool is_ours(const char *name)
{
    const char *const number = name + strlen("stream_");
    return strcmp(name, "metadata") == 0 || (strncmp(name, "stream_", strlen("stream_")) == 0 &&
                                             number[strspn(number, "0123456789_")] == '\0');
}

/* Only an empty directory or an earlier export is replaced. */
static enum status check_directory(const char *path, const struct arguments *arguments)
{
    DIR *const directory = opendir(path);
    if (!directory)
        return complain("%s: %s", path, strerror(errno));
    enum status status = STATUS_FINE;
    for (const struct dirent *entry; status == STATUS_FINE && (entry = readdir(directory));) {
        char file[PATH_MAX + NAME_MAX + 1];
        (void)snprintf(file, sizeof file, "%s/%s", path, entry->d_name);
        if (is_input(file, arguments))
            status = complain("%s: the output would overwrite an input", path);
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                 !is_ours(entry->d_name))
            status = complain("%s: the directory holds '%s', which is no part of an export", path,
                              entry->d_name);
    }
    closedir(directory);
    return status;
}

static enum status open_draft(struct target *target, bool is_directory)
{
    if (!realpath(target->name, target->path)) {
        size_t size = strlen(target->name);
        while (is_directory && size > 1 && target->name[size - 1] == '/')
            size--;
        if (errno != ENOENT || size == 0 || size >= sizeof target->path)
            return complain("%s: %s", target->name, strerror(errno));
        (void)snprintf(target->path, sizeof target->path, "%.*s", (int)size, target->name);
    }
    const char *const slash = strrchr(target->path, '/');
    watch_signals();
    (void)snprintf(draft, sizeof draft, "%.*s.wraptrace-XXXXXX",
                   slash ? (int)(slash + 1 - target->path) : 0, target->path);
    if (!is_directory)
        target->fd = mkostemp(draft, O_CLOEXEC);
    else
        target->fd = mkdtemp(draft) ? open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return target->fd < 0 ? complain("%s: %s", target->name, strerror(errno)) : STATUS_FINE;
}

enum status target_open(struct target *target, const char *path, bool is_directory,
                        const struct arguments *arguments)
{
    const bool is_standard = !path || strcmp(path, "-") == 0;
    *target = (struct target){is_standard ? "standard output" : path, STDOUT_FILENO, ""};
    if (is_standard)
        return is_directory ? complain("this format needs a directory; name one with -o")
                            : STATUS_FINE;
    struct stat old;
    if (stat(path, &old) != 0)
        return open_draft(target, is_directory);
    if (is_input(path, arguments))
        return complain("%s: the output would overwrite an input", path);
    if (is_directory && check_directory(path, arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    if (is_directory || S_ISREG(old.st_mode))
        return open_draft(target, is_directory);
    target->fd = open(path, O_WRONLY | O_CLOEXEC);
    return target->fd < 0 ? complain("%s: %s", path, strerror(errno)) : STATUS_FINE;
}

/* A directory cannot be renamed over one with files, so the two change places where they can. */
static int put_in_place(const char *path)
{
    if (rename(draft, path) == 0)
        return 0;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return -1;
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_EXCHANGE) == 0)
        return 0;
    remove_flat(path);
    return rename(draft, path);
}

enum status target_close(struct target *target, bool is_complete)
{
    enum status status = STATUS_FINE;
    const bool is_closed = target->fd == STDOUT_FILENO || close(target->fd) == 0;
    if (is_complete && (!is_closed || (*target->path && put_in_place(target->path) != 0)))
        status = complain("%s: %s", target->name, strerror(errno));
    if (*target->path)
        remove_flat(draft);
    *draft = '\0';
    return status;
}
