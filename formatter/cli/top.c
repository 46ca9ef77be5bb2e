#include "cli/ctl.h"
#include "cli/snap.h"
#include "cli/top_snap.h"
#include "common/util/parse.h"
#include "top/pace.h"
#include "top/screen.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>

#define INTERVAL_MIN (10 * WTRI_MILLISECOND)
#define INTERVAL_MAX (WTRI_SECOND * 24 * 3600)
#define IDLE_WAIT (200 * WTRI_MILLISECOND)

enum {
    HELD_NOTICES_SIZE = 8 << 10
};

struct top {
    char *operand;
    bool is_pid;
    uint64_t tables_left;
    bool is_counted; /* --count was given */
    struct wtri_top_model model;
    struct wtri_feed *feed;
    struct wtri_top_table table;
    struct wtri_top_view view;
    bool has_said_waiting;

    /* Only on a terminal. */
    struct wtri_top_screen *screen;
    struct top_snap snap;
    struct wtri_buffer held; /* notices for afterwards: each a severity, a text and a NUL */
};

static void take_notice(wtr_severity severity, const char *message, void *user)
{
    struct top *const top = user;
    const size_t size = strlen(message) + 1;
    if (!top->screen) {
        tell(severity, "%s", message);
        return;
    }
    wtri_top_screen_say(top->screen, message);
    if (top->held.size < HELD_NOTICES_SIZE &&
        wtri_buffer_reserve(&top->held, top->held.size + 1 + size, &wtri_libc_allocator)) {
        wtri_store_bytes(wtri_store(top->held.bytes + top->held.size, severity, 1), message, size);
        top->held.size += 1 + size;
    }
}

static bool has_ended(const struct top *top)
{
    return top->feed->status.state == WTRI_FEED_ENDED;
}

/* Whether an interval is over that the table does not show yet. */
static bool has_new_interval(const struct top *top)
{
    return top->feed->status.state == WTRI_FEED_LIVE &&
           wtri_top_interval_at(&top->model, top->model.time) > top->table.number;
}

/* Returns false if `watched` has hung up. A signal or its events cut the wait short. */
static bool wait_on(struct pollfd watched, uint64_t nanoseconds)
{
    const struct timespec timeout = {(time_t)(nanoseconds / WTRI_SECOND),
                                     (long)(nanoseconds % WTRI_SECOND)};
    return ppoll(&watched, 1, &timeout, NULL) <= 0 || watched.revents == POLLIN;
}

/* The intervals before the first record get no table. */
static void keep_waiting(struct top *top)
{
    if (!top->has_said_waiting)
        tell(WTR_NOTE, "%s%s has no records yet; waiting for them", top->is_pid ? "process " : "",
             top->operand);
    top->has_said_waiting = true;
    top->table.number = wtri_top_interval_at(&top->model, top->model.time);
}

/* The two ways to run return 0 or a negative errno. */

static int print_tables(struct top *top)
{
    for (bool is_first = true;;) {
        int error = top->feed->look(top->feed);
        if (error)
            return error;
        if (top->feed->status.state == WTRI_FEED_WAITING)
            keep_waiting(top);
        if (has_ended(top) || has_new_interval(top)) {
            if ((error = wtri_top_table_take(&top->table, top->feed)) != 0)
                return error;
            (void)fputs(is_first ? "" : "\n", stdout);
            is_first = false;
            wtri_top_print(&top->table, &top->view, stdout);
            if (fflush(stdout) != 0 || has_ended(top) || --top->tables_left == 0)
                return 0;
        }
        if (!wait_on((struct pollfd){.fd = STDOUT_FILENO}, top->feed->rest))
            return 0;
    }
}

/* Obeys the keys that are waiting. Returns what is left to do. */
static enum wtri_top_request take_keys(struct top *top)
{
    enum wtri_top_request result = WTRI_TOP_NOTHING;
    for (enum wtri_top_request request;
         (request = wtri_top_screen_take_key(top->screen)) != WTRI_TOP_NOTHING;) {
        if (request == WTRI_TOP_QUIT)
            return request;
        if (request == WTRI_TOP_SNAP) {
            top_snap_start(&top->snap, top->operand, top->is_pid, top->feed);
            wtri_top_screen_say(top->screen, top->snap.news);
        }
        result = WTRI_TOP_DRAW;
    }
    if (!top_snap_finish(&top->snap, false))
        return result;
    wtri_top_screen_say(top->screen, top->snap.news);
    return WTRI_TOP_DRAW;
}

/* A pause holds the table still, and the reading goes on. A finished file stays until `q`. */
static int show_tables(struct top *top)
{
    const struct wtri_feed_status *const status = &top->feed->status;
    const struct pollfd keyboard = {.fd = wtri_top_screen_fd(top->screen), .events = POLLIN};
    uint64_t next_progress = 0;
    for (;;) {
        int error = has_ended(top) ? 0 : top->feed->look(top->feed);
        enum wtri_top_request request = take_keys(top);
        if (error || request == WTRI_TOP_QUIT)
            return error;
        const uint64_t now = wtri_clock_ns(CLOCK_MONOTONIC);
        const bool is_new = has_new_interval(top);
        if (!top->view.is_paused && (is_new || status->state != top->table.status.state ||
                                     (status->state != WTRI_FEED_LIVE && now >= next_progress))) {
            if ((error = wtri_top_table_take(&top->table, top->feed)) != 0)
                return error;
            top->tables_left -= is_new;
            if (has_ended(top) && (status->was_live || top->is_counted))
                top->tables_left = 0;
            if (top->tables_left == 0)
                return 0;
            next_progress = has_ended(top) ? UINT64_MAX : now + IDLE_WAIT;
            request = WTRI_TOP_DRAW;
        }
        if (request == WTRI_TOP_DRAW)
            wtri_top_screen_draw(top->screen, &top->table);
        if (!wait_on(keyboard, has_ended(top) ? IDLE_WAIT : top->feed->rest))
            return 0;
    }
}

/* What was on the screen when it ended by itself is printed, so that it stays. */
static void close_screen(struct top *top)
{
    wtri_top_screen_close(top->screen);
    top->screen = NULL;
    top->view.scroll = 0;
    if (top->tables_left == 0)
        wtri_top_print(&top->table, &top->view, stdout);
    for (size_t at = 0; at < top->held.size;) {
        const char *const message = (const char *)top->held.bytes + at + 1;
        tell(top->held.bytes[at], "%s", message);
        at += 1 + strlen(message) + 1;
    }
    if (top_snap_finish(&top->snap, true))
        tell(WTR_NOTE, "%s", top->snap.news);
    wtri_buffer_free(&top->held, &wtri_libc_allocator);
}

static enum status explain(const struct top *top, int error)
{
    if (error == -ENOMEM)
        return complain("out of memory");
    if (top->is_pid)
        return complain_of_process(top->feed->status.pid, error);
    return top->feed->status.reads_rings ? complain("%s: the rings are damaged", top->operand)
                                         : complain("%s", wtr_reader_error_message());
}

static enum status open_feed(struct top *top)
{
    struct ctl_target target;
    if (!top->is_pid)
        return wtri_ring_file_feed_open(top->operand, &top->model, &top->feed) ||
                       wtri_file_feed_open(top->operand, take_notice, top, &top->model,
                                           &top->feed) == 0
                   ? STATUS_FINE
                   : complain("%s", wtr_reader_error_message());
    if (!ctl_find_process(top->operand, &target))
        return STATUS_UNUSABLE;
    const int error = wtri_process_feed_open(target.directory, target.pid, &top->model, &top->feed);
    if (error)
        return complain_of_process(target.pid, error);
    /* `wraptrace record -- COMMAND &` gives a pid that would be waited on for ever. */
    if (strcmp(top->feed->status.process, "wraptrace") != 0)
        return STATUS_FINE;
    top->feed->close(top->feed);
    return complain("process %u is wraptrace itself; name the command that it records, or its file",
                    target.pid);
}

/* As for other programs of this name, a bare number is of seconds. */
static enum status parse_interval(const char *text, uint64_t *interval)
{
    const struct wtri_str str = wtri_str_from(text);
    if ((wtri_parse_scaled(str, WTRI_SECOND, interval) != str.size &&
         !wtri_parse_duration(str, interval)) ||
        str.size == 0 || *interval < INTERVAL_MIN || *interval > INTERVAL_MAX)
        return complain("--interval takes a time from 10ms to 1d, not '%s'", text);
    return STATUS_FINE;
}

static enum status run(const struct arguments *arguments)
{
    char *const operand = arguments->operands[0];
    const char *const *const flags = arguments->flags;
    struct top top = {operand, *operand && !operand[strspn(operand, "0123456789")],
                      .tables_left = UINT64_MAX};
    uint64_t interval = WTRI_SECOND;
    if (arguments->operand_count > 1)
        return complain("'%s' is one word too many; usage: wraptrace top %s",
                        arguments->operands[1], arguments->verb->usage);
    if (parse_count_flag(arguments, FLAG_TABLES, &top.tables_left) != STATUS_FINE ||
        (flags[FLAG_INTERVAL] && parse_interval(flags[FLAG_INTERVAL], &interval) != STATUS_FINE))
        return STATUS_UNUSABLE;
    if (top.tables_left == 0)
        return complain("--count takes a number from 1, not '%s'", flags[FLAG_TABLES]);
    top.is_counted = flags[FLAG_TABLES] != NULL;
    (void)setlocale(LC_CTYPE, "");
    wtri_top_model_init(&top.model, interval);
    enum status status = open_feed(&top);
    if (status == STATUS_FINE) {
        top.screen = wtri_top_screen_open(&top.view);
        const int error = top.screen ? show_tables(&top) : print_tables(&top);
        const int write_error = errno; /* run_main tells a closed pipe by it */
        if (top.screen)
            close_screen(&top);
        status = error                         ? explain(&top, error)
                 : top.feed->status.is_damaged ? STATUS_DAMAGED
                                               : STATUS_FINE;
        top.feed->close(top.feed);
        errno = write_error;
    }
    wtri_top_table_free(&top.table);
    wtri_top_model_free(&top.model);
    return status;
}

const struct verb verb_top = {
    .name = "top",
    .summary = "show the spans of a running process, live",
    .usage = "[OPTION...] PID|FILE",
    .description =
        "Shows the rate, percentiles and trend of each span, the losses, and the oldest open\n"
        "spans. A process needs no options: its rings are read from outside, with the permission\n"
        "that a debugger needs. A file is followed while it grows, also into its next\n"
        "generations. Without a terminal it prints a table at each interval.\n"
        "The keys: q quits, s sorts, r reverses, / filters, p pauses and w writes a snap.",
    .examples = "  wraptrace top 4242\n"
                "  wraptrace top 'app#.wtr'\n"
                "  wraptrace top -d 10s -n 6 4242 >minute.txt\n",
    .flags = FLAG_BIT(FLAG_INTERVAL) | FLAG_BIT(FLAG_TABLES),
    .operand = "the process id or the file",
    .leading = {{.kind = WORD_PID_OR_FILE}},
    .run = run,
};
