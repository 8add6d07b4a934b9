/* The ways of answering what a run leaves open, one to a file. */
#pragma once

#include "engine/core/decide.h"

extern const struct strategy_ops deterministic_strategy, exhaustive_strategy, fuzz_strategy;

/* Roughly how many runs the whole exhaustive search will take, judging by those so far. Ask
 * after a run and before end_run. */
double exhaustive_estimate(uint64_t runs);
