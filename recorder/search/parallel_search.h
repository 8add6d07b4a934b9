/* One strategy's turn at each of several leaves.
 *
 * A sweep is defined as its runs made one after another. The work is a list of chunks in that
 * order, which workers take up ahead of time, and a chunk counts only once all before it have. One
 * that turns out to pass a point where something depends on the runs before it (the end of the
 * budget, an audit, auto's look at the size of the space) is run again, now that those are known.
 * So nothing depends on where the chunks were cut, or on who ran them. */
#pragma once

#include "recorder/search/chunk.h"
#include "recorder/search/context.h"

enum {
    /* A lost process or a stuck tick takes far longer than a run, so few are sat through. */
    LEAF_COSTLY_FAILURES_MAX = 3
};

struct leaf_search {
    size_t leaf;
    const struct target *target;
    struct leaf_limits limits;
    uint64_t earlier_runs; /* of the leaf */
    bool is_muted;         /* another shard counts it, so it adds nothing to the result */

    /* Of the chunks that have been counted. */
    uint64_t runs, ticks, halted_runs;
    unsigned costly_failures;
    enum verdict worst; /* of its failures, or `halted` */
    uint64_t gaps;      /* enum gap */
    bool tried_all;
    bool is_over; /* a failure ends the search of the leaf */
    bool is_cut;  /* it ends here, with runs left that no chunk covers */
    bool gave_up, used_heap;
};

struct parallel_search {
    const struct search *search;
    struct search_context *context; /* the search's */
    enum mode mode;                 /* never MODE_AUTO */
    uint64_t flags;
    double deadline; /* by worker_clock, or 0 */
    struct cancel cancel;
    uint64_t first_run;       /* of a fuzz */
    struct shard seeds;       /* from there it makes every `count`th run, beginning with `index` */
    struct budget affordable; /* with JOB_GIVES_UP */
    bool divides_tree;        /* among the search's shards */
    ARRAY(struct leaf_search) leaf_searches;

    /* The rest is for sweep.c and pool.c. */
    struct chunk *chunks;
    /* Of the first turn that is not finished. */
    double leaf_deadline;
    ARRAY(uint64_t) causes;
    uint64_t careful_runs; /* to be made one to a job, to learn which spoils the channel */
};

/* Splicing runs in a fuzz's place, but each of its runs depends on those before. */
static inline bool parallel_search_is_by_seeds(const struct parallel_search *parallel)
{
    return parallel->mode == MODE_FUZZ && (parallel->flags & JOB_REALIGNS_YIELDS) == 0;
}
