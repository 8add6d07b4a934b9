/* The line of progress while a test runs. */
#pragma once

#include "recorder/suite/session.h"

void progress_begin(struct test_run *test_run);
/* What updates the line when that is due. */
struct progress_callback progress_callback_of(struct test_run *test_run);
/* Removes the line. */
void progress_end(const struct test_run *test_run);
