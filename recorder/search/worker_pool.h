/* Keeps workers busy with the chunks of a parallel search. How it cuts them depends on the clock,
 * and changes only how soon they are done. */
#pragma once

#include "recorder/search/parallel_search.h"

/* Zero it and set `parallel`. */
struct worker_pool {
    struct parallel_search *parallel;
    ARRAY(struct pool_slot *) slots; /* the first is for the context's searcher */
    size_t slots_max;                /* the cap after a worker failed to start, or 0 for none */
    size_t batch_log;                /* a job takes up to 2 to this power leaves */
};

/* A job that searches the leaf from its start, with no limits and no listener. It borrows
 * `scenario`, which it fills in. */
struct request worker_pool_request(const struct parallel_search *parallel,
                                   const struct leaf_search *leaf_search,
                                   struct scenario *scenario);
/* Starts the first chunk unless it is running, and later ones on any idle workers. Then waits for
 * one job to end. Fails if no worker can be started. */
bool worker_pool_work(struct worker_pool *pool, struct error *error);
/* Removes the first chunk, and abandons its job if it is running. */
void worker_pool_drop_first(struct worker_pool *pool);
/* Waits until every worker is idle, and frees the pool. No chunks may be left. */
void worker_pool_close(struct worker_pool *pool);
