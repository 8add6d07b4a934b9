/* Covers each order of conflicting steps once, and skips the orders that cannot differ from it.
 *
 * This is source-DPOR with sleep sets (Abdulla, Aronis, Jonsson and Sagonas, "Optimal dynamic
 * partial order reduction", POPL 2014). For each race in a run (precedence.h), the frame before its
 * first step is asked for a thread that can begin the reversed order. A thread whose branch has
 * been searched *sleeps* in the later ones, until a step conflicts with its own. A run in which all
 * that is ready sleeps is *redundant*, and goes on plainly to its end.
 *
 * It departs from the paper where threads block, and where a step's footprint depends on what it
 * reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void reduction_begin_run(void);

/* Answers a `schedule` decision, unless something is ready whose steps are not seen. With
 * `must_give_way` the last thread to run may be spinning, and no other branch is tried. */
bool reduction_pick(bool must_give_way, uint64_t *pick);

/* For any other open decision, between ticks or within one. Returns false if the run is redundant.
 */
bool reduction_admits_plain_frame(bool is_between_ticks);

/* After a run: sets the place of each reduced frame at which that run alone calls for a further
 * branch. `wants_more` has one for each frame. */
void reduction_mark_wanted(bool *wants_more);

/* Notes that the search leaves some schedules out. */
void reduction_note_unfair_gap(void);
