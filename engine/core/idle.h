/* What happens when nothing can run, or only spinners can. In order: a task that waits for just
 * that resumes; the clock moves; faults are healed; a wait for the end of everything is told so;
 * and otherwise it is a deadlock. */
#pragma once

#include "engine/core/scheduler.h"

enum {
    /* A task that yields this often without blocking is taken for a spinner. It is well above what
     * a counted loop in a test is likely to do. */
    IDLE_YIELDS_TO_SPIN = 10000,
    /* The same, at a line where it has spun before, or past the tick limit. */
    IDLE_YIELDS_TO_SPIN_AGAIN = 16,
};

/* Takes one of those steps. */
void idle_move_on(void);
/* `heal` returns whether it changed anything. */
void idle_heal_with(bool (*heal)(void));

void idle_check_spinners(void);

static inline bool idle_is_spinning(const struct actor *actor)
{
    const bool is_hasty = actor->site == actor->spin_site || run.is_in_grace;
    return actor->yields >= (is_hasty ? IDLE_YIELDS_TO_SPIN_AGAIN : IDLE_YIELDS_TO_SPIN);
}

static inline void idle_note_yield(struct actor *actor)
{
    if (++actor->yields % IDLE_YIELDS_TO_SPIN_AGAIN == 0 && idle_is_spinning(actor)) {
        idle_check_spinners();
    }
}
