/* Semaphores and barriers, each of which keeps one number in the program's object. */
#include "engine/core/address.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/mutex.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/syscall.h"

#include <errno.h>
#include <limits.h>
#include <semaphore.h>

struct __attribute__((may_alias)) counter {
    unsigned value;
};

static const char semaphore_kind[] = "semaphore", barrier_kind[] = "barrier";

INTERPOSER int sem_init(sem_t *semaphore, int sharing, unsigned value)
{
    (void)sharing;
    if (THREAD_ENTER()) {
        lock_forget(semaphore);
    }
    ((struct counter *)semaphore)->value = value;
    return (int)syscall_result(value > SEM_VALUE_MAX ? -EINVAL : 0);
}

INTERPOSER int sem_destroy(sem_t *semaphore)
{
    if (THREAD_ENTER()) {
        preempt();
        lock_destroy(semaphore, semaphore_kind);
    }
    return 0;
}

static int take(sem_t *semaphore, bt_time deadline)
{
    struct counter *counter = (struct counter *)semaphore;
    preempt();
    while (counter->value == 0) {
        if (deadline == MUTEX_TRY) {
            preempt_note(semaphore, true, 0);
            return -EAGAIN;
        }
        if (deadline < 0) {
            return -EINVAL;
        }
        if (!lock_wait(lock_of(semaphore, semaphore_kind), deadline) && counter->value == 0) {
            return -ETIMEDOUT;
        }
    }
    counter->value--;
    EMIT_NOTE("take %s, leaving %u", address_text(semaphore), counter->value);
    return 0;
}

INTERPOSER int sem_wait(sem_t *semaphore)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return (int)syscall_result(take(semaphore, BT_FOREVER));
}

INTERPOSER int sem_trywait(sem_t *semaphore)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return (int)syscall_result(take(semaphore, MUTEX_TRY));
}

INTERPOSER int sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return (int)syscall_result(take(semaphore, lock_deadline(CLOCK_REALTIME, time)));
}

INTERPOSER int sem_clockwait(sem_t *restrict semaphore, clockid_t clock,
                             const struct timespec *restrict time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return (int)syscall_result(take(semaphore, lock_deadline(clock, time)));
}

INTERPOSER int sem_post(sem_t *semaphore)
{
    struct counter *counter = (struct counter *)semaphore;
    const bool has_task = THREAD_ENTER();
    preempt();
    if (counter->value == SEM_VALUE_MAX) {
        return (int)syscall_result(-EOVERFLOW);
    }
    counter->value++;
    if (has_task) {
        EMIT_NOTE("post %s, making %u", address_text(semaphore), counter->value);
        lock_wake_one(lock_of(semaphore, semaphore_kind));
        preempt();
    }
    return 0;
}

INTERPOSER int sem_getvalue(sem_t *restrict semaphore, int *restrict value)
{
    const bool has_task = THREAD_ENTER();
    preempt();
    *value = (int)((const struct counter *)semaphore)->value;
    if (has_task) {
        preempt_note(semaphore, true, (uint64_t)*value);
    }
    return 0;
}

INTERPOSER int pthread_barrier_init(pthread_barrier_t *restrict barrier,
                                    const pthread_barrierattr_t *restrict attributes,
                                    unsigned count)
{
    (void)attributes;
    if (THREAD_ENTER()) {
        lock_forget(barrier);
    }
    ((struct counter *)barrier)->value = count;
    return count == 0 ? EINVAL : 0;
}

INTERPOSER int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    if (THREAD_ENTER()) {
        lock_destroy(barrier, barrier_kind);
    }
    ((struct counter *)barrier)->value = 0;
    return 0;
}

INTERPOSER int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    preempt();
    struct lock *lock = lock_of(barrier, barrier_kind);
    const unsigned count = ((const struct counter *)barrier)->value;
    if (count == 0) {
        THREAD_MISUSE(barrier, "used %s, which is not initialised", lock_text(lock));
        return EINVAL;
    }
    if (lock->waiters.count + 1 < count) {
        lock_wait(lock, BT_FOREVER);
        return 0;
    }
    EMIT_NOTE("open %s", lock_text(lock));
    task_wake_all(&lock->waiters);
    preempt();
    return PTHREAD_BARRIER_SERIAL_THREAD;
}
