/* The actions that change which tick is current, and which ticks are listed. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool moving_act(struct debugger *debugger, enum action action, const char *argument);

/* Makes a tick current, or the last if there are fewer, and marks its most telling decision. */
void moving_go(struct debugger *debugger, uint64_t tick);
/* The same, noting the way back. */
void moving_jump(struct debugger *debugger, uint64_t tick);
/* Moves by that many listed ticks. */
void moving_step(struct debugger *debugger, int64_t distance);
void moving_switch_branch(struct debugger *debugger, struct branch *branch);
/* Drops the filter and the search. */
void moving_drop_queries(struct debugger *debugger);

/* For a struct scan whose context is the debugger: shows progress, and cancels on Esc. */
bool moving_poll_scan(void *context, uint64_t tick);
