/* The report of `backtick run`, for a person to read. */
#pragma once

#include "formats/results/report.h"

/* `command` is the command line that runs the same program with the same limits. */
void run_report_print_test(const struct test_result *test, struct shard shard, const char *command);
/* One line, or none if there are no tallies. */
void run_report_print_tallies(const char *title, const struct tallies *tallies, bool with_counts);
/* What follows the last test. */
void run_report_print_end(const struct report *report);
