#pragma once

#include "tui/debugger/debugger.h"

/* Appends the name of the marked entry, if there is one. */
void state_view_marked_name(struct debugger *debugger, struct text *out);
