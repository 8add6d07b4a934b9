/* Read-write locks, and the spin locks and stream locks that are their simplest cases. As in glibc,
 * a reader does not wait for writers that are only waiting. */
#include "engine/threads/mutex.h"
#include "engine/threads/preempt.h"

#include <errno.h>
#include <stdio.h>

static const char rwlock[] = "rwlock", spinlock[] = "spin lock", stream_lock[] = "stream";

static int acquire(const volatile void *address, const char *kind, bool is_shared, bt_time deadline)
{
    preempt();
    struct lock *lock = lock_of((const void *)address, kind);
    const bool is_own = lock->owner == thread_current();
    if (is_own && kind == rwlock && deadline != MUTEX_TRY) {
        return EDEADLK;
    }
    while (is_shared ? lock->owner != NULL : lock->holds > 0 && !(is_own && kind == stream_lock)) {
        if (deadline == MUTEX_TRY) {
            preempt_note(lock->address, true, 0);
            return EBUSY;
        }
        if (deadline < 0 || !lock_wait(lock, deadline)) {
            return deadline < 0 ? EINVAL : ETIMEDOUT;
        }
    }
    lock_take(lock, is_shared);
    return 0;
}

static int release(const volatile void *address, const char *kind)
{
    preempt();
    struct lock *lock = lock_of((const void *)address, kind);
    if (!lock_is_held_by(lock, thread_current())) {
        THREAD_MISUSE("unlocked %s, which it does not hold", lock_text(lock));
    }
    lock_give_up(lock, thread_current());
    if (lock->holds == 0) {
        task_wake_all(&lock->waiters);
    }
    preempt();
    return 0;
}

#define ACQUIRE(...) (THREAD_ENTER() ? acquire(__VA_ARGS__) : 0)

STAND_IN int pthread_rwlock_init(pthread_rwlock_t *restrict lock,
                                 const pthread_rwlockattr_t *restrict attributes)
{
    (void)attributes;
    if (THREAD_ENTER()) {
        lock_forget(lock);
    }
    return 0;
}

STAND_IN int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    if (THREAD_ENTER()) {
        lock_destroy(lock, rwlock);
    }
    return 0;
}

#define WAYS_TO_ACQUIRE(way, is_shared)                                                            \
    STAND_IN int pthread_rwlock_##way(pthread_rwlock_t *lock)                                      \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, BT_FOREVER);                                       \
    }                                                                                              \
    STAND_IN int pthread_rwlock_try##way(pthread_rwlock_t *lock)                                   \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, MUTEX_TRY);                                        \
    }                                                                                              \
    STAND_IN int pthread_rwlock_timed##way(pthread_rwlock_t *restrict lock,                        \
                                           const struct timespec *restrict time)                   \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, lock_deadline(CLOCK_REALTIME, time));              \
    }                                                                                              \
    STAND_IN int pthread_rwlock_clock##way(pthread_rwlock_t *restrict lock, clockid_t clock,       \
                                           const struct timespec *restrict time)                   \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, lock_deadline(clock, time));                       \
    }

WAYS_TO_ACQUIRE(rdlock, true)
WAYS_TO_ACQUIRE(wrlock, false)

STAND_IN int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    return THREAD_ENTER() ? release(lock, rwlock) : 0;
}

STAND_IN int pthread_spin_init(pthread_spinlock_t *lock, int sharing)
{
    (void)sharing;
    if (THREAD_ENTER()) {
        lock_forget((const void *)lock);
    }
    return 0;
}

STAND_IN int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    if (THREAD_ENTER()) {
        lock_destroy((const void *)lock, spinlock);
    }
    return 0;
}

STAND_IN int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return ACQUIRE(lock, spinlock, false, BT_FOREVER);
}

STAND_IN int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    return ACQUIRE(lock, spinlock, false, MUTEX_TRY);
}

STAND_IN int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    return THREAD_ENTER() ? release(lock, spinlock) : 0;
}

STAND_IN void flockfile(FILE *stream)
{
    (void)ACQUIRE(stream, stream_lock, false, BT_FOREVER);
}

STAND_IN int ftrylockfile(FILE *stream)
{
    return ACQUIRE(stream, stream_lock, false, MUTEX_TRY);
}

STAND_IN void funlockfile(FILE *stream)
{
    if (THREAD_ENTER()) {
        release(stream, stream_lock);
    }
}
