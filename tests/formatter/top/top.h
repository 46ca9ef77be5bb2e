/* What the tests of `wraptrace top` share. live_test.c has the functions. */
#ifndef TESTS_TOP_H
#define TESTS_TOP_H

#include "support/service.h"

/* Runs a command beside the test, and kills it when the test ends. Returns its pid. */
int start_command(const char *command);

/* Starts tests/programs/actor.c with those options and words. Returns its pid. */
int start_actor(const char *options, const char *words);

/* Gives the actor more words. The first waits until it has obeyed them. */
void tell_actor(const char *words);
void send_to_actor(const char *words);

/* With an extended regular expression, in which ^ and $ are those of a line. */
bool has_match(const char *text, const char *pattern);

/* Calls `read` until the text has a match, or with `!` before the pattern has none. Returns it. */
const char *await_match(const char *(*read)(void), const char *pattern);

#define assert_match(text, pattern)                                                   \
    do {                                                                              \
        const char *const text_ = (text);                                             \
        cr_assert(has_match(text_, pattern), "no '%s' in:\n%.3000s", pattern, text_); \
    } while (0)

/* P50, P99, MAX, TOTAL and COUNT of a span, as a pattern for the end of its row in `top`. */
const char *figures_in_stats(const char *file, const char *span);

#endif
