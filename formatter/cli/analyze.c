#include "cli/output_file.h"
#include "cli/tools/tools.h"

#include <errno.h>
#include <unistd.h>

static const struct tool {
    const char *name;
    int (*run)(struct wtri_analysis *analysis);
    bool takes_function;
    bool prints_as_it_reads;
} tools[] = {
    {"opcode-mix", wtri_opcode_mix, false, false},
    {"annotate", wtri_annotate, true, false},
    {"view", wtri_view, false, true},
    {"invariants", wtri_invariants, false, false},
};

static const char *tool_name(size_t index)
{
    return index < WTRI_COUNT(tools) ? tools[index].name : NULL;
}

static enum status parse_flags(const struct arguments *arguments, struct wtri_analysis *analysis)
{
    const char *const *const flags = arguments->flags;
    const char *const sysroot = flags[FLAG_SYSROOT];
    uint64_t jobs = 0;
    if (parse_count_flag(arguments, FLAG_JOBS, &jobs) != STATUS_FINE)
        return STATUS_UNUSABLE;
    if (flags[FLAG_JOBS] && jobs == 0)
        return complain("--jobs must be at least 1");
    analysis->options = (wtr_analysis_options){sizeof analysis->options, sysroot, jobs};
    analysis->output.is_json = flags[FLAG_JSON] != NULL;
    analysis->is_filtered = flags[FLAG_SELECT] || flags[FLAG_WHERE];
    for (unsigned flag = FLAG_SELECT; flag <= FLAG_LIMIT; flag++)
        analysis->is_sliced |= flags[flag] != NULL;
    return STATUS_FINE;
}

static enum status analyse(const struct tool *tool, const struct arguments *arguments, int fd,
                           struct wtri_analysis *analysis)
{
    if (open_inputs(arguments, &analysis->reader) != STATUS_FINE)
        return STATUS_UNUSABLE;
    /* A report is held until it is complete or long, and the progress line is erased. */
    struct wtri_bufwriter *const writer = &analysis->output.printer.writer;
    *writer = (struct wtri_bufwriter){.fd = fd, .is_held = true};
    analysis->on_progress = tool->prints_as_it_reads && isatty(fd) ? NULL : progress_update;
    analysis->clear_progress = progress_clear;
    wtri_reader_set_progress_fn(analysis->reader, analysis->on_progress);
    const int error = tool->run(analysis);
    progress_clear();
    enum status status = analysis->is_broken || wtr_reader_damage(analysis->reader) > 0
                             ? STATUS_DAMAGED
                             : STATUS_FINE;
    if (error && !writer->error)
        status = complain("%s", wtr_reader_error_message());
    if (error && !tool->prints_as_it_reads)
        writer->bytes.size = 0;

    wtr_reader_close(analysis->reader);
    return status;
}

static enum status run(const struct arguments *given)
{
    const struct tool *tool = tools;
    while (tool < tools + WTRI_COUNT(tools) && strcmp(tool->name, given->operands[0]) != 0)
        tool++;
    if (tool == tools + WTRI_COUNT(tools))
        return complain("unknown tool '%s'; there are opcode-mix, annotate, view and invariants",
                        given->operands[0]);
    struct wtri_analysis analysis = {0};
    struct arguments arguments = *given;
    arguments.operands++;
    if (--arguments.operand_count == 0)
        return complain("the input is missing; usage: wraptrace analyze %s", given->verb->usage);
    if (tool->takes_function && arguments.operand_count > 1)
        analysis.function = arguments.operands[--arguments.operand_count];
    struct output_file file;
    if (parse_flags(&arguments, &analysis) != STATUS_FINE ||
        output_open(&file, arguments.flags[FLAG_OUTPUT], OUTPUT_PRIVATE, &arguments) != STATUS_FINE)
        return STATUS_UNUSABLE;
    const enum status status = analyse(tool, &arguments, file.fd, &analysis);
    return output_close(&file, wtri_printer_close(&analysis.output.printer), status);
}

const struct verb verb_analyze = {
    .name = "analyze",
    .summary = "show which instructions ran, or check a trace's invariants",
    .usage = "TOOL [OPTION...] INPUT... [FUNCTION]",
    .operand = "the tool",
    .description =
        "Decodes the instructions that samples and code_run records point to. Their bytes come\n"
        "from the trace's code events, else from the module files. The tools:\n"
        "\n"
        "  opcode-mix  counts instructions by mnemonic and category\n"
        "  annotate    disassembles the hot functions, with each instruction's share; the last of\n"
        "              several operands is a FUNCTION: a name, a glob or a part of a name\n"
        "  view        lists the records with their instructions\n"
        "  invariants  checks addresses, code ranges and nesting, and exits 1 if one is wrong",
    .examples = "  wraptrace analyze opcode-mix app.wtr\n"
                "  wraptrace analyze annotate app.wtr parse_header\n"
                "  wraptrace analyze invariants --json app.wtr | jq '.violations[]'\n",
    .flags = FLAGS_READING | FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_JOBS) |
             FLAG_BIT(FLAG_SYSROOT),
    .leading = {{WORD_CHOICE, tool_name}},
    .run = run,
};
