/* Passes of shrinking for a run of servers, where there is time for only a few dozen tries. What
 * matters in one is nearly always a few faults, and roughly when they strike. Each pass works on
 * the reducer's pins, which must have been adopted from its index. */
#pragma once

#include "recorder/analysis/explain/reduce.h"

/* Leaves out every change of order, short read and idle wake-up at once. */
void reduce_to_faults(struct reducer *reducer);
/* Lets another node on the far side of a partition stand in for the first. */
void reduce_partitions(struct reducer *reducer);
/* Moves each fault back to a landmark (decision_index.h), where a reader can place it. */
void reduce_to_landmarks(struct reducer *reducer);
