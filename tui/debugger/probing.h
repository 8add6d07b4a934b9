/* The actions that run the program to learn more: explain, shrink and gdb. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool probing_act(struct debugger *debugger, enum action action);
