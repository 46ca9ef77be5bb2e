#include "export/export.h"
#include "cli/output_file.h"

#include <unistd.h>

static const struct wtri_exporter *find_exporter(const char *name)
{
    for (size_t i = 0; name && wtri_exporters[i]; i++)
        if (strcmp(wtri_exporters[i]->name, name) == 0)
            return wtri_exporters[i];
    complain("--to needs one of perfetto, chrome, ctf, ctf2, folded, csv and wtr%s%s%s",
             name ? ", not '" : "", name ? name : "", name ? "'" : "");
    return NULL;
}

static wtr_record_fn adder_for(const struct wtri_exporter *exporter,
                               const struct arguments *arguments)
{
    for (unsigned flag = FLAG_SELECT; exporter->add_of_slice && flag <= FLAG_LIMIT; flag++)
        if (arguments->flags[flag])
            return exporter->add_of_slice;
    return exporter->add;
}

/* These two set `*error` to 0, or to the negative errno with which the exporter failed. */

static enum status export_records(const struct wtri_exporter *exporter,
                                  const struct arguments *arguments, int fd, int *error)
{
    wtr_reader *reader;
    void *state;
    enum status status = open_inputs(arguments, &reader);
    if (status != STATUS_FINE)
        return status;
    if (exporter->needs_catalogs && wtri_reader_load_catalogs(reader) != 0) {
        status = complain("%s", wtr_reader_error_message());
    } else if ((*error = exporter->open(reader, fd, &state)) == 0) {
        status = walk_inputs(reader, adder_for(exporter, arguments), state, error);
        const int close_error = exporter->close(state);
        *error = *error ? *error : close_error;
    }
    wtr_reader_close(reader);
    return status;
}

static enum status export_spans(const struct wtri_exporter *exporter,
                                const struct arguments *arguments, int fd, int *error)
{
    struct wtri_query query;
    struct wtri_spans spans = {.listener = exporter->step};
    enum status status = open_query(arguments, false, &query);
    if (status == STATUS_FINE)
        status = foresee_query(&query);
    if (status != STATUS_UNUSABLE &&
        (*error = exporter->open(query.reader, fd, &spans.user)) == 0) {
        void *const state = spans.user;
        status = run_query(&query, &spans);
        const int close_error = exporter->close(state);
        *error = spans.error ? spans.error : close_error;
    }
    wtri_spans_free(&spans);
    close_query(&query);
    return status;
}

static enum status run(const struct arguments *arguments)
{
    const struct wtri_exporter *const exporter = find_exporter(arguments->flags[FLAG_TO]);
    struct output_file file;
    if (!exporter || output_open(&file, arguments->flags[FLAG_OUTPUT],
                                 exporter->fills_directory ? OUTPUT_DIRECTORY : OUTPUT_PRIVATE,
                                 arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    int error = 0;
    enum status status;
    if (exporter->is_binary && isatty(file.fd))
        status = complain("this format is binary; name a file with -o");
    else if (exporter->step)
        status = export_spans(exporter, arguments, file.fd, &error);
    else if (arguments->flags[FLAG_TASK] || arguments->flags[FLAG_TREE])
        status = complain("--task and --tree go only with perfetto, chrome and folded");
    else
        status = export_records(exporter, arguments, file.fd, &error);
    return output_close(&file, error, status);
}

const struct verb verb_export = {
    .name = "export",
    .summary = "write the records in the format of another tool",
    .usage = "--to FORMAT [OPTION...] INPUT... -o OUTPUT",
    .description =
        "Formats: perfetto and chrome, for timeline viewers; ctf (1.8) and ctf2, which are\n"
        "directories, for babeltrace2; folded, for flame graphs; csv, for spreadsheets; wtr, to\n"
        "share a slice or the content of a core file. The output appears only once it is "
        "complete.\n"
        "For perfetto, chrome and folded, filters keep whole spans, as in 'wraptrace spans'.",
    .examples = "  wraptrace export --to perfetto app.wtr -o app.pftrace\n"
                "  wraptrace export --to folded --tree --where 'duration > 5ms' app.wtr\n"
                "  wraptrace export --to ctf app.wtr -o app-ctf && babeltrace2 app-ctf\n"
                "  wraptrace export --to wtr core -o shared.wtr\n",
    .flags = FLAGS_READING | FLAG_BIT(FLAG_TO) | FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_TASK) |
             FLAG_BIT(FLAG_TREE) | FLAG_BIT(FLAG_SYSROOT),
    .run = run,
};
