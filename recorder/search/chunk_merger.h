/* Drives a parallel search, and counts its chunks in order. */
#pragma once

#include "recorder/search/parallel_search.h"

/* Fills in the leaf searches, and adds their runs, tallies and failures to the context's result. */
bool chunk_merger_run(struct parallel_search *parallel, struct error *error);
