/* A depth-first search of the wait-for graph. A waiter needs every one of its holders to go on, so
 * any cycle is a deadlock. */
#include "engine/core/deadlock.h"

#include "engine/base/map.h"
#include "engine/core/diagnose.h"
#include "engine/core/ignore.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"

#define OFF_THE_PATH UINT64_MAX

/* A chain of waiters may be longer than a task's stack could recurse. */
struct graph_walk {
    task_array path;
    task_array pending; /* a NULL closes the holders of the last task on the path */
    struct map places;  /* on the path, from 1; or OFF_THE_PATH once all beyond it has been seen */
    const char *ignoring_rule; /* of the last cycle that was passed over */
};

static bool waits_for_others(const bt_task *task)
{
    return task->is_waiting && task->wait.deadline == BT_FOREVER &&
           (task->blocked_on != NULL || task->joined != NULL);
}

/* Fails the run unless a rule matches the line or the lock of one of the tasks. */
static void judge_cycle(struct graph_walk *walk, bt_task *const *tasks, size_t count)
{
    uint64_t formed = 0;
    bool has_lock = false;
    for (size_t at = 0; at < count; at++) {
        const struct blocker *blocked_on = tasks[at]->blocked_on;
        formed = tasks[at]->waiting_tick > formed ? tasks[at]->waiting_tick : formed;
        has_lock = has_lock || blocked_on != NULL;
        ignore_note_variable(blocked_on == NULL ? NULL : blocked_on->variable);
        const char *rule = ignore_find(FAILURE_DEADLOCK, tasks[at]->actor.site);
        if (rule != NULL) {
            walk->ignoring_rule = rule;
            return;
        }
    }
    const struct diagnosis cycle = diagnose_these(tasks, count);
    run_fail_since(
        cycle.site, formed,
        scratch_format("%s: %s", has_lock ? "a lock cycle" : "a cycle of joins", cycle.text));
}

static void enter(struct graph_walk *walk, bt_task *task)
{
    array_push(&walk->path, task);
    map_put(&walk->places, (uintptr_t)task, MAP_NUMBER(walk->path.count));
    array_push(&walk->pending, NULL);
    if (task->blocked_on != NULL) {
        task->blocked_on->list_holders(task->blocked_on, task, &walk->pending);
    } else {
        array_push(&walk->pending, task->joined);
    }
}

static void walk_from(struct graph_walk *walk, bt_task *first)
{
    array_push(&walk->pending, first);
    while (walk->pending.count > 0) {
        bt_task *task = walk->pending.items[--walk->pending.count];
        if (task == NULL) {
            map_put(&walk->places, (uintptr_t)walk->path.items[--walk->path.count],
                    MAP_NUMBER(OFF_THE_PATH));
            continue;
        }
        const uint64_t place = map_get(&walk->places, (uintptr_t)task).number;
        if (place == 0 && waits_for_others(task)) {
            enter(walk, task);
        } else if (place != 0 && place != OFF_THE_PATH) {
            judge_cycle(walk, walk->path.items + place - 1, walk->path.count - place + 1);
        }
    }
}

/* It starts from those that wait for a lock, so that a report begins with one. */
void deadlock_check_cycles(bt_site site)
{
    struct graph_walk walk = {0};
    for (int from_locks = 1; from_locks >= 0; from_locks--) {
        TASKS_EACH (task) {
            if (waits_for_others(task) && (task->blocked_on != NULL) == from_locks) {
                walk_from(&walk, task);
            }
        }
    }
    if (walk.ignoring_rule != NULL) {
        run_halt_by_rule(site, walk.ignoring_rule);
    }
}

void deadlock_fail(void)
{
    deadlock_check_cycles(run.site);
    const struct diagnosis tasks = diagnose_tasks();
    run_fail(tasks.site, FAILURE_DEADLOCK, "nothing can run: %s", tasks.text);
}
