/* The actions that scan the trace: searches, filters, and jumps to a time or a kind of tick. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool finding_act(struct debugger *debugger, enum action action, const char *argument);

/* Drops the filter and the search. */
void finding_drop_queries(struct debugger *debugger);
/* A scan of the current branch that shows its progress, and that Esc cancels. */
struct scan finding_start_scan(struct debugger *debugger);
