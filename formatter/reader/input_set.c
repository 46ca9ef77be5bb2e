#include "reader/input_set.h"

#include "common/format/arena.h"
#include "omr/layout.h"
#include "omr/trc.h"
#include "omr/trc_index.h"
#include "perf/directory.h"
#include "perf/file.h"
#include "perf/perf_data.h"
#include "reader/paths.h"
#include "wtr/follow.h"
#include "wtr/open.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    MAGIC_SIZE_MAX = 8,
    FILES_ALWAYS_HELD = 4 /* the first few keep their descriptors, however scarce those are */
};

static void identify_trace(struct wtri_input_file *file)
{
    struct wtri_header header;
    if (wtri_source_header(&file->source, &header) == 0 && header.pid != 0) {
        file->trace_key = (uint64_t)header.pid << 32 | header.trace;
        file->part = (uint64_t)header.part + 1;
    }
}

static void identify_trc(struct wtri_input_file *file)
{
    file->trace_key = wtri_trc_identity(&file->source);
}

static const struct wtri_input_format {
    const char *magic;
    bool needs_all_bytes; /* a pipe must end before it can be read */
    wtri_open_fn *open;
    wtri_open_fn *reopen;                           /* for a trace's code and mappings, or NULL */
    void (*identify)(struct wtri_input_file *file); /* NULL if it has no generations */
} formats[] = {
    {WTRI_ARENA_MAGIC, true, wtri_ring_file_open, wtri_trace_reopen, NULL},
    {"\177ELF", true, wtri_core_file_open, wtri_trace_reopen, NULL},
    {WTRI_OMR_MAGIC, true, wtri_trc_open, NULL, identify_trc},
    {WTRI_OMR_EBCDIC_MAGIC, true, wtri_trc_open, NULL, NULL},
    {WTRI_PERF_MAGIC, true, wtri_perf_data_open, NULL, NULL},
    {WTRI_PERF_SWAPPED_MAGIC, true, wtri_perf_data_open, NULL, NULL},
    {WTRI_PERF_OLD_MAGIC, true, wtri_perf_data_open, NULL, NULL},
    /* Last, and matching anything: a trace that has lost its magic is still searched for blocks. */
    {"", false, wtri_trace_open, wtri_trace_reopen, identify_trace},
};

static bool count_name(const char *name, bool is_generation, void *count)
{
    (void)name;
    (void)is_generation;
    ++*(size_t *)count;
    return false;
}

struct naming {
    struct wtri_input_set *set;
    size_t capacity;
    struct wtri_source source; /* what all sources start as */
};

/* Returns true if out of memory. A generation that appeared after the count is left out. */
static bool add_name(const char *name, bool is_generation, void *user)
{
    const struct naming *const naming = user;
    if (naming->set->count == naming->capacity)
        return false;
    struct wtri_input_file *const file = &naming->set->files[naming->set->count++];
    file->source = naming->source;
    file->source.name = strdup(name);
    file->is_generation = is_generation;
    return !file->source.name;
}

static int name_files(struct naming *naming, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!paths[i])
            return wtri_source_fail(NULL, -EINVAL, "a path is NULL");
        wtri_path_expand(paths[i], count_name, &naming->capacity);
    }
    bool has_failed =
        !(naming->set->files = calloc(naming->capacity + 1, sizeof *naming->set->files));
    for (size_t i = 0; !has_failed && i < count; i++)
        has_failed = wtri_path_expand(paths[i], add_name, naming);
    return has_failed ? wtri_source_errno(NULL, -ENOMEM) : 0;
}

static void limit_descriptors(const struct wtri_input_set *set, struct wtri_input_file *file)
{
    if (file - set->files >= FILES_ALWAYS_HELD && wtri_source_is_fd_scarce(&file->source))
        wtri_source_drop_fd(&file->source);
}

/* Keeps a file's failure for report_failures. Only a lack of memory is returned. */
static int keep_failure(struct wtri_input_file *file, int error)
{
    if (error == 0 || error == -ENOMEM)
        return error;
    file->error = error;
    file->message = strdup(wtr_reader_error_message());
    wtri_source_close(&file->source);
    return file->message ? 0 : wtri_source_errno(NULL, -ENOMEM);
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

/* Waits until the source has `size` bytes, or has ended. */
static int wait_for_bytes(struct wtri_source *source, uint64_t size)
{
    int result;
    while ((result = wtri_source_need(source, size)) == -EAGAIN)
        pause_briefly();
    return result < 0 ? result : 0;
}

static int open_source(struct wtri_source *source)
{
    const int error = wtri_source_open(source);
    return error == -EISDIR ? wtri_perf_directory_open(source) : error;
}

static int fail_as_empty(struct wtri_input_file *file)
{
    file->is_empty = true;
    return wtri_source_fail(&file->source, -EBADMSG, "it is empty");
}

/* Leaves `format` NULL, and returns 0, for a followed file whose writer has written nothing yet. */
static int detect_format(struct wtri_input_file *file)
{
    struct wtri_source *const source = &file->source;
    char start[MAGIC_SIZE_MAX] = {0};
    if (!source->is_spool && wtri_source_need(source, 1) == -EAGAIN)
        return 0;
    int error = wait_for_bytes(source, WTRI_HEADER_SIZE);
    if (error || (error = wtri_source_read(source, 0, start, wtri_min(sizeof start, source->size))))
        return error;
    if (source->size == 0)
        return fail_as_empty(file);
    const struct wtri_input_format *format = formats;
    while (memcmp(start, format->magic, strlen(format->magic)) != 0)
        format++;
    if (format->needs_all_bytes && source->is_spool && (error = wait_for_bytes(source, UINT64_MAX)))
        return error;
    file->format = format;
    if (format->identify && !source->is_spool)
        format->identify(file);
    return 0;
}

/*
 * A writer holds its unused generations open and empty, perhaps for ever. So a follower waits for
 * empty files only while it has no other.
 */
static int detect_formats(const struct wtri_input_set *set)
{
    struct wtri_input_file *const end = set->files + set->count;
    int error = 0;
    for (bool has_any = false;; pause_briefly()) {
        bool is_waiting = false;
        for (struct wtri_input_file *file = set->files; !error && file < end; file++) {
            if (!file->error)
                error = keep_failure(file, detect_format(file));
            has_any |= file->format != NULL;
            is_waiting |= !file->format && !file->error;
        }
        if (error || has_any || !is_waiting)
            break;
    }
    for (struct wtri_input_file *file = set->files; !error && file < end; file++)
        if (!file->format && !file->error)
            error = keep_failure(file, fail_as_empty(file));
    return error;
}

/* Sorts the generations of each trace together, newest first. */
static int compare_generations(const void *first, const void *second)
{
    const struct wtri_input_file *const a = *(struct wtri_input_file *const *)first;
    const struct wtri_input_file *const b = *(struct wtri_input_file *const *)second;
    if (a->trace_key != b->trace_key)
        return a->trace_key < b->trace_key ? -1 : 1;
    return a->part != b->part ? (a->part < b->part) - (a->part > b->part) : (a < b) - (a > b);
}

/* Finds the generation that follows `file` among `count` newer ones of the same trace. */
static struct wtri_input_file *find_next(struct wtri_input_file *const *newer, size_t count,
                                         const struct wtri_input_file *file)
{
    for (size_t i = 0; i < count; i++)
        if (!newer[i]->is_continuation && newer[i]->format == file->format &&
            newer[i]->part == file->part + (file->part != 0))
            return newer[i];
    return NULL;
}

/* Consecutive generations become one input, so that a record that crosses them is whole. */
static int join_generations(const struct wtri_input_set *set)
{
    struct wtri_input_file **const sorted = calloc(set->count + 1, sizeof(void *));
    if (!sorted)
        return wtri_source_errno(NULL, -ENOMEM);
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->files[i].trace_key != 0)
            sorted[count++] = &set->files[i];
    qsort(sorted, count, sizeof(void *), compare_generations);
    for (size_t i = 0, newest = 0; i < count; i++) {
        if (sorted[i]->trace_key != sorted[newest]->trace_key)
            newest = i;
        struct wtri_input_file *const next = find_next(sorted + newest, i - newest, sorted[i]);
        if (next) {
            next->is_continuation = true;
            wtri_source_join(&sorted[i]->source, &next->source,
                             next->part != 0 ? WTRI_HEADER_SIZE : 0);
        }
    }
    free(sorted);
    return 0;
}

static int open_input(struct wtri_input_set *set, struct wtri_input_file *file, bool backward)
{
    int error = wtri_source_restore_fd(&file->source);
    if (error || (error = file->format->open(&file->source, backward, &file->input)))
        return error;
    struct wtri_origin *const origin = &file->input->origin;
    origin->index = set->readable++;
    origin->file = file;
    origin->first = set->last_origin ? set->last_origin->first : origin;
    if (set->last_origin)
        set->last_origin->next = origin;
    set->last_origin = origin;
    limit_descriptors(set, file);
    return 0;
}

/*
 * If nothing can be read, one failure becomes the result: the first that is not just an empty file.
 * The other failures are damage. Empty files are normal, since a writer creates all its generations
 * at once: they get a note, and not even that if they came from a '#'.
 */
static int report_failures(const struct wtri_input_set *set, struct wtri_notices *notices)
{
    const struct wtri_input_file *const end = set->files + set->count;
    const struct wtri_input_file *result = NULL;
    for (const struct wtri_input_file *file = set->files; set->readable == 0 && file < end; file++)
        if (file->error && (!result || (result->is_empty && !file->is_empty)))
            result = file;
    for (const struct wtri_input_file *file = set->files; file < end; file++)
        if (file->error && file != result && !(file->is_empty && (file->is_generation || result)))
            wtri_notice_skipped(notices, file->is_empty ? WTR_NOTE : WTR_DAMAGE, file->message);
    return result ? wtri_source_fail(NULL, result->error, "%s", result->message) : 0;
}

/* perf.data knows wall time to a microsecond at best, so it takes that of the first trace. */
static int align_perf_data(const struct wtri_input_set *set)
{
    const struct wtri_sync *sync = NULL;
    const struct wtri_input_file *const end = set->files + set->count;
    for (const struct wtri_input_file *file = set->files; !sync && file < end; file++)
        if (file->input && file->format->reopen == wtri_trace_reopen &&
            file->input->origin.header.origin.monotonic != 0)
            sync = &file->input->origin.header.origin;
    int error = 0;
    for (const struct wtri_input_file *file = set->files; sync && !error && file < end; file++)
        if (file->input && file->format->open == wtri_perf_data_open)
            error = wtri_perf_data_align(file->input, sync);
    return error;
}

int wtri_input_set_open(struct wtri_input_set *set, const char *const *paths, size_t count,
                        const wtr_reader_options *settings, struct wtri_notices *notices,
                        bool backward)
{
    if (settings->sysroot && !(set->sysroot = strdup(settings->sysroot)))
        return wtri_source_errno(NULL, -ENOMEM);
    struct naming naming = {.set = set,
                            .source = {.notices = notices,
                                       .sysroot = set->sysroot,
                                       .follow = settings->follow != 0,
                                       .settings = settings,
                                       .fd = -1,
                                       .pipe = -1}};
    int error = name_files(&naming, paths, count);
    for (size_t i = 0; !error && i < set->count; i++) {
        error = keep_failure(&set->files[i], open_source(&set->files[i].source));
        limit_descriptors(set, &set->files[i]);
    }
    if (error || (error = detect_formats(set)) || (error = join_generations(set)))
        return error;
    for (size_t i = 0; !error && i < set->count; i++) {
        struct wtri_input_file *const file = &set->files[i];
        if (!file->error && !file->is_continuation)
            error = keep_failure(file, open_input(set, file, backward));
        file->source.settings = NULL;
    }
    return error || (error = report_failures(set, notices)) ? error : align_perf_data(set);
}

int wtri_input_set_skip(struct wtri_input_set *set, struct wtri_input_file *file, int error)
{
    if (error == -ENOMEM || set->readable == 1)
        return error;
    set->readable--;
    file->error = error;
    wtri_notice_skipped(file->source.notices, WTR_DAMAGE, wtr_reader_error_message());
    return 0;
}

int wtri_input_file_reopen(struct wtri_input_file *file, struct wtri_input **out)
{
    *out = NULL;
    if (file->input->origin.is_perf_data)
        return wtri_perf_data_reopen(file->input, out);
    return file->format->reopen ? file->format->reopen(&file->source, false, out) : 0;
}

void wtri_input_set_close(struct wtri_input_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        struct wtri_input_file *const file = &set->files[i];
        if (file->input)
            file->input->ops->close(file->input);
        wtri_follow_close(&file->source);
        wtri_source_close(&file->source);
        free(file->source.name);
        free(file->message);
    }
    free(set->files);
    free(set->sysroot);
}
