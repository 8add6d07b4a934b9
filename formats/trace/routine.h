/* What a server does all the time, and whoever debugs a cluster seldom wants to hear of: its system
 * calls on descriptors, its looks at files, and its locks. A tick's one line leaves those out. */
#pragma once

#include "formats/trace/parts.h"

/* Always false outside a cluster. */
bool event_is_routine(const struct trace_tick *tick, const struct trace_event *event);
