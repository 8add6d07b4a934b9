/* The actions that change which tick is current. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool moving_act(struct debugger *debugger, enum action action);

/* Makes a tick current, or the last if there are fewer. It marks the tick's first departure, or
 * failing that a decision with several options. */
void moving_go(struct debugger *debugger, uint64_t tick);
/* The same, and remembers the tick that it left for `back`. */
void moving_jump(struct debugger *debugger, uint64_t tick);
/* Moves by that many listed ticks. */
void moving_step(struct debugger *debugger, int64_t distance);
void moving_switch_branch(struct debugger *debugger, struct branch *branch);
