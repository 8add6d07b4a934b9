#include "engine/core/idle.h"

#include "engine/core/clock.h"
#include "engine/core/diagnose.h"
#include "engine/core/job.h"
#include "engine/core/task.h"

static bool (*healer)(void);

void idle_heal_with(bool (*heal)(void))
{
    healer = heal;
}

static bool try_to_move_on(void)
{
    if (task_wake_settled()) {
        return true;
    }
    if (clock_has_alarms()) {
        clock_advance();
        return true;
    }
    return healer != NULL && healer();
}

void idle_move_on(void)
{
    if (!try_to_move_on() && !task_wake_stuck()) {
        diagnose_deadlock();
    }
}

void idle_check_spinners(void)
{
    /* Moving the clock under a thread that computes is only a stall, but to say that all has
     * settled would be false. So that is put off until well into the grace period. */
    const uint64_t limit = limits.of[LIMIT_TICKS];
    const bool is_patient = task_is_settling() && run.ticks < limit + limit / 16;
    const size_t count = scheduler_ready_count();
    for (size_t option = 0; option < count; option++) {
        const struct actor *actor = scheduler_ready_at(option);
        if (!idle_is_spinning(actor) || (is_patient && actor->may_be_computing)) {
            return;
        }
    }
    /* A long loop that yields may yet end, so spinners never count as stuck. */
    if (try_to_move_on()) {
        for (size_t option = 0; option < scheduler_ready_count(); option++) {
            struct actor *actor = scheduler_ready_at(option);
            if (idle_is_spinning(actor)) {
                actor->spin_site = actor->site;
                actor->yields = 0;
            }
        }
    }
}
