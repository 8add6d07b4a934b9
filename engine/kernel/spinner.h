/* A thread in a loop that makes no call at all. The worker finds such a loop by a timer, proves
 * that its state repeats, and stops it at one fixed step (worker/overdue.h). Here it waits for
 * something to change. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct frame;

enum {
    SPINNER_SIGNAL = SIGURG
};

/* While the timer runs, that signal comes every few milliseconds. Each may be called at any time.
 */
void spinner_start_timer(void);
/* Starts it if the run that took this one's snapshot had. */
void spinner_resume_timer(void);
void spinner_stop_timer(void);
/* For a fork of the worker, which does not inherit it. */
void spinner_renew_timer(void);

/* `memory` is laps_hash_memory's, which leaves out stacks. So the other spinners also look again if
 * this one `has_moved`: it has done more than spin since it was last woken. Ends the run as a hang
 * if nothing else can ever happen. */
void spinner_wait(struct frame *frame, uint64_t memory, bool has_moved);

#define SPINNER_MESSAGE "%s is in a loop that never yields, and its state repeats"
