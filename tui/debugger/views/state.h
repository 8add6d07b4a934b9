#pragma once

#include "tui/debugger/debugger.h"

/* The name of the entry last marked, which this tick may lack, or "" if there is none. */
const char *state_view_marked_name(struct debugger *debugger);
