/* When the clock moves.
 *
 * When nothing can run, or only proven spinners can, one of these happens, in order: a task that
 * waits for just that resumes; the clock leaps to the next alarm; faults are healed; and, unless
 * there are spinners, a wait for the end of everything is told so, or else it is a deadlock.
 *
 * While threads compute, or tasks poll in a way that cannot be proven endless, the clock moves in
 * proportion to their work. */
#pragma once

#include "engine/core/job.h"
#include "engine/core/scheduler.h"

enum {
    /* A task that yields this often without blocking may be a spinner. It is well above what a
     * counted loop in a test is likely to do. */
    IDLE_YIELDS_TO_SPIN = 10000,
    /* The same, at a line where it has spun before, or past the tick limit. */
    IDLE_YIELDS_TO_SPIN_AGAIN = 16,
    /* As many rounds of the same accesses, with the same values, make it one too. */
    IDLE_LIKE_ROUNDS = 2,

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
void idle_note_suspect(void);
bool idle_is_proving(void);

/* Whether the run is so far past the tick limit that time is hurried, to let it end. Whoever does
 * hurry it must set run.was_hurried. */
static inline bool idle_is_in_haste(void)
{
    const uint64_t limit = limits.of[LIMIT_TICKS];
    return run.ticks >= limit + limit / 16;
}

/* A suspicion, which is enough to make it give way to others but not to move the clock. */
static inline bool idle_may_be_spinning(const struct actor *actor)
{
    const bool is_hasty = actor->site == actor->spin_site || run.is_in_grace;
    return actor->yields >= (is_hasty ? IDLE_YIELDS_TO_SPIN_AGAIN : IDLE_YIELDS_TO_SPIN);
}

static inline void idle_note_yield(struct actor *actor)
{
    if (++actor->yields % IDLE_YIELDS_TO_SPIN_AGAIN == 0 && idle_may_be_spinning(actor)) {
        idle_note_suspect();
    }
}
