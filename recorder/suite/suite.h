/* Runs the tests, or the scripts, that the options select from a program. */
#pragma once

#include "recorder/suite/session.h"

/* Fails for bad usage or bad input, or if the program cannot be run; the report then holds the
 * tests that had ended. Call report_free whatever the result. */
bool suite_run(const struct program *program, const struct run_options *options,
               struct report *report, struct error *error);

struct listed_test {
    const char *name;
    const char *script; /* a path, or NULL */
};

/* A zeroed one is empty. Every string is in the pool. */
struct listing {
    struct pool pool;
    ARRAY(struct listed_test) tests;
    ARRAY(const char *) sometimes; /* the label of every BT_SOMETIMES in the program */
};

/* What suite_run would run, without running it. Call listing_free whatever the result. */
bool suite_list(const struct program *program, const struct run_options *options,
                struct listing *listing, struct error *error);
void listing_free(struct listing *listing);
