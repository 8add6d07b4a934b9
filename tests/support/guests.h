/* Runs the programs of tests/guests. */
#pragma once

#include "tests/support/shell.h"

#define GUESTS BUILD_FOLDER "/tests/guests/"

/* Runs one on the real kernel and on the simulated one, each in an empty folder, and fails the test
 * unless both exit with 0 and print the same. So must this many more schedules. */
void expect_same_as_linux(const char *program, const char *arguments, int runs);
