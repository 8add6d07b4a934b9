/* Moves by the lines of the user's source. One that fails leaves the session where it was. */
#pragma once

#include "recorder/inspect/query.h"

struct line_step {
    bool is_backward;
    bool enters_calls;
};

/* To the start of the next or the previous line that the scope's task runs, in whichever tick. Code
 * that is not the user's is passed over. */
bool query_step(struct query_session *session, struct scope scope, struct line_step step,
                struct error *error);
/* To the first line of the user's that a tick runs, or to the last. */
bool query_enter_tick(struct query_session *session, uint64_t tick, bool is_from_end,
                      struct error *error);
