/* Runs the programs of tests/guests. */
#pragma once

#include "tests/support/shell.h"

/* For a shell command, in front of a name. */
#define GUESTS "\"" BUILD_FOLDER "/tests/guests/\""

/* Runs one on the real kernel and on the simulated one, each in an empty folder, and fails the test
 * unless both exit with 0 and print the same. So must this many more schedules. */
void expect_same_as_linux(const char *program, const char *arguments, int runs);

/* The same for each part (guests/parts.h) in a list of words. */
void expect_parts_same_as_linux(const char *program, const char *parts, int runs);

/* For a part of guests/waiting_bugs.c, built at `path`: the plain run passes, the search fails it
 * with this in its report, the failure replays, and the mended part passes. */
void expect_bug_found(const char *path, const char *part, const char *says);
