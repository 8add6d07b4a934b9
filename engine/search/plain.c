/* One run, with the uneventful answer everywhere. */
#include "engine/search/strategies.h"

static uint64_t pick(const struct point *point)
{
    (void)point;
    return 0;
}

const struct strategy_ops plain_strategy = {.pick = pick};
