/* Seeks the witness of a race that a run has nominated (Sen, "Race Directed Random Testing", 2008).
 *
 * It repeats that run as far as the earlier access, holds that thread there, and lets the others go
 * on until one of them comes to the later access. The first run does that on the plain schedule,
 * and any others at random. */
#pragma once

#include "engine/core/decide.h"
#include "engine/protocol/operation.h"

#include <stdint.h>

extern const struct strategy_ops witness_strategy;

/* The running thread is about to stop before this access. */
void witness_stand_before(struct operation operation, uint64_t site_key);
