/* Follows the steps of a script. They act between ticks, so they need no task and add no tick. */
#pragma once

#include "engine/core/site.h"

/* Reads the steps of a new search. */
void script_steps_load(void);
/* Hooks their points, before the body begins. */
void script_steps_begin_run(void);
/* Gives the hooks as many more steps as they can take now. */
void script_steps_advance(void);
/* For the body when it has returned: waits until the last step has run. */
void script_steps_finish(void);

/* The step that is waiting, or else the last. */
bt_site script_steps_site(void);
/* A task was told that a stream has ended, or has pushed since. A check that fails in between, with
 * a step still waiting, is the script's fault. */
void script_steps_note_end(bool has_ended);
