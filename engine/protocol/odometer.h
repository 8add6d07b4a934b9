/* Depth-first search as an odometer: a frame for each open decision of a run, outermost first. The
 * engine's exhaustive search, the chunks that it is cut into and a test's plan all step by it. */
#pragma once

#include "engine/protocol/record.h"

/* A decision that is met for the first time. */
static inline struct dfs_frame odometer_frame(uint64_t option_count)
{
    return (struct dfs_frame){.end = option_count, .option_count = option_count};
}

/* Steps the innermost frame that has options left, and drops those inside it. Returns how many
 * frames remain: 0 once every combination has been seen. */
static inline size_t odometer_advance(struct dfs_frame *frames, size_t count)
{
    while (count > 0 && ++frames[count - 1].pick >= frames[count - 1].end) {
        count--;
    }
    return count;
}
