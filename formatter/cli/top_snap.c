#include "cli/top_snap.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAY(snap, ...) (void)snprintf((snap)->news, sizeof((snap)->news), __VA_ARGS__)

static void choose_path(struct top_snap *snap, uint32_t pid)
{
    struct stat unused;
    unsigned number = 0;
    do
        (void)snprintf(snap->path, sizeof snap->path, "snap-%" PRIu32 "-%u.wtr", pid, ++number);
    while (lstat(snap->path, &unused) == 0);
}

/* Returns 0 or an errno. In a group of its own, the child outlives Ctrl-C and Ctrl-Z. */
static int spawn(struct top_snap *snap, char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if ((snap->messages = memfd_create("messages", MFD_CLOEXEC)) < 0)
        return errno;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, snap->messages, STDERR_FILENO);
    const int error =
        posix_spawn(&snap->child, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error)
        close(snap->messages);
    return error;
}

static bool is_pipe(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* Of rings it takes all, and of a trace the part that the durations are for. */
void top_snap_start(struct top_snap *snap, char *operand, bool is_pid, const struct wtri_feed *feed)
{
    char since[32];
    if (snap->child)
        return;
    if (!is_pid && is_pipe(operand)) {
        SAY(snap, "no snap: a pipe cannot be read again");
        return;
    }
    choose_path(snap, feed->status.pid);
    (void)snprintf(since, sizeof since, "--since=-%" PRIu64 "ns",
                   (WTRI_TOP_WINDOW + 1) * feed->model->interval);
    char *words[9] = {"wraptrace", is_pid ? "snap" : "export", "-o", snap->path};
    size_t count = 4;
    if (!is_pid)
        words[count++] = "--to=wtr";
    if (!feed->status.reads_rings)
        words[count++] = since;
    words[count++] = "--";
    words[count] = operand;
    const int error = spawn(snap, words);
    if (error)
        SAY(snap, "no snap: %s", strerror(error));
    else
        SAY(snap, "writing %s", snap->path);
}

/* The last line of a command that failed says why. */
static void read_reason(struct top_snap *snap)
{
    static const char prefix[] = "wraptrace: ";
    char text[sizeof snap->news - 16] = "";
    const off_t end = lseek(snap->messages, 0, SEEK_END);
    const size_t size = wtri_min(end > 0 ? (size_t)end : 0, sizeof text);
    if (size == 0 || pread(snap->messages, text, size - 1, end - (off_t)size) < 0) {
        SAY(snap, "no snap: its command was killed");
        return;
    }
    const char *const line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    SAY(snap, "no snap: %s", line + (strncmp(line, prefix, strlen(prefix)) ? 0 : strlen(prefix)));
}

bool top_snap_finish(struct top_snap *snap, bool waits)
{
    if (!snap->child || waitpid(snap->child, NULL, waits ? 0 : WNOHANG) == 0)
        return false;
    if (access(snap->path, F_OK) == 0) /* it appears whole or not at all */
        SAY(snap, "wrote %s", snap->path);
    else
        read_reason(snap);
    close(snap->messages);
    snap->child = 0;
    return true;
}
