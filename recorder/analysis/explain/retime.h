/* Where timers and messages interact, no stretch of a run can be cut out cleanly, and the way to a
 * shorter run leads through runs that are no shorter. So this searches by simulated annealing
 * (Kirkpatrick, Gelatt and Vecchi, 1983), from a fixed seed and in whole numbers. */
#pragma once

#include "recorder/analysis/explain/reduce.h"

/* Whether the best run is long enough to be worth it, and the index has draws or faults to move. */
bool retime_applies(const struct reducer *reducer);

/* Unlike reduce_is_better, it trades a departure for enough ticks. */
bool retime_is_better(const struct observation *left, const struct observation *right);

/* One search, which each `round` makes differently. The reducer's index must be of its best run. A
 * new best may have needless departures, and leaves the reducer's pins out of date. */
void retime(struct reducer *reducer, uint64_t round);
