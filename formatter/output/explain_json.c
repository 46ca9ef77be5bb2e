/* An explanation as one JSON object. */
#include "output/explain.h"
#include "output/frame_text.h"
#include "output/json.h"

#include <inttypes.h>

static void put_state(struct wtri_text *out, enum wtri_activity activity,
                      const struct wtri_code_place *place)
{
    static const char *const states[] = {
        [WTRI_ACTIVITY_BLOCKED] = "blocked", [WTRI_ACTIVITY_PREEMPTED] = "preempted",
        [WTRI_ACTIVITY_ASLEEP] = "blocked",  [WTRI_ACTIVITY_RUNNING] = "running",
        [WTRI_ACTIVITY_UNKNOWN] = "unknown", [WTRI_ACTIVITY_HANDED_OFF] = "unknown"};
    wtri_json_string(out, "\"state\":", states[activity]);
    if (activity == WTRI_ACTIVITY_ASLEEP)
        wtri_text_string(out, ",\"asleep\":true");
    if (place && place->function)
        wtri_json_string(out, ",\"function\":", place->function);
    else
        wtri_text_string(out, ",\"function\":null");
    if (!place)
        return;
    wtri_json_string(out, ",\"module\":", place->module);
    wtri_json_position(out, wtri_frame_position(&place->frame));
    wtri_text_string(out, ",\"stack\":[");
    for (size_t i = 0; i < place->depth; i++)
        wtri_json_string(out, i > 0 ? "," : "", place->frames[i]);
    wtri_text_char(out, ']');
}

static void put_shares(struct wtri_text *out, const struct wtri_shares *shares)
{
    wtri_text_printf(out, ",\"slow_share\":%.4g,\"typical_share\":%.4g,\"time_share\":%.4g}",
                     shares->slow, shares->typical, shares->extra);
}

static void put_findings(struct wtri_text *out, const struct wtri_findings *findings)
{
    wtri_text_string(out, ",\"causes\":[");
    for (size_t i = 0; i < findings->cause_count; i++) {
        const struct wtri_cause *const cause = &findings->causes[i];
        wtri_json_string(out, i > 0 ? ",{\"span\":" : "{\"span\":", cause->type->label);
        wtri_text_char(out, ',');
        put_state(out, cause->activity, cause->place);
        wtri_text_printf(out, ",\"share\":%.4g,\"slow_calls\":%.6g,\"typical_calls\":%.6g}",
                         cause->share, cause->slow_calls, cause->typical_calls);
    }
    wtri_text_string(out, "],\"arguments\":[");
    for (size_t i = 0; i < findings->marker_count; i++) {
        const struct wtri_marker *const marker = &findings->markers[i];
        wtri_json_string(out, i > 0 ? ",{\"name\":" : "{\"name\":", marker->argument->name);
        wtri_text_string(out, ",\"value\":");
        wtri_json_value(out, &marker->argument->value);
        wtri_json_string(out, ",\"relation\":", marker->relation);
        wtri_json_string(out, ",\"end\":", marker->argument->is_exit ? "exit" : "entry");
        put_shares(out, &marker->shares);
    }
    wtri_text_string(out, "],\"concurrent\":[");
    for (size_t i = 0; i < findings->concurrent_count; i++) {
        const struct wtri_concurrent *const span = &findings->concurrent[i];
        wtri_json_string(out, i > 0 ? ",{\"tracepoint\":" : "{\"tracepoint\":", span->type->label);
        wtri_json_string(out, ",\"thread\":", span->type->thread);
        put_shares(out, &span->shares);
    }
    wtri_text_char(out, ']');
}

static void put_waterfall(struct wtri_printer *printer, const struct wtri_waterfall *waterfall,
                          struct wtri_text *out)
{
    wtri_text_string(out, ",\"waterfall\":{\"time\":\"");
    wtri_print_time(printer, waterfall->instance->start, out);
    wtri_text_printf(out, "\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu64 ",\"rows\":[", waterfall->pid,
                     waterfall->instance->tid);
    for (size_t i = 0; i < waterfall->row_count; i++) {
        const struct wtri_waterfall_row *const row = &waterfall->rows[i];
        wtri_text_string(out, i > 0 ? ",{" : "{");
        if (row->type) {
            wtri_json_string(out, "\"span\":", row->type->label);
            wtri_json_string(out, ",\"text\":", row->text);
        } else {
            put_state(out, row->activity, row->place);
        }
        wtri_text_printf(out,
                         ",\"depth\":%" PRIu32 ",\"start_ns\":%" PRIu64 ",\"duration_ns\":%" PRIu64
                         ",\"count\":%" PRIu64 "}",
                         row->depth, row->start, row->duration, row->count);
    }
    wtri_text_printf(out, "],\"left_out\":%" PRIu64 "}", waterfall->left_out);
}

static void put_cohort(struct wtri_text *out, const char *key, const struct wtri_cohorts *cohorts,
                       enum wtri_cohort_id id)
{
    wtri_text_printf(out, ",\"%s\":{\"count\":%" PRIu64 ",\"mean_ns\":%.0f}", key,
                     wtri_cohort_count(cohorts, id), cohorts->of[id].mean);
}

void wtri_explanation_json(struct wtri_printer *printer, const struct wtri_explanation *explanation,
                           struct wtri_text *out)
{
    static const char *const conclusions[] = {[WTRI_NONE_PICKED] = "none picked",
                                              [WTRI_TOO_FEW] = "too few",
                                              [WTRI_NO_DIFFERENCE] = "no difference",
                                              [WTRI_SLOWER] = "slower"};
    wtri_json_string(out, "{\"tracepoint\":", explanation->type->label);
    wtri_json_string(out, ",\"conclusion\":", conclusions[explanation->conclusion]);
    wtri_text_printf(out, ",\"count\":%" PRIu64 ",\"unfinished\":%" PRIu64, explanation->count,
                     explanation->unfinished);
    put_cohort(out, "slow", &explanation->cohorts, WTRI_SLOW);
    put_cohort(out, "typical", &explanation->cohorts, WTRI_TYPICAL);
    put_findings(out, &explanation->findings);
    wtri_text_string(out, ",\"hints\":[");
    for (size_t i = 0; i < explanation->hint_count; i++)
        wtri_json_string(out, i > 0 ? "," : "", explanation->hints[i].option);
    wtri_text_char(out, ']');
    if (explanation->waterfall)
        put_waterfall(printer, explanation->waterfall, out);
    wtri_text_string(out, "}\n");
}
