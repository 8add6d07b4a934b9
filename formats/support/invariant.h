/* The supervisor's side of engine/base/invariant.h. */
#pragma once

#include <stdint.h>

/* Names the seed that a failed invariant reports from now on. */
void invariant_note_seed(uint64_t seed);
