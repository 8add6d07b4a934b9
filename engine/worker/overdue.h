/* Judges a tick that will not end. It is a hang only if it is in an endless loop, which is shown by
 * stepping through it until the whole state comes back. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Handles CHANNEL_HANG_SIGNAL. */
void overdue_on_signal(int number, siginfo_t *signal, void *context);

/* For the handler of SIGTRAP. Returns false if the trap was not one of these steps. */
bool overdue_on_step(const siginfo_t *trap, ucontext_t *context);

void overdue_end_run(void);
