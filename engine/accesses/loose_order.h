/* Steps that share no memory, but whose order can decide whether a later load may be stale, or a
 * race is proven: two calls that count as fences, such as prints, or two seq_cst loads of a weaker
 * store.
 *
 * If these always conflicted, n threads that each print would take n! runs. So they do only once a
 * reduced search has come to an access for which their order may have mattered. That is kept among
 * the shared sites (shared_sites.h), and starts the search again as a new site does. */
#pragma once

#include <stdbool.h>

/* The running step is such a one. */
void loose_order_note_step(void);
/* The same, for one that learns of every store so far. */
void loose_order_note_glimpse(void);

/* Whether accesses are to be checked; and for one on which such steps may have had an effect. */
bool loose_order_is_in_doubt(void);
void loose_order_note_effect(void);
