/* Folds ticks that tell one thing into the last of them: idle timers, a delivery with its receipt,
 * and a thread's uninterrupted stretch. A landmark stays by itself. */
#pragma once

#include "recorder/analysis/scan/scan.h"

/* Fills an empty set with the last tick of each fold, as scan_select does. */
bool fold_find_ends(struct scan *scan, struct tick_set *ends);
/* Whether the tick adds nothing to what its fold says. */
bool fold_is_mute(const struct trace_tick *tick);
