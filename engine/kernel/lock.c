#include "engine/kernel/lock.h"

#include "engine/base/map.h"
#include "engine/core/address.h"
#include "engine/core/trace_emit.h"
#include "engine/core/waiter.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/preempt.h"

#include <errno.h>

static struct map locks;

const char *lock_text(const struct lock *lock)
{
    return scratch_format("the %s %s", lock->kind, address_text(lock->blocked_on.variable));
}

static void describe(const struct blocker *blocked_on, struct text *out)
{
    const struct lock *lock = CONTAINER_OF(blocked_on, struct lock, blocked_on);
    text_append(out, lock_text(lock));
    if (lock->owner != NULL) {
        text_format(out, " (held by %s%s)", thread_name(lock->owner),
                    lock->owner->task == NULL ? ", which has ended" : "");
    } else if (lock->holds > 0) {
        text_append(out, " (held for reading)");
    }
}

static void list_holders(const struct blocker *blocked_on, const bt_task *waiter,
                         task_array *holders)
{
    const struct lock *lock = CONTAINER_OF(blocked_on, struct lock, blocked_on);
    if (lock->owner != NULL || lock->holds == 0) {
        if (lock->owner != NULL && lock->owner->task != NULL) {
            array_push(holders, lock->owner->task);
        }
        return;
    }
    /* Readers hold it, so another reader waits only to let writers go first. */
    const bool is_reader = waiter->thread->wants_to_share;
    TASKS_EACH (task) {
        if (task->thread != NULL &&
            (is_reader ? task->blocked_on == blocked_on && !task->thread->wants_to_share
                       : lock_is_held_by(lock, task->thread))) {
            array_push(holders, task);
        }
    }
}

struct lock *lock_of(const void *address, const char *kind)
{
    struct lock *lock = map_get(&locks, (uintptr_t)address).pointer;
    if (lock == NULL) {
        lock = MEMORY_NEW(struct lock, .blocked_on = {describe, list_holders, address},
                          .freed_tick = run_tick());
        map_put(&locks, (uintptr_t)address, MAP_POINTER(lock));
    }
    lock->kind = kind;
    return lock;
}

int lock_forget(const void *address)
{
    const struct lock *lock = map_get(&locks, (uintptr_t)address).pointer;
    if (lock != NULL && lock->waiters.count > 0) {
        THREAD_MISUSE(address, "initialised or destroyed %s while %s waits for it", lock_text(lock),
                      task_in_queue(lock->waiters.first)->actor.name->text);
        return EBUSY;
    }
    /* Its memory is kept, since a thread that was just woken may still look at it. */
    map_remove(&locks, (uintptr_t)address);
    return 0;
}

int lock_destroy(const void *address, const char *kind)
{
    const struct lock *lock = lock_of(address, kind);
    if (lock->holds > 0) {
        THREAD_MISUSE(address, "destroyed %s while it is held", lock_text(lock));
        return EBUSY;
    }
    return lock_forget(address);
}

/* A task that is killed between its waking and its next tick must not swallow the wake-up. */
static void pass_on_wake(bt_task *task)
{
    if (task->has_ended) {
        task_wake_all(&((struct lock *)task->wake_data)->waiters);
    }
}

bool lock_wait(struct lock *lock, bt_time deadline)
{
    if (run.phase != PHASE_TASK) {
        run_error("%s would have to wait for %s, in a slice or a callback that may not block",
                  run_actor_name(), lock_text(lock));
    }
    bt_task *task = task_current();
    task->blocked_on = &lock->blocked_on;
    const unsigned flags = thread_time_wait(&deadline);
    const enum wake wake =
        task_wait(&(struct wait){"waits for ", "", "", &lock->waiters, deadline, flags});
    task->blocked_on = NULL;
    task->on_next_stop = NULL;
    return wake == WAKE_SIGNALLED;
}

void lock_wake_one(struct lock *lock)
{
    if (lock->waiters.count == 0) {
        return;
    }
    bt_task *task = waiter_pick(&lock->waiters, NULL, run.actor, " wakes", run.site);
    task->wake_data = lock;
    task->on_next_stop = pass_on_wake;
    task_wake(task);
}

void lock_take(struct lock *lock, bool is_shared)
{
    struct thread *thread = thread_current();
    lock->owner = is_shared ? NULL : thread;
    lock->holds++;
    thread->section_start = thread->held.count == 0 ? thread->points_passed : thread->section_start;
    array_push(&thread->held, lock);
    if (run.node->task_count > 1) {
        EMIT_EVENT(EVENT_NOTE, NULL, lock->freed_tick, "lock %s%s",
                   address_text(lock->blocked_on.variable), is_shared ? " for reading" : "");
    }
}

static size_t place_among_held(const struct lock *lock, const struct thread *thread)
{
    size_t place = thread->held.count;
    while (place > 0 && thread->held.items[place - 1] != lock) {
        place--;
    }
    return place;
}

bool lock_is_held_by(const struct lock *lock, const struct thread *thread)
{
    return place_among_held(lock, thread) > 0;
}

void lock_give_up(struct lock *lock, struct thread *thread)
{
    thread->held.items[place_among_held(lock, thread) - 1] = array_last(&thread->held);
    thread->held.count--;
    if (run.node->task_count > 1) {
        EMIT_NOTE("unlock %s", address_text(lock->blocked_on.variable));
    }
    if (--lock->holds == 0) {
        lock->owner = NULL;
        lock->freed_tick = run_tick();
    }
}

bt_time lock_deadline(clockid_t clock, const struct timespec *time)
{
    bt_time now = 0;
    if (time == NULL) {
        return BT_FOREVER;
    }
    const bt_site site = run.site;
    const bool is_known =
        (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && clocks_read(clock, &now);
    const bt_time then =
        clocks_duration_of(&(struct timespec){time->tv_sec < 0 ? 0 : time->tv_sec, time->tv_nsec});
    run.site = site;
    if (!is_known || then < 0) {
        return -1;
    }
    thread_current()->waits_by_wall_clock = clock == CLOCK_REALTIME;
    thread_current()->deadline_skew = run.node->skew;
    return then == BT_FOREVER ? BT_FOREVER : clock_after(preempt_stretch(then - now));
}
