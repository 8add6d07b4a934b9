/* The actions that make, visit and save branches. */
#pragma once

#include "tui/debugger/debugger.h"

/* Returns whether the action is one of these. */
bool editing_act(struct debugger *debugger, enum action action, const char *argument);

/* Asks first, unless the user has named that program or has run it before. */
bool editing_open_program(struct debugger *debugger, const char *path, bool was_typed,
                          struct program *program, struct error *error);
/* Each re-runs with the editor's decision changed, and moves to the new branch. */
void editing_take_row(struct debugger *debugger, size_t row);
void editing_take_value(struct debugger *debugger, const char *value);
void editing_hold_back(struct debugger *debugger, const char *count);
/* Asks first if a branch is unsaved. */
void editing_quit(struct debugger *debugger);
