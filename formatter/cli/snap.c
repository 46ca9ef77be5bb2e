#include "cli/snap.h"

#include "cli/ctl.h"
#include "cli/output_file.h"
#include "common/decode/instance.h"
#include "export/wtr_packer.h"
#include "util/clock.h"
#include "wtr/arena_image.h"
#include "wtr/process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    COPIES_MAX = 256,                     /* of the library, in one process */
    COPY_SHIFT = WTRI_INSTANCE_SHIFT - 8, /* where a stream's id gets the number of its copy */
    FD_PATH_SIZE = sizeof "/proc/self/fd/" + 10
};

static int write_block(const void *block, size_t size, void *writer)
{
    return wtri_bufwriter_write(writer, block, size);
}

/* The functions that return an int return 0 or a negative errno. */

static int snap_copy(const struct wtri_live_process *process, size_t index,
                     struct wtri_bufwriter *writer)
{
    struct wtri_encoder encoder = {.sink = write_block, .user = writer};
    return wtri_live_process_snap(process, index, &encoder);
}

/* Unlike an export of several inputs, this keeps them one process, and keeps the snap's moment. */
static int pack(wtr_reader *reader, struct wtri_packer *packer, uint64_t now)
{
    struct wtri_header *const header = &packer->encoder.header;
    *header = wtri_reader_input(reader, 0)->origin.header;
    header->clock = WTRI_CLOCK_MONOTONIC;
    header->origin = (struct wtri_sync){0};
    uint64_t ticks = 0; /* these are wall time */
    const wtr_record *record;
    int result;
    while ((result = wtr_reader_next(reader, &record)) > 0) {
        const size_t copy = wtri_reader_origin(reader)->index;
        struct wtri_thread thread = *record->thread;
        wtr_record renumbered = *record;
        thread.stream |= thread.stream ? (uint64_t)copy << COPY_SHIFT : 0;
        renumbered.thread = &thread;
        ticks = wtri_max(ticks, (uint64_t)record->time);
        if ((result = wtri_packer_add(packer, &renumbered, copy, ticks)) != 0)
            return result;
    }
    if (result < 0 || (result = wtri_packer_flush(packer)) != 0)
        return result;
    ticks = wtri_max(ticks + 1, now);
    return wtri_encode_checkpoint(&packer->encoder, WTRI_BLOCK_END,
                                  (struct wtri_sync){ticks, ticks, ticks}, ticks);
}

static int merge(const char *const *paths, size_t count, struct wtri_bufwriter *writer)
{
    const uint64_t now = wtri_clock_ns(CLOCK_REALTIME);
    wtr_reader *reader = NULL;
    struct wtri_packer *const packer = calloc(1, sizeof *packer);
    if (!packer)
        return -ENOMEM;
    packer->encoder.sink = write_block;
    packer->encoder.user = writer;
    int error = wtr_reader_open(paths, count, NULL, &reader);
    if (!error)
        error = pack(reader, packer, now);
    wtri_packer_free(packer);
    free(packer);
    wtr_reader_close(reader);
    return error;
}

/* Each copy of the library has its own catalog and clock, so each is first a trace of its own. */
static int snap_copies(const struct wtri_live_process *process, struct wtri_bufwriter *writer)
{
    int fds[COPIES_MAX];
    char names[COPIES_MAX][FD_PATH_SIZE];
    const char *paths[COPIES_MAX];
    size_t count = 0;
    int error = process->arenas.count > COPIES_MAX ? -E2BIG : 0;
    for (; !error && count < process->arenas.count; count++) {
        struct wtri_bufwriter part = {.fd = fds[count] = memfd_create("snap", MFD_CLOEXEC)};
        error = part.fd < 0 ? -errno : snap_copy(process, count, &part);
        const int write_error = wtri_bufwriter_close(&part);
        error = error ? error : write_error;
        (void)snprintf(names[count], FD_PATH_SIZE, "/proc/self/fd/%d", part.fd);
        paths[count] = names[count];
    }
    if (!error)
        error = merge(paths, count, writer);
    while (count > 0)
        if (fds[--count] >= 0)
            close(fds[count]);
    return error;
}

enum status complain_of_process(unsigned pid, int error)
{
    if (error == -ENOPKG)
        return complain("process %u does not use libwraptrace", pid);
    if (error == -EACCES || error == -EPERM)
        return complain("no permission to read the memory of process %u; that takes what a "
                        "debugger needs, such as root with CAP_SYS_PTRACE",
                        pid);
    if (error == -ESRCH)
        return complain("process %u has ended, has called exec, or is a kernel thread", pid);
    if (error == -ENOTSUP)
        return complain("the rings of process %u need a newer wraptrace", pid);
    return complain("cannot read the rings of process %u: %s", pid,
                    error == -EBADMSG ? "their header is damaged" : strerror(-error));
}

static enum status write_snap(const struct wtri_live_process *process, unsigned pid,
                              const struct arguments *arguments)
{
    struct output_file file;
    if (output_open(&file, arguments->flags[FLAG_OUTPUT], OUTPUT_PRIVATE, arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    if (isatty(file.fd))
        return output_close(&file, 0, complain("a snap is binary; name a file with -o"));
    struct wtri_bufwriter writer = {.fd = file.fd};
    const int error =
        process->arenas.count == 1 ? snap_copy(process, 0, &writer) : snap_copies(process, &writer);
    const int write_error = wtri_bufwriter_close(&writer);
    return output_close(&file, write_error,
                        error && !write_error ? complain_of_process(pid, error) : STATUS_FINE);
}

static enum status run(const struct arguments *arguments)
{
    const char *const usage = arguments->verb->usage;
    struct ctl_target target;
    if (arguments->operand_count > 1)
        return complain("'%s' is one word too many; usage: wraptrace snap %s",
                        arguments->operands[1], usage);
    if (!arguments->flags[FLAG_OUTPUT] || !*arguments->flags[FLAG_OUTPUT])
        return complain("-o FILE is missing; usage: wraptrace snap %s", usage);
    if (!ctl_find_process(arguments->operands[0], &target))
        return STATUS_UNUSABLE;
    struct wtri_live_process process;
    const int error = wtri_live_process_open(&process, target.directory);
    enum status status;
    if (error)
        status = complain_of_process(target.pid, error);
    else if (process.arenas.count > 0)
        status = write_snap(&process, target.pid, arguments);
    else if (wtri_live_process_has_library(&process))
        status = complain("process %u has libwraptrace, but no records: it has recorded nothing "
                          "yet, or has shut the library down",
                          target.pid);
    else
        status = complain_of_process(target.pid, -ENOPKG);
    wtri_live_process_close(&process);
    return status;
}

const struct verb verb_snap = {
    .name = "snap",
    .summary = "copy the rings of a live process to a file",
    .usage = "PID -o FILE",
    .description =
        "Reads the rings from outside, so the process needs no options, is not stopped, and may\n"
        "be deadlocked, stopped or in a container. It takes the permission that a debugger needs.",
    .examples = "  wraptrace snap 4242 -o hang.wtr\n"
                "  wraptrace snap 4242 -o - | wraptrace threads -\n",
    .flags = FLAG_BIT(FLAG_OUTPUT),
    .operand = "the process id",
    .leading = {{.kind = WORD_PID}},
    .run = run,
};
