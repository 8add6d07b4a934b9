#include "engine/core/left_over.h"

#include "engine/base/hash.h"
#include "engine/core/name.h"
#include "engine/core/scheduler.h"
#include "engine/core/tally.h"
#include "engine/core/task.h"
#include "engine/core/timer.h"
#include "engine/memory/symbols.h"
#include "engine/protocol/record.h"

/* A timer's callback that has blocked goes on under a new name, and counts its ticks afresh. */
static bool has_started(const bt_task *task)
{
    return task->actor.occurrence > 1 || task->is_unheld;
}

static const char *fate_of(const bt_task *task)
{
    if (task->is_waiting) {
        const bool sleeps = task->wait.queue == NULL && task->wait.flags != WAIT_ENDS_IF_STUCK;
        return sleeps ? "was asleep" : "was blocked";
    }
    return has_started(task) ? "was ready to run" : "had not started";
}

static void report_timer(const struct name *name)
{
    TALLY_BY_KEY(TALLY_LEFT_OVER, name->key, "the timer %s had not fired", name->text);
}

void left_over_report(void)
{
    TASKS_EACH (task) {
        /* The body has no family. Nor has a timer's callback, which is reported as its timer. A
         * server is meant to run on. */
        if (task->family == NULL || task->actor.node->server != NULL) {
            continue;
        }
        const char *fate = fate_of(task);
        TALLY_BY_KEY(TALLY_LEFT_OVER, hash_at(task->family->key, (uintptr_t)fate), "%s %s",
                     task->family->text, fate);
        /* A process may well exit before one of its threads has begun. */
        if (!has_started(task) && !task->actor.is_thread) {
            tally_mention(TALLY_STARTED, symbols_function((const void *)task->function));
        }
    }
    /* Slices, order points and messages. */
    for (size_t option = 0; option < scheduler_ready_count(); option++) {
        const struct actor *actor = scheduler_ready_at(option);
        if (task_of(actor) == NULL && actor->node->server == NULL) {
            TALLY_BY_KEY(TALLY_LEFT_OVER, ~actor->name->key, "%s was ready to run",
                         actor->name->text);
        }
    }
    timer_visit_unfired(report_timer);
}
