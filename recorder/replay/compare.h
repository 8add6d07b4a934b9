/* Checks a run against the trace that it was meant to repeat, position by position. */
#pragma once

#include "formats/trace/trace.h"

/* Zero it first. */
struct mismatch {
    bool exists;
    uint64_t tick;
    struct text what; /* "decision 4", "event 0", "the verdict" */
    struct text recorded, repeated;
};

/* Compares the first `tick_count` ticks, which `recorded` must have. Source lines are left out, so
 * that another build of the program can match. */
bool compare_ticks(struct trace *recorded, struct trace *repeated, uint64_t tick_count,
                   struct mismatch *mismatch, struct error *error);
/* Compares how long the runs are and how they end. */
void compare_ends(struct trace *recorded, struct trace *repeated, struct mismatch *mismatch);
void mismatch_free(struct mismatch *mismatch);
