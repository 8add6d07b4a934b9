/* Searches some leaves of one test, in a mode and within a budget. What it finds does not depend on
 * how many workers there are. */
#pragma once

#include "recorder/suite/session.h"

/* No leaf is timed more finely than this. */
#define SEARCH_LEAST_SECONDS 0.002

/* A search in mode auto or fuzz with no budget of its own ends after this long. */
#define SEARCH_STANDARD_SECONDS 30.0

struct budget {
    uint64_t runs, ticks;
    bool is_standard; /* nobody asked for it, so it need not be kept to the run */
    double deadline;  /* by worker_clock, or 0 */
};

/* A leaf to search. */
struct target {
    choice_array choices;
    uint64_t hung_after_ticks; /* of the plain run, if that is known to hang */
};

struct search {
    struct test_run *test_run;
    const struct scenario *scenario; /* its choices are not used */
    const pin_array *pins;           /* may be NULL; only for a single leaf */
    const struct target *targets;
    size_t first_leaf, leaf_count; /* their places among the leaves of the test run's result */
    enum mode mode;
    uint64_t flags;       /* more of enum job_flag */
    struct budget budget; /* runs and ticks for each leaf, and a deadline for all */
    double last_call;     /* unless 0, when a leaf no longer gets even one run */
    struct shard shard;   /* the part of each leaf to search */
    bool ignores_cancel;
    uint64_t faults_off; /* by rate_bit: those whose rate is 0 in this search, whatever the profile
                            says */
};

static inline uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

static inline uint64_t larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static inline uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

/* The whole budget of a test in this mode. `runs` is what was asked for, or 0. */
struct budget budget_for(enum mode mode, uint64_t runs, double deadline);
/* The first of `count` equal shares of what `result` has left of it. A number of runs that was
 * asked for is not shared: each gets it. */
struct budget budget_share(struct budget whole, const struct test_result *result, size_t count);

/* Whether it falls to the search's shard to do what cannot be divided of this leaf. */
bool search_owns(const struct search *search, size_t leaf);

/* Adds its runs, tallies and failures to the test run's result, sets whether each leaf is complete,
 * and worsens its verdict: by none if every run halted or the shard's part is empty, and to
 * `inconclusive` if it had no time for a run, was cancelled, or in mode exhaustive ran out of
 * budget.
 */
bool search_run(const struct search *search, struct error *error);
