#include "cli/cli.h"

#include <stdio.h>

static void print_overview(void)
{
    printf("Usage: wraptrace %s\n\nVerbs:\n", main_help.usage);
    for (size_t i = 0; verbs[i]; i++)
        printf("  %-9s%s\n", verbs[i]->name, verbs[i]->summary);
    printf("\n%s\nExit status: %s\n\nExamples:\n%s", main_help.inputs, main_help.statuses,
           main_help.examples);
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; verbs[i]; i++)
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
    complain("unknown %s '%s'; see 'wraptrace --help'", *name == '-' ? "option" : "verb", name);
    return NULL;
}

static enum status run(int argc, char **argv)
{
    if (argc < 2)
        return complain("a verb is missing; see 'wraptrace --help'");
    if (strcmp(argv[1], "--version") == 0) {
        printf("wraptrace %s\n", WTRI_VERSION);
        return STATUS_FINE;
    }
    const bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
                            strcmp(argv[1], "help") == 0;
    if (wants_help && argc == 2) {
        print_overview();
        return STATUS_FINE;
    }
    const struct verb *const verb = find_verb(argv[wants_help ? 2 : 1]);
    struct arguments arguments = {0};
    if (!verb ||
        (!wants_help && parse_arguments(verb, argc - 1, argv + 1, &arguments) != STATUS_FINE))
        return STATUS_UNUSABLE;
    if (wants_help || arguments.flags[FLAG_HELP]) {
        print_help(verb);
        return STATUS_FINE;
    }
    return verb->run(&arguments);
}

int main(int argc, char **argv)
{
    return run_main(run, argc, argv);
}
