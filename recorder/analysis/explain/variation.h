/* Small random changes to a run, of the kinds that tend to make it shorter and keep its story. */
#pragma once

#include "recorder/analysis/explain/outline.h"

/* Makes a few changes to the dials, as a function of `seed` alone. */
void variation_make(dial_array *dials, uint64_t seed);
