/* Read-write locks, and the spin locks and stream locks that are their simplest cases. As in glibc,
 * a reader does not wait for writers that are only waiting, unless the lock is of the kind for
 * that. */
#include "engine/kernel/mutex.h"
#include "engine/kernel/preempt.h"

#include <errno.h>
#include <stdio.h>

static const char rwlock[] = "rwlock", spinlock[] = "spin lock", stream_lock[] = "stream";

static bool defers_to_a_writer(const struct lock *lock)
{
    const pthread_rwlock_t *object = lock->blocked_on.variable;
    if (object->__data.__flags != PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP ||
        lock->holds == 0) {
        return false;
    }
    LIST_EACH (link, &lock->waiters) {
        if (!task_in_queue(link)->thread->wants_to_share) {
            return true;
        }
    }
    return false;
}

static int acquire(const volatile void *address, const char *kind, bool is_shared, bt_time deadline)
{
    preempt();
    struct lock *lock = lock_of((const void *)address, kind);
    const bool is_own = lock->owner == thread_current();
    if (is_own && kind == rwlock && deadline != MUTEX_TRY) {
        return EDEADLK;
    }
    thread_current()->wants_to_share = is_shared;
    while (is_shared ? lock->owner != NULL || defers_to_a_writer(lock)
                     : lock->holds > 0 && !(is_own && kind == stream_lock)) {
        if (deadline == MUTEX_TRY) {
            preempt_note(lock->blocked_on.variable, true, 0);
            return EBUSY;
        }
        if (deadline < 0) {
            return EINVAL;
        }
        if (!lock_wait(lock, deadline)) {
            /* Readers may have been waiting only for this writer. */
            task_wake_all(&lock->waiters);
            return ETIMEDOUT;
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
        THREAD_MISUSE((const void *)address, "unlocked %s, which it does not hold",
                      lock_text(lock));
        if (lock->owner == NULL) {
            return 0;
        }
    }
    lock_give_up(lock, lock->owner != NULL ? lock->owner : thread_current());
    if (lock->holds == 0) {
        task_wake_all(&lock->waiters);
    }
    preempt();
    return 0;
}

#define ACQUIRE(...) (THREAD_ENTER() ? acquire(__VA_ARGS__) : 0)

INTERPOSER int pthread_rwlock_init(pthread_rwlock_t *restrict lock,
                                   const pthread_rwlockattr_t *restrict attributes)
{
    int preference = PTHREAD_RWLOCK_DEFAULT_NP;
    if (attributes != NULL) {
        pthread_rwlockattr_getkind_np(attributes, &preference);
    }
    if (THREAD_ENTER()) {
        lock_forget(lock);
    }
    *lock = (pthread_rwlock_t){.__data.__flags = (unsigned)preference};
    return 0;
}

INTERPOSER int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    if (THREAD_ENTER()) {
        lock_destroy(lock, rwlock);
    }
    return 0;
}

#define WAYS_TO_ACQUIRE(way, is_shared)                                                            \
    INTERPOSER int pthread_rwlock_##way(pthread_rwlock_t *lock)                                    \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, BT_FOREVER);                                       \
    }                                                                                              \
    INTERPOSER int pthread_rwlock_try##way(pthread_rwlock_t *lock)                                 \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, MUTEX_TRY);                                        \
    }                                                                                              \
    INTERPOSER int pthread_rwlock_timed##way(pthread_rwlock_t *restrict lock,                      \
                                             const struct timespec *restrict time)                 \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, lock_deadline(CLOCK_REALTIME, time));              \
    }                                                                                              \
    INTERPOSER int pthread_rwlock_clock##way(pthread_rwlock_t *restrict lock, clockid_t clock,     \
                                             const struct timespec *restrict time)                 \
    {                                                                                              \
        return ACQUIRE(lock, rwlock, is_shared, lock_deadline(clock, time));                       \
    }

WAYS_TO_ACQUIRE(rdlock, true)
WAYS_TO_ACQUIRE(wrlock, false)

INTERPOSER int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    return THREAD_ENTER() ? release(lock, rwlock) : 0;
}

INTERPOSER int pthread_spin_init(pthread_spinlock_t *lock, int sharing)
{
    (void)sharing;
    if (THREAD_ENTER()) {
        lock_forget((const void *)lock);
    }
    return 0;
}

INTERPOSER int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    if (THREAD_ENTER()) {
        lock_destroy((const void *)lock, spinlock);
    }
    return 0;
}

INTERPOSER int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return ACQUIRE(lock, spinlock, false, BT_FOREVER);
}

INTERPOSER int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    return ACQUIRE(lock, spinlock, false, MUTEX_TRY);
}

INTERPOSER int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    return THREAD_ENTER() ? release(lock, spinlock) : 0;
}

INTERPOSER void flockfile(FILE *stream)
{
    (void)ACQUIRE(stream, stream_lock, false, BT_FOREVER);
}

INTERPOSER int ftrylockfile(FILE *stream)
{
    return ACQUIRE(stream, stream_lock, false, MUTEX_TRY);
}

INTERPOSER void funlockfile(FILE *stream)
{
    if (THREAD_ENTER()) {
        release(stream, stream_lock);
    }
}
