/* Judges a tick that will not end. It is in an endless loop only if stepping through it brings the
 * whole state back.
 *
 * A thread in such a loop gives way (kernel/spinner.h). It is stopped at the step that has the
 * least state, so the run does not depend on when the loop was noticed. Any other task is a hang.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* These handle CHANNEL_HANG_SIGNAL and SPINNER_SIGNAL. */
void overdue_on_signal(int number, siginfo_t *signal, void *context);
void overdue_on_timer(int number, siginfo_t *signal, void *context);

/* For the handler of SIGTRAP. Returns false if the trap was not one of these steps. */
bool overdue_on_step(const siginfo_t *trap, ucontext_t *context);

/* For a handler that is about to divert a guest into the engine. */
void overdue_note_call(ucontext_t *context);

void overdue_end_run(void);
