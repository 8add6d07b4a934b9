/* Changes one decision of a recorded run, and runs the program again from there. */
#pragma once

#include "formats/trace/trace.h"

struct edit {
    uint64_t decision;
    const char *value; /* the new option (option_is), or NULL to use `pick` */
    uint64_t pick;
    /* For a subset or a permutation: the values of the parts that follow the decision. */
    const char *const *further_values;
    size_t further_count;
    /* In place of a decision: a message, whose `value` is drop, duplicate, `delay TIME` or `before
     * MESSAGE`; or a fault to follow a tick. What the test does not offer is injected. */
    const char *message, *fault;
    uint64_t tick;
    /* Changes no decision, and runs from the start with the departures as pins: for a program that
     * has been rebuilt. */
    bool repeats;
    const char *program; /* NULL for the one that the trace names */
    /* Polled about every 20 ms while the program runs; true abandons the edit. May be NULL. */
    bool (*is_cancelled)(void *context);
    void *context;
};

static inline bool edit_is_intervention(const struct edit *edit)
{
    return edit->message != NULL || edit->fault != NULL;
}

/* What became of the departures after the edited decision. */
struct edit_outcome {
    uint64_t kept, dropped;
    /* For a message or a fault: the first tick that may differ, and the pin that brought it about.
     */
    uint64_t tick;
    bool is_injected;
    char means[256];
    char dropped_names[256]; /* as many as fit: "count#2: reveal 1; b#1: before a#2" */
};

/* How many of a decision's options, from the first, its trace can spell. */
uint64_t edit_listed_count(const struct trace_decision *decision);

/* Writes the new run to `path`, replacing it atomically. Everything before the decision is exactly
 * as it was; later departures are kept wherever they still apply. However the new run ends, even by
 * a crash or a hang, that is its verdict and not an error. Prints nothing. */
bool edit_run(struct trace *trace, const struct edit *edit, const char *path,
              struct edit_outcome *outcome, struct error *error);
