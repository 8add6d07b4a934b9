/* The plain run that comes before a search, for what a test's launcher wants of it. */
#pragma once

#include "recorder/suite/session.h"

/* Passes its standard output on, if the options ask for that. Under `exec`, marks the test as
 * skipped if it exits with SKIP_STATUS. With neither to do, it makes no run. */
bool plain_run_make(struct test_run *test_run, struct error *error);
