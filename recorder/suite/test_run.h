/* Runs one test: plans its leaves, searches each, and reaches a verdict. */
#pragma once

#include "recorder/replay/axes.h"
#include "recorder/suite/session.h"
#include "recorder/suite/verdict.h"

/* Fills in the fields from `deadline` on. The test is one of `test_count`, and `deadline` is its
 * share of the time that was asked for, or 0. */
void test_run_open(struct test_run *test_run, double deadline, size_t test_count);
/* Fills in the test run's result. Fails only for bad usage or when a worker cannot be run. */
bool test_run_execute(struct test_run *test_run, struct error *error);

/* The whole test's. */
struct budget test_run_budget(const struct test_run *test_run);
/* Adds a leaf to the result, as yet without runs. */
void test_run_add_leaf(struct test_run *test_run, uint64_t id, const struct axes *axes,
                       const struct axis_value *values, size_t value_count);
/* Sets the result's verdict and message from its leaves and failures. */
void test_run_conclude(struct test_run *test_run);
/* verdict_worsen for the test run's result: a verdict, then a format and its arguments. */
#define test_run_worsen(test_run, ...)                                                             \
    verdict_worsen((test_run)->session->report, (test_run)->result, __VA_ARGS__)

/* What its runs depend on, unless a script says otherwise. */
struct scenario test_run_scenario(const struct test_run *test_run);
