#include "cli/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_FILES "/proc/self/fd/"

/* The draft's name, or "" while it has none. It changes only with all signals blocked. */
static char draft[PATH_MAX + 32];

/* Removes a file, or a directory of files. Signal-safe. */
static void remove_flat(const char *path)
{
    const int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory >= 0) {
        _Alignas(struct dirent64) char entries[4096];
        for (ssize_t size; (size = getdents64(directory, entries, sizeof entries)) > 0;) {
            for (ssize_t at = 0; at < size;) {
                const struct dirent64 *const entry = (const struct dirent64 *)(entries + at);
                unlinkat(directory, entry->d_name, 0);
                at += entry->d_reclen;
            }
        }
        close(directory);
    }
    if (rmdir(path) != 0)
        unlink(path);
}

static void discard_and_die(int signal)
{
    if (*draft)
        remove_flat(draft);
    (void)raise(signal);
}

/* SIGBUS comes when a mapped input shrinks. */
static void watch_signals(void)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                                  SIGUSR1, SIGUSR2, SIGXCPU, SIGBUS};
    const struct sigaction ours = {.sa_handler = discard_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction old;
    for (size_t i = 0; i < WTRI_COUNT(signals); i++)
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(signals[i], &ours, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
}

/* Returns the mask to put back. */
static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    return old;
}

static enum status complain_of_errno(const struct target *target)
{
    return complain("%s: %s", target->name, strerror(errno));
}

static enum status refuse_input(const struct target *target)
{
    return complain("%s: the output would overwrite an input", target->name);
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other_path, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_ctf_file(const struct dirent *entry)
{
    const char *const name = entry->d_name;
    const size_t stem = strlen("stream_");
    const bool is_stream = strncmp(name, "stream_", stem) == 0 && name[stem] != '\0' &&
                           name[stem + strspn(name + stem, "0123456789")] == '\0';
    return entry->d_type != DT_DIR && (is_stream || strcmp(name, "metadata") == 0);
}

/* Only an empty directory or an earlier export is replaced. */
static enum status check_directory(const struct target *target)
{
    if (is_same_file(target->name, "."))
        return complain("%s: the current directory cannot be replaced", target->name);
    DIR *const directory = opendir(target->name);
    if (!directory)
        return errno == ENOENT ? STATUS_FINE : complain_of_errno(target);
    enum status status = STATUS_FINE;
    for (const struct dirent *entry; status == STATUS_FINE && (entry = readdir(directory));) {
        char file[PATH_MAX + NAME_MAX + 1];
        (void)snprintf(file, sizeof file, "%s/%s", target->name, entry->d_name);
        if (is_input(file, target->arguments))
            status = refuse_input(target);
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                 !is_ctf_file(entry))
            status = complain("%s: the directory holds '%s', which is no part of an export",
                              target->name, entry->d_name);
    }
    closedir(directory);
    return status;
}

static enum status check_place(const struct target *target)
{
    if (is_input(target->name, target->arguments))
        return refuse_input(target);
    return target->is_directory ? check_directory(target) : STATUS_FINE;
}

/* Follows symbolic links, so that it is what they lead to that gets replaced. */
static bool find_place(struct target *target)
{
    if (realpath(target->name, target->path))
        return true;
    size_t size = strlen(target->name);
    while (target->is_directory && size > 1 && target->name[size - 1] == '/')
        size--;
    (void)snprintf(target->path, sizeof target->path, "%.*s", (int)size, target->name);
    return errno == ENOENT && size > 0 && size < sizeof target->path;
}

static void name_draft(const struct target *target, const char *name)
{
    const char *const slash = strrchr(target->path, '/');
    (void)snprintf(draft, sizeof draft, "%.*s%s", slash ? (int)(slash + 1 - target->path) : 0,
                   target->path, name);
}

/* Returns the descriptor, or -1 with errno set. */
static int create_draft(const struct target *target)
{
    int fd = -1;
    name_draft(target, ".");
    if (!target->is_directory && access(OWN_FILES, X_OK) == 0)
        fd = open(draft, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0) {
        *draft = '\0';
        return fd;
    }
    name_draft(target, ".wraptrace-XXXXXX");
    if (!target->is_directory)
        fd = mkostemp(draft, O_CLOEXEC);
    else if (mkdtemp(draft) && (fd = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        rmdir(draft);
    if (fd < 0)
        *draft = '\0';
    return fd;
}

static enum status open_draft(struct target *target)
{
    if (!find_place(target))
        return complain_of_errno(target);
    const sigset_t mask = block_signals();
    watch_signals();
    target->fd = create_draft(target);
    const enum status status = target->fd < 0 ? complain_of_errno(target) : STATUS_FINE;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return status;
}

enum status target_open(struct target *target, const char *path, bool is_directory,
                        const struct arguments *arguments)
{
    *target = (struct target){"standard output", STDOUT_FILENO, is_directory, arguments, ""};
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        if (is_directory)
            return complain("this format needs a directory; name one with -o");
        return is_input(OWN_FILES "1", arguments) ? refuse_input(target) : STATUS_FINE;
    }
    target->name = path;
    if (check_place(target) != STATUS_FINE)
        return STATUS_UNUSABLE;
    struct stat old;
    if (is_directory || stat(path, &old) != 0 || S_ISREG(old.st_mode))
        return open_draft(target);
    target->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return target->fd < 0 ? complain_of_errno(target) : STATUS_FINE;
}

/* A link replaces nothing, so the file first gets a hidden name, made unique by its inode. */
static bool link_draft(const struct target *target)
{
    struct stat file;
    char name[32];
    if (fstat(target->fd, &file) != 0)
        return false;
    (void)snprintf(name, sizeof name, ".wraptrace-%llx", (unsigned long long)file.st_ino);
    name_draft(target, name);
    (void)snprintf(name, sizeof name, OWN_FILES "%d", target->fd);
    if (linkat(AT_FDCWD, name, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0)
        return true;
    *draft = '\0';
    return false;
}

/* A directory cannot be renamed over one with files, so the two change places where they can. */
static bool put_in_place(const struct target *target)
{
    if (rename(draft, target->path) == 0)
        return true;
    if (!target->is_directory || (errno != ENOTEMPTY && errno != EEXIST))
        return false;
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, target->path, RENAME_EXCHANGE) == 0)
        return true;
    remove_flat(target->path);
    return rename(draft, target->path) == 0;
}

static enum status close_draft(const struct target *target, bool is_complete)
{
    /* An export takes time, in which something else may have come to its place. */
    enum status status = is_complete ? check_place(target) : STATUS_UNUSABLE;
    if (status == STATUS_FINE && !*draft && !link_draft(target))
        status = complain_of_errno(target);
    const bool is_closed = close(target->fd) == 0;
    if (status == STATUS_FINE && !(is_closed && put_in_place(target)))
        status = complain_of_errno(target);
    if (*draft)
        remove_flat(draft);
    *draft = '\0';
    return status;
}

enum status target_close(const struct target *target, enum status status)
{
    const bool is_complete = status != STATUS_UNUSABLE;
    if (!*target->path) {
        const bool is_closed = target->fd == STDOUT_FILENO || close(target->fd) == 0;
        return is_closed || !is_complete ? status : complain_of_errno(target);
    }
    const sigset_t mask = block_signals();
    const enum status closing = close_draft(target, is_complete);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return closing == STATUS_FINE ? status : closing;
}
