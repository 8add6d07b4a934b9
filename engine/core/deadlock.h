/* Tasks that wait for one another. */
#pragma once

#include "engine/include/backtick.h"

/* Fails the run if some tasks are in a ring, each waiting without a timeout for a lock that the
 * next holds or for the next to end. A cancel or a crash could still break the ring, so call it
 * only as the run ends. If there are rings but all are ignored, it halts the run at `site`. */
void deadlock_check_cycles(bt_site site);

/* For a run in which nothing can happen any more. */
_Noreturn void deadlock_fail(void);
