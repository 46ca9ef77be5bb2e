#include "top/screen.h"

#include "common/util/text.h"
#include "top/terminal.h"

#include <curses.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL = 0x1F,
    ESCAPE_DELAY_MILLISECONDS = 50
};

struct wtri_top_screen {
    SCREEN *terminal;
    FILE *keyboard;
    struct wtri_top_view *view;
    bool is_editing; /* the filter */
    char message[WTRI_LINE_WIDTH_MAX];
    struct style {
        attr_t attributes;
        short pair;
    } styles[WTRI_STYLES];
    int row; /* that is drawn next */
};

/*
 * The terminal's own colours, and three of middle brightness that show on light and dark alike. A
 * terminal with 8 colours has its nearest.
 */
static void choose_styles(struct wtri_top_screen *screen)
{
    static const struct {
        attr_t attributes, without_colour;
        short colour, basic_colour; /* 0 for none */
    } table[WTRI_STYLES] = {
        [WTRI_STYLE_FAINT] = {A_NORMAL, A_DIM, 244, 0},
        [WTRI_STYLE_STRONG] = {.attributes = A_BOLD},
        [WTRI_STYLE_HEADING] = {A_UNDERLINE, A_NORMAL, 244, 0},
        [WTRI_STYLE_SORTED] = {.attributes = A_UNDERLINE | A_BOLD},
        [WTRI_STYLE_TREND] = {A_NORMAL, A_NORMAL, 32, COLOR_CYAN},
        [WTRI_STYLE_WARNING] = {A_NORMAL, A_BOLD, 166, COLOR_RED},
        [WTRI_STYLE_KEY] = {A_BOLD, A_NORMAL, 32, COLOR_CYAN},
    };
    const char *const no_colour = getenv("NO_COLOR");
    const bool has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                            use_default_colors() == OK;
    for (size_t i = 0; i < WTRI_STYLES; i++) {
        const short pair = (short)i;
        const short basic = table[i].basic_colour;
        const bool is_coloured = has_colour && table[i].colour &&
                                 (init_pair(pair, table[i].colour, -1) == OK ||
                                  (basic && init_pair(pair, basic, -1) == OK));
        screen->styles[i] = is_coloured
                                ? (struct style){table[i].attributes, pair}
                                : (struct style){table[i].attributes | table[i].without_colour, 0};
    }
}

static bool start_curses(struct wtri_top_screen *screen)
{
    static const char *const resets[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    wtri_terminal_save();
    if (!(screen->terminal = newterm(NULL, stdout, screen->keyboard)) || !tigetstr("cup"))
        return false;
    if (!tigetstr("rmcup")) /* or the prompt would come in the middle of the table */
        wtri_terminal_add_reset(tigetstr("clear"));
    for (size_t i = 0; i < WTRI_COUNT(resets); i++)
        wtri_terminal_add_reset(tigetstr(resets[i]));
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MILLISECONDS);
    curs_set(0);
    choose_styles(screen);
    return true;
}

struct wtri_top_screen *wtri_top_screen_open(struct wtri_top_view *view)
{
    struct wtri_top_screen *const screen = isatty(STDOUT_FILENO) ? calloc(1, sizeof *screen) : NULL;
    if (!screen)
        return NULL;
    screen->view = view;
    screen->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (screen->keyboard && start_curses(screen))
        return screen;
    wtri_top_screen_close(screen);
    return NULL;
}

int wtri_top_screen_fd(const struct wtri_top_screen *screen)
{
    return fileno(screen->keyboard);
}

static void edit_filter(struct wtri_top_screen *screen, wint_t key)
{
    char *const filter = screen->view->filter;
    size_t size = strlen(filter);
    screen->view->scroll = 0;
    screen->is_editing = key != '\r' && key != '\n' && key != ESCAPE;
    if (key == ESCAPE || key == ('U' & CONTROL)) {
        size = 0;
    } else if (key == '\b' || key == DELETE) {
        while (size > 0 && (filter[--size] & 0xC0) == 0x80) {
        }
    } else if (key >= ' ' && size + 4 < sizeof screen->view->filter) {
        size += wtri_put_utf8((uint8_t *)filter + size, key);
    }
    filter[size] = '\0';
}

static void move_sort(struct wtri_top_view *view, unsigned steps)
{
    view->sort = (view->sort + steps) % WTRI_SORTS;
    view->is_reversed = false;
    view->scroll = 0;
}

static enum wtri_top_request obey_letter(struct wtri_top_screen *screen, wint_t key)
{
    struct wtri_top_view *const view = screen->view;
    switch (key) {
    case 'q':
        return WTRI_TOP_QUIT;
    case 'w':
        return WTRI_TOP_SNAP;
    case 's':
        move_sort(view, 1);
        break;
    case 'r':
        view->is_reversed = !view->is_reversed;
        break;
    case 'p':
    case ' ':
        view->is_paused = !view->is_paused;
        break;
    case '/':
        screen->is_editing = true;
        break;
    case ESCAPE:
        *view->filter = '\0';
        break;
    case 'L' & CONTROL:
        clearok(stdscr, TRUE);
        break;
    default:
        break;
    }
    return WTRI_TOP_DRAW;
}

static void obey_function_key(struct wtri_top_screen *screen, wint_t key)
{
    struct wtri_top_view *const view = screen->view;
    const size_t lines = key == KEY_UP || key == KEY_DOWN ? 1 : (size_t)LINES / 3 + 1;
    if (key == KEY_LEFT || key == KEY_RIGHT)
        move_sort(view, key == KEY_RIGHT ? 1 : WTRI_SORTS - 1);
    else if (key == KEY_UP || key == KEY_PPAGE)
        view->scroll -= wtri_min(view->scroll, lines);
    else if (key == KEY_DOWN || key == KEY_NPAGE)
        view->scroll += lines;
    else if (key == KEY_HOME || key == KEY_END)
        view->scroll = key == KEY_HOME ? 0 : WTRI_TOP_ROWS_MAX;
    else if (screen->is_editing && (key == KEY_BACKSPACE || key == KEY_ENTER))
        edit_filter(screen, key == KEY_ENTER ? '\r' : '\b');
}

enum wtri_top_request wtri_top_screen_take_key(struct wtri_top_screen *screen)
{
    wint_t key;
    const int kind = wget_wch(stdscr, &key);
    if (kind == ERR)
        return WTRI_TOP_NOTHING;
    if (kind != KEY_CODE_YES || key != KEY_RESIZE)
        *screen->message = '\0';
    if (kind == KEY_CODE_YES)
        obey_function_key(screen, key);
    else if (screen->is_editing)
        edit_filter(screen, key);
    else
        return obey_letter(screen, key);
    return WTRI_TOP_DRAW;
}

void wtri_top_screen_say(struct wtri_top_screen *screen, const char *message)
{
    (void)snprintf(screen->message, sizeof screen->message, "%s", message);
}

static void draw_line(const struct wtri_top_line *line, void *user)
{
    struct wtri_top_screen *const screen = user;
    wmove(stdscr, screen->row++, 0);
    for (size_t start = 0, end = 0; start < line->count; start = end) {
        const struct style style = screen->styles[line->styles[start]];
        while (end < line->count && line->styles[end] == line->styles[start])
            end++;
        (wattr_set)(stdscr, style.attributes, style.pair, NULL);
        waddnwstr(stdscr, line->characters + start, (int)(end - start));
    }
}

/* A key that does not fit is left out. */
static void add_key(struct wtri_top_line *line, const char *key, const char *action)
{
    const char *const gap = line->column > 0 ? "  " : "";
    if (line->column + (int)(strlen(gap) + strlen(action)) + wtri_top_width(key, strlen(key)) >=
        line->width)
        return;
    wtri_top_line_printf(line, WTRI_STYLE_KEY, "%s%s", gap, key);
    wtri_top_line_printf(line, WTRI_STYLE_FAINT, " %s", action);
}

static void add_keys(const struct wtri_top_screen *screen, struct wtri_top_line *line)
{
    const struct wtri_top_view *const view = screen->view;
    if (screen->is_editing || *view->filter) {
        wtri_top_line_printf(line, WTRI_STYLE_KEY, "/");
        wtri_top_line_printf(line, WTRI_STYLE_STRONG, "%s%s", view->filter,
                             screen->is_editing ? "_" : "");
        if (screen->is_editing)
            add_key(line, "Enter", "keep");
        add_key(line, "Esc", "clear");
    }
    if (screen->is_editing)
        return;
    add_key(line, "q", "quit");
    add_key(line, "s", "sort");
    add_key(line, "r", "reverse");
    if (!*view->filter)
        add_key(line, "/", "filter");
    add_key(line, "p", view->is_paused ? "resume" : "pause");
    add_key(line, "w", "write a snap");
    add_key(line, wtri_top_has_unicode() ? "\u2191\u2193" : "Up/Down", "scroll");
}

void wtri_top_screen_draw(struct wtri_top_screen *screen, struct wtri_top_table *table)
{
    struct wtri_top_line line = {.width = COLS < WTRI_LINE_WIDTH_MAX ? COLS : WTRI_LINE_WIDTH_MAX};
    const bool has_keys = LINES > 2;
    const bool has_message = LINES > 3 && *screen->message;
    const int height = LINES - has_keys - has_message;
    werase(stdscr);
    screen->row = 0;
    wtri_top_lay_out(table, screen->view, COLS, height, draw_line, screen);
    screen->row = height;
    if (has_message) {
        wtri_top_line_printf(&line, WTRI_STYLE_STRONG, "%s", screen->message);
        draw_line(&line, screen);
        wtri_top_line_clear(&line);
    }
    if (has_keys) {
        add_keys(screen, &line);
        draw_line(&line, screen);
    }
    wrefresh(stdscr);
}

void wtri_top_screen_close(struct wtri_top_screen *screen)
{
    if (screen->terminal) {
        endwin();
        delscreen(screen->terminal);
    }
    wtri_terminal_forget();
    if (screen->keyboard && screen->keyboard != stdin)
        (void)fclose(screen->keyboard);
    free(screen);
}
