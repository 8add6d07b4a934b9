#include "engine/gate/lock_steps.h"

#include "engine/accesses/memory_errors.h"
#include "engine/base/list.h"
#include "engine/core/run.h"
#include "engine/core/step.h"
#include "engine/kernel/polling.h"
#include "engine/kernel/thread.h"

#include <pthread.h>
#include <stddef.h>

static bool acquires(const struct lock_call *call)
{
    return call->action == LOCK_ACQUIRE || call->action == LOCK_SHARE;
}

/* Whether a call with this action could not get the lock now. */
static bool is_held_against(const struct lock *lock, enum lock_action action)
{
    switch (lock->kind) {
    case LOCK_MUTEX:
    case LOCK_SPIN:
    case LOCK_RWLOCK:
        return action == LOCK_SHARE ? lock->owner != NULL : lock->holds > 0;
    case LOCK_SEMAPHORE:
        return lock->has_count && lock->count == 0;
    default:
        return false;
    }
}

static bool holds_up(const struct obstacle *obstacle)
{
    const struct lock_call *call = CONTAINER_OF(obstacle, struct lock_call, obstacle);
    return is_held_against(call->lock, call->action) && call->lock->owner != call->thread;
}

void lock_steps_approach(struct lock_call *call)
{
    if (run.phase == PHASE_TASK && acquires(call) && call->patience == LOCK_WAITS) {
        call->obstacle.holds_up = holds_up;
        call->thread = thread_current();
        scheduler_current()->obstacle = &call->obstacle;
    }
}

void lock_steps_arrive(void)
{
    if (run.phase == PHASE_TASK) {
        scheduler_current()->obstacle = NULL;
    }
}

/* A writer that waits for such a lock keeps readers out, so even to begin waiting has an effect.
 * The static initialiser says where the kind is kept. */
static bool prefers_writers(const struct lock *lock)
{
    static const pthread_rwlock_t pattern = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    const unsigned char *wanted = (const unsigned char *)&pattern;
    const unsigned char *bytes = lock->blocked_on.variable;
    bool has_kind = false;
    for (size_t at = 0; lock->kind == LOCK_RWLOCK && at < sizeof pattern; at++) {
        has_kind |= wanted[at] != 0 && bytes[at] != 0;
    }
    return has_kind;
}

static bool only_reads(const struct lock_call *call, bool is_held)
{
    const struct lock *lock = call->lock;
    const bool is_refused = acquires(call) && call->patience == LOCK_GIVES_UP && is_held;
    switch (lock->kind) {
    case LOCK_RWLOCK:
        return lock->intents == 0 && (call->action == LOCK_SHARE ||
                                      (call->action == LOCK_RELEASE && lock->owner == NULL));
    case LOCK_ONCE:
        return lock->holds == 0 && call->action == LOCK_ACQUIRE &&
               *(const pthread_once_t *)lock->blocked_on.variable != PTHREAD_ONCE_INIT;
    case LOCK_SEMAPHORE:
        return is_refused || call->action == LOCK_INSPECT;
    default:
        return is_refused;
    }
}

unsigned lock_steps_flag_of_wait(void)
{
    const struct thread *thread = thread_current();
    return thread->seat.is_signal_due || thread->was_cancelled ? 0 : TOUCH_WAITS;
}

static unsigned flags_of(const struct lock_call *call)
{
    const struct lock *lock = call->lock;
    if (call->action == LOCK_INITIALISE || call->action == LOCK_DESTROY || prefers_writers(lock)) {
        return TOUCH_WRITES;
    }
    const bool is_held = is_held_against(lock, call->action);
    const bool waits = acquires(call) && call->patience == LOCK_WAITS;
    return (only_reads(call, is_held) ? 0U : TOUCH_WRITES) |
           (waits ? lock_steps_flag_of_wait() : 0U) | (is_held ? TOUCH_FINDS_HELD : 0U);
}

/* To take a lock and let it go again shows only in the tries that fail meanwhile. */
static void note_for_polling(const struct lock_call *call)
{
    const struct lock *lock = call->lock;
    const void *object = lock->blocked_on.variable;
    const bool excludes =
        lock->kind == LOCK_MUTEX || lock->kind == LOCK_SPIN || lock->kind == LOCK_RWLOCK;
    if (lock->kind == LOCK_SEMAPHORE && lock->has_count) {
        polling_note_word(&lock->count, object);
    } else if (excludes && acquires(call)) {
        polling_note_word(call->patience == LOCK_WAITS ? &lock->refusals : &lock->holds, object);
    } else if (!excludes || call->action != LOCK_RELEASE) {
        polling_note_effect();
    }
}

void lock_steps_note(const struct lock_call *call)
{
    const void *object = call->lock->blocked_on.variable;

    if (running_step.follower != NULL) {
        step_touch_with(object, 1, flags_of(call));
    }
    /* Later, since only a step's first touch can wait. */
    memory_errors_check((struct operation){OPERATION_LOCK, object, 1});
    note_for_polling(call);
}
