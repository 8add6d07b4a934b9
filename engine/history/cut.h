/* Cuts a failure down to the few operations that show it. */
#pragma once

#include "engine/history/check.h"
#include "engine/history/machine.h"

/* `ops` are those of a key that has no order, and the puzzle's steps are what it took to find that.
 * If `steps_max` more run out, the cut is larger than it might be, and as true. */
history_op_array history_cut(struct puzzle *puzzle, const history_op_array *ops,
                             uint64_t steps_max);
