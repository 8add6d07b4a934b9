/* Keeps workers busy with the chunks of a sweep. How it cuts them depends on the clock, and changes
 * only how soon they are done. */
#pragma once

#include "recorder/search/parallel_search.h"

struct pool_slot;

/* Zero it and set `sweep`. */
struct worker_pool {
    struct parallel_search *parallel;
    ARRAY(struct pool_slot *) slots; /* the first is the session's searcher */
    ARRAY(struct exchange *) busy;
    size_t slots_max; /* 0 until a worker could not be started */
    size_t batch_log; /* a job takes up to 2 to this power leaves */
};

/* A job for the sweep's strategy, from the start of a turn, with no limits and no listener. It
 * borrows `scenario`, which it fills in. */
struct request worker_pool_request(const struct parallel_search *parallel,
                                   const struct leaf_search *leaf_search,
                                   struct scenario *scenario);

/* Starts the sweep's first chunk unless it is running, and others on any idle workers. Then waits
 * for one job to end. Fails if no worker can be started. */
bool worker_pool_work(struct worker_pool *pool, struct error *error);
/* Removes the sweep's first chunk, whatever its state. */
void worker_pool_drop_first(struct worker_pool *pool);
/* Waits until every worker is idle, and frees the pool. The sweep must have no chunks left. */
void worker_pool_close(struct worker_pool *pool);
