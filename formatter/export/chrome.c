/* Chrome's Trace Event Format: a JSON object, with one event on each line. */
#include "export/export.h"
#include "export/viewer.h"
#include "output/json.h"

#define OPENING "{\"traceEvents\":[\n"

/* Microseconds from the start. Counted from 1970, a double would not hold their fraction. */
static void put_time(struct wtri_text *out, int64_t time, int64_t start)
{
    const uint64_t distance =
        time < start ? (uint64_t)start - (uint64_t)time : (uint64_t)time - (uint64_t)start;
    char fraction[4] = ".";
    wtri_put_digits(fraction + 1, (uint32_t)(distance % 1000), 3);
    wtri_text_string(out, time < start ? ",\"ts\":-" : ",\"ts\":");
    wtri_text_unsigned(out, distance / 1000);
    wtri_text_add(out, fraction, sizeof fraction);
}

static void put_fields(struct wtri_text *out, const struct wtri_mark *mark)
{
    for (size_t i = 0; i < mark->field_count; i++) {
        const struct wtri_field *const field = &mark->fields[i];
        wtri_json_string(out, i == 0 ? ",\"args\":{" : ",", field->name);
        out->size--; /* the suffix goes before the closing quote */
        wtri_text_string(out, field->suffix);
        wtri_text_string(out, "\":");
        wtri_json_value(out, &field->value);
    }
    if (mark->field_count > 0)
        wtri_text_char(out, '}');
}

static void put_mark(const struct wtri_canvas *canvas, const struct wtri_mark *mark,
                     struct wtri_text *out)
{
    /* A task passes for a thread, because speedscope leaves out asynchronous events. */
    static const char *const starts[] = {
        [WTRI_SHAPE_PROCESS] = "{\"ph\":\"M\",\"name\":\"process_name\"",
        [WTRI_SHAPE_THREAD] = "{\"ph\":\"M\",\"name\":\"thread_name\"",
        [WTRI_SHAPE_TASK] = "{\"ph\":\"M\",\"name\":\"thread_name\"",
        [WTRI_SHAPE_BEGIN] = "{\"ph\":\"B\"",
        [WTRI_SHAPE_END] = "{\"ph\":\"E\"",
        [WTRI_SHAPE_INSTANT] = "{\"ph\":\"i\",\"s\":\"t\"",
        [WTRI_SHAPE_COUNTER] = "{\"ph\":\"C\"",
    };
    wtri_text_string(out, canvas->marks == 0 ? OPENING : ",\n");
    wtri_text_string(out, starts[mark->shape]);
    wtri_text_string(out, ",\"pid\":");
    wtri_text_unsigned(out, mark->place.pid);
    wtri_text_string(out, ",\"tid\":");
    wtri_text_unsigned(out, mark->place.tid);
    put_time(out, mark->time, canvas->start);
    if (mark->shape < WTRI_SHAPE_BEGIN) {
        wtri_json_string(out, ",\"args\":{\"name\":", mark->name);
        wtri_text_char(out, '}');
    } else {
        wtri_json_string(out, ",\"name\":", mark->name);
        wtri_json_string(out, ",\"cat\":", mark->category);
        put_fields(out, mark);
    }
    wtri_text_char(out, '}');
}

static void put_end(struct wtri_canvas *canvas, struct wtri_text *out)
{
    if (canvas->marks == 0) {
        wtri_text_string(out, OPENING "]}\n");
        return;
    }
    wtri_text_string(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"start\":\"");
    wtri_print_time(&canvas->printer, canvas->start, out);
    wtri_text_string(out, "\"}}\n");
}

static int open_chrome(const wtr_reader *reader, int fd, void **state)
{
    static const struct wtri_dialect dialect = {put_mark, put_end};
    return wtri_viewer_open(&dialect, reader, fd, state);
}

const struct wtri_exporter wtri_export_chrome = {
    .name = "chrome", .open = open_chrome, .add = wtri_viewer_add, .close = wtri_viewer_close};
