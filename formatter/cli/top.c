#include "cli/cli.h"
#include "common/util/parse.h"
#include "top/layout.h"

#include <locale.h>
#include <time.h>

static void print_notice(wtr_severity severity, const char *message, void *user)
{
    (void)user;
    tell(severity, "%s", message);
}

static enum status run(const struct arguments *arguments)
{
    const char *const text = arguments->flags[FLAG_INTERVAL];
    uint64_t interval = WTRI_SECOND;
    uint64_t tables = UINT64_MAX;
    if (parse_count_flag(arguments, FLAG_TABLES, &tables) != STATUS_FINE)
        return STATUS_UNUSABLE;
    if (text && (!wtri_parse_duration(wtri_str_from(text), &interval) || interval == 0))
        return complain("--interval takes a duration, not '%s'", text);
    (void)setlocale(LC_CTYPE, "");
    struct wtri_top_model model;
    struct wtri_top_table table = {0};
    struct wtri_top_view view = {0};
    struct wtri_feed *feed;
    wtri_top_model_init(&model, interval);
    int error = wtri_file_feed_open(arguments->operands[0], print_notice, NULL, &model, &feed);
    if (error)
        return complain("%s", wtr_reader_error_message());
    while (tables > 0 && feed->status.state != WTRI_FEED_ENDED && !(error = feed->look(feed))) {
        if (feed->status.state == WTRI_FEED_ENDED ||
            (feed->status.state == WTRI_FEED_LIVE &&
             wtri_top_interval_at(&model, model.time) > table.number)) {
            if ((error = wtri_top_table_take(&table, feed)) != 0)
                break;
            wtri_top_print(&table, &view, stdout);
            tables = fflush(stdout) == 0 ? tables - 1 : 0;
        }
        nanosleep(&(struct timespec){.tv_nsec = (long)feed->rest}, NULL);
    }
    feed->close(feed);
    wtri_top_table_free(&table);
    wtri_top_model_free(&model);
    return error ? complain("%s", wtr_reader_error_message()) : STATUS_FINE;
}

const struct verb verb_top = {
    .name = "top",
    .summary = "show the spans of a running process, live",
    .usage = "[OPTION...] PID|FILE",
    .description = "Prints a table of spans at intervals.",
    .examples = "  wraptrace top app.wtr\n",
    .flags = FLAG_BIT(FLAG_INTERVAL) | FLAG_BIT(FLAG_TABLES),
    .operand = "the process id or the file",
    .leading = {{.kind = WORD_PID_OR_FILE}},
    .run = run,
};
