/* The line of progress while a test runs. */
#pragma once

#include "recorder/suite/session.h"

void progress_begin(struct test_run *test_run);
/* Keeps the line current while a job of the test run runs. */
struct progress_callback progress_callback_for(struct test_run *test_run);
/* Removes the line. */
void progress_end(const struct test_run *test_run);
