/* The results of earlier invocations of `run`: read back, and written for CI and for people. */
#pragma once

#include "formats/results/report.h"

#define RESULTS_FILE "results.json"

/* A report for each program. A zeroed one is empty. */
struct results {
    ARRAY(struct report) programs;
    size_t bundle_count;
};

/* Reads the bundle in `folder` into a zeroed report, to be freed whatever the result. Nothing in it
 * is trusted: a test's verdict is at least as bad as those of its leaves and failures, and every
 * trace and script is a path from here to a regular file in that folder, or NULL. A failure's notes
 * and departures stay in its trace. */
bool results_read(const char *folder, struct report *report, struct error *error);
enum verdict results_verdict(const struct results *results);
/* Adds one to `counts[verdict]` for each leaf. */
void results_count_leaves(const struct test_result *test, size_t *counts);
void results_free(struct results *results);

/* What these append may hold the program's own text, so escape it before showing it. */
/* "retries=1, fault=timeout" */
void results_describe_leaf(const struct leaf_result *leaf, struct text *out);
/* "check at counter.c:31" */
void results_describe_cause(const struct failure *failure, struct text *out);
/* ": 1 fail, 3 pass". Both arrays have an item for each verdict. */
void results_describe_counts(const size_t *counts, const enum verdict *order, struct text *out);
/* "212 runs, complete; 4 leaves: 4 pass" */
void results_describe_test(const struct test_result *test, struct text *out);
/* "2 tests: 1 fail, 1 pass (from 3 bundles)" */
void results_describe(const struct results *results, struct text *out);
/* The shell command that opens a failure's trace, or why there is none. */
void results_describe_next_step(const struct failure *failure, struct text *out);

/* Each appends a whole document. The page opens the failures' traces. */
void results_write_junit(const struct results *results, struct text *out);
void results_write_html(const struct results *results, struct text *out);
