#include "engine/models/faults/rare_event_faults.h"

#include "engine/core/clock.h"
#include "engine/core/run.h"

static struct {
    uint64_t silence; /* a tick is unusual if its actor has had none for this many */
    uint64_t odds;    /* of striking at an unusual tick: one in this many */
    bt_time lull_max, lull_until;
} ambush;

/* The ranges are those that found the most failures in docs/examples/raft. */
void ambush_begin(uint64_t seed, bt_time window)
{
    ambush.silence = UINT64_C(32) << hash_below(hash_at(seed, 1), 3);
    ambush.odds = 1 + hash_below(hash_at(seed, 2), 2);
    ambush.lull_max = window >> (2 + hash_below(hash_at(seed, 3), 2));
    ambush_lie_low(hash_at(seed, 4));
}

bool ambush_is_due(struct name *point, uint64_t bits)
{
    const bool is_unusual = point->last_tick == 0 || run.ticks - point->last_tick > ambush.silence;
    point->last_tick = run.ticks;
    return is_unusual && run.now >= ambush.lull_until && hash_below(bits, ambush.odds) == 0;
}

void ambush_lie_low(uint64_t bits)
{
    ambush.lull_until = clock_after((bt_time)hash_below(bits, (uint64_t)ambush.lull_max + 1));
}
