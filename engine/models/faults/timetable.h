/* How a fuzz times faults among servers.
 *
 * Their runs have thousands of ticks, mostly heartbeats, and their bugs need a fault that outlasts
 * a timeout. A chance at each tick would spend the offer at once, and heal as quickly. So each
 * fault and each repair has a wait of its own. Nothing tells how long the workload or the timeouts
 * are, so the scale of a wait is drawn too, in time or in ticks. */
#pragma once

#include "engine/models/faults/menu.h"

/* `kinds` has a bit for each kind that it is to time, and `window` is how long faults are on offer,
 * or at most 0 for ever. */
void timetable_begin(unsigned kinds, bt_time window);
/* An option of the point after a tick, whose context is a menu. Call it after every tick. */
uint64_t timetable_pick(const struct point *point);
/* Whether faults in file calls must wait. `are_endings` is for crashes and kills. */
bool timetable_holds_back(bool are_endings);
