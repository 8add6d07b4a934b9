/* Preempts threads in code that has no hooks: assembly, what the compiler leaves out, and whatever
 * was built without -fsanitize=thread.
 *
 * To stop at every instruction would be a thousand times too slow, and would find little, since a
 * race needs one thread to stay put while another goes far. So a run has breakpoints on a sample of
 * the stops (stops.h, placement.h). Each pass of a thread over one is a decision, whose plain
 * answer is to go on within the same tick. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

/* Comes before the boot. */
void breakpoints_start(void);

/* For the handler of a protection fault. Returns whether it was a breakpoint, which has then been
 * dealt with. */
bool breakpoints_take(ucontext_t *context);
