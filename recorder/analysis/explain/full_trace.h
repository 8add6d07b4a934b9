/* A trace has too few accesses to lead from a check to what it read. This records the run again
 * with all of them, and if the program reports none, on a copy that is built to. */
#pragma once

#include "recorder/analysis/explain/experiment.h"
#include "recorder/worker/recording.h"

/* `trace` is the experiment's. Returns false if the run is too long, or did not go the same way.
 * Otherwise call scratch_trace_close. */
bool full_trace_open(struct scratch_trace *full, struct experiment *experiment,
                     struct trace *trace);
