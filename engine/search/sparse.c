/* The plain schedule, with a departure now and then. Most bugs need only a few (Musuvathi and
 * Qadeer, "Iterative Context Bounding", 2007). */
#include "engine/search/tactic.h"

enum {
    /* Looking through the ready set for classes stops here, to bound the cost of a tick. */
    CROWD_MAX = 256
};

static struct {
    bool by_class;
    uint64_t mean_gap, gap;
} tactic;

/* Every class is as likely, however many members it has: the least hash wins. */
static uint64_t pick_by_class(uint64_t count)
{
    const uint64_t salt = tactic_bits();
    const uint64_t start = hash_below(tactic_bits(), count - 1);
    uint64_t best = 0;
    uint64_t best_hash = UINT64_MAX;
    for (uint64_t step = 0; step < count - 1 && step < CROWD_MAX; step++) {
        const uint64_t option = 1 + (start + step) % (count - 1);
        const uint64_t hash = hash_mix(salt + tactic_class_of(scheduler_ready_at(option)));
        best = hash < best_hash ? option : best;
        best_hash = hash < best_hash ? hash : best_hash;
    }
    return best;
}

static uint64_t pick(uint64_t count)
{
    if (tactic.gap-- > 0) {
        return 0;
    }
    tactic.gap = hash_below(tactic_bits(), 2 * tactic.mean_gap + (tactic.by_class ? count / 8 : 0));
    return tactic.by_class ? pick_by_class(count) : 1 + hash_below(tactic_bits(), count - 1);
}

tactic_pick sparse_begin(bool by_class)
{
    tactic.by_class = by_class;
    tactic.mean_gap = tactic_scale(1, 8);
    tactic.gap = hash_below(tactic_bits(), 2 * tactic.mean_gap);
    return pick;
}
