/* Turns a key or a click into an action, and finds who takes it: first the view that has the keys,
 * then moving.c, finding.c, editing.c and probing.c, and last the actions on the screen itself. */
#pragma once

#include "tui/debugger/debugger.h"

void dispatch_input(struct debugger *debugger, struct terminal_input input);
