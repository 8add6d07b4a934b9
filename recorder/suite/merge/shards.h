/* Puts the bundles of a sharded run together again. */
#pragma once

#include "formats/results/results.h"

struct shard_set;

/* A zeroed one is empty. */
struct shards {
    ARRAY(struct shard_set) sets;
};

/* Takes the report of a shard, which was read from `folder`, and leaves it empty. */
void shards_add(struct shards *shards, struct report *report, const char *folder);
/* Gives the verdicts that the shards left open, adds all to `results`, and frees `shards`. Shards
 * belong together if they have one program, build, count and settings. Unless each of them is there
 * exactly once, nothing of theirs is complete or passes. */
void shards_finish(struct shards *shards, struct results *results);
