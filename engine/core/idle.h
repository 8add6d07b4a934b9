/* When the clock moves.
 *
 * When nothing can run, or only proven spinners can, the first of these that applies happens:
 *   1. a task in bt_settle or bt_advance resumes;
 *   2. the clock leaps to the next alarm;
 *   3. the faults that the search injected are healed;
 *   4. unless there are spinners, a task that waits with WAIT_ENDS_IF_STUCK resumes;
 *   5. unless there are spinners, the run fails as a deadlock.
 *
 * While threads compute, or tasks poll in a way that cannot be proven endless, the clock moves in
 * proportion to their work. */
#pragma once

#include "engine/core/job.h"
#include "engine/core/scheduler.h"

enum {

    /* For run.work, in nanoseconds: a scheduling point that a thread passes, and a yield or a look
     * at the clock by a task that does little else. */
    IDLE_POINT_COST = 100,
    IDLE_POLL_COST = 10000,
};

/* Call it when nothing is ready. */
void idle_move_on(void);

/* `heal` returns whether it changed anything. */
void idle_heal_with(bool (*heal)(void));

/* From now on, looks after each tick at whether the clock should move. */
void idle_watch(void);
/* The task that is yielding may be a spinner (spin.h). */
void idle_note_suspect(void);
bool idle_is_proving(void);

/* Whether the run is so far past the tick limit that time is hurried, to let it end. Whoever does
 * hurry it must set run.was_hurried. */
static inline bool idle_is_in_haste(void)
{
    const uint64_t limit = limits.of[LIMIT_TICKS];
    return run.ticks >= limit + limit / 16;
}
