/* The part of a report's data that is about spans. Instances get all the room that is left. */
#include "output/explain.h"
#include "output/json.h"
#include "report/data.h"

#include <inttypes.h>

enum {
    SPANS_ROOM = 1400000,
    DETAILS_ROOM = 2400000,
    LIST_FRAME = 100, /* at least what a list takes beside its rows */

    EXPLANATION_SIZE = 16384,
    PARTS_MAX = 12,
    OVERLAPS_MAX = 6
};

static void put_span(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_span_row *const row = item;
    const struct wtri_histogram *const durations = &row->durations;
    (void)writer;
    wtri_data_text(out, "{\"name\":", row->display->title);
    wtri_json_number(out, ",\"count\":", durations->count);
    wtri_json_number(out, ",\"unmatched\":", row->unmatched_entries + row->unmatched_exits);
    wtri_json_number(out, ",\"total\":", durations->total);
    wtri_json_number(out, ",\"self\":", row->self_time);
    const unsigned first = durations->count > 0 ? wtri_octave_of(durations->min) : 0;
    wtri_json_number(out, ",\"first_octave\":", first);
    wtri_text_string(out, ",\"octaves\":[");
    for (unsigned i = first; durations->count > 0 && i <= wtri_octave_of(durations->max); i++)
        wtri_json_number(out, i > first ? "," : "", wtri_histogram_count_in(durations, i));
    if (durations->count == 0) {
        wtri_text_string(out, "],\"p50\":null,\"p99\":null,\"max\":null}");
        return;
    }
    wtri_json_number(out, "],\"p50\":", wtri_histogram_percentile(durations, 50));
    wtri_json_number(out, ",\"p99\":", wtri_histogram_percentile(durations, 99));
    wtri_json_number(out, ",\"max\":", durations->max);
    wtri_text_char(out, '}');
}

static void put_heat_map(struct wtri_text *out, const struct wtri_heat_map *map)
{
    for (size_t row = 0; row <= map->rows; row++)
        wtri_text_printf(out, "%s%.0f", row > 0 ? "," : ",\"edges\":[",
                         wtri_heat_row_start(map, row));
    wtri_text_string(out, "],\"cells\":[");
    const char *before = "";
    for (size_t cell = 0, skipped = 0; cell < map->rows * WTRI_TIME_COLUMNS; cell++) {
        const uint64_t count = map->counts[cell % WTRI_TIME_COLUMNS][cell / WTRI_TIME_COLUMNS];
        if (count == 0) {
            skipped++;
            continue;
        }
        wtri_json_number(out, before, skipped);
        wtri_json_number(out, before = ",", count);
        skipped = 0;
    }
    wtri_text_char(out, ']');
}

/* The lines that `wraptrace explain` prints. */
static void put_explanation(struct wtri_data_writer *writer, struct wtri_text *out,
                            const struct wtri_explanation *explanation)
{
    char bytes[EXPLANATION_SIZE];
    struct wtri_text text = {bytes, 0, sizeof bytes};
    wtri_explanation_text(&writer->printer, explanation, &text);
    const char *before = "[";
    for (struct wtri_cursor rest = wtri_cursor_over(bytes, wtri_min(text.size, sizeof bytes));
         rest.left > 0; before = ",") {
        const struct wtri_cursor line = wtri_data_take_line(&rest);
        wtri_data_bytes(out, before, line.at, line.left);
    }
    wtri_text_char(out, ']');
}

static void put_detail(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct wtri_span_detail *const detail = item;
    wtri_json_number(out, "{\"span\":", detail->rank);
    wtri_json_number(out, ",\"instances\":", detail->excerpt_count);
    put_heat_map(out, &detail->heat_map);
    wtri_text_string(out, ",\"explanation\":");
    if (detail->is_explained)
        put_explanation(writer, out, &detail->explanation);
    else
        wtri_text_string(out, "null");
    wtri_text_char(out, '}');
}

static void put_offset(struct wtri_text *out, const char *before, int64_t time, int64_t origin)
{
    wtri_text_string(out, before);
    wtri_text_signed(out, (int64_t)((uint64_t)time - (uint64_t)origin));
}

/* Ids are strings, since a number of JavaScript has only 53 bits. */
static void put_track(struct wtri_text *out, const struct wtri_mark *mark)
{
    wtri_data_text(out, ",\"thread\":", mark->thread);
    wtri_text_printf(out, ",\"pid\":%" PRIu32 ",\"tid\":\"%" PRIu64 "\"", mark->pid, mark->tid);
    if (mark->task)
        wtri_text_printf(out, ",\"task\":\"%" PRIu64 "\"", mark->task);
}

static void put_place(struct wtri_text *out, const struct wtri_code_place *place)
{
    if (!place)
        return;
    wtri_data_text(out, ",\"function\":", place->function ? place->function : place->module);
    wtri_text_string(out, ",\"stack\":[");
    for (size_t i = 0; i < place->depth; i++)
        wtri_data_text(out, i > 0 ? "," : "", place->frames[i]);
    wtri_text_char(out, ']');
}

static void put_marks(struct wtri_text *out, const char *before, const struct wtri_excerpt *excerpt,
                      const struct wtri_marks *marks)
{
    static const char *const kinds[] = {[WTRI_MARK_SPAN] = "span",
                                        [WTRI_MARK_UNFINISHED] = "unfinished",
                                        [WTRI_MARK_WAIT] = "wait",
                                        [WTRI_MARK_EVENT] = "event"};
    const bool is_elsewhere = marks == &excerpt->elsewhere;
    wtri_text_string(out, before);
    for (size_t i = 0; i < wtri_marks_count(marks); i++) {
        const struct wtri_mark *const mark = wtri_marks_at(marks, i);
        wtri_json_string(out, i > 0 ? ",{\"kind\":" : "{\"kind\":", kinds[mark->kind]);
        wtri_data_text(out, ",\"name\":", mark->name);
        wtri_data_text(out, ",\"text\":", mark->text);
        put_offset(out, ",\"start\":", mark->start, excerpt->own.start);
        wtri_json_number(out, ",\"duration\":", mark->duration);
        wtri_json_number(out, ",\"depth\":", mark->depth - (is_elsewhere ? 1 : excerpt->own.depth));
        put_place(out, mark->place);
        if (is_elsewhere)
            put_track(out, mark);
        wtri_text_char(out, '}');
    }
    wtri_text_char(out, ']');
}

static int compare_parts(const void *first, const void *second)
{
    const struct wtri_time_part *const a = first;
    const struct wtri_time_part *const b = second;
    return (a->time < b->time) - (a->time > b->time);
}

/* The largest parts that have a place, or that have none. */
static void put_parts(struct wtri_text *out, const char *before,
                      const struct wtri_instance *instance, bool are_placed)
{
    struct wtri_time_part parts[PARTS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < instance->part_count; i++)
        if ((instance->parts[i].place != NULL) == are_placed)
            wtri_ranking_insert(parts, &count, PARTS_MAX, &instance->parts[i], sizeof *parts,
                                compare_parts);
    wtri_text_string(out, before);
    for (size_t i = 0; i < count; i++) {
        uint64_t calls = 0; /* they go with a type's first part */
        for (size_t j = 0; !are_placed && j < instance->part_count; j++)
            if (instance->parts[j].type == parts[i].type && !instance->parts[j].place)
                calls += instance->parts[j].count;
        wtri_data_text(out, i > 0 ? ",{\"span\":" : "{\"span\":", parts[i].type->title);
        wtri_data_text(out, ",\"state\":", wtri_activity_name(parts[i].activity));
        wtri_json_number(out, ",\"time\":", parts[i].time);
        wtri_json_number(out, ",\"count\":", are_placed ? parts[i].count : calls);
        put_place(out, parts[i].place);
        wtri_text_char(out, '}');
    }
    wtri_text_char(out, ']');
}

static int compare_overlaps(const void *first, const void *second)
{
    const struct wtri_overlap *const a = first;
    const struct wtri_overlap *const b = second;
    return (a->beside < b->beside) - (a->beside > b->beside);
}

static void put_overlaps(struct wtri_text *out, const struct wtri_instance *instance)
{
    struct wtri_overlap overlaps[OVERLAPS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < instance->overlap_count; i++)
        if (instance->overlaps[i].beside > instance->duration / 20)
            wtri_ranking_insert(overlaps, &count, OVERLAPS_MAX, &instance->overlaps[i],
                                sizeof *overlaps, compare_overlaps);
    wtri_text_string(out, ",\"overlaps\":[");
    for (size_t i = 0; i < count; i++) {
        wtri_data_text(out, i > 0 ? ",{\"span\":" : "{\"span\":", overlaps[i].type->title);
        wtri_json_number(out, ",\"time\":", overlaps[i].beside);
        wtri_text_char(out, '}');
    }
    wtri_text_char(out, ']');
}

struct instance_row {
    int64_t origin;
    const struct wtri_span_detail *detail;
    const struct wtri_excerpt *excerpt;
};

static void put_instance(struct wtri_data_writer *writer, const void *item, struct wtri_text *out)
{
    const struct instance_row *const row = item;
    const struct wtri_excerpt *const excerpt = row->excerpt;
    (void)writer;
    wtri_json_number(out, "{\"span\":", row->detail->rank);
    put_offset(out, ",\"start\":", excerpt->own.start, row->origin);
    wtri_json_number(out, ",\"duration\":", excerpt->instance->duration);
    put_track(out, &excerpt->own);
    wtri_data_text(out, ",\"entry\":", excerpt->entry);
    wtri_data_text(out, ",\"exit\":", excerpt->exit);
    wtri_text_string(out, ",\"outer\":[");
    for (size_t i = 0; i < WTRI_EXCERPT_OUTER && excerpt->outer[i]; i++)
        wtri_data_text(out, i > 0 ? "," : "", excerpt->outer[i]);
    wtri_json_number(out, "],\"all_inside\":", excerpt->inside.seen);
    wtri_json_number(out, ",\"all_events\":", excerpt->events.seen);
    put_marks(out, ",\"inside\":[", excerpt, &excerpt->inside);
    put_marks(out, ",\"events\":[", excerpt, &excerpt->events);
    put_marks(out, ",\"elsewhere\":[", excerpt, &excerpt->elsewhere);
    put_parts(out, ",\"parts\":[", excerpt->instance, false);
    put_parts(out, ",\"places\":[", excerpt->instance, true);
    put_overlaps(out, excerpt->instance);
    wtri_text_char(out, '}');
}

void wtri_data_write_spans(struct wtri_data_writer *writer, const struct wtri_overview *overview,
                           size_t limit)
{
    const struct wtri_span_details *const details = &overview->details;
    wtri_data_begin_list(writer, "spans", SPANS_ROOM);
    for (const void *const *row = overview->stats.spans.sorted; *row; row++)
        wtri_data_row(writer, put_span, *row);
    wtri_data_end_list(writer, 0);
    wtri_data_begin_list(writer, "details", DETAILS_ROOM);
    for (size_t i = 0; i < details->count; i++)
        wtri_data_row(writer, put_detail, &details->items[i]);
    const size_t written = writer->rows;
    wtri_data_end_list(writer, 0);
    /* The slowest instance of every span comes before the second slowest of any. */
    wtri_data_begin_list(writer, "instances", limit - writer->size - LIST_FRAME);
    for (size_t rank = 0; rank < WTRI_SLOWEST_ALWAYS_KEPT; rank++)
        for (const struct wtri_span_detail *at = details->items; at < details->items + written;
             at++)
            if (rank < at->excerpt_count)
                wtri_data_row(
                    writer, put_instance,
                    &(struct instance_row){overview->stats.start, at, &at->excerpts[rank]});
    wtri_data_end_list(writer, 0);
}
