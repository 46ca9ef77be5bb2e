/* The table on a terminal, and its keys. There is one screen at most, on standard output. */
#ifndef WTRI_TOP_SCREEN_H
#define WTRI_TOP_SCREEN_H

#include "top/layout.h"

struct wtri_top_screen;

/* What the keys ask of the caller. They change the view themselves. */
enum wtri_top_request {
    WTRI_TOP_NOTHING, /* no key is waiting */
    WTRI_TOP_DRAW,
    WTRI_TOP_SNAP,
    WTRI_TOP_QUIT
};

/*
 * Returns NULL, with the terminal as it was, if there is none to draw on and take keys from. It
 * borrows the view.
 */
struct wtri_top_screen *wtri_top_screen_open(struct wtri_top_view *view);

/* The descriptor to poll for keys. A change of size interrupts the poll, and counts as a key. */
int wtri_top_screen_fd(const struct wtri_top_screen *screen);

/* Takes one key, without waiting. */
enum wtri_top_request wtri_top_screen_take_key(struct wtri_top_screen *screen);

/* Shows a line from the next drawing on, until a key is pressed. */
void wtri_top_screen_say(struct wtri_top_screen *screen, const char *message);

void wtri_top_screen_draw(struct wtri_top_screen *screen, struct wtri_top_table *table);
void wtri_top_screen_close(struct wtri_top_screen *screen);

#endif
