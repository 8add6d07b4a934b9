/* Keeps workers busy with the units of a sweep. How it cuts them depends on the clock, and changes
 * only how soon they are done. */
#pragma once

#include "recorder/search/parallel_search.h"

struct hand;

/* Zero it and set `sweep`. */
struct crew {
    struct sweep *sweep;
    ARRAY(struct hand *) hands; /* the first is the session's searcher */
    ARRAY(struct exchange *) busy;
    size_t hands_max;   /* 0 until a worker could not be started */
    size_t batch_log;   /* a job takes up to 2 to this power leaves */
    unsigned grain_log; /* and 2 to this power grains of a tree */
};

/* A job for the sweep's strategy, from the start of a turn, with no limits and no listener. It
 * borrows `scenario`, which it fills in. */
struct request crew_request(const struct sweep *sweep, const struct turn *turn,
                            struct scenario *scenario);

/* Starts the sweep's first unit unless it is running, and others on any idle workers. Then waits
 * for one job to end. Fails if no worker can be started. */
bool crew_work(struct crew *crew, struct error *error);
/* Removes the sweep's first unit, whatever its state. */
void crew_drop_first(struct crew *crew);
/* Waits until every worker is idle, and frees the crew. The sweep must have no units left. */
void crew_dismiss(struct crew *crew);
