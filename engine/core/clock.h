/* Virtual time: alarms, rung in the order of their deadlines and then of their setting. */
#pragma once

#include "engine/core/queue.h"
#include "engine/core/run.h"

#include <stdbool.h>
#include <stdint.h>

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
    if (duration <= 0) {
        return run.now;
    }
    return duration < BT_FOREVER - run.now ? run.now + duration : BT_FOREVER;
}

/* An alarm that is due rings at once, and one for BT_FOREVER never does. It must not be set. */
void clock_set(struct alarm *alarm, bt_time deadline, void (*ring)(struct alarm *));
/* Accepts one that is not set. */
void clock_cancel(struct alarm *alarm);

bool clock_has_alarms(void);
/* There must be an alarm. */
bt_time clock_next_deadline(void);

/* Moves on by `duration`, or to the next deadline if that comes first. There must be one. */
void clock_advance_by(bt_time duration);

/* Moves to the next deadline and rings all that are due. There must be one. */
void clock_advance(void);

/* Ends the running task's tick, lets that much time pass, and gives it the next tick. */
void clock_spend(bt_time duration);

/* Within a tick: moves on by the work that has been done, as far as it can with no alarm ringing.
 */
void clock_pass(void);

/* How many alarms have been set, and whether one of the first `count` is still to ring. */
uint64_t clock_count_alarms_set(void);
bool clock_has_alarm_among_first(uint64_t count);

/* Where a deadline by a wall clock lies once that clock's skew has changed. */
bt_time clock_follow_step(bt_time deadline, bt_time skew_before, bt_time skew_after);

/* For a task that polls the clock. The clock moves only towards an alarm, so this sets an alarm
 * that does nothing, each one further off than the last. */
void clock_nudge(void);

/* The program has read the time. */
void clock_note_read(void);
