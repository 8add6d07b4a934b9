/* The verdicts that need all the runs of a test, which a shard therefore leaves to the merge. */
#pragma once

#include "formats/results/report.h"

/* Gives the test this verdict and message, unless it already has one as bad. */
PRINTF_LIKE(4, 5)
void verdict_worsen(struct report *report, struct test_result *test, enum verdict verdict,
                    const char *format, ...);
/* Inconclusive if every leaf halted. Unless it is a script's, also if a BT_SOMETIMES never held or
 * an offered fault was never possible; and an error if a spawned function never ran. */
void verdict_judge_runs(struct report *report, struct test_result *test);
/* Inconclusive if all passed, but none reached one of the report's labels. That may add a test. */
void verdict_judge_labels(struct report *report);
