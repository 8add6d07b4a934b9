/* The actions that ask the program itself: for values, for their writes, and to step by lines. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool looking_act(struct debugger *debugger, enum action action, const char *argument);

/* Brings the panes of tasks and variables up to date, as far as they are in sight. Returns whether
 * the screen is then out of date. */
bool looking_catch_up(struct debugger *debugger);
/* To the write of a variable that the pane of variables lists. */
void looking_follow(struct debugger *debugger, const struct variable_row *row, bool is_forward);
void looking_go_to_pass(struct debugger *debugger, const struct reading *pass);
