/* Pins and draws go by counts, so an event that is left out gives every later one another number.
 * These try a run without a departure, with what follows it renumbered to match. */
#pragma once

#include "recorder/analysis/explain/decision_index.h"

/* Gets the pins of a candidate, and returns true to end the search. */
struct renumber_trial {
    bool (*accepts)(void *context, const pin_array *pins);
    void *context;
    /* May be NULL. It has the last word on a candidate of renumber_draws that was accepted. */
    bool (*confirms)(void *context, const char *point, int distance);
};

/* For a departure that may only add or remove a draw. The later values of one of the program's
 * points move up or down by one. */
bool renumber_draws(const struct decision_index *index, const struct indexed_decision *left_out,
                    struct renumber_trial trial);
/* For a departure that may only give a later fault its name. That fault moves to a neighbouring
 * count, or follows a neighbouring tick. */
bool renumber_faults(const struct decision_index *index, const struct indexed_decision *left_out,
                     struct renumber_trial trial);
