/* The line of progress while a test runs. */
#pragma once

#include "recorder/suite/session.h"

void progress_begin(struct test_run *test_run);
/* Updates the line if that is due. A progress_callback, whose context is the test run. */
void progress_update(void *context);
/* Removes the line. */
void progress_end(const struct test_run *test_run);
