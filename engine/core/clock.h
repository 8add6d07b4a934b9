/* Virtual time: alarms, rung in the order of their deadlines and then of their setting. */
#pragma once

#include "engine/core/queue.h"
#include "engine/core/run.h"

/* Embed one, zeroed. */
struct alarm {
    /* Called between ticks. It may make actors ready and set alarms, and nothing else. */
    void (*ring)(struct alarm *alarm);
    struct queue_link link;
    uint64_t cause; /* the tick that set it */
};

/* Now plus a duration that may be negative (none) or too long to count (BT_FOREVER). */
static inline bt_time clock_after(bt_time duration)
{
    return duration <= 0                     ? run.now
           : duration < BT_FOREVER - run.now ? run.now + duration
                                             : BT_FOREVER;
}

/* An alarm that is due rings at once, and one for BT_FOREVER never does. It must not be set. */
void clock_set(struct alarm *alarm, bt_time deadline, void (*ring)(struct alarm *));
/* Accepts one that is not set. */
void clock_cancel(struct alarm *alarm);

bool clock_has_alarms(void);
/* Moves to the next deadline and rings all that are due. There must be one. */
void clock_advance(void);
