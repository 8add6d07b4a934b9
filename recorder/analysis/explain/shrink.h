/* Finds a simpler run with the same failure: the fewest departures, then the fewest ticks, then the
 * smallest draws. */
#pragma once

#include "recorder/analysis/explain/experiment.h"

/* For a user who asked for it, and is watching. */
#define SHRINK_WORK UINT64_C(200000000)
#define SHRINK_SECONDS 120.0

struct shrink_outcome {
    bool is_simpler; /* if not, the trace is of the same run */
    enum experiment_stop stop;
    uint64_t runs;
};

/* Replaces `path` atomically with the best run found, however the search stops. The new trace marks
 * the plain decisions that the failure depends on. `path` may be the trace's own. */
bool shrink_run(struct trace *trace, const struct program *program, struct effort effort,
                const char *path, struct shrink_outcome *outcome, struct error *error);

/* Appends "shrunk from 312 departures and 950 ticks to 3 and 41", and why it stopped early if it
 * did. */
void shrink_describe(const struct trace_summary *before, const struct trace_summary *after,
                     struct shrink_outcome outcome, struct text *out);
