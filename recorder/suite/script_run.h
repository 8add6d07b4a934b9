/* Runs a script: its exact schedule first, and then the schedules around it. */
#pragma once

#include "formats/script/script.h"
#include "recorder/suite/session.h"

/* Fills in the test run's result. A script that cannot be followed is that result's `error`. */
bool script_run_execute(struct test_run *test_run, const struct script *script,
                        struct error *error);
