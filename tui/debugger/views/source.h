#pragma once

#include "tui/debugger/debugger.h"

/* Has the source pane show this line, if `giver` is the pane that it follows. */
void source_view_offer(struct debugger *debugger, enum view_id giver, struct site site);
