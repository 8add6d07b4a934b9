/* Finds a script's schedule again in a program that has gained a yield.
 *
 * A new yield cuts one tick of a task in two, and so shifts every later count that pins know the
 * task by. *Joining* the ticks at a site undoes that: a task that yields there goes straight on,
 * and pins count the two ticks as one. It is still a schedule that the program allows. Nothing says
 * which sites are new, so each run joins at another set of them. */
#pragma once

#include "engine/core/decide.h"

struct actor;

/* For JOB_REALIGNS_YIELDS. It gives the plain answer to whatever the pins leave open. */
extern const struct strategy_ops realign_strategy;

/* The actor is about to yield at run.site. One that gets a new name by it has no count to keep. */
void realign_note_yield(struct actor *actor, bool is_renamed);
/* The actor that must go on now, or NULL. */
const struct actor *realign_next(void);
/* Whether the tick that has just ended was only the first part of one, as pins count. */
bool realign_is_midway(void);
