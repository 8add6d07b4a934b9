/* The portfolio behind `fuzz`: ways of scheduling at random, each good at other bugs. A run's seed
 * picks one, and its settings. */
#pragma once

#include "engine/core/scheduler.h"

/* The next 64 bits of the run's stream for scheduling. */
uint64_t tactic_bits(void);
/* A power of two from 2^least to 2^most, each as likely: for a scale that is not known. */
uint64_t tactic_scale(unsigned least, unsigned most);
/* The same for actors that run the same code. */
uint64_t tactic_class_of(const struct actor *actor);

/* Each `begin` returns the function that picks among the given number of ready actors. */
typedef uint64_t (*tactic_pick)(uint64_t count);
tactic_pick pct_begin(bool by_class);
tactic_pick sparse_begin(bool by_class);
tactic_pick starve_begin(void);
