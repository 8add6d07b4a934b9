/* Shrinking as `backtick run` does it: briefly, and in place. */
#pragma once

#include "recorder/suite/session.h"

/* Replaces the failure's trace with a shrunk one, and keeps the original beside it if they differ.
 * If anything goes wrong, the trace stays as it was. */
void shrink_failure(const struct test_run *test_run, struct failure *failure);
