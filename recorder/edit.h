/* Changes one decision of a recorded run, and runs the program again from there. */
#pragma once

#include "formats/trace/trace.h"

struct edit {
    uint64_t decision;
    const char *value; /* the new option (option_matches), or NULL to use `pick` */
    uint64_t pick;
    const char *program; /* NULL for the one that the trace names */
    /* Polled about every 20 ms while the program runs; true abandons the edit. May be NULL. */
    bool (*is_cancelled)(void *context);
    void *context;
};

/* What became of the departures after the edited decision. */
struct edit_outcome {
    uint64_t kept, dropped;
};

/* Writes the new run to `path`, replacing it atomically. Everything before the decision is exactly
 * as it was; later departures are kept wherever they still apply. However the new run ends, even by
 * a crash or a hang, that is its verdict and not an error. Prints nothing. */
bool edit_run(struct trace *trace, const struct edit *edit, const char *path,
              struct edit_outcome *outcome, struct error *error);
