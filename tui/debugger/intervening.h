/* The actions that change a message or inject a fault, whatever decisions the tick has. */
#pragma once

#include "tui/debugger/action.h"

struct debugger;

/* Returns whether the action is one of these. */
bool intervening_act(struct debugger *debugger, enum action action, const char *argument);
