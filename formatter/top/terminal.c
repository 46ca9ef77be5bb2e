#include "top/terminal.h"

#include "common/util/bytes.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 << 10
};

static struct termios modes;
static char reset[512];
static volatile sig_atomic_t reset_size;
static sigset_t handled;
static struct sigaction previous[NSIG];

/* In the background, as after Ctrl-Z, the terminal has been put back and is someone else's. */
static void restore_and_resend(int number, siginfo_t *info, void *context)
{
    const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground < 0 || foreground == getpgrp()) {
        tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
        for (ssize_t done = 0, count = 1; count > 0 && done < reset_size; done += count)
            count = write(STDOUT_FILENO, reset + done, (size_t)(reset_size - done));
    }
    sigaction(number, &previous[number], NULL);
    if (previous[number].sa_flags & SA_SIGINFO) /* a sanitizer's, which reports the fault */
        previous[number].sa_sigaction(number, info, context);
    else
        (void)raise(number);
}

static bool ends_process(int number)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
                                   SIGTTOU, SIGURG,  SIGPIPE, SIGWINCH};
    for (size_t i = 0; i < WTRI_COUNT(harmless); i++)
        if (number == harmless[i])
            return false;
    return true;
}

void wtri_terminal_save(void)
{
    static char stack[STACK_SIZE]; /* the crash may be for want of stack */
    struct sigaction action = {.sa_sigaction = restore_and_resend,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    stack_t old_stack;
    if (sigaltstack(NULL, &old_stack) == 0 && (old_stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    tcdrain(STDOUT_FILENO); /* stops a background job, which would get the modes of its shell */
    tcgetattr(STDOUT_FILENO, &modes);
    sigfillset(&action.sa_mask);
    sigemptyset(&handled);
    reset_size = 0;
    for (int number = 1; number < NSIG; number++)
        if (ends_process(number) && sigaction(number, NULL, &previous[number]) == 0 &&
            previous[number].sa_handler != SIG_IGN && sigaction(number, &action, NULL) == 0)
            sigaddset(&handled, number);
}

/* A delay, such as $<5>, is for tputs and not for the terminal. */
void wtri_terminal_add_reset(const char *capability)
{
    for (const char *at = capability; at && *at && (size_t)reset_size < sizeof reset; at++) {
        if (at[0] == '$' && at[1] == '<' && strchr(at, '>')) {
            at = strchr(at, '>');
        } else {
            reset[reset_size] = *at;
            reset_size++;
        }
    }
}

void wtri_terminal_forget(void)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &previous[number], NULL);
}
