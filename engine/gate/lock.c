#include "engine/gate/lock.h"

#include "engine/accesses/shared_sites.h"
#include "engine/core/step.h"
#include "engine/gate/lock_steps.h"
#include "engine/kernel/polling.h"

#include "engine/base/invariant.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/address.h"
#include "engine/core/ignore.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/kernel/drain.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/operation.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

static struct map locks;

const char *lock_text(const struct lock *lock)
{
    static const char *const words[LOCK_KIND_COUNT] = {
        "mutex",     "rwlock",  "spin lock", "stream", "once control", "static variable's guard",
        "semaphore", "barrier", "condition"};
    return scratch_format("the %s%s %s", lock->mutex.is_robust ? "robust " : "", words[lock->kind],
                          address_text(lock->blocked_on.variable));
}

bool lock_ignores_misuse(const void *object)
{
    ignore_note_variable(object);
    return ignore_find(FAILURE_MISUSE, run.site) != NULL;
}

static void describe(const struct blocker *blocked_on, struct text *out)
{
    const struct lock *lock = CONTAINER_OF(blocked_on, struct lock, blocked_on);
    text_append(out, lock_text(lock));
    if (lock->owner != NULL) {
        text_format(out, " (held by %s%s)", thread_name(lock->owner),
                    lock->owner->has_ended ? ", which has ended" : "");
    } else if (lock->holds > 0) {
        text_append(out, " (held for reading)");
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
                       : place_among_held(lock, task->thread) > 0)) {
            array_push(holders, task);
        }
    }
}

/* Memory that processes share may lie at another address in each. */
static void adopt(struct lock *lock, const void *address, enum lock_kind kind)
{
    if (lock->kind != kind || lock->blocked_on.variable != address) {
        lock->kind = kind;
        lock->blocked_on.variable = address;
        lock->is_destroyed = lock->has_count = false;
        lock->mutex = (struct mutex_state){0};
    }
}

struct lock *lock_of(const void *address, enum lock_kind kind)
{
    const uint64_t key = space_key(seat_current->space, address);
    struct lock *lock = map_get(&locks, key).pointer;
    if (lock == NULL) {
        lock = MEMORY_NEW(struct lock, .blocked_on = {describe, list_holders, address},
                          .kind = kind, .freed_tick = run_tick());
        map_put(&locks, key, MAP_POINTER(lock));
    }
    adopt(lock, address, kind);
    return lock;
}

static void drop_hold(struct lock *lock, struct thread *thread)
{
    const size_t place = place_among_held(lock, thread);
    if (place > 0) {
        thread->held.items[place - 1] = thread->held.items[--thread->held.count];
    }
    if (--lock->holds == 0) {
        lock->owner = NULL;
        lock->freed_tick = run_tick();
    }
}

/* For a lock that libc has found free: its holder died, or another lock once lay at its address. */
static void drop_stale_holds(struct lock *lock)
{
    while (lock->holds > 0 && lock->owner != NULL) {
        drop_hold(lock, lock->owner);
    }
    lock->holds = 0;
}

static bool has_company(void)
{
    return run.node->task_count > 1;
}

static void take(struct lock *lock, bool is_shared, int holds)
{
    struct thread *thread = thread_current();
    INVARIANT(thread != NULL);
    const bool is_again = lock->owner == thread && (lock->kind == LOCK_STREAM || holds > 1);
    if (!is_again && (!is_shared || lock->owner != NULL)) {
        drop_stale_holds(lock);
    }
    step_touch(lock->blocked_on.variable, 1, !is_shared);
    if (!is_again) {
        step_note_taken(lock->blocked_on.variable);
    }
    happens_before_acquire_at(lock->blocked_on.variable);
    if (!is_shared) {
        happens_before_acquire(&lock->readers);
    }
    lock->owner = is_shared ? NULL : thread;
    lock->holds++;
    lock->was_taken = true;
    thread->section_start = thread->held.count == 0 ? thread->points_passed : thread->section_start;
    array_push(&thread->held, lock);
    if (emit_is_on() && has_company()) {
        emit_event(EVENT_NOTE, NULL, lock->freed_tick, "lock %s%s",
                   address_text_here(lock->blocked_on.variable, PLACE_SIZE_OF_LOCK),
                   is_shared ? " for reading" : "");
    }
}

static void give_up(struct lock *lock, struct thread *thread)
{
    if (has_company()) {
        EMIT_NOTE("unlock %s", address_text_here(lock->blocked_on.variable, PLACE_SIZE_OF_LOCK));
    }
    if (lock->owner == NULL) {
        happens_before_release(&lock->readers);
    } else {
        happens_before_release_at(lock->blocked_on.variable);
    }
    drop_hold(lock, thread);
}

static void check_mutex(struct lock *lock, struct mutex_state state)
{
    lock->mutex = state;
    if (!state.is_valid) {
        LOCK_MISUSE(lock->blocked_on.variable, "used %s, which %s", lock_text(lock),
                    state.is_destroyed ? "was destroyed" : "was never initialised");
    }
}

/* A forked child may free what its parent took, of which nothing is known here. */
static void release(struct lock *lock)
{
    struct thread *thread = thread_current();
    const void *object = lock->blocked_on.variable;
    const size_t place = place_among_held(lock, thread);
    polling_note_release(place);
    if (place > 0) {
        give_up(lock, thread);
        return;
    }
    if (lock->kind != LOCK_MUTEX) {
        if (lock->was_taken || thread->process->is_under_test) {
            LOCK_MISUSE(object, "unlocked %s, which it does not hold", lock_text(lock));
        }
    } else if (lock->mutex.checks_owner) {
        return;
    } else if (lock->owner != NULL || !lock->mutex.is_held) {
        LOCK_MISUSE(object, "unlocked %s, which %s holds", lock_text(lock),
                    lock->owner == NULL ? "nobody" : thread_name(lock->owner));
    }
    if (lock->owner != NULL) {
        give_up(lock, lock->owner);
    }
}

static void check_no_waiter(const struct lock *lock)
{
    if (lock->intents + lock->waiters.count == 0) {
        return;
    }
    TASKS_EACH (task) {
        if (task->is_waiting && task->blocked_on == &lock->blocked_on) {
            LOCK_MISUSE(lock->blocked_on.variable,
                        "initialised or destroyed %s while %s waits for it", lock_text(lock),
                        task->actor.name->text);
            return;
        }
    }
}

static void check_destruction(struct lock *lock)
{
    const void *object = lock->blocked_on.variable;
    const bool is_held =
        lock->kind == LOCK_MUTEX ? lock->mutex.is_held && !lock->mutex.is_robust : lock->holds > 0;
    if (is_held) {
        LOCK_MISUSE(object, "destroyed %s while it is held", lock_text(lock));
    } else {
        check_no_waiter(lock);
    }
    lock->is_destroyed = true;
}

static void intend(struct lock *lock, bt_site site)
{
    thread_current()->intent = (struct intent){site, .blocked_on = &lock->blocked_on};
}

static bool is_point(const void *object, enum lock_kind kind, enum lock_action action)
{
    if (action == LOCK_DESTROY) {
        return kind == LOCK_MUTEX || kind == LOCK_CONDITION || kind == LOCK_SEMAPHORE;
    }
    if (kind == LOCK_ONCE) {
        /* The unwinder sets itself up at a program's first exception. */
        const struct module *caller = space_module_at(seat_current->space, site_address(run.site));
        return action == LOCK_ACQUIRE && (caller == NULL || caller->elf->role != ELF_RUNTIME) &&
               (*(const pthread_once_t *)object == PTHREAD_ONCE_INIT ||
                lock_of(object, kind)->holds > 0);
    }
    return action != LOCK_INITIALISE && kind != LOCK_GUARD;
}

/* Where only shared accesses are points, nothing else may part the call from the thread's last
 * synchronisation, and another could never use the lock in between. */
static bool is_set_up_in_company(void)
{
    return happens_before_is_on && preempt_sees_accesses() && has_company() &&
           !shared_sites_are_all();
}

static enum operation_kind operation_of(enum lock_kind kind, enum lock_action action)
{
    const bool counts = kind == LOCK_SEMAPHORE || kind == LOCK_BARRIER;
    switch (action) {
    case LOCK_ACQUIRE:
        return counts ? OPERATION_WAIT : OPERATION_LOCK;
    case LOCK_SHARE:
        return OPERATION_SHARE;
    case LOCK_RELEASE:
        return counts ? OPERATION_SIGNAL : OPERATION_UNLOCK;
    case LOCK_INSPECT:
        return kind == LOCK_CONDITION ? OPERATION_WAIT : OPERATION_INSPECT;
    default:
        return OPERATION_DESTROY;
    }
}

bool gate_lock_begin(bt_site site, void *object, enum lock_kind kind, enum lock_action action,
                     enum lock_patience patience, mutex_reader *read)
{

    if (!lock_enter(site)) {
        return false;
    }
    struct lock *lock = lock_of(object, kind);
    struct lock_call call = {.lock = lock, .action = action, .patience = patience};
    if (is_point(object, kind, action)) {
        lock_steps_approach(&call);
        preempt_before((struct operation){operation_of(kind, action), object, 0});
        lock_steps_arrive();
    } else if (action <= LOCK_DESTROY && is_set_up_in_company()) {
        preempt_in_sight();
    }
    adopt(lock, object, kind);
    lock_steps_note(&call);
    if (action == LOCK_INITIALISE) {
        check_no_waiter(lock);
        drop_stale_holds(lock);
        lock->is_destroyed = false;
        lock->arrivals.count = 0;
        return true;
    }
    if (kind == LOCK_MUTEX) {
        check_mutex(lock, read(object));
    } else if (kind == LOCK_CONDITION) {
        condition_check(lock);
    } else if (kind == LOCK_BARRIER && action == LOCK_ACQUIRE) {
        barrier_check(lock);
    }
    if (action == LOCK_DESTROY) {
        check_destruction(lock);
    } else if (action == LOCK_RELEASE && kind != LOCK_SEMAPHORE) {
        release(lock);
    } else if (action == LOCK_ACQUIRE || action == LOCK_SHARE) {
        thread_current()->wants_to_share = action == LOCK_SHARE;
        lock->intents++;
    }
    intend(lock, site);
    return true;
}

static void end_counting(const struct lock *lock, enum lock_action action, int result, int value)
{
    const void *object = lock->blocked_on.variable;
    if (lock->kind == LOCK_BARRIER) {
        if (result == PTHREAD_BARRIER_SERIAL_THREAD) {
            EMIT_NOTE("open %s", lock_text(lock));
            preempt_in_sight();
        }
    } else if (action == LOCK_INSPECT || result == EAGAIN) {
        preempt_note(object, true, (uint64_t)value);
    } else if (result == 0 && action == LOCK_ACQUIRE) {
        step_touch(object, 1, true);
        step_note_taken(object);
        happens_before_acquire_at(object);
        EMIT_NOTE("take %s, leaving %d", address_text(object), value);
    } else if (result == 0) {
        happens_before_release_at(object);
        EMIT_NOTE("post %s, making %d", address_text(object), value);
        preempt_in_sight();
    }
}

void gate_lock_end(bt_site site, void *object, enum lock_kind kind, enum lock_action action,
                   int result, int value)
{
    if (run.phase < PHASE_ATOMIC && !run.is_booting) {
        return;
    }
    run.site = site;
    thread_current()->intent.site = SITE_NONE;
    if (kind == LOCK_SEMAPHORE) {
        struct lock *semaphore = lock_of(object, kind);
        semaphore->count = (size_t)value;
        semaphore->has_count = action != LOCK_DESTROY;
    }
    if (action == LOCK_INITIALISE || action == LOCK_DESTROY || kind == LOCK_CONDITION) {
        return;
    }
    const bool acquires = action == LOCK_ACQUIRE || action == LOCK_SHARE;
    /* The object itself may be gone, once another thread has been let go. */
    struct lock *lock = lock_of(object, kind);
    lock->intents -= acquires && lock->intents > 0;
    lock->refusals += acquires && (result == EBUSY || result == ETIMEDOUT);
    if (kind == LOCK_SEMAPHORE || kind == LOCK_BARRIER) {
        end_counting(lock, action, result, value);
    } else if (acquires && (result == 0 || result == EOWNERDEAD)) {
        /* An owner that died has released nothing. */
        if (result == EOWNERDEAD) {
            happens_before_fence_unseen();
            step_touch_everything();
        }
        take(lock, action == LOCK_SHARE, value);
        if (kind == LOCK_ONCE && thread_current()->drain != NULL) {
            drain_end(thread_current());
        }
    } else if (acquires && result == EALREADY) {
        happens_before_acquire_at(object);
    } else if (acquires && result == EBUSY) {
        preempt_note(object, true, 0);
    } else if (action == LOCK_RELEASE) {
        task_wake_all(&lock->waiters);
        if (kind != LOCK_ONCE && kind != LOCK_GUARD) {
            preempt_in_sight();
        }
    }
}

void gate_condition_release(bt_site site, void *mutex, struct mutex_state state)
{
    struct lock *lock = lock_of(mutex, LOCK_MUTEX);
    run.site = site;
    lock_steps_note(&(struct lock_call){.lock = lock, .action = LOCK_RELEASE});
    check_mutex(lock, state);
    release(lock);
    thread_current()->intent.blocked_on = &lock->blocked_on;
}

void gate_condition_retake(bt_site site, void *mutex, struct mutex_state state)
{
    struct lock *lock = lock_of(mutex, LOCK_MUTEX);
    run.site = site;
    lock_steps_note(
        &(struct lock_call){.lock = lock, .action = LOCK_ACQUIRE, .patience = LOCK_WAITS});
    check_mutex(lock, state);
    lock->intents++;
    intend(lock, site);
}

enum wake lock_wait(struct lock *lock, struct deadline deadline)
{
    if (run.phase != PHASE_TASK) {
        run_error("%s would have to wait for %s, in a slice or a callback that may not block",
                  run_actor_name(), lock_text(lock));
    }
    bt_task *task = task_current();
    task->blocked_on = &lock->blocked_on;
    step_resume_in_sight(deadline.time == BT_FOREVER);
    const enum wake wake = thread_wait(
        &(struct wait){"waits for ", "", "", &lock->waiters, deadline.time, deadline.flags});
    step_resume_in_sight(false);
    task->blocked_on = NULL;
    task->on_next_stop = NULL;
    return wake;
}

void gate_lock_wait(bt_site site, void *object, enum lock_kind kind)
{
    run.site = site;
    lock_wait(lock_of(object, kind), (struct deadline){.time = BT_FOREVER});
    step_touch(object, 1, true);
}

void lock_free_all(struct thread *thread, const struct shim_services *services)
{
    while (thread->held.count > 0) {
        struct lock *lock = array_last(&thread->held);
        /* One that was freed with its memory is not to be touched. The kernel sees to a robust one.
         */
        const void *object = lock->blocked_on.variable;
        const bool is_there = user_measure((long)object, 1, PROT_WRITE) == 1 && !lock->is_destroyed;
        give_up(lock, thread);
        if (is_there && !lock->mutex.is_robust) {
            services->release((void *)object, lock->kind);
        }
        task_wake_all(&lock->waiters);
    }
}

void lock_list_held(struct text *out)
{
    const struct thread *thread = thread_current();
    text_append(out, thread->held.count == 0 ? "no lock" : "");
    for (size_t at = 0; at < thread->held.count; at++) {
        const struct lock *lock = thread->held.items[at];
        text_format(out, "%s%s%s", at == 0 ? "" : ", ", lock_text(lock),
                    lock->owner == NULL ? " for reading" : "");
    }
}
