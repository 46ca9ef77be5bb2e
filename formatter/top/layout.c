#include "top/layout.h"

#include "common/util/parse.h"
#include "output/duration.h"

#include <inttypes.h>
#include <limits.h>

enum {
    FIGURE_WIDTH = WTRI_DURATION_WIDTH,
    GAP = 2,
    ROOMY_WIDTH = 120,
    ROOMY_HEIGHT = 26,
    INDENT_MAX = 8,
    NAME_WIDTH_MIN = 16,
    TREND_WIDTH_MIN = 10,
    PLAIN_TREND_WIDTH = 20,
    PLAIN_OPEN_SPANS = 10,
    TID_WIDTH = 8,
    THREAD_WIDTH_MAX = 24
};

struct page {
    const struct wtri_top_table *table;
    const struct wtri_top_view *view;
    bool is_plain;
    int lines_left;
    int name_width, trend_width;
    int widths[WTRI_SORT_NAME]; /* 0 for a column that is left out */
    struct wtri_top_line line;
    wtri_top_line_fn fn;
    void *user;
};

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int most(int a, int b)
{
    return a > b ? a : b;
}

static void end_line(struct page *page)
{
    if (page->lines_left-- > 0)
        page->fn(&page->line, page->user);
    wtri_top_line_clear(&page->line);
}

static void add_text(struct page *page, enum wtri_top_style style, const char *text, int width)
{
    const int end = page->line.column + width;
    wtri_top_line_add(&page->line, style, text, strlen(text), width);
    wtri_top_line_pad(&page->line, style, end);
}

/* Text that is short and ASCII. */
struct figure {
    char text[32];
};

static struct figure duration_figure(double nanoseconds)
{
    char bytes[sizeof(struct figure) + 1];
    struct figure figure;
    struct wtri_text text = {bytes, 0, sizeof bytes};
    wtri_put_duration(&text, nanoseconds < 0x1p64 ? (uint64_t)nanoseconds : UINT64_MAX, 0);
    wtri_text_end(&text);
    memcpy(figure.text, bytes + 1, sizeof figure.text);
    return figure;
}

static struct figure rate_figure(double rate, bool is_partial)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct figure figure;
    size_t prefix = 0;
    for (; rate >= (prefix ? 999.5 : 99999.5) && prefix + 1 < WTRI_COUNT(prefixes); prefix++)
        rate /= 1000;
    (void)snprintf(figure.text, sizeof figure.text, rate < 99.95 ? "%s%.3g%s" : "%s%.0f%s",
                   is_partial ? "~" : "", rate, prefixes[prefix]);
    return figure;
}

static struct figure row_figure(const struct wtri_top_table *table, const struct wtri_top_row *row,
                                enum wtri_top_sort column)
{
    const double value = row->figures[column];
    struct figure figure = {"-"};
    if (column == WTRI_SORT_COUNT)
        (void)snprintf(figure.text, sizeof figure.text, "%.0f", value);
    else if (column == WTRI_SORT_RATE && table->has_rates)
        figure = rate_figure(value, table->is_partial);
    else if (column != WTRI_SORT_RATE && row->has_durations)
        figure = duration_figure(value);
    return figure;
}

static void add_state(struct page *page)
{
    const struct wtri_feed_status *const status = &page->table->status;
    struct wtri_top_line *const line = &page->line;
    if (page->view->is_paused)
        wtri_top_line_printf(line, WTRI_STYLE_WARNING, "  paused");
    else if (status->state == WTRI_FEED_WAITING)
        wtri_top_line_printf(line, WTRI_STYLE_WARNING, "  waiting for records");
    else if (status->state == WTRI_FEED_BEHIND && status->progress >= 0)
        wtri_top_line_printf(line, WTRI_STYLE_WARNING, "  reading, %.0f%%", 100 * status->progress);
    else if (status->state == WTRI_FEED_BEHIND)
        wtri_top_line_printf(line, WTRI_STYLE_WARNING, "  reading");
    else if (status->state == WTRI_FEED_ENDED)
        wtri_top_line_printf(line, WTRI_STYLE_PLAIN,
                             status->was_live ? "  has ended" : "  end of the trace");
}

static void put_title(struct page *page)
{
    const struct wtri_top_table *const table = page->table;
    const struct wtri_feed_status *const status = &table->status;
    struct wtri_top_line *const line = &page->line;
    wtri_top_line_printf(line, WTRI_STYLE_STRONG, "%s", *status->process ? status->process : "-");
    if (status->pid)
        wtri_top_line_printf(line, WTRI_STYLE_PLAIN, "  pid %" PRIu32, status->pid);
    add_state(page);
    if (table->has_time && line->column + GAP + WTRI_DATE_SIZE < line->width) {
        char date[WTRI_DATE_SIZE];
        wtri_put_date(date, table->time / (int64_t)WTRI_SECOND);
        wtri_top_line_pad(line, WTRI_STYLE_PLAIN,
                          page->is_plain ? line->column + GAP : line->width - WTRI_DATE_SIZE - 1);
        wtri_top_line_printf(line, WTRI_STYLE_FAINT, "%.*sZ", WTRI_DATE_SIZE, date);
    }
    end_line(page);
}

static void add_loss(struct page *page, uint64_t count, const char *what)
{
    wtri_top_line_printf(&page->line, WTRI_STYLE_FAINT, ", ");
    wtri_top_line_printf(&page->line, count > 0 ? WTRI_STYLE_WARNING : WTRI_STYLE_PLAIN, "%" PRIu64,
                         count);
    wtri_top_line_printf(&page->line, WTRI_STYLE_FAINT, " %s", what);
}

static void put_summary(struct page *page)
{
    const struct wtri_top_table *const table = page->table;
    struct wtri_top_line *const line = &page->line;
    wtri_top_line_printf(line, WTRI_STYLE_PLAIN, "%s",
                         table->has_rates ? rate_figure(table->records_rate, false).text : "-");
    wtri_top_line_printf(line, WTRI_STYLE_FAINT, " records/s");
    add_loss(page, table->status.lost, "lost");
    if (table->status.reads_rings)
        add_loss(page, table->status.missed, "missed by top");
    wtri_top_line_printf(line, WTRI_STYLE_FAINT, "; durations of the last %s%s",
                         duration_figure((double)table->window).text,
                         table->is_window_partial ? ", with gaps" : "");
    end_line(page);
}

static bool put_warning(struct page *page)
{
    const struct wtri_top_table *const table = page->table;
    struct wtri_top_line *const line = &page->line;
    const double percent = 100 * table->missing_share;
    if (!table->is_partial || !table->has_rates)
        return false;
    if (percent == 0)
        wtri_top_line_printf(line, WTRI_STYLE_WARNING,
                             "~ Records are missing: rates may be too low");
    else
        wtri_top_line_printf(line, WTRI_STYLE_WARNING,
                             "~ %s%.0f%% of the records are missing: rates are estimates",
                             percent < 1    ? "Under "
                             : percent > 99 ? "Over "
                                            : "",
                             percent < 1    ? 1
                             : percent > 99 ? 99
                                            : percent);
    end_line(page);
    return true;
}

/* A filter that begins with '!' leaves out what the rest of it is found in. */
static bool passes_filter(const struct page *page, const char *const *texts, size_t count)
{
    const bool is_negated = *page->view->filter == '!';
    const char *const part = page->view->filter + is_negated;
    bool is_found = false;
    for (size_t i = 0; i < count; i++)
        is_found |= strcasestr(texts[i], part) != NULL;
    return !*part || is_found != is_negated;
}

static bool matches(const struct page *page, const char *name)
{
    return passes_filter(page, &name, 1);
}

static bool open_span_matches(const struct page *page, const struct wtri_top_open_span *open)
{
    const char *const texts[] = {open->name, open->thread, open->arguments};
    return passes_filter(page, texts, WTRI_COUNT(texts));
}

/* A narrow window keeps the sorted column, and as many of the others as leave room for names. */
static void choose_columns(struct page *page)
{
    static const enum wtri_top_sort by_need[] = {WTRI_SORT_RATE, WTRI_SORT_P99, WTRI_SORT_P50,
                                                 WTRI_SORTS,     WTRI_SORT_MAX, WTRI_SORT_COUNT,
                                                 WTRI_SORT_TIME};
    const struct wtri_top_table *const table = page->table;
    const enum wtri_top_sort sort = page->view->sort;
    int longest = NAME_WIDTH_MIN;
    const int figure_width = FIGURE_WIDTH + (page->line.width >= ROOMY_WIDTH);
    int count_width = figure_width;
    for (const struct wtri_top_row *row = table->rows; row < table->rows + table->row_count;
         row++) {
        longest = most(longest, wtri_top_width(row->name, strlen(row->name)));
        count_width =
            most(count_width, GAP + (int)strlen(row_figure(table, row, WTRI_SORT_COUNT).text));
    }
    const int wanted = least(longest, most(NAME_WIDTH_MIN, page->line.width * 3 / 8));
    int room = page->line.width;
    if (sort < WTRI_SORT_NAME)
        room -= page->widths[sort] = sort == WTRI_SORT_COUNT ? count_width : figure_width;
    for (size_t i = 0; i < WTRI_COUNT(by_need); i++) {
        const enum wtri_top_sort column = by_need[i];
        int *const width = column == WTRI_SORTS ? &page->trend_width : &page->widths[column];
        const int needed = column == WTRI_SORTS        ? GAP + TREND_WIDTH_MIN
                           : column == WTRI_SORT_COUNT ? count_width
                                                       : figure_width;
        if (*width == 0 && room - needed >= wanted)
            room -= *width = needed;
    }
    page->name_width = most(least(longest, room), 0);
    if (page->trend_width > 0)
        page->trend_width = least(page->trend_width - GAP + room - page->name_width,
                                  page->is_plain ? PLAIN_TREND_WIDTH : WTRI_TOP_TREND);
}

static bool trend_is_of_p99(const struct page *page)
{
    return page->view->sort >= WTRI_SORT_P50 && page->view->sort <= WTRI_SORT_MAX;
}

static void add_heading(struct page *page, enum wtri_top_sort column, const char *title, int width)
{
    const bool is_sorted = column == page->view->sort && !page->is_plain;
    const bool is_rising = page->view->is_reversed != (column == WTRI_SORT_NAME);
    const char *const arrow =
        wtri_top_has_unicode() ? (is_rising ? "\u2191" : "\u2193") : (is_rising ? "^" : "v");
    const int end = page->line.column + width;
    if (column != WTRI_SORT_NAME)
        wtri_top_line_pad(&page->line, WTRI_STYLE_HEADING, end - (int)strlen(title) - is_sorted);
    if (is_sorted)
        wtri_top_line_printf(&page->line, WTRI_STYLE_SORTED, "%s%s", arrow, title);
    else
        wtri_top_line_printf(&page->line, WTRI_STYLE_HEADING, "%s", title);
    wtri_top_line_pad(&page->line, WTRI_STYLE_HEADING, end);
}

static void end_heading(struct page *page)
{
    wtri_top_line_pad(&page->line, WTRI_STYLE_HEADING, page->line.width);
    end_line(page);
}

static void put_row_heading(struct page *page)
{
    static const char *const titles[] = {"RATE/S", "P50", "P99", "MAX", "TOTAL", "COUNT"};
    add_heading(page, WTRI_SORT_NAME, "SPAN", page->name_width);
    for (unsigned column = 0; column < WTRI_SORT_NAME; column++)
        if (page->widths[column] > 0)
            add_heading(page, column, titles[column], page->widths[column]);
    if (page->trend_width > 0)
        wtri_top_line_printf(&page->line, WTRI_STYLE_HEADING, "%*s", GAP + page->trend_width,
                             trend_is_of_p99(page) ? "P99 TREND" : "RATE TREND");
    end_heading(page);
}

/* Each row has its own scale, from 0. The latest interval is on the right. */
static void add_trend(struct page *page, const double *values)
{
    /* Without the highest blocks, which would join the row above. */
    static const char *const blocks[] = {" ",      "\u2581", "\u2582", "\u2583",
                                         "\u2584", "\u2585", "\u2586"};
    static const char *const plain[WTRI_COUNT(blocks)] = {" ", "_", ".", "-", "=", "*", "#"};
    const char *const *const levels = wtri_top_has_unicode() ? blocks : plain;
    const size_t steps = WTRI_COUNT(blocks) - 2;
    double highest = 0;
    for (int age = 0; age < page->trend_width; age++)
        highest = values[age] > highest ? values[age] : highest;
    for (int age = page->trend_width - 1; age >= 0; age--) {
        const size_t level =
            values[age] > 0 ? (size_t)(1.5 + (double)steps * values[age] / highest) : 0;
        add_text(page, WTRI_STYLE_TREND, levels[level], 1);
    }
}

static void put_row(struct page *page, const struct wtri_top_row *row)
{
    const bool is_idle = !row->has_durations && row->figures[WTRI_SORT_RATE] == 0;
    const enum wtri_top_style style = is_idle ? WTRI_STYLE_FAINT : WTRI_STYLE_PLAIN;
    wtri_top_line_add_name(&page->line, style, row->name, page->name_width);
    wtri_top_line_pad(&page->line, style, page->name_width);
    for (unsigned column = 0; column < WTRI_SORT_NAME; column++)
        if (page->widths[column] > 0)
            wtri_top_line_printf(
                &page->line, column == page->view->sort && !is_idle ? WTRI_STYLE_STRONG : style,
                "%*s", page->widths[column], row_figure(page->table, row, column).text);
    wtri_top_line_pad(&page->line, WTRI_STYLE_PLAIN, page->line.column + GAP);
    add_trend(page, trend_is_of_p99(page) ? row->p99s : row->rates);
    end_line(page);
}

/* If they do not all fit in `lines`, the last of those says so. */
static void put_rows(struct page *page, struct wtri_top_view *view, int count, int lines)
{
    const struct wtri_top_table *const table = page->table;
    const int shown = count > lines && lines > 1 ? lines - 1 : least(count, lines);
    view->scroll = wtri_min(view->scroll, (size_t)(count - shown));
    const int first = (int)view->scroll;
    int index = 0;
    for (size_t i = 0; i < table->row_count && index < first + shown; i++)
        if (matches(page, table->rows[i].name) && index++ >= first)
            put_row(page, &table->rows[i]);
    if (count == 0)
        wtri_top_line_printf(&page->line, WTRI_STYLE_FAINT, "%s",
                             table->row_count > 0 ? "No span matches the filter."
                                                  : "No span has ended.");
    else if (shown < count)
        wtri_top_line_printf(&page->line, WTRI_STYLE_FAINT, "%d to %d of %d", first + 1,
                             first + shown, count);
    if (page->line.count > 0)
        end_line(page);
}

static void put_open_span(struct page *page, const struct wtri_top_open_span *open,
                          int thread_width)
{
    struct wtri_top_line *const line = &page->line;
    wtri_top_line_printf(line, WTRI_STYLE_STRONG, "%*s", FIGURE_WIDTH - 1,
                         duration_figure((double)open->age).text);
    wtri_top_line_printf(line, WTRI_STYLE_WARNING, open->is_uncertain ? "?" : " ");
    if (thread_width > 0) {
        wtri_top_line_printf(line, WTRI_STYLE_PLAIN, "%*" PRIu64 "  ", TID_WIDTH, open->tid);
        add_text(page, WTRI_STYLE_PLAIN, *open->thread ? open->thread : "-", thread_width);
        wtri_top_line_printf(line, WTRI_STYLE_PLAIN, " ");
    }
    wtri_top_line_pad(line, WTRI_STYLE_PLAIN, line->column + 1 + least(open->depth, INDENT_MAX));
    wtri_top_line_add_name(line, WTRI_STYLE_PLAIN, open->name, line->width);
    wtri_top_line_pad(line, WTRI_STYLE_PLAIN, line->column + 1);
    wtri_top_line_add(line, WTRI_STYLE_FAINT, open->arguments, open->arguments_size, line->width);
    end_line(page);
}

/*
 * The outermost span of a nest says what is being done, and the innermost where it is stuck. Those
 * in between get only the lines that are left, so that one deep nest does not hide other threads.
 */
static int choose_open_spans(const struct page *page, int lines,
                             const struct wtri_top_open_span **shown)
{
    const struct wtri_top_open_span *const first = page->table->open;
    const struct wtri_top_open_span *const end = first + page->table->open_count;
    int spare = lines;
    int count = 0;
    for (const struct wtri_top_open_span *open = first; open < end; open++)
        spare -= !open->is_in_between && open_span_matches(page, open);
    for (const struct wtri_top_open_span *open = first; open < end && count < lines; open++)
        if (open_span_matches(page, open) && (!open->is_in_between || spare-- > 0))
            shown[count++] = open;
    return count;
}

static void put_open_spans(struct page *page, int lines)
{
    const struct wtri_top_table *const table = page->table;
    const struct wtri_top_open_span *shown[WTRI_TOP_OPEN_MAX];
    const int count = choose_open_spans(page, lines, shown);
    int thread_width = sizeof "THREAD" - 1;
    for (int i = 0; i < count; i++)
        thread_width =
            most(thread_width, wtri_top_width(shown[i]->thread, strlen(shown[i]->thread)));
    if (!page->is_plain)
        thread_width = least(thread_width, least(THREAD_WIDTH_MAX, page->line.width / 5));
    if (page->line.width < FIGURE_WIDTH + TID_WIDTH + 2 * NAME_WIDTH_MIN)
        thread_width = 0;
    wtri_top_line_printf(&page->line, WTRI_STYLE_HEADING, "%*s ", FIGURE_WIDTH - 1, "AGE");
    if (thread_width > 0)
        wtri_top_line_printf(&page->line, WTRI_STYLE_HEADING, "%*s  %-*s ", TID_WIDTH, "TID",
                             thread_width, "THREAD");
    wtri_top_line_printf(&page->line, WTRI_STYLE_HEADING, " OPEN SPANS (%d of %zu)", count,
                         table->open_total);
    end_heading(page);
    for (int i = 0; i < count; i++)
        put_open_span(page, shown[i], thread_width);
}

void wtri_top_lay_out(struct wtri_top_table *table, struct wtri_top_view *view, int width,
                      int height, wtri_top_line_fn fn, void *user)
{
    struct page page = {table,
                        view,
                        .is_plain = height == 0,
                        .lines_left = height ? height - (height >= ROOMY_HEIGHT) : INT_MAX,
                        .line.width = least(width, WTRI_LINE_WIDTH_MAX),
                        .fn = fn,
                        .user = user};
    int count = 0;
    wtri_top_table_sort(table, view->sort, view->is_reversed);
    for (size_t i = 0; i < table->row_count; i++)
        count += matches(&page, table->rows[i].name);
    choose_columns(&page);
    if (page.lines_left >= 3)
        put_title(&page);
    if (page.lines_left >= 4)
        put_summary(&page);
    if (page.lines_left >= 8 && !put_warning(&page))
        end_line(&page);
    put_row_heading(&page);

    /* Open spans come and go, so their part has a third of the window, and all that rows leave. */
    const int left = page.lines_left;
    const int row_lines = page.is_plain || left < 6 ? left : left - most(left / 3, 3);
    put_rows(&page, view, count, row_lines);
    if (page.lines_left < 3 || (page.is_plain && table->open_total == 0))
        return;
    end_line(&page);
    put_open_spans(&page, page.is_plain ? PLAIN_OPEN_SPANS : page.lines_left - 1);
}

static void print_line(const struct wtri_top_line *line, void *file)
{
    size_t count = line->count;
    while (count > 0 && line->characters[count - 1] == ' ')
        count--;
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[4];
        (void)fwrite(bytes, wtri_put_utf8(bytes, (uint32_t)line->characters[i]), 1, file);
    }
    (void)fputc('\n', file);
}

void wtri_top_print(struct wtri_top_table *table, struct wtri_top_view *view, FILE *file)
{
    wtri_top_lay_out(table, view, WTRI_LINE_WIDTH_MAX, 0, print_line, file);
}
