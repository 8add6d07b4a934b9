/* Keeps what a search finds: each run is recorded afresh, checked, and described for the report. */
#pragma once

#include "recorder/replay/audit.h"
#include "recorder/suite/session.h"

/* Adds a run that failed to the test run's failures, with its trace. `failure` says where in the
 * search it was. Returns its verdict, which is `error` if the run did not repeat. A trace that
 * cannot be written does not lose the failure. */
enum verdict capture_failure(struct test_run *test_run, const struct run *run,
                             struct failure failure);

/* Audits a run that did not fail, and with `keeps_trace` makes it the result's trace. If it does
 * not repeat, adds that to the test run's failures and sets `differs`. */
bool capture_audit(struct test_run *test_run, const struct run *run, struct failure place,
                   bool keeps_trace, bool *differs, struct error *error);

/* Frees a failure that the result no longer lists, and removes its traces. */
void capture_discard(const struct test_result *result, struct failure *failure);

/* Discards a failure, and gives its place and its trace's name to another. */
void capture_replace(const struct test_result *result, struct failure *failure,
                     struct failure other);
