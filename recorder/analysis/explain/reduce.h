/* The passes of shrinking. Each changes the best run's pins in one way, and keeps every change that
 * leaves the same failure in a run that is no worse. */
#pragma once

#include "recorder/analysis/explain/decision_index.h"

struct reducer {
    struct experiment experiment;
    /* The best run so far. */
    struct observation best;
    pick_array picks;
    pin_array departures, draws;
    uint64_t ticks_most;   /* unless 0, no longer run is taken */
    bool overtakes_freely; /* in the tries that are now being made */
    bool has_changed;      /* since it was indexed */
    /* Of an earlier best. Its pool has the strings of the pins. */
    struct decision_index index;
    pin_array candidate;
};

/* Needs no pins: it gives the plain answer from as early a decision as it can. */
void reduce_tail(struct reducer *reducer);
/* For a run with more departures than the experiment could try: it looks for the failure anew, at
 * random after a long plain start. In such a run, leaving out an early departure upsets all the
 * later. */
void reduce_afresh(struct reducer *reducer);
/* Takes the pins from the index, which must be of the best run. */
void reduce_adopt_index(struct reducer *reducer);
/* Leaves pins out: long stretches, then single ones, then pairs. */
void reduce_pins(struct reducer *reducer);
/* Takes plainer options, and moves faults to earlier occurrences. */
void reduce_departures(struct reducer *reducer);
void reduce_draws(struct reducer *reducer);

/* Makes the run of a story's pins (story.h) the best, so that the trace tells the same story as the
 * script, and moves them to the first turn of any loop, which every build has. That run may be
 * longer, but has no more departures. Returns whether the best has changed. */
bool reduce_to_story(struct reducer *reducer, const pin_array *story);

/* Makes the run of these pins the best if it is better. The reducer's own pins stay. */
bool reduce_to_pins(struct reducer *reducer, const pin_array *pins);

/* As experiment_try, but it shows progress, and abandons a run that is too long to be taken. */
struct observation reduce_try(struct reducer *reducer, struct attempt attempt);
/* Whether the run fails in the same way, with no new kind of fault and no more that were not
 * offered. */
bool reduce_is_fit(const struct reducer *reducer, const struct observation *seen);
/* Makes the run that was just seen the best, whether or not it is better. */
void reduce_take(struct reducer *reducer, const struct observation *seen);

/* Whether `left` has fewer departures, or else fewer ticks, or else fewer decisions. */
bool reduce_is_better(const struct observation *left, const struct observation *right);

/* Makes that run of a fuzz the best if it has the same failure, even with more departures.
 * `ticks_max` is as in struct attempt. */
bool reduce_start_over(struct reducer *reducer, uint64_t fuzz_run, uint64_t ticks_max);

bool picks_are_same(const pick_array *left, const pick_array *right);
