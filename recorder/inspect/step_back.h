/* Finds the instruction before a moment, and the last event before one. Both run the runner. */
#pragma once

#include "recorder/inspect/travel.h"

/* Moves `position` back to the last event of any of these probes, which must have no goals, and
 * sets `found` to that probe, or to NULL if there is none. A pass at the position itself does not
 * count; any other event there does, since it came on the way to it. */
bool step_back_to_event(struct inspector *inspector, const probe_array *probes,
                        struct position *position, const struct probe **found, struct error *error);

/* Moves the inspector from `from` to the last instruction before it that this task ran with its
 * stack no deeper than `stack_pointer`. If there is none it does not move. A task of 0 is any: it
 * then passes over backtick's code, and stops at the start of the tick at the furthest. */
bool step_back(struct inspector *inspector, const struct position *from, uint64_t task,
               uint64_t stack_pointer, bool *has_moved, struct error *error);
