/* One invocation of `backtick run`: what it was asked, and what its parts share. */
#pragma once

#include "formats/report.h"
#include "recorder/catalog.h"

/* Zero, or NULL, means not given. */
struct run_options {
    const char *const *patterns; /* of the tests to run */
    size_t pattern_count;
    const char *const *scripts; /* files, and folders of them */
    size_t script_count;
    const char *leaf;
    bool has_mode, has_seed;
    enum mode mode;
    uint64_t seed;
    uint64_t runs;  /* per leaf */
    double seconds; /* for everything */
    struct limits limits;
    const char *out;
    bool records, keeps_going, strict;
    bool skips_shrinking;
    struct cancel cancel;
    void (*show_progress)(void *context, const char *line); /* as in struct effort; NULL ends it */
    /* Called as each test ends. May be NULL. */
    void (*on_result)(void *context, const struct test_result *result);
    void *context;
};

struct session {
    const struct run_options *options;
    struct report *report;
    struct catalog catalog;
    struct worker searcher, auditor, recorder;
};

/* One test, or one script of it, as it is being run. */
struct trial {
    struct session *session;
    const struct test *test;
    struct test_result *result;
    double deadline;     /* by worker_clock, or 0 */
    uint64_t next_audit; /* the run that brings the result's total to this is repeated */
};

/* `limits`, except where the options give others. */
static inline struct limits options_limits(const struct run_options *options, struct limits limits)
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        if (options->limits.of[limit] != 0) {
            limits.of[limit] = options->limits.of[limit];
        }
    }
    return limits;
}

/* The end of the first of `count` equal shares of the time left. */
static inline double deadline_share(double deadline, size_t count)
{
    const double now = worker_clock();
    return deadline == 0 ? 0 : now + (deadline - now) / (double)count;
}
