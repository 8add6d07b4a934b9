/* Every view, each defined in the file of its name, and the little that others may ask of them. */
#pragma once

#include "tui/debugger/debugger.h"

extern const struct view ticks_view, decisions_view, state_view, details_view, source_view,
    variables_view, tasks_view, lanes_view, log_view, editor_view, branches_view, explanation_view,
    diff_view, help_view;

/* Opens the diff of the current branch and the one that `number` spells, or if that is "" its
 * counterpart, at their first difference. */
void diff_view_open(struct debugger *debugger, const char *number);
void diff_view_compare(struct debugger *debugger, struct branch *other);
/* Has the source pane show this line, if `giver` is the pane that it follows. */
void source_view_offer(struct debugger *debugger, enum view_id giver, struct site site);
/* The name of the entry last marked, which this tick may lack, or "" if there is none. */
const char *state_view_marked_name(struct debugger *debugger);
