#include "output/explain.h"
#include "cli/output_file.h"

/* Returns 0 or the negative errno of a failed write. */
static int print(const struct wtri_explanation *explanation, bool as_json, int fd)
{
    struct wtri_printer printer = {.writer.fd = fd};
    struct wtri_text text;
    do {
        text = wtri_bufwriter_text(&printer.writer);
        (as_json ? wtri_explanation_json : wtri_explanation_text)(&printer, explanation, &text);
    } while (!wtri_bufwriter_commit(&printer.writer, &text));
    return wtri_printer_close(&printer);
}

static enum status explain(struct wtri_explanation *explanation, const char *span,
                           const struct arguments *inputs, int fd, int *write_error)
{
    struct wtri_query query;
    enum status status = open_query(inputs, true, &query);
    struct wtri_study study;
    wtri_study_open(&study, &query, span);
    if (status == STATUS_FINE)
        status = end_pass(query.reader, wtri_explain(explanation, &study, query.reader));
    if (status != STATUS_UNUSABLE)
        *write_error = print(explanation, inputs->flags[FLAG_JSON], fd);
    wtri_explanation_free(explanation);
    wtri_study_free(&study);
    close_query(&query);
    return status;
}

static enum status run(const struct arguments *arguments)
{
    const char *const *const flags = arguments->flags;
    struct wtri_explanation explanation = {.condition = flags[FLAG_WHERE]};
    struct arguments inputs = *arguments;
    inputs.operands++;
    if (--inputs.operand_count == 0)
        return complain("the span or the input is missing; usage: wraptrace explain %s",
                        arguments->verb->usage);
    if (parse_count_flag(arguments, FLAG_SLOWEST, &explanation.slowest) != STATUS_FINE)
        return STATUS_UNUSABLE;
    if (flags[FLAG_SLOWEST] && explanation.slowest == 0)
        return complain("--slowest must be at least 1");
    struct output_file file;
    if (output_open(&file, flags[FLAG_OUTPUT], OUTPUT_PRIVATE, &inputs) != STATUS_FINE)
        return STATUS_UNUSABLE;
    int write_error = 0;
    const enum status status =
        explain(&explanation, arguments->operands[0], &inputs, file.fd, &write_error);
    return output_close(&file, write_error, status);
}

const struct verb verb_explain = {
    .name = "explain",
    .summary = "say why the slow instances of a span were slow",
    .usage = "SPAN [OPTION...] INPUT...",
    .operand = "the span",
    .description =
        "Compares the slowest 1% of a span's instances, or those that --where or --slowest pick,\n"
        "with the typical ones. It says where the extra time went, which argument values mark the\n"
        "slow ones, and which spans on other threads go with them. A single instance is drawn as "
        "a\n"
        "waterfall. Spans alone are enough; sample= and kernel=switches add functions and waits.\n"
        "--since, --until, --thread and --task narrow the instances on both sides.",
    .examples =
        "  wraptrace explain shop.checkout app.wtr\n"
        "  wraptrace explain shop.checkout --where 'duration > 5ms && status == 503' app.wtr\n"
        "  wraptrace explain shop.checkout --slowest 1 app.wtr\n",
    .flags =
        (FLAGS_READING & ~(FLAG_BIT(FLAG_SELECT) | FLAG_BIT(FLAG_SKIP) | FLAG_BIT(FLAG_LIMIT))) |
        FLAG_BIT(FLAG_SLOWEST) | FLAG_BIT(FLAG_TASK) | FLAG_BIT(FLAG_SYSROOT) |
        FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_JSON),
    .leading = {{.kind = WORD_TEXT}},
    .run = run,
};
