/* What several verbs share: messages, and the way from a reader to the output. */
#include "cli/cli.h"

#include "core/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum status complain(const char *format, ...)
{
    char raw[2048] = "";
    char line[sizeof raw];
    struct wtri_text text = {raw, 0, sizeof raw};
    va_list arguments;
    va_start(arguments, format);
    wtri_text_vprintf(&text, format, arguments);
    va_end(arguments);
    text = (struct wtri_text){line, 0, sizeof line};
    wtri_escape_line(&text, raw, strlen(raw));
    wtri_text_end(&text);
    (void)fprintf(stderr, "wraptrace: %s\n", line);
    return STATUS_UNUSABLE;
}

void ignore_signal(int signal)
{
    (void)signal;
}

enum status check_print_flags(const struct arguments *arguments)
{
    const char *const when = arguments->flags[FLAG_COLOR];
    const char *const output = arguments->flags[FLAG_OUTPUT];
    if (when && strcmp(when, "always") != 0 && strcmp(when, "never") != 0 &&
        strcmp(when, "auto") != 0)
        return complain("--color takes always, never or auto, not '%s'", when);
    if (arguments->flags[FLAG_JSON] && arguments->flags[FLAG_INDENT])
        return complain("--indent does not go with --json");
    if (output && is_input(output, arguments))
        return complain("%s: the output would overwrite an input", output);
    return STATUS_FINE;
}

bool wants_colour(const char *when, int fd)
{
    if (when && strcmp(when, "auto") != 0)
        return strcmp(when, "always") == 0;
    const char *const refusal = getenv("NO_COLOR");
    const char *const terminal = getenv("TERM");
    return isatty(fd) && !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
}

enum status print_records(wtr_reader *reader, const struct arguments *arguments)
{
    const char *const *const flags = arguments->flags;
    const char *const path =
        flags[FLAG_OUTPUT] && strcmp(flags[FLAG_OUTPUT], "-") != 0 ? flags[FLAG_OUTPUT] : NULL;
    struct wtri_printer printer = {
        .outlet.fd =
            path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : STDOUT_FILENO,
        .style = flags[FLAG_JSON] ? wtri_style_json : wtri_style_text,
        .indent = flags[FLAG_INDENT] != NULL,
        .reverse = flags[FLAG_REVERSE] != NULL,
    };
    struct wtri_outlet *const outlet = &printer.outlet;
    outlet->error = outlet->fd < 0 ? -errno : 0;
    printer.colour = wants_colour(flags[FLAG_COLOR], outlet->fd);
    int error = 0;
    while (!outlet->error && (error = wtr_reader_walk(reader, wtri_print, &printer)) == -EAGAIN &&
           wtri_outlet_flush(outlet) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    if (wtri_printer_close(&printer) == 0 && path && close(outlet->fd) != 0)
        outlet->error = -errno;
    const bool is_damaged = wtr_reader_damage(reader) > 0;
    wtr_reader_close(reader);
    if (outlet->error && outlet->error != -EPIPE)
        return complain("%s: %s", path ? path : "standard output", strerror(-outlet->error));
    if (error && !outlet->error)
        return complain("%s", wtr_reader_error_message());
    return is_damaged ? STATUS_DAMAGED : STATUS_FINE;
}
