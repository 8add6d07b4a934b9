/* Runs the tests, or the scripts, that the options select from a program. */
#pragma once

#include "recorder/session.h"

/* Fails for bad usage or bad input, or if the program cannot be run; the report then holds the
 * tests that had ended. Call report_free whatever the result. */
bool suite_run(const struct program *program, const struct run_options *options,
               struct report *report, struct error *error);
