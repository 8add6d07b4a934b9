/* The results of tests, for a person to read: from `backtick run`, `plan` and `report`. */
#pragma once

#include "formats/results/results.h"

/* A command that runs the same build with the same settings. More flags may go between its parts.
 */
struct repeat {
    const char *start, *end;
};

/* `command` is the command line that runs the same program with the same limits. It is NULL for a
 * test that was read from bundles, which hold fewer details. */
void run_report_print_test(const struct test_result *test, struct shard shard,
                           const struct repeat *command);
/* What follows the last test of a run. */
void run_report_print_end(const struct report *report);
/* Every test of earlier runs, and then the totals. */
void run_report_print_bundles(const struct results *results);
