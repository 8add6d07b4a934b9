/* Checks a table of what each test of a program should come to. */
#pragma once

#include "engine/base/array.h"
#include "tests/support/shell.h"

struct expected_case {
    const char *test, *verdict;
    uint64_t runs;        /* 0 if any number will do; otherwise the search must also be complete */
    const char *says[3];  /* parts of the message */
    const char *outcomes; /* sorted, each followed by "; ". NULL if they do not matter. */
};

/* Checks one item of "tests" in what `backtick run --json` printed. */
void expect_case(json_t *test, const struct expected_case *expected);
/* The "tests" that `backtick run --json` printed. Its exit code must be that of the worst one. */
json_t *tests_of_run(struct result run);

/* Runs a program from tests/programs once. The table must have a row for each of its tests. */
void expect_cases(const char *program, const struct expected_case *cases, size_t count);
/* The same, for any command that prints what `backtick run --json` does. */
void expect_run(const char *command, const struct expected_case *cases, size_t count);
