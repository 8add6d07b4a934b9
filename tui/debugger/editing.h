/* The actions that make, visit and save branches. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool editing_act(struct debugger *debugger, enum action action, const char *argument);

/* Opens the current branch's program, and asks first unless the user has named it or run it before.
 * Unless `path` is NULL, it gets a name for the trace of the run to come. */
bool editing_prepare_run(struct debugger *debugger, struct program *program, struct text *path,
                         struct error *error);
/* Re-runs with an edit of a message, or with a fault, and moves to the new branch. */
void editing_intervene(struct debugger *debugger, const struct edit *edit);

/* Each re-runs with the editor's decision changed, and moves to the new branch. */
void editing_take_row(struct debugger *debugger, size_t row);
void editing_take_value(struct debugger *debugger, const char *value);
void editing_hold_back(struct debugger *debugger, const char *count);
/* Asks first if a branch is unsaved. */
void editing_quit(struct debugger *debugger);
