/* One invocation of `backtick run`: what it was asked, and what its parts share. */
#pragma once

#include "formats/results/report.h"
#include "formats/settings/profile.h"
#include "recorder/worker/catalog.h"

/* Zero, or NULL, means not given. */
struct run_options {
    const char *const *patterns; /* of the tests to run */
    size_t pattern_count;
    const char *const *scripts; /* files, and folders of them */
    size_t script_count;
    const char *leaf;
    struct profile profile; /* from the flags */
    struct profile config;  /* for what they and a script leave open */
    struct shard shard;
    const char *out;
    bool records, strict, skips_shrinking;
    bool only_plans; /* each leaf gets one run, and there is no bundle */
    struct cancel cancel;
    void (*show_progress)(void *context, const char *line); /* as in struct effort; NULL ends it */
    /* Called as each test ends. May be NULL. */
    void (*on_result)(void *context, const struct test_result *result);
    void *context;
};

struct session {
    /* While a test runs, their `profile` is all that applies to it. */
    const struct run_options *options;
    struct report *report;
    struct catalog catalog;
    struct worker searcher, auditor, recorder;
    /* Those that search beside the searcher, each allocated when it is first needed. */
    ARRAY(struct worker *) helpers;
    size_t core_count;
};

/* What the line of progress needs besides the result. */
struct progress_meter {
    double began, next_line;    /* by worker_clock */
    const size_t *leaves_found; /* during discovery, or NULL */
    size_t leaves_done;
    uint64_t runs_allowed, ticks_allowed; /* 0 if it is not known */
};

/* How fast a test's runs go. It decides how work is cut up, and never what is found. */
struct throughput {
    uint64_t slice; /* runs for one job */
    double seconds; /* that its jobs have taken */
};

/* One test, or one script of it, as it is being run. */
struct test_run {
    struct session *session;
    const struct test *test;
    struct test_result *result;
    double deadline; /* by worker_clock, or 0 */
    /* Unless 0, nobody asked for the deadline, and no leaf is cut short for it before this time. */
    double uncut_until;
    uint64_t next_audit; /* the run that brings the result's total to this is repeated */
    double seconds; /* in place of the deadline, if it only plans: its share of the time, or 0 */
    struct progress_meter meter;
    struct throughput throughput;
};

/* The end of the first of `count` equal shares of the time left. */
static inline double deadline_share(double deadline, size_t count)
{
    const double now = worker_clock();
    return deadline == 0 ? 0 : now + (deadline - now) / (double)count;
}
