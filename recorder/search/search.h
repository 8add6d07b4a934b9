/* Searches some leaves of one test, in a mode and within a budget. What it finds does not depend on
 * how many workers there are, unless a deadline or Ctrl-C stops it. */
#pragma once

#include "recorder/search/context.h"

/* A search in mode auto or fuzz with no budget of its own ends after this long. */
#define SEARCH_STANDARD_SECONDS 30.0

/* The whole budget of a test in this mode. `runs` is what was asked for, or 0. */
struct budget budget_for(enum mode mode, uint64_t runs, double deadline);
/* The first of `count` equal shares of what `result` has left of it. A number of runs that was
 * asked for is not shared: each gets it. */
struct budget budget_share(struct budget whole, const struct test_result *result, size_t count);

/* Adds its runs, tallies and failures to the context's result, and sets whether each leaf is
 * complete. A leaf's verdict stays as it was if every run halted or the shard's part is empty. It
 * is at least `inconclusive` if there was no time for a run, after Ctrl-C, or if mode exhaustive
 * ran out of budget. */
bool search_run(const struct search *search, struct error *error);
