#include "engine/core/address.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/mutex.h"
#include "engine/kernel/preempt.h"
#include "engine/models/faults/binary_fault.h"

#include <errno.h>

/* Laid over a pthread_cond_t. All zero is a valid one. */
struct __attribute__((may_alias)) settings {
    clockid_t clock;
};

enum {
    CLOCK_OF_DESTROYED = -1
};

static struct lock *checked(const pthread_cond_t *condition)
{
    const clockid_t clock = ((const struct settings *)condition)->clock;
    struct lock *lock = lock_of(condition, "condition");
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) {
        THREAD_MISUSE(condition, "used %s, which %s", lock_text(lock),
                      clock == CLOCK_OF_DESTROYED ? "was destroyed" : "was never initialised");
    }
    return lock;
}

int condition_init(pthread_cond_t *condition, clockid_t clock)
{
    if (run.phase >= PHASE_ATOMIC) {
        lock_forget(condition);
    }
    ((struct settings *)condition)->clock = clock;
    return 0;
}

int condition_destroy(pthread_cond_t *condition)
{
    if (run.phase >= PHASE_ATOMIC) {
        preempt();
        lock_destroy(condition, checked(condition)->kind);
    }
    ((struct settings *)condition)->clock = CLOCK_OF_DESTROYED;
    return 0;
}

/* Half of the runs have none, so that they do not hide a lost wake-up. */
static const struct binary_fault spurious = {
    OPTION_WAIT,
    {OPTION_WAKE, "spuriously"},
    RATE_SPURIOUS,
    .swarm = {"spurious wake-up", .one_in_min = 2, .one_in_max = 16, .quiet_percent = 50}};

/* Once for each thread, or a loop around the wait would make the space endless. */
static bool wakes_spuriously(void)
{
    struct thread *thread = thread_current();
    if (thread->was_woken_spuriously) {
        tally_add(TALLY_FIXED, "at most one spurious wake-up a thread");
        return false;
    }
    struct name *name = name_around("", run.actor, " waits");
    thread->was_woken_spuriously =
        binary_fault_strikes(&spurious, name, ++name->decisions, run.site);
    run.unoffered_faults |= thread->was_woken_spuriously ? rate_bit(RATE_SPURIOUS) : 0;
    return thread->was_woken_spuriously;
}

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, bt_time deadline)
{
    if (deadline < 0) {
        return EINVAL;
    }
    preempt();
    struct lock *lock = checked(condition);
    const int refusal = mutex_release(mutex);
    if (refusal != 0) {
        return refusal;
    }
    bool timed_out = false;
    if (run.phase == PHASE_TASK && wakes_spuriously()) {
        task_yield(false);
    } else {
        timed_out = !lock_wait(lock, deadline);
    }
    const int result = mutex_acquire(mutex, BT_FOREVER);
    return result == 0 && timed_out ? ETIMEDOUT : result;
}

int condition_signal(pthread_cond_t *condition, bool wakes_all)
{
    preempt();
    struct lock *lock = checked(condition);
    EMIT_NOTE("%s %s%s", wakes_all ? "broadcast" : "signal", address_text(condition),
              lock->waiters.count == 0 ? ", for which nobody waits" : "");
    if (wakes_all) {
        task_wake_all(&lock->waiters);
    } else {
        lock_wake_one(lock);
    }
    return 0;
}

INTERPOSER int pthread_cond_init(pthread_cond_t *restrict condition,
                                 const pthread_condattr_t *restrict attributes)
{
    clockid_t clock = CLOCK_REALTIME;
    if (attributes != NULL) {
        pthread_condattr_getclock(attributes, &clock);
    }
    (void)THREAD_ENTER();
    return condition_init(condition, clock);
}

INTERPOSER int pthread_cond_destroy(pthread_cond_t *condition)
{
    (void)THREAD_ENTER();
    return condition_destroy(condition);
}

INTERPOSER int pthread_cond_wait(pthread_cond_t *restrict condition,
                                 pthread_mutex_t *restrict mutex)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return condition_wait(condition, mutex, BT_FOREVER);
}

INTERPOSER int pthread_cond_timedwait(pthread_cond_t *restrict condition,
                                      pthread_mutex_t *restrict mutex,
                                      const struct timespec *restrict time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return condition_wait(condition, mutex,
                          lock_deadline(((const struct settings *)condition)->clock, time));
}

INTERPOSER int pthread_cond_clockwait(pthread_cond_t *restrict condition,
                                      pthread_mutex_t *restrict mutex, clockid_t clock,
                                      const struct timespec *restrict time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return condition_wait(condition, mutex, lock_deadline(clock, time));
}

INTERPOSER int pthread_cond_signal(pthread_cond_t *condition)
{
    return THREAD_ENTER() ? condition_signal(condition, false) : 0;
}

INTERPOSER int pthread_cond_broadcast(pthread_cond_t *condition)
{
    return THREAD_ENTER() ? condition_signal(condition, true) : 0;
}
