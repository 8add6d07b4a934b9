/* The plain run that comes before a search, for what a test's launcher wants of it. */
#pragma once

#include "recorder/suite/session.h"

/* Passes its standard output on, if the options ask for that. Under `exec`, marks the test as
 * skipped if it exits with SKIP_STATUS. With neither to do, it makes no run. */
bool plain_run_make(struct test_run *test_run, struct error *error);

/* Whether a plain run that ended so asks for its test to be skipped. */
bool plain_run_skips(const struct test_run *test_run, const struct job_ending *ending);

/* Makes the result that of a skipped test. */
void plain_run_note_skip(struct test_run *test_run);
