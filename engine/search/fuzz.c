/* Seeded search. A run's picks are a function of its search seed alone. */
#include "engine/core/run.h"
#include "engine/search/strategies.h"

static uint64_t schedule_picks;

static uint64_t pick(const struct point *point)
{
    if (point->kind == DECISION_SCHEDULE) {
        return hash_below(hash_at(run.search_seed, ++schedule_picks), point->option_count);
    }
    /* By name and occurrence, so that a change at one point moves no other. */
    const uint64_t stream = hash_mix(run.search_seed ^ point->name->key) + point->part;
    const uint64_t bits = hash_at(stream, point->occurrence);
    return point->sample != NULL ? point->sample(point, bits)
                                 : hash_below(bits, point->option_count);
}

static bool has_more(void)
{
    return true;
}

const struct strategy_ops fuzz_strategy = {.pick = pick, .has_more = has_more};
