/* Shares out the tree of an exhaustive search among shards that cannot talk to one another. */
#pragma once

#include "recorder/search/parallel_search.h"

/* Replaces the whole leaf at `*link` by the parts that fall to the search's shard. Every shard cuts
 * the tree alike, by a few runs that are not counted. Fails if no worker can be started. */
bool shard_split_make(const struct parallel_search *parallel, struct chunk **link,
                      struct error *error);
