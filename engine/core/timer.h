/* The program's timers. */
#pragma once

#include "engine/core/name.h"

/* Visits each name under which a timer is set that has never fired. */
void timer_visit_unfired(void (*visit)(const struct name *name));

/* How many ticks of this run have begun the callback of a periodic timer. */
uint64_t timer_count_heartbeats(void);
