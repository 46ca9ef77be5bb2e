/* Traces with code events, through each tool of `analyze` and the export of a slice. */
#include "fuzz/fuzz.h"

#include "cli/tools/tools.h"
#include "export/export.h"

#include <fcntl.h>
#include <unistd.h>

/* Under this root no path leads to a file. */
static void analyse(const char *path, int (*tool)(struct wtri_analysis *), bool is_json)
{
    static struct wtri_analysis analysis;
    analysis = (struct wtri_analysis){.options = {sizeof analysis.options, "/dev/null/", 1},
                                      .output.is_json = is_json};
    const wtr_reader_options options = {.size = sizeof options, .limit = 100};
    if (wtr_reader_open(&path, 1, &options, &analysis.reader) != 0)
        return;
    struct wtri_bufwriter *const writer = &analysis.output.printer.writer;
    *writer = (struct wtri_bufwriter){.fd = open("/dev/null", O_WRONLY), .is_held = true};
    MUST(tool(&analysis) == 0 || *wtr_reader_error_message());
    MUST(wtri_is_utf8(writer->bytes.bytes, writer->bytes.size));
    wtri_printer_close(&analysis.output.printer);
    close(writer->fd);
    wtr_reader_close(analysis.reader);
}

static void export_slice(const char *path)
{
    const wtr_reader_options options = {.size = sizeof options, .skip = 3, .limit = 100};
    wtr_reader *reader;
    void *state;
    if (wtr_reader_open(&path, 1, &options, &reader) != 0)
        return;
    const int fd = open("/dev/null", O_WRONLY);
    MUST(wtri_export_wtr.open(reader, fd, &state) == 0);
    wtr_reader_walk(reader, wtri_export_wtr.add_of_slice, state);
    wtri_export_wtr.close(state);
    close(fd);
    wtr_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int (*const tools[])(struct wtri_analysis *) = {wtri_opcode_mix, wtri_annotate, wtri_view,
                                                    wtri_invariants};
    uint8_t *const trace = (uint8_t *)copy_of(data, size);
    repair_checksums(trace, size);
    const struct memory_file file = memory_file_of(trace, size);
    for (size_t i = 0; i < WTRI_COUNT(tools); i++)
        analyse(file.path, tools[i], size > 0 && data[size - 1] % 2);
    export_slice(file.path);
    close(file.fd);
    free(trace);
    return 0;
}
