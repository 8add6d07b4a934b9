#pragma once

#include "tui/debugger/debugger.h"

/* Opens the diff of the current branch and the one that `number` spells, or if that is "" its
 * counterpart, at their first difference. */
void diff_view_open(struct debugger *debugger, const char *number);
void diff_view_compare(struct debugger *debugger, struct branch *other);
