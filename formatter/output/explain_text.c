/* An explanation as a few lines, and a waterfall. */
#include "output/duration.h"
#include "output/explain.h"
#include "output/frame_text.h"
#include "output/json.h"

#include <inttypes.h>

#define LEAST_SHOWN_SHARE 0.05

enum {
    HEADING_WIDTH = 12,
    LINES_SHOWN = 4,  /* of each list; the JSON has more */
    STACK_WIDTH = 60, /* no caller is added beyond this */
};

static void put_name(struct wtri_text *out, const char *before, const char *name)
{
    wtri_text_string(out, before);
    wtri_escape_line(out, name, strlen(name));
}

static void put_heading(struct wtri_text *out, const char *heading, size_t line)
{
    wtri_text_printf(out, "%-*s", HEADING_WIDTH, line == 0 ? heading : "");
}

static void put_comparison(struct wtri_text *out, const struct wtri_explanation *explanation)
{
    const struct wtri_cohorts *const cohorts = &explanation->cohorts;
    const uint64_t slow = wtri_cohort_count(cohorts, WTRI_SLOW);
    if (explanation->is_by_rank)
        wtri_text_printf(out, slow == 1 ? "the slowest" : "the slowest %" PRIu64, slow);
    else
        wtri_text_printf(out, "the %" PRIu64 " picked", slow);
    wtri_text_printf(out, " of %" PRIu64 " took", explanation->count);
    wtri_put_duration(out, (uint64_t)round(cohorts->of[WTRI_SLOW].mean), 0);
    wtri_text_string(out, slow == 1 ? ", typical ones" : " on average, typical ones");
    wtri_put_duration(out, (uint64_t)round(cohorts->of[WTRI_TYPICAL].mean), 0);
    wtri_text_string(out, ".\n");
}

static void put_conclusion(struct wtri_text *out, const struct wtri_explanation *explanation)
{
    const uint64_t count = explanation->count;
    put_name(out, "", explanation->type->title);
    wtri_text_string(out, ": ");
    if (explanation->conclusion == WTRI_NONE_PICKED)
        wtri_text_printf(out, "the condition holds for none of the %" PRIu64 " instances.\n",
                         count);
    else if (explanation->conclusion == WTRI_TOO_FEW)
        wtri_text_printf(out,
                         "too few instances to compare slow with typical ones: %" PRIu64
                         " in all, and %" PRIu64 " beside the slow ones.\n",
                         count, wtri_cohort_count(&explanation->cohorts, WTRI_OTHERS));
    else
        put_comparison(out, explanation);
    if (explanation->conclusion == WTRI_NO_DIFFERENCE)
        wtri_text_string(
            out, "There is no difference beyond the usual spread, and nothing sets them apart.\n");
}

/* Appends what is done and where. The stack goes at least as far as the place's own function. */
static void put_activity(struct wtri_text *out, const char *before, enum wtri_activity activity,
                         const struct wtri_code_place *place, size_t stack_width)
{
    const char *const name = wtri_activity_name(activity);
    if (!name)
        return;
    put_name(out, before, name);
    size_t width = 0;
    bool has_function = false;
    for (size_t i = 0; place && i < place->depth; i++) {
        width += strlen(place->frames[i]) + strlen(" < ");
        if (has_function && width > stack_width)
            break;
        put_name(out, i == 0 ? " in " : " < ", place->frames[i]);
        if (!has_function && place->frames[i] == place->function &&
            wtri_frame_position(&place->frame).file) {
            wtri_text_string(out, " (");
            wtri_put_position(out, wtri_frame_position(&place->frame));
            wtri_text_char(out, ')');
        }
        has_function |= !place->function || place->frames[i] == place->function;
    }
}

static void put_cause(struct wtri_text *out, const struct wtri_explanation *explanation,
                      const struct wtri_cause *cause)
{
    wtri_text_printf(out, "%3.0f%%", 100 * cause->share);
    put_name(out, " in ", cause->type->title);
    wtri_text_string(out, cause->type == explanation->type ? " itself" : "");
    if (cause->slow_calls >= 2 && cause->slow_calls >= 2 * cause->typical_calls)
        wtri_text_printf(out, " (%.0f calls, typically %.*f)", cause->slow_calls,
                         cause->typical_calls > 0 && cause->typical_calls < 0.95,
                         cause->typical_calls);
    put_activity(out, ", ", cause->activity, cause->place, STACK_WIDTH);
    wtri_text_char(out, '\n');
}

/* A few of the slow ones may have most of the extra time, which is then worth saying. */
static void put_shares(struct wtri_text *out, const char *before, const struct wtri_shares *shares)
{
    wtri_text_printf(out, "%s %.0f%% of the slow", before, 100 * shares->slow);
    if (shares->extra >= shares->slow + 0.25)
        wtri_text_printf(out, " (%.0f%% of the extra time)", 100 * shares->extra);
    wtri_text_printf(out, ", %.0f%% of the typical\n", 100 * shares->typical);
}

static void put_marker(struct wtri_text *out, const struct wtri_marker *marker)
{
    const struct wtri_value *const value = &marker->argument->value;
    put_name(out, "", marker->argument->name);
    wtri_text_printf(out, " %s ", marker->relation);
    if (value->bytes) {
        wtri_text_char(out, '"');
        wtri_escape_line(out, value->bytes, value->size);
        wtri_text_char(out, '"');
    } else if (value->conversion.type == WTRI_TYPE_POINTER) {
        wtri_text_printf(out, "0x%" PRIx64, value->word);
    } else {
        wtri_json_value(out, value);
    }
    put_shares(out, marker->argument->is_exit ? " at the exit, in" : " in", &marker->shares);
}

static void put_elsewhere(struct wtri_text *out, const struct wtri_span_type *type)
{
    put_name(out, "", type->title);
    if (type->thread[0])
        put_name(out, " on thread ", type->thread);
}

static void put_findings(struct wtri_text *out, const struct wtri_explanation *explanation)
{
    const struct wtri_findings *const findings = &explanation->findings;
    for (size_t i = 0; i < wtri_min(findings->cause_count, LINES_SHOWN); i++) {
        if (i > 0 && findings->causes[i].share < LEAST_SHOWN_SHARE)
            break;
        put_heading(out, "Extra time", i);
        put_cause(out, explanation, &findings->causes[i]);
    }
    for (size_t i = 0; i < wtri_min(findings->marker_count, LINES_SHOWN); i++) {
        put_heading(out, "Marked by", i);
        put_marker(out, &findings->markers[i]);
    }
    for (size_t i = 0; i < wtri_min(findings->concurrent_count, LINES_SHOWN); i++) {
        put_heading(out, "Meanwhile", i);
        put_elsewhere(out, findings->concurrent[i].type);
        put_shares(out, ", during", &findings->concurrent[i].shares);
    }
    for (size_t i = 0; i < explanation->hint_count; i++) {
        put_heading(out, "To see more", i);
        wtri_text_printf(out, "%s %s\n", explanation->hints[i].option, explanation->hints[i].text);
    }
    if (explanation->unfinished > 0) {
        put_heading(out, "Left out", 0);
        wtri_text_printf(out, "%" PRIu64 " with no exit in the trace\n", explanation->unfinished);
    }
}

static void put_bar(struct wtri_text *out, const struct wtri_waterfall_row *row, char mark)
{
    wtri_put_duration(out, row->duration, WTRI_DURATION_WIDTH);
    wtri_text_string(out, " |");
    for (unsigned column = 0; column < WTRI_WATERFALL_COLUMNS; column++)
        wtri_text_add(out, row->columns >> column & 1 ? &mark : " ", 1);
    wtri_text_string(out, "| ");
    wtri_text_repeat(out, ' ', 2 * (size_t)row->depth);
}

static void put_row(struct wtri_text *out, const struct wtri_waterfall_row *row)
{
    wtri_put_duration(out, row->start, WTRI_DURATION_WIDTH);
    put_bar(out, row, row->type ? '#' : '.');
    if (row->type)
        put_name(out, "", row->type->title);
    else
        put_activity(out, "", row->activity, row->place, 0);
    if (row->count > 1)
        wtri_text_printf(out, ", %" PRIu64 " times", row->count);
    else if (row->text[0])
        put_name(out, " ", row->text);
    wtri_text_char(out, '\n');
}

static void put_waterfall(struct wtri_printer *printer, const struct wtri_waterfall *waterfall,
                          struct wtri_text *out)
{
    wtri_text_string(out, "\n    START DURATION  ");
    wtri_print_time(printer, waterfall->instance->start, out);
    wtri_text_printf(out, " %" PRIu32 "/%" PRIu64, waterfall->pid, waterfall->instance->tid);
    put_name(out, " ", waterfall->thread);
    wtri_text_char(out, '\n');
    for (size_t i = 0; i < waterfall->row_count; i++)
        put_row(out, &waterfall->rows[i]);
    if (waterfall->left_out > 0)
        wtri_text_printf(out,
                         "%*s%" PRIu64 " more are not drawn; 'wraptrace spans --tree' lists all\n",
                         2 * WTRI_DURATION_WIDTH + 2, "", waterfall->left_out);
    for (size_t i = 0; i < waterfall->elsewhere_count; i++) {
        wtri_text_string(out, "meanwhile");
        put_bar(out, &waterfall->elsewhere[i], '=');
        put_elsewhere(out, waterfall->elsewhere[i].type);
        wtri_text_char(out, '\n');
    }
}

void wtri_explanation_text(struct wtri_printer *printer, const struct wtri_explanation *explanation,
                           struct wtri_text *out)
{
    put_conclusion(out, explanation);
    put_findings(out, explanation);
    if (explanation->waterfall)
        put_waterfall(printer, explanation->waterfall, out);
}
