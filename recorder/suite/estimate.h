/* What a search of a plan would cost. */
#pragma once

#include "recorder/search/plan.h"
#include "recorder/suite/session.h"

/* Fills in the result's estimates for the budget `whole`. Each leaf has had its first run, and that
 * and discovery took `seconds_so_far`. */
bool estimate_cost(struct test_run *test_run, const struct plan *plan, struct scenario scenario,
                   struct budget whole, double seconds_so_far, struct error *error);
