/* The chain of a run of servers. Their memory is out of sight and their ticks are strings of system
 * calls, so it tells what the clients said around the faults, and at the end. */
#pragma once

#include "recorder/analysis/explain/chain.h"

/* As chain_find. */
void client_chain_find(struct chain *chain, struct trace *trace, const decision_array *needed,
                       struct pool *pool);
