/* Names for ticks that a duplicate or a loss does not change, as it does their counts. A tick that
 * lands or receives a message is known by that message, and so by the tick that sent it. Any other
 * is known by its actor's tick before. */
#pragma once

#include "engine/base/map.h"
#include "recorder/analysis/diff/align.h"

struct trace_tick;

/* A zeroed one is empty. */
struct descent {
    uint64_t first_tick;
    number_array ticks;     /* a key for each, from the first */
    number_array decisions; /* a key for each of theirs but `schedule` decisions */
    struct map latest;      /* the key of each actor's last tick */
    bool has_messages;
};

/* Ticks must come in order. Those before the first must be the same in both runs. */
void descent_add(struct descent *descent, const struct trace_tick *tick);
void descent_free(struct descent *descent);
