/* Finds the *story* of a failure with threads: the few pins, by acts, that bring it about with no
 * shared site known. They are what its script holds. */
#pragma once

#include "recorder/analysis/explain/experiment.h"

/* `trace` is of a run with the experiment's failure. Sets the marks' pins, with strings from
 * `pool`, unless no run of them was seen to follow them all and to fail in that way. */
bool story_find(struct experiment *experiment, struct trace *trace, struct trace_marks *marks,
                struct pool *pool, struct error *error);

/* Whether one run follows all the pins and hangs, wherever that is. */
bool story_hangs(struct experiment *experiment, const pin_array *pins);
