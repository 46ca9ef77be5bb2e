/* `wraptrace top` without a terminal, on real processes and on the files that they are writing. */
#include "formatter/top/top.h"

#include <regex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

int start_command(const char *command)
{
    const char *const script = text_of("exec %s", command);
    const int pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("bash", "bash", "-c", script, NULL);
        _exit(127);
    }
    return pid;
}

int start_actor(const char *options, const char *words)
{
    output_of("rm -f words; mkfifo words");
    return start_service(text_of("'WRAPTRACE=%s' actor %s 0<>words", options, words)).pid;
}

void send_to_actor(const char *words)
{
    output_of("echo %s >words", words);
}

void tell_actor(const char *words)
{
    output_of("rm -f answer; echo %s answer >words; until [ -e answer ]; do sleep 0.01; done",
              words);
}

bool has_match(const char *text, const char *pattern)
{
    regex_t compiled;
    cr_assert(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) == 0, "%s",
              pattern);
    const bool has = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return has;
}

const char *await_match(const char *(*read)(void), const char *pattern)
{
    const bool is_negated = *pattern == '!';
    for (const int64_t deadline = wall_now() + INT64_C(60000000000);; usleep(20000)) {
        const char *const text = read();
        if (has_match(text, pattern + is_negated) != is_negated)
            return text;
        cr_assert(wall_now() < deadline, "waited in vain for '%s' in:\n%.3000s", pattern, text);
    }
}

const char *figures_in_stats(const char *file, const char *span)
{
    return output_of("wraptrace stats %s 2>stats.err | awk '$NF == \"%s\" && NF == 14 "
                     "{ printf \"%%s %%s +%%s %%s +%%s %%s +%%s %%s +%%s( |$)\", "
                     "$6, $7, $8, $9, $10, $11, $2, $3, $1; found = 1 } END { exit !found }'",
                     file, span);
}

SUITE(top_live);

static int start_top(const char *arguments)
{
    output_of(": >tables");
    return start_command(text_of("wraptrace top -d 50ms %s >tables 2>messages", arguments));
}

static int start_top_on(int pid)
{
    return start_top(text_of("%d", pid));
}

/* It is written in one piece. */
static const char *latest_table(void)
{
    return output_of("awk '/  pid [0-9]/ { text = \"\" } { text = text $0 \"\\n\" } "
                     "END { printf \"%%s\", text }' tables | tr -s ' '");
}

static const char *await_table(const char *pattern)
{
    return await_match(latest_table, pattern);
}

static const char *messages(void)
{
    return output_of("touch messages; cat messages");
}

static void assert_ends(int top, int status)
{
    int result = -1;
    cr_assert(waitpid(top, &result, 0) == top && WIFEXITED(result));
    assert_count(WEXITSTATUS(result), status);
}

static void stop(int pid)
{
    kill(pid, SIGSTOP);
    await_state(pid, 'T');
}

static const char *row_with_count(const char *span, long count)
{
    return text_of("^%s [~0-9.kMG-]+ (([0-9.]+ .?s|-) ){4}%ld( |$)", span, count);
}

Test(top_live, each_span_of_a_process_is_counted_once_as_its_ring_goes_round)
{
    const int top = start_top_on(start_actor("ring=16k,buffers=1k", "serve=100"));
    for (long count = 100; count < 2000; count += 100) {
        await_table(row_with_count("app.request", count));
        tell_actor("serve=100");
    }
    assert_match(await_table(row_with_count("app.query", 500)), ", 0 lost, 0 missed by top");
    send_to_actor("exit");
    assert_ends(top, 0);
    assert_match(latest_table(), "^[^ ]+ pid [0-9]+ has ended ");
    assert_match(latest_table(), row_with_count("app.request", 2000));
    assert_text(messages(), "");
}

Test(top_live, the_figures_of_a_process_equal_those_of_stats_on_its_snap)
{
    const int actor = start_actor("", "serve=5000 churn=3");
    const char *const table = output_of("wraptrace top -n 1 -d 3s %d | tr -s ' '", actor);
    output_of("wraptrace snap %d -o s.wtr", actor);
    assert_match(table, text_of("^app.request 0 %s", figures_in_stats("s.wtr", "app.request")));
    assert_match(table, text_of("^app.query 0 %s", figures_in_stats("s.wtr", "app.query")));
}

static double age_of_hang(void)
{
    const char *const table = await_table("^ [0-9.]+ s [0-9]+ stuck app.hang stuck$");
    return strtod(strchr(strstr(table, "OPEN SPANS"), '\n'), NULL);
}

static void assert_age_grows(const char *options, const char *file)
{
    const int64_t start = wall_now();
    const int actor = start_actor(options, "hang=stuck");
    const int top = file ? start_top(file) : start_top_on(actor);
    const double first = age_of_hang();
    stop(actor);
    while (age_of_hang() < first + 0.5) {
    }
    const double age = age_of_hang();
    cr_assert(age < (double)(wall_now() - start) / 1e9 + 0.01);
    kill(actor, SIGKILL);
    assert_ends(top, 0);
    assert_match(latest_table(), "has ended(.*\n)*.* app.hang stuck$");
}

Test(top_live, ages_grow_in_a_hung_process)
{
    assert_age_grows("", NULL);
}

Test(top_live, ages_grow_in_an_output_that_does_not)
{
    assert_age_grows("output=t.wtr", "t.wtr");
}

Test(top_live, ages_grow_in_a_ring_file)
{
    assert_age_grows("persist=r.wtr", "r.wtr");
}

/* The job's exit and the next job's entry are both in the gap, as is the end of the task. */
static void assert_gap_is_honest(int top)
{
    await_table("OPEN SPANS \\(3 of 3\\)");
    stop(top);
    tell_actor("leave end=7 enter=second serve=40000 leave");
    kill(top, SIGCONT);
    const char *const table = await_table("^app.job ");
    assert_match(table, row_with_count("app.job", 0));
    assert_match(table, "OPEN SPANS \\(1 of 1\\)\n.* app.hang stuck$");
    await_table("^app.request 0 ");

    /* Of 100,004 records, each is missed or seen. The cut may have parted two entries from exits.
     */
    const long unknown =
        strtol(output_of("tac tables >latest_first; awk '/^app\\.(request|query) / { seen += 2 "
                         "* $(NF - ($NF !~ /^[0-9]+$/)) } "
                         "/missed/ { print 100004 - 1 - seen - $5; exit }' latest_first"),
               NULL, 10);
    cr_assert(unknown >= 0 && unknown <= 2, "%ld records are not accounted for", unknown);
}

Test(top_live, what_is_overwritten_between_looks_is_counted_and_pairs_with_nothing)
{
    assert_gap_is_honest(start_top_on(start_actor("ring=64k", "hang=stuck enter=first begin=7")));
}

Test(top_live, so_it_is_in_a_ring_file)
{
    start_actor("ring=64k,persist=r.wtr", "hang=stuck enter=first begin=7");
    assert_gap_is_honest(start_top("r.wtr"));
}

Test(top_live, what_was_overwritten_before_it_began_is_not_missed)
{
    const char *const table = output_of("wraptrace top -n 1 -d 50ms %d | tr -s ' '",
                                        start_actor("ring=16k", "serve=100000"));
    assert_match(table, "^0 records/s, 0 lost, 0 missed by top");
    assert_match(table, "^app.request 0 ");
}

Test(top_live, the_span_of_a_thread_whose_ring_has_passed_on_is_not_open)
{
    const int top = start_top_on(start_actor("ring=16k,buffers=1k", "hang=stuck hold"));
    await_table("app.held");
    stop(top);
    tell_actor("release churn=3000");
    kill(top, SIGCONT);
    assert_match(await_table("^app.request "), "OPEN SPANS \\(1 of 1\\)\n.* [^?]*app.hang stuck$");
    assert_match(latest_table(), " [1-9][0-9]* missed by top");
}

Test(top_live, records_that_reach_no_ring_are_lost_and_not_missed)
{
    start_top_on(start_actor("ring=12k,memory=16k", "enter=first"));
    await_table("app.job");
    tell_actor("churn=1");
    await_table(" 26 lost, 0 missed by top");
}

Test(top_live, writers_at_full_speed_give_estimates_and_no_false_span)
{
    static const char *const options[] = {"ring=64k", "buffers=1k,ring=8k"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const int actor = start_actor(options[i], "flood flood");
        output_of("wraptrace top -n 20 -d 50ms %d >tables", actor);
        kill(actor, SIGKILL);
        output_of("grep -q '^~ .* records are missing' tables; grep -q '^app.request  *~' tables");
        assert_text(output_of("grep -c '  pid ' tables"), "20\n");
        assert_text(output_of("awk '/OPEN SPANS/ && $(NF - 2) !~ /^\\([1-4]$/' tables"), "");
    }
}

Test(top_live, it_waits_for_rings_and_goes_on_after_a_shutdown_and_an_exec)
{
    const int top = start_top_on(start_actor("", "startup"));
    await_match(messages, "^wraptrace: note: process [0-9]+ has no records yet; waiting for them$");
    assert_text(latest_table(), "");
    tell_actor("serve=4 enter=old");
    await_table("app.job name=old");
    tell_actor("shutdown startup serve=3 enter=new");
    assert_match(await_table("app.job name=new"), "OPEN SPANS \\(1 of 1\\)");
    send_to_actor("exec=enter=newest");
    assert_match(await_table("app.job name=newest"), "OPEN SPANS \\(1 of 1\\)");
    assert_match(latest_table(), row_with_count("app.request", 7));
    send_to_actor("exit");
    assert_ends(top, 0);
}

Test(top_live, it_waits_for_the_first_record_in_a_file)
{
    for (const char *const *kind = (const char *const[]){"output", "persist", NULL}; *kind;
         kind++) {
        start_actor(text_of("%s=%s.wtr", *kind, *kind), "");
        const int top = start_top(text_of("%s.wtr", *kind));
        await_match(messages, text_of("%s.wtr has no records yet", *kind));
        assert_text(latest_table(), "");
        tell_actor("serve=3");
        await_table(row_with_count("app.request", 3));
        send_to_actor("exit");
        assert_ends(top, 0);
    }
}

Test(top_live, what_the_first_rings_overwrite_while_it_waits_is_missed)
{
    const int top = start_top_on(start_actor("ring=16k", ""));
    await_match(messages, "waiting");
    stop(top);
    tell_actor("serve=40000");
    kill(top, SIGCONT);
    await_table(" 9[0-9]{4} missed by top");
}

Test(top_live, a_second_copy_of_the_library_is_found_later)
{
    skip_under_qemu("the host's compiler builds for the wrong machine");
    skip_under_asan("the program would have to be built with it");
    output_of("echo '#include <wraptrace/wraptrace.h>\n"
              "void plugin_work(void) { WTR_SCOPE(plugin, work, \"\"); }' >plugin.c; mkfifo words; "
              "cc -shared -fPIC -I$SOURCE/include plugin.c $BUILD/lib/libwraptrace.a "
              "-Wl,--exclude-libs,ALL -o plugin.so");
    start_top_on(start_service("--ignore-signal=PIPE host service serve 0<>words").pid);
    await_table(row_with_count("app.request", 200));
    send_to_actor("./plugin.so serve");
    assert_match(await_table(row_with_count("plugin.work", 1)), row_with_count("app.request", 400));
}

Test(top_live, a_file_is_followed_across_its_generations)
{
    start_actor("output={t#.wtr,256k,3},wait=forever", "enter=first serve=1000");
    const int top = start_top("'t#.wtr'");
    for (long count = 1000; count <= 60000; count += 4000) {
        await_table(row_with_count("app.request", count));
        tell_actor("serve=4000");
    }
    assert_match(latest_table(), "app.job name=first$");
    send_to_actor("leave exit");
    assert_ends(top, 0);
    assert_match(latest_table(), row_with_count("app.job", 1));
    assert_contains(shell("wraptrace check 't#.wtr'").err, "earlier records");
}

Test(top_live, its_copy_of_later_generations_is_let_go_even_if_they_hold_code)
{
    start_actor("output={t#.wtr,4m,3},wait=forever", "code serve=1");
    const int top = start_top("'t#.wtr'");
    for (long count = 1; count < 3000000; count += 100000) {
        await_table(row_with_count("app.request", count));
        tell_actor("serve=100000");
    }
    assert_text(output_of("find /proc/%d/fd -lname '*deleted*' -exec stat -L -c '%%s %%b' {} + | "
                          "awk '$1 > 60e6 { print ($2 * 512 < 30e6) }'",
                          top),
                "1\n");
}

/* The first generation is read in place, and the later ones through copies. */
Test(top_live, generations_that_are_overwritten_unread_are_a_gap_too)
{
    for (int is_first = 0; is_first < 2; is_first++) {
        start_actor(text_of("output={t%d#.wtr,256k,3},wait=forever", is_first), "serve=1");
        const int top = start_top(text_of("-d 1s 't%d#.wtr'", is_first));
        await_table("^app.request");
        tell_actor(is_first ? "hold enter=first" : "serve=10000 hold enter=first");
        await_table("OPEN SPANS \\(2 of 2\\)");
        stop(top);
        tell_actor("serve=10000 release leave enter=second serve=100000");
        kill(top, SIGCONT);
        await_table("!name=first|app.held");
        tell_actor("leave");
        assert_match(await_table("^app.job "), row_with_count("app.job", 0));
        output_of("grep -q 'with gaps' tables");
        send_to_actor("exit");
        cr_assert(waitpid(top, NULL, 0) == top);
        assert_match(latest_table(), "has ended");
    }
}

Test(top_live, a_writer_that_laps_it_again_and_again_does_not_end_it)
{
    static const char *const outputs[][2] = {{"output={t#.wtr,1m,3},wait=0", "t#.wtr"},
                                             {"output={one.wtr,1m},wait=0", "one.wtr"}};
    for (size_t i = 0; i < COUNT(outputs); i++) {
        const int actor = start_actor(outputs[i][0], "serve=1");
        const int top = start_top(text_of("'%s'", outputs[i][1]));
        await_table("^app.request");
        tell_actor("flood");
        output_of(
            "until [ $(grep -c '  pid ' tables) -gt 40 ] || grep -q '^State:.Z' /proc/%d/status; "
            "do sleep 0.05; done",
            top);
        assert_count(waitpid(top, NULL, WNOHANG), 0);
        kill(actor, SIGKILL);
        cr_assert(waitpid(top, NULL, 0) == top);
        assert_match(latest_table(), "has ended");
    }
}

Test(top_live, it_ends_when_its_pipe_closes_even_between_tables)
{
    const int actor = start_actor("", "serve=1");
    output_of("wraptrace top -d 1h %d | true", actor);
    assert_match(output_of("wraptrace top -d 0.01 %d | head -n 1", actor), "^[^ ]+  pid ");
    assert_contains(shell("wraptrace top -d 10ms %d >/dev/full", actor).err, "No space left");
}

static void assert_refused(const char *arguments, const char *reason)
{
    const struct result result = shell("wraptrace top %s", arguments);
    assert_count(result.status, 2);
    assert_contains(result.err, reason);
    assert_text(result.out, "");
}

Test(top_live, each_refusal_names_its_cause)
{
    const int other = start_service("bash -c 'echo start; echo ready; read'").pid;
    assert_refused(text_of("%d", other), "does not use libwraptrace");
    assert_refused("2147483647", "there is no process '2147483647'");
    assert_refused("./7", "./7: No such file");
    assert_refused("$SOURCE/README.md", "not a trace");
    assert_refused("", "the process id or the file is missing");
    assert_refused("1 2", "'2' is one word too many");
    assert_refused("-d 1ms 1", "--interval takes a time from 10ms to 1d, not '1ms'");
    assert_refused("-d soon 1", "not 'soon'");
    assert_refused("-n 0 1", "--count takes a number from 1");
    kill(other, SIGKILL);
    await_state(other, 'Z');
    assert_refused(text_of("%d", other), "has ended");
}

Test(top_live, the_pid_of_the_recorder_is_refused_and_that_of_its_command_is_read)
{
    skip_under_qemu("every process has its name");
    const int recorder = start_service("wraptrace record -o t.wtr -- actor serve=3").pid;
    assert_refused(text_of("%d", recorder), "name the command that it records");
    assert_match(output_of("wraptrace top -n 1 -d 50ms %d | tr -s ' '", only_child_of(recorder)),
                 row_with_count("app.request", 3));
}

Test(top_live, it_takes_a_debuggers_permission)
{
    require("[ $UID = 0 ] && command -v setpriv", "this needs root and setpriv");
    const struct result result =
        shell("setpriv --bounding-set=-all wraptrace top %d", start_actor("", "serve=1"));
    assert_count(result.status, 2);
    assert_contains(result.err, "no permission to read the memory");
}
