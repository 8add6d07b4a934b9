/* The passes of shrinking that take something out of the run itself, and not only out of its pins.
 * The reducer's index must be of its best run. They may leave the reducer's pins out of date. */
#pragma once

#include "recorder/analysis/explain/reduce.h"

/* Deletes the program's inputs, an item or an operation at a time, along with a count of them. Then
 * it deletes stretches of time. What follows a deletion is renumbered, and so moves forward. */
void delete_stretches(struct reducer *reducer);
/* Stops at the first departure that is needed only for what it makes later things be called. */
void delete_hangers(struct reducer *reducer);
