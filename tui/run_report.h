/* The report of `backtick run`, for a person to read. */
#pragma once

#include "formats/report.h"

/* `command` is the command line that runs the same program with the same limits. */
void run_report_print_test(const struct test_result *test, const char *command);
/* What follows the last test. */
void run_report_print_end(const struct report *report);
