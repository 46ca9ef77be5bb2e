/* Messages, start-up and exit, shared by all commands and verbs. */
#include "cli/cli.h"

#include "common/util/escape.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum {
    NOTICES_MAX = 100,
    MESSAGE_SIZE = 2048
};

static unsigned notes;
static struct wtri_buffer *notice_copies;

WTRI_PRINTF(2, 0) static void say(const char *prefix, const char *format, va_list arguments)
{
    char raw[MESSAGE_SIZE] = "";
    char line[sizeof raw];
    struct wtri_text text = {raw, 0, sizeof raw};
    wtri_text_vprintf(&text, format, arguments);
    text = (struct wtri_text){line, 0, sizeof line};
    wtri_escape_line(&text, raw, strlen(raw));
    wtri_text_end(&text);
    progress_clear();
    (void)fprintf(stderr, "wraptrace: %s%s\n", prefix, line);
    if (notice_copies)
        wtri_buffer_append(notice_copies, line, strlen(line) + 1, &wtri_libc_allocator);
}

enum status complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    return STATUS_UNUSABLE;
}

void tell(wtr_severity severity, const char *format, ...)
{
    static unsigned count;
    va_list arguments;
    va_start(arguments, format);
    notes += severity == WTR_NOTE;
    if (count < NOTICES_MAX)
        say(severity == WTR_NOTE ? "note: " : "", format, arguments);
    if (count <= NOTICES_MAX && count++ == NOTICES_MAX)
        complain("further messages are not shown");
    va_end(arguments);
}

unsigned count_notes(void)
{
    return notes;
}

void copy_notices_to(struct wtri_buffer *copies)
{
    notice_copies = copies;
}

void ignore_signal(int signal)
{
    (void)signal;
}

int run_main(enum status (*run)(int argc, char **argv), int argc, char **argv)
{
    /*
     * With a handler, a write to a closed pipe fails with EPIPE, and the output ends quietly.
     * SIG_IGN would do that too, but child processes would inherit it.
     */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    progress_begin();
    const enum status status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return (int)complain("standard output: %s", strerror(errno));
    return (int)status;
}
