/* Searches one leaf of one test, by giving jobs to the session's searcher. */
#pragma once

#include "recorder/session.h"

struct budget {
    uint64_t runs, ticks;
    bool is_standard; /* nobody asked for it, so it need not be kept to the run */
    double deadline;  /* by worker_clock, or 0 */
};

struct search {
    struct trial *trial;
    size_t leaf; /* its place among the leaves of the trial's result */
    const struct scenario *scenario;
    const pin_array *pins; /* may be NULL */
    enum mode mode;
    uint64_t flags; /* more of enum job_flag */
    struct budget budget;
    uint64_t hung_after_ticks; /* of the plain run, if that is known to hang */
    /* The choices of the leaves after it, if it may go on to some of them with the same budget. */
    const choice_array *later_leaves;
    size_t later_leaf_count;
    bool ignores_cancel;
};

struct finding {
    /* `halted` if every run was, and `inconclusive` if there was none, it was cancelled, or mode
     * exhaustive ran out of budget. */
    enum verdict verdict;
    bool complete;
    size_t leaf; /* which it is about; any before it were searched to their end */
};

/* The whole budget of a test in this mode. `runs` is what was asked for, or 0. */
struct budget budget_for(enum mode mode, uint64_t runs, double deadline);
/* The first of `count` equal shares of what `result` has left of it. A number of runs that was
 * asked for is not shared: each gets it. */
struct budget budget_share(struct budget whole, const struct test_result *result, size_t count);

/* Adds its runs, tallies and failures to the trial's result, and its verdict to the leaf's. */
bool search_run(const struct search *first, struct finding *finding, struct error *error);
