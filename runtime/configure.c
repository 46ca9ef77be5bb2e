#include "configure.h"

#include "arena.h"
#include "crash.h"
#include "output.h"
#include "points.h"
#include "process.h"
#include "report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <wraptrace/wraptrace.h>

struct wtri_limits wtri_limits;

/* New options are built in the spare set, so that a fork never sees a half-written one. */
static struct wtri_options sets[2];
static struct wtri_options *_Atomic in_force = &sets[0];

const struct wtri_options *wtri_options(void)
{
    return WTRI_ACQUIRE(in_force);
}

static void publish(struct wtri_options *options)
{
    WTRI_RELEASE(in_force, options);
    WTRI_SET(wtri_limits.wait, options->wait);
    WTRI_SET(wtri_limits.max_record, options->max_record);
    WTRI_SET(wtri_limits.short_record,
             (uint32_t)wtri_min(options->max_record, WTRI_SHORT_RECORD_MAX));
    wtri_points_select();
}

void wtri_configure_read_environment(void)
{
    const char *const text = secure_getenv("WRAPTRACE");
    wtri_options_reset(&sets[0]);
    if (text && wtri_options_parse(&sets[0], text) != 0) {
        wtri_report("$WRAPTRACE is ignored: %s", wtr_error_message());
        wtri_options_reset(&sets[0]);
    }
    publish(&sets[0]);
}

/*
 * A program that this one executes may start after this one has ended and its lock is gone. `keep`
 * tells it that the files are not those of an earlier run. Replacing the value of a variable that
 * exists moves nothing in the environment.
 */
static void protect_files_from_descendants(const struct wtri_options *options)
{
    const char *const text = secure_getenv("WRAPTRACE");
    char *inherited;
    if (text && !options->keep &&
        (*options->output.pattern || *options->persist.pattern || *options->crash.pattern) &&
        asprintf(&inherited, "%s,keep", text) >= 0) {
        setenv("WRAPTRACE", inherited, 1);
        free(inherited);
    }
}

void wtri_configure_start(void)
{
    wtri_mutex_lock(&wtri_process.control);
    const struct wtri_options *const options = wtri_options();
    protect_files_from_descendants(options);
    if (*options->persist.pattern) {
        sigset_t saved;
        wtri_lock(&saved);
        wtri_arena_ensure();
        wtri_unlock(&saved);
    }
    if (*options->crash.pattern)
        wtri_crash_install();
    if (!wtri_process.output)
        wtri_output_start_configured();
    wtri_mutex_unlock(&wtri_process.control);
}

static bool differs(const struct wtri_path *a, const struct wtri_path *b)
{
    return a->owner != b->owner || strcmp(a->pattern, b->pattern) != 0;
}

static const char *first_fixed_change(const struct wtri_options *old,
                                      const struct wtri_options *new)
{
    if (new->ring_size != old->ring_size &&new->ring_size != wtri_options_ring_size(old))
        return "ring";
    if (wtri_options_buffer_size(new) != wtri_options_buffer_size(old))
        return "buffers";
    if (new->memory != old->memory)
        return "memory";
    return differs(&new->persist, &old->persist) ? "persist" : NULL;
}

/* The last step that can fail. The lock is held. */
static int commit(const struct wtri_options *old, struct wtri_options *new)
{
    const char *const fixed = first_fixed_change(old, new);
    if (fixed && wtri_process.has_recorded)
        return wtri_fail(-EBUSY, "'%s' cannot change after the first record", fixed);
    if (new->memory != old->memory || differs(&new->persist, &old->persist)) {
        wtri_arena_discard();
        const int error = *new->persist.pattern ? wtri_arena_create(new, true) : 0;
        if (error)
            return error;
    }
    publish(new);
    return 0;
}

/* `*replaced` is an output that the caller must finish. */
static int apply(const char *text, struct wtri_output **replaced)
{
    const struct wtri_options *const old = wtri_options();
    struct wtri_options *const new = old == &sets[0] ? &sets[1] : &sets[0];
    wtri_options_copy(new, old);
    new->output.owner = 0; /* to see whether the text names it */
    int error = wtri_options_parse(new, text);
    if (error)
        return error;
    const bool names_output = new->output.owner != 0;
    if (!names_output)
        new->output.owner = old->output.owner;

    struct wtri_output *output = NULL;
    if (names_output && (!wtri_process.output || differs(&new->output, &old->output)))
        error = wtri_output_open(new, &output);
    if (error)
        return error;

    sigset_t saved;
    wtri_lock(&saved);
    error = commit(old, new);
    wtri_unlock(&saved);
    if (output)
        *replaced = wtri_output_decide(output, error == 0);
    if (!error && *new->crash.pattern)
        wtri_crash_install();
    return error;
}

int wtr_configure(const char *options)
{
    wtri_enter();
    if (!options)
        return wtri_fail(-EINVAL, "the options are NULL");
    struct wtri_output *replaced = NULL;
    wtri_mutex_lock(&wtri_process.control);
    const int error = apply(options, &replaced);
    wtri_mutex_unlock(&wtri_process.control);
    if (replaced)
        wtri_output_finish(replaced);
    return error;
}
