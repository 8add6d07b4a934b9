/* A thread that waits by polling memory, and is made to wait until that memory changes.
 *
 * A *round* runs from one scheduling point until the thread stands before the same operation again.
 * It is *idle* if it leaves the thread's registers and stack as they were, along with all the
 * memory that it touched, and does nothing else that another thread could notice. Further rounds
 * would be the same, and any run that has them is the same as one that has not. So unlike the
 * suspicions of core/spin.h, this leaves no gap in a search.
 *
 * A load in assembly has no hook, and may be what the thread really polls. So it also goes round
 * again now and then, and whenever nothing else can run, unless nothing has happened since. */
#pragma once

#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stddef.h>

/* At each scheduling point. Returns true if the thread has waited, which stands for the point. */
bool polling_stand_before(struct operation operation);

/* The running thread is about to make this access. */
void polling_note_access(struct operation operation);

/* The weak exchange that it has just made has failed for no reason. If it comes straight back to
 * it, the run is redundant (core/step.h). */
void polling_note_failed_exchange(struct operation operation);

/* What the running thread does next depends on this word of the engine's. `object` is what a step
 * touches when it changes the word. */
void polling_note_word(const size_t *word, const void *object);

/* It is about to let go of the lock at this place among those that it holds, counted from 1. */
void polling_note_release(size_t place);

/* It is about to end its tick at what is no point of the kind above, and do nothing else. */
void polling_note_yield(void);

/* It has done something that an idle round does not. */
void polling_note_effect(void);
