#include "formatter/cli/manual/manual.h"

SUITE(completion);

static const char *offers(const char *shell_name, const char *line)
{
    return output_of(
        "prefix=$PWD; cd files\n"
        "python3 \"$SOURCE/tests/formatter/cli/manual/complete.py\" %s \"$prefix\" 'wraptrace %s'",
        shell_name, line);
}

static void assert_offers(const char *shell_name, const char *line, const char *expected)
{
    const char *const actual = offers(shell_name, line);
    cr_assert(strcmp(actual, expected) == 0, "after 'wraptrace %s', %s offers '%s', not '%s'", line,
              shell_name, actual, expected);
}

static const char *sorted(const char *lines)
{
    return output_of("printf %%s '%s' | sort | paste -sd, | tr -d '\\n'", lines);
}

static void assert_offers_all_of_help(const char *shell_name)
{
    char *verbs = verbs_of_help();
    assert_offers(shell_name, "", sorted(verbs));
    for (const char *verb; *(verb = strsep(&verbs, "\n"));) {
        const char *const flags =
            output_of("wraptrace %s --help | grep -oE '^  (-., |    )--\\S+' |"
                      "grep -oE -- '-[^ ,]+'",
                      verb);
        assert_offers(shell_name, text_of("%s -", verb), sorted(flags));
    }
}

/* A command that refuses a value says which ones it takes. */
static void assert_offers_what_is_taken(const char *shell_name)
{
    static const char *const lines[] = {"export --to ", "format --style ", "tail --color ",
                                        "analyze "};
    for (size_t i = 0; i < COUNT(lines); i++) {
        const char *const taken =
            output_of("{ wraptrace %s wrong app.wtr 2>&1 || :; } |"
                      "sed -E 's/.*(one of|takes|there are) //; s/, not .*//; s/,| and| or//g' |"
                      "tr ' ' '\\n'",
                      lines[i]);
        assert_offers(shell_name, lines[i], sorted(taken));
    }
}

static void assert_completes(const char *shell_name)
{
    static const char *const cases[][2] = {
        {"--", "--help,--version"},
        {"ex", "explain,export"},
        {"explain ", ""},
        {"explain app.request ap", "app.wtr"},
        {"help t", "tail,threads,top"},
        {"wrong ", ""},
        {"format ", "a b.wtr,app.wtr,root"},
        {"format app.wtr --json app.wtr ap", "app.wtr"},
        {"format app.wtr --rev", "--reverse"},
        {"format -- --rev", ""},
        {"format -o a", "a b.wtr,app.wtr"},
        {"format --output=ap", "app.wtr"},
        {"format --limit ", ""},
        {"export --to=c", "chrome,csv,ctf,ctf2"},
        {"analyze --select a:b=c --since=1:2 -j 2 --json v", "view"},
        {"analyze view ap", "app.wtr"},
        {"analyze view --sysroot ", "root"},
        {"top -d 1s ap", "app.wtr"},
        {"gen -o ", "root"},
        {"ctl 1 ", "flush,list,set,snap,status"},
        {"ctl 1 snap ap", "app.wtr"},
        {"ctl 1 flush ", ""},
        {"record -o app.wtr wraptrace-t", "wraptrace-traceformat"},
        {"record -o app.wtr -- wraptrace-t", "wraptrace-traceformat"},
        {"record -o app.wtr ./unknown --opt", ""},
        {"record -o app.wtr -- ./unknown ap", "app.wtr"},
    };
    output_of(INSTALL_MANUAL "\"$PWD\"; mkdir -p files/root; touch files/{app,'a b'}.wtr");
    assert_offers_all_of_help(shell_name);
    assert_offers_what_is_taken(shell_name);
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_offers(shell_name, cases[i][0], cases[i][1]);
    for (const char *const *verb = (const char *const[]){"ctl", "top", NULL}; *verb; verb++)
        assert_contains(text_of(",%s,", offers(shell_name, text_of("%s %d", *verb, getpid() / 10))),
                        text_of(",%d,", getpid()));
}

static void assert_hands_over_to_the_recorded_command(const char *shell_name)
{
    assert_offers(shell_name, "record -x a=b -o app.wtr -- wraptrace export --to f", "folded");
}

Test(completion, in_bash_alone)
{
    assert_completes("bare-bash");
}

Test(completion, in_bash_with_its_completion_package)
{
    require("test -r /usr/share/bash-completion/bash_completion",
            "bash-completion is not installed");
    assert_completes("bash");
    assert_hands_over_to_the_recorded_command("bash");
}

Test(completion, in_zsh)
{
    require("command -v zsh", "zsh is not installed");
    assert_completes("zsh");
    assert_hands_over_to_the_recorded_command("zsh");
}

Test(completion, in_fish)
{
    require("command -v fish", "fish is not installed");
    assert_completes("fish");
    assert_hands_over_to_the_recorded_command("fish");
}

Test(completion, goes_where_debians_zsh_looks)
{
    require("test -e /etc/debian_version && command -v zsh", "this is not Debian with zsh");
    output_of("export DESTDIR=$PWD; " INSTALL_MANUAL "/usr; " INSTALL_MANUAL "/usr/local");
    assert_text(output_of("env -u FPATH zsh -fc 'print -l .${^fpath}/_wraptrace(N)'"),
                "./usr/local/share/zsh/site-functions/_wraptrace\n"
                "./usr/share/zsh/vendor-completions/_wraptrace\n");
}
