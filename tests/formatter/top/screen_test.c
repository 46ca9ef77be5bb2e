/* `wraptrace top` on a terminal. The shell is dash, which does not repair a terminal's modes. */
#include "formatter/spans/script.h"
#include "formatter/top/top.h"

#include <signal.h>

SUITE(top_screen);

#define TMUX "LC_ALL=C.UTF-8 tmux -S socket "

static const char *screen(void)
{
    return output_of(TMUX "capture-pane -p");
}

static const char *await_screen(const char *pattern)
{
    return await_match(screen, pattern);
}

static void press(const char *keys)
{
    output_of(TMUX "send-keys %s", keys);
}

static void resize(int width, int height)
{
    output_of(TMUX "resize-window -x %d -y %d", width, height);
}

static const char *terminal_state(void)
{
    return output_of("stty -g -F $(" TMUX "display -p '#{pane_tty}'); " TMUX "display -p "
                     "'#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{keypad_flag} "
                     "#{scroll_region_upper} #{wrap_flag}'");
}

/* Returns the terminal's state. One of its modes is unusual, so that defaults would not pass. */
static const char *open_terminal(void)
{
    require("command -v tmux && command -v dash && tmux -V | sed 's/tmux //' | "
            "{ echo 3.2; cat; } | sort -CV",
            "this needs tmux 3.2 and dash");
    start_command("env " TMUX "-D -f /dev/null </dev/null");
    output_of("until [ -S socket ]; do sleep 0.01; done; " TMUX
              "new-session -d -x 100 -y 24 env PS1='ready> ' dash -i");
    await_screen("^ready>$");
    press("'ulimit -c 0; stty -ixon kill ^X; echo set' Enter");
    await_screen("^set$");
    return terminal_state();
}

/* Returns its pid. */
static int run_top(const char *variables, const char *arguments)
{
    output_of("rm -f pid; echo 'echo $$ >pid; exec env %s wraptrace top %s' >top.sh", variables,
              arguments);
    press("'clear; dash top.sh' Enter");
    await_screen("^q quit");
    return (int)strtol(output_of("cat pid"), NULL, 10);
}

/* Waits for the shell, and gives the status of its last command. */
static int await_prompt(void)
{
    static int count;
    await_screen("ready>$");
    press(text_of("'echo status%d $?' Enter", ++count));
    const char *const text = await_screen(text_of("^status%d [0-9]+\nready>$", count));
    return (int)strtol(strchr(strstr(text, text_of("\nstatus%d ", count)), ' '), NULL, 10);
}

static void write_three_spans(void)
{
    static const struct {
        const char *entry, *exit;
        uint64_t count, duration;
    } spans[] = {{">app.often", "<app.often", 300, 1000},
                 {">app.Slow", "<app.Slow", 20, 90000},
                 {">db.rare", "<db.rare", 3, 5000}};
    uint64_t time = 0;
    script_open("t.wtr", "app");
    script_add((struct cue){time, 2, ">app.main", 0});
    for (size_t i = 0; i < COUNT(spans); i++)
        for (uint64_t done = 0; done < spans[i].count; done++) {
            script_add((struct cue){time, 1, spans[i].entry, 0});
            script_add((struct cue){time += spans[i].duration + done, 1, spans[i].exit, 0});
        }
    script_close();
}

Test(top_screen, its_figures_equal_those_of_stats_and_keys_sort_and_filter_them)
{
    open_terminal();
    write_three_spans();
    run_top("", "t.wtr");
    const char *const text = await_screen("\u2193RATE/S.*\napp.often.*\napp.Slow.*\ndb.rare");
    assert_match(text, text_of("^app.often +[0-9k]+ +%s", figures_in_stats("t.wtr", "app.often")));
    assert_match(text, text_of("^app.Slow +[0-9k]+ +%s", figures_in_stats("t.wtr", "app.Slow")));
    assert_match(text, "^q quit  s sort  r reverse  / filter  p pause  w write a snap ");
    press("s");
    await_screen("\u2193P50 .* P99 TREND\napp.Slow.*\ndb.rare.*\napp.often");
    press("r");
    await_screen("\u2191P50.*\napp.often.*\ndb.rare.*\napp.Slow");
    press("Left Left");
    await_screen("^\u2191SPAN.*\napp.Slow.*\napp.often.*\ndb.rare");
    press("/ s l q");
    await_screen("^No span matches the filter.\n(.*\n)*/slq_  Enter keep  Esc clear$");
    press("BSpace Enter");
    await_screen("TREND\napp.Slow.*\n\n.*\\(0 of 1\\)\n+/sl  Esc clear  q quit");
    press("Escape");
    await_screen("^db.rare.*\n\n.*\n.* t2 +app.main");
    press("/ '!' t Enter");
    await_screen("TREND\napp.Slow.*\ndb.rare.*\n\n.*\\(0 of 1\\)");
    press("q");
    assert_count(await_prompt(), 0);
}

Test(top_screen, it_fits_any_size_and_scrolls)
{
    open_terminal();
    write_three_spans();
    run_top("", "t.wtr");
    resize(200, 50);
    await_screen("^SPAN +\u2193RATE/S +P50 +P99 +MAX +TOTAL +COUNT +RATE TREND\n(.*\n){45}q quit");
    resize(40, 7);
    await_screen("^SPAN +\u2193RATE/S +P99\napp.often .*\napp.Slow .*\ndb.rare .*\nq quit");
    resize(40, 6);
    await_screen("^app.often .*\n1 to 1 of 3\nq quit");
    press("Down");
    await_screen("^app.Slow .*\n2 to 2 of 3\n");
    press("End");
    await_screen("^db.rare .*\n3 to 3 of 3\n");
    resize(16, 3);
    await_screen("^SPAN +\u2193RATE/S\ndb.rare +[0-9]+\nq quit");
    for (int size = 4; size > 0; size--) {
        resize(size, size);
        press("s");
    }
    resize(100, 24);
    await_screen("^app +pid 7 (.*\n){4}(app|db).*\n(app|db).*\n(app|db).*\n(.*\n){16}q quit");
}

Test(top_screen, a_pause_holds_the_table_while_the_reading_goes_on)
{
    open_terminal();
    run_top("", text_of("-d 50ms %d", start_actor("ring=16k,buffers=1k", "serve=100 enter=x")));
    await_screen("^app.request .* 100( |$)");
    press("p");
    const char *const paused = await_screen("  paused (.*\n)*.* p resume");
    tell_actor("serve=100");
    usleep(300000); /* in which a table would have come */
    assert_text(screen(), paused);
    press("p");
    assert_match(await_screen("^app.request .* 200( |$)"), " 0 missed by top");
}

Test(top_screen, a_key_writes_a_snap_or_says_why_it_cannot)
{
    skip_under_qemu("a program cannot start itself again");
    open_terminal();
    const int actor = start_actor("output=t.wtr,persist=r.wtr", "serve=8 enter=x");
    const char *const operands[] = {text_of("%d", actor), "t.wtr", "r.wtr"};
    for (size_t i = 0; i < COUNT(operands); i++) {
        run_top("", text_of("-d 1 %s", operands[i]));
        await_screen("app.job name=x");
        press("w");
        await_screen(text_of("^wrote snap-%d-%zu.wtr$", actor, i + 1));
        assert_text(output_of("wraptrace format snap-%d-%zu.wtr | wc -l", actor, i + 1), "21\n");
        press("q");
        assert_count(await_prompt(), 0);
    }
    output_of("mkdir gone");
    run_top("-C gone", operands[0]);
    output_of("rmdir gone");
    press("w");
    await_screen("^no snap: .*No such file or directory$");
}

Test(top_screen, recorded_text_stays_text)
{
    open_terminal();
    const int actor = start_actor("", "$'hang=\\e]2;t\\a\\e[2J\\r\\xc2\\x9b\\xff\\xe2\\x80\\xae' "
                                      "hang=$(printf '\u65e5%.0s' {1..60}) hang=$'e\\xcc\\x81'");
    const char *const title = output_of(TMUX "display -p '#{pane_title}'");
    run_top("", text_of("-d 50ms %d", actor));
    const char *const text = await_screen("\\(3 of 3\\)");
    assert_contains(text, "app.hang \\x1b]2;t\\x07\\x1b[2J\\r\\xc2\\x9b\\xff\\xe2\\x80\\xae\n");
    assert_contains(text, "  \\x1b]2;t\\x07\\x1b[2J\u2026  app.hang");
    assert_match(text, "  (\u65e5){5} {12}app.hang (\u65e5){24}\u2026$");
    assert_match(text, "  e\u0301 {21}app.hang e\u0301$");
    assert_text(output_of(TMUX "display -p '#{pane_title}'"), title);
    assert_text(
        output_of("LC_ALL=C.UTF-8 wraptrace top -n 1 -d 10ms %d | tr -dc '\\0-\\11\\13-\\37'",
                  actor),
        "");
    press("q");
    await_prompt();
    tell_actor("serve=1");
    run_top("LC_ALL=C", text_of("%d", actor));
    assert_match(await_screen("app.hang e\\\\xcc\\\\x81$"), "vRATE/S");
    await_screen("^app.request .* #");
    cr_assert(!has_match(screen(), "[^ -~]"));
}

Test(top_screen, keys_and_signals_that_end_it_leave_the_terminal_as_it_was)
{
    static const struct {
        const char *key;
        int signal;
    } ways[] = {{"q", 0},        {"C-c", SIGINT}, {"'C-\\'", SIGQUIT},
                {NULL, SIGTERM}, {NULL, SIGHUP},  {NULL, SIGUSR1},
                {NULL, SIGABRT}, {NULL, SIGSEGV}, {NULL, SIGBUS}};
    const char *const before = open_terminal();
    const int actor = start_actor("", "serve=1");
    for (size_t i = 0; i < COUNT(ways); i++) {
        const int top = run_top("ASAN_OPTIONS=handle_segv=0:handle_sigbus=0", text_of("%d", actor));
        cr_assert(strcmp(terminal_state(), before) != 0);
        if (ways[i].key)
            press(ways[i].key);
        else
            kill(top, ways[i].signal);
        assert_count(await_prompt(), ways[i].signal ? 128 + ways[i].signal : 0);
        assert_text(terminal_state(), before);
    }
}

Test(top_screen, so_does_ctrl_z_and_fg_brings_it_back)
{
    const char *const before = open_terminal();
    const int top = run_top("", text_of("-d 50ms %d", start_actor("", "serve=1")));
    const char *const during = terminal_state();
    for (int count = 2; count < 4; count++) {
        press("C-z");
        assert_count(await_prompt(), 128 + SIGTSTP);
        assert_text(terminal_state(), before);
        tell_actor("serve=1");
        press("fg Enter");
        await_screen(text_of("^app.request .* %d( |$)", count));
        assert_text(terminal_state(), during);
    }
    press("C-z");
    await_prompt();
    kill(top, SIGTERM);
    press("'bg; wait' Enter");
    output_of("while [ -e /proc/%d ]; do sleep 0.01; done", top);
    await_prompt();
    assert_text(terminal_state(), before);
}

static void assert_left(const char *state, int status, const char *pattern)
{
    assert_count(await_prompt(), status);
    assert_match(screen(), pattern);
    assert_text(terminal_state(), state);
}

Test(top_screen, so_do_the_end_of_the_process_and_of_the_count_and_the_last_table_stays)
{
    const char *const before = open_terminal();
    const int actor = start_actor("", "serve=5");
    press(text_of("'wraptrace top -n 2 -d 50ms %d' Enter", actor));
    await_screen("^app.request .* 5( .*)?\n(app.*\n)?ready>$");
    assert_text(terminal_state(), before);
    run_top("", text_of("%d", actor));
    await_screen("^app.request");
    send_to_actor("exit");
    assert_left(before, 0, "^[^ ]+  pid [0-9]+  has ended (.*\n)*app.request ");
}

Test(top_screen, so_does_an_error_whose_message_comes_afterwards)
{
    const char *const before = open_terminal();
    start_actor("output=live.wtr", "serve=5");
    run_top("", "live.wtr");
    await_screen("^app.request");
    output_of("WRAPTRACE=output=other.wtr actor serve=9; exec 3<>live.wtr; rm live.wtr; cat "
              "other.wtr >&3");
    assert_left(before, 2,
                "^wraptrace: note: live.wtr: it was (.*\n)+wraptrace: live.wtr: No such file");
}

Test(top_screen, a_pipe_is_its_input_and_a_terminal_that_cannot_be_drawn_on_gets_plain_tables)
{
    const char *const before = open_terminal();
    write_three_spans();
    press("'cat t.wtr | wraptrace top -' Enter");
    await_screen("end of the trace(.*\n)*q quit");
    press("w");
    await_screen("^no snap: a pipe cannot be read again$");
    press("q");
    assert_count(await_prompt(), 0);
    for (const char *const *name = (const char *const[]){"dumb", "unheard-of", NULL}; *name;
         name++) {
        press(text_of("'clear; TERM=%s wraptrace top t.wtr; echo %s' Enter", *name, *name));
        await_screen(text_of("^app.often (.*\n)*%s\nready>$", *name));
        assert_text(terminal_state(), before);
    }
}
