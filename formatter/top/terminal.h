/*
 * Puts the terminal back when a signal ends the process, a crash included. No function of ncurses
 * may be called then, so this keeps what it needs beforehand. The process still dies of the signal.
 */
#ifndef WTRI_TOP_TERMINAL_H
#define WTRI_TOP_TERMINAL_H

/* Call it before ncurses changes the modes of standard output. */
void wtri_terminal_save(void);

/* Adds a terminfo string, which may be NULL, to what is sent to the terminal at such an end. */
void wtri_terminal_add_reset(const char *capability);

/* Call it when ncurses has put the terminal back. */
void wtri_terminal_forget(void);

#endif
