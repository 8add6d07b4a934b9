/* The detector of data races.
 *
 * Clocks alone raise false alarms wherever code synchronises out of sight, so they only nominate a
 * pair of accesses. It is a race once it has a *witness*: a run in which both are next to be made.
 * It is one too if an atomic has passed from the one thread to the other, and yet not even
 * synchronisation out of sight could order them. */
#pragma once

#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stdint.h>

/* These go around the scheduling point before an access at run.site, whose key is given. */
void race_stand_before(struct operation operation, uint64_t site_key);
void race_stand_down(void);

/* The running thread makes the access now. `may_skip` lets the guest skip it when it comes again.
 */
void race_check(struct operation operation, uint64_t site_key, bool may_skip);

/* An access by code that is never preempted. It is no race, but the site of any thread's access
 * that it conflicts with becomes shared. */
void race_note_bystander(struct operation operation);
