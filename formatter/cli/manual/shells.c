/* Generates the tables of verbs and flags for each shell's completion script. */
#include "cli/cli.h"
#include "cli/manual/parts.h"

#include <stdio.h>

/* Prints the name of the word's kind and then its choices, as all three templates expect. */
static void put_word(const struct word *word)
{
    static const char *const kinds[] = {
        [WORD_FILE] = "file", [WORD_DIRECTORY] = "directory",     [WORD_COMMAND] = "command",
        [WORD_PID] = "pid",   [WORD_PID_OR_FILE] = "pid_or_file", [WORD_CHOICE] = "choice",
        [WORD_TEXT] = "text"};
    printf("%s", kinds[word->kind]);
    for (size_t i = 0; word->choice && word->choice(i); i++)
        printf(" %s", word->choice(i));
}

/* Prints text for use inside single quotes, with a backslash before each `special` character. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf(strchr(special, *text) ? "\\%c" : "%c", *text);
    }
}

static void put_leading(const struct verb *verb)
{
    for (size_t i = 0; i < WTRI_COUNT(verb->leading) && verb->leading[i].kind != WORD_FILE; i++) {
        printf(" '");
        put_word(&verb->leading[i]);
        printf("'");
    }
}

static void put_flags(const struct verb *verb, void (*put)(const struct flag_row *row))
{
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        if (takes_flag(verb, flag))
            put(&flag_table[flag]);
}

/* Prints the `case` statement for bash or zsh, which differ only in the syntax of a flag. */
static void put_case(void (*put_flag)(const struct flag_row *row))
{
    printf("    case $1 in\n");
    for (size_t i = 0; verbs[i]; i++) {
        const struct verb *const verb = verbs[i];
        printf("    %s)\n        flags=(\n", verb->name);
        put_flags(verb, put_flag);
        printf("        )\n        leading=(");
        put_leading(verb);
        printf(" ) files_follow='%s' ends_flags_early=%d\n        ;;\n",
               verb->files_follow ? verb->files_follow : "", verb->ends_flags_early);
    }
    printf("    *) return 1 ;;\n    esac\n");
}

static void put_bash_entry(const char *dashes, const char *name, const struct flag_row *row)
{
    printf("            [%s%s]='", dashes, name);
    if (row->value)
        put_word(&row->word);
    printf("'\n");
}

static void put_bash_flag(const struct flag_row *row)
{
    put_bash_entry("--", row->name, row);
    if (row->letter)
        put_bash_entry("-", (const char[]){row->letter, '\0'}, row);
}

void put_bash_verbs(void)
{
    printf("    verbs=(");
    for (size_t i = 0; verbs[i]; i++)
        printf(" %s", verbs[i]->name);
    printf(" )\n");
    put_case(put_bash_flag);
}

static void put_zsh_flag(const struct flag_row *row)
{
    const char *const equals = row->value ? "=" : "";
    printf("            %s", row->is_repeatable ? "'*'" : "");
    if (row->letter)
        printf("{-%c%s,--%s%s}'[", row->letter, row->value ? "+" : "", row->name, equals);
    else
        printf("--%s%s'[", row->name, equals);
    put_quoted(row->help, "\\[]");
    printf("]");
    if (row->value) {
        printf(":%s:{_wraptrace_word ", row->value);
        put_word(&row->word);
        printf("}");
    }
    printf("'\n");
}

void put_zsh_verbs(void)
{
    printf("    verbs=(\n");
    for (size_t i = 0; verbs[i]; i++) {
        printf("        '%s:", verbs[i]->name);
        put_quoted(verbs[i]->summary, "\\");
        printf("'\n");
    }
    printf("    )\n");
    put_case(put_zsh_flag);
}

static void put_fish_flag(const struct verb *verb, const struct flag_row *row)
{
    printf("complete -c wraptrace -n '__wraptrace_takes_flags %s' -l %s", verb->name, row->name);
    if (row->letter)
        printf(" -s %c", row->letter);
    if (row->value) {
        printf(" -x -a '(__wraptrace_word ");
        put_word(&row->word);
        printf(")'");
    }
    printf(" -d '");
    put_quoted(row->help, "\\");
    printf("'\n");
}

static void put_fish_spec(const struct flag_row *row)
{
    printf(" ");
    if (row->letter)
        printf("%c/", row->letter);
    printf("%s%s", row->name, row->value ? "=" : "");
}

void put_fish_verbs(void)
{
    for (size_t i = 0; verbs[i]; i++) {
        const struct verb *const verb = verbs[i];
        printf("\ncomplete -c wraptrace -n __wraptrace_wants_verb -a %s -d '", verb->name);
        put_quoted(verb->summary, "\\");
        printf("'\nset -g __wraptrace_flags_%s%s", verb->name,
               verb->ends_flags_early ? " --stop-nonopt" : "");
        put_flags(verb, put_fish_spec);
        printf("\nset -g __wraptrace_leading_%s", verb->name);
        put_leading(verb);
        printf("\n");
        if (verb->files_follow)
            printf("set -g __wraptrace_files_follow_%s %s\n", verb->name, verb->files_follow);
        for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
            if (takes_flag(verb, flag))
                put_fish_flag(verb, &flag_table[flag]);
    }
}
