#include "spans/span_reader.h"

#include "common/spans/public_span.h"

#include <inttypes.h>

void wtri_omissions_add_loss(struct wtri_omissions *omissions, const wtr_record *notice)
{
    *(notice->tracepoint->counts_buffers ? &omissions->lost_buffers : &omissions->lost_records) +=
        notice->lost;
}

void wtri_omissions_report(const struct wtri_omissions *omissions, const wtr_reader *reader)
{
    const struct wtri_source *const source = wtri_reader_first_source(reader);
    if (omissions->lost_records > 0)
        wtri_source_notice(source, WTR_NOTE, "records that were lost, of any tracepoint: %" PRIu64,
                           omissions->lost_records);
    if (omissions->lost_buffers > 0)
        wtri_source_notice(source, WTR_NOTE, "buffers that were lost: %" PRIu64,
                           omissions->lost_buffers);
    if (omissions->cut_spans > 0)
        wtri_source_notice(source, WTR_NOTE,
                           "spans that are left out, since one end is missing: %" PRIu64,
                           omissions->cut_spans);
}

bool wtri_query_lists_off_cpu(const struct wtri_query *query)
{
    const char *const select = wtri_reader_selection(query->reader);
    const struct wtri_input *input;
    for (size_t i = 0; !select && (input = wtri_reader_input(query->reader, i)); i++)
        if (!input->origin.is_perf_data)
            return false;
    return !select || wtri_selection_lists_off_cpu(select);
}

/* What is kept with each tracepoint. */
enum verdict {
    UNDECIDED,
    WANTED,
    UNWANTED
};

static inline bool is_wanted(const struct wtri_span_reader *spans,
                             const struct wtri_tracepoint_info *info)
{
    enum verdict *const verdict = info->user;
    if (WTRI_UNLIKELY(*verdict == UNDECIDED)) {
        const bool is_listed =
            spans->label ? (strcmp(info->tracepoint->label, spans->label) == 0 ||
                            strcmp(info->display->label, spans->label) == 0)
                         : spans->lists_off_cpu ||
                               (info->role != WTRI_ROLE_OFF_CPU && info->role != WTRI_ROLE_ON_CPU);
        *verdict = is_listed ? WANTED : UNWANTED;
    }
    return *verdict == WANTED;
}

static int take_step(const struct wtri_step *step, void *user)
{
    struct wtri_span_reader *const spans = user;
    if (step->kind == WTRI_STEP_LOSS)
        wtri_omissions_add_loss(&spans->omissions, step->record);
    else if (step->kind == WTRI_STEP_UNMATCHED_EXIT)
        spans->omissions.cut_spans += is_wanted(spans, step->info);
    else if (step->kind == WTRI_STEP_CUT)
        spans->omissions.cut_spans += is_wanted(spans, step->track->innermost->info);
    if (step->kind != WTRI_STEP_END || !is_wanted(spans, step->track->innermost->info))
        return 0;
    if (spans->skip > 0) {
        spans->skip--;
        return 0;
    }
    spans->stopped_by = spans->fn(&(wtr_span){step}, spans->user);
    return spans->stopped_by != 0 || --spans->limit == 0;
}

int wtri_span_reader_open(struct wtri_span_reader *spans, wtr_reader *reader)
{
    struct wtri_query *const query = &spans->query;
    int error = wtri_reader_require(reader, WTRI_NEEDS_END | WTRI_NEEDS_FORWARD);
    if (error || (error = wtri_query_open(query, reader, false)))
        return error;
    spans->lists_off_cpu = wtri_query_lists_off_cpu(query);
    spans->skip = query->skip;
    spans->limit = query->limit;
    query->skip = 0;
    query->limit = UINT64_MAX;
    spans->engine = (struct wtri_spans){take_step, spans, .infos.user_size = sizeof(enum verdict)};
    return wtri_query_begin(query, &spans->engine);
}

int wtri_span_reader_step(struct wtri_span_reader *spans)
{
    const int result = wtri_query_read(&spans->query, &spans->engine);
    if (result != 0)
        return result;
    if (wtri_spans_finish(&spans->engine) < 0)
        return wtri_source_errno(NULL, spans->engine.error);
    if (!spans->engine.error)
        wtri_reader_note_unknown_name(spans->query.reader);
    wtri_omissions_report(&spans->omissions, spans->query.reader);
    return 0;
}

void wtri_span_reader_close(struct wtri_span_reader *spans)
{
    wtri_spans_abandon(&spans->engine);
    wtri_query_free(&spans->query);
}

int wtr_reader_walk_spans(wtr_reader *reader, wtr_span_fn fn, void *user)
{
    struct wtri_span_reader spans = {.fn = fn, .user = user};
    int result = wtri_span_reader_open(&spans, reader);
    if (result == 0)
        while ((result = wtri_span_reader_step(&spans)) > 0) {
        }
    wtri_span_reader_close(&spans);
    return result < 0 ? result : spans.stopped_by;
}
