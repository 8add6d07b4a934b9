/* Runs one test: plans its leaves, searches each, and reaches a verdict. */
#pragma once

#include "recorder/replay/axes.h"
#include "recorder/search/search.h"

/* Fills in the trial's result. Fails only for bad usage or when a worker cannot be run. */
bool trial_run(struct trial *trial, struct error *error);

/* Gives a search in mode auto or fuzz that has no budget of its own the standard deadline. */
void trial_bound_time(struct trial *trial);

/* The whole test's. */
struct budget trial_budget(const struct trial *trial);
/* Adds a leaf to the result, as yet without runs, and returns its place. */
size_t trial_add_leaf(struct trial *trial, uint64_t id, const struct axes *axes,
                      const struct step *steps, size_t step_count);
/* Sets the result's verdict and message from its leaves and failures. */
void trial_conclude(struct trial *trial);
/* Gives the result this verdict and message, unless it already has one as bad. */
PRINTF_LIKE(3, 4)
void trial_worsen(struct trial *trial, enum verdict verdict, const char *format, ...);
