#include "engine/kernel/mutex.h"

#include "engine/kernel/preempt.h"

#include <errno.h>
#include <string.h>

/* In the field where glibc's static initialisers put the type. */
enum {
    KIND_TYPE_MASK = 3,
    KIND_ROBUST = 16,
    KIND_DESTROYED = -1,
};

enum once_state {
    ONCE_FRESH,
    ONCE_RUNNING,
    ONCE_DONE
};

static const char robust_kind[] = "robust mutex";

static struct lock *checked(const pthread_mutex_t *mutex)
{
    const int kind = mutex->__data.__kind;
    struct lock *lock =
        lock_of(mutex, (kind & ~KIND_TYPE_MASK) == KIND_ROBUST ? robust_kind : "mutex");
    if ((kind & ~(KIND_TYPE_MASK | KIND_ROBUST)) != 0) {
        THREAD_MISUSE(mutex, "used %s, which %s", lock_text(lock),
                      kind == KIND_DESTROYED ? "was destroyed" : "was never initialised");
    }
    return lock;
}

static int type_of(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind & KIND_TYPE_MASK;
}

int mutex_init(pthread_mutex_t *mutex, int type)
{
    if (run.phase >= PHASE_ATOMIC) {
        lock_forget(mutex);
    }
    memset(mutex, 0, sizeof(pthread_mutex_t));
    mutex->__data.__kind = type;
    return 0;
}

int mutex_destroy(pthread_mutex_t *mutex)
{
    if (run.phase >= PHASE_ATOMIC) {
        preempt();
        if (lock_destroy(mutex, checked(mutex)->kind) != 0) {
            return EBUSY;
        }
    }
    mutex->__data.__kind = KIND_DESTROYED;
    return 0;
}

int mutex_acquire(pthread_mutex_t *mutex, bt_time deadline)
{
    struct lock *lock = checked(mutex);
    const bool is_own = lock->owner == thread_current();
    if (is_own && type_of(mutex) == PTHREAD_MUTEX_ERRORCHECK && deadline != MUTEX_TRY) {
        return EDEADLK;
    }
    while (lock->holds > 0 && !(is_own && type_of(mutex) == PTHREAD_MUTEX_RECURSIVE)) {
        if (deadline == MUTEX_TRY) {
            preempt_note(mutex, true, 0);
            return EBUSY;
        }
        if (deadline < 0) {
            return EINVAL;
        }
        const bool was_woken = lock_wait(lock, deadline);
        lock = checked(mutex);
        if (!was_woken && lock->holds > 0) {
            return ETIMEDOUT;
        }
    }
    lock_take(lock, false);
    const bool owner_died = lock->owner_died;
    lock->owner_died = false;
    return owner_died ? EOWNERDEAD : 0;
}

int mutex_release(pthread_mutex_t *mutex)
{
    struct lock *lock = checked(mutex);
    if (lock->owner != thread_current()) {
        const int type = type_of(mutex);
        if (type == PTHREAD_MUTEX_ERRORCHECK || type == PTHREAD_MUTEX_RECURSIVE ||
            lock->kind == robust_kind) {
            return EPERM;
        }
        THREAD_MISUSE(mutex, "unlocked %s, which %s holds", lock_text(lock),
                      lock->owner == NULL ? "nobody" : thread_name(lock->owner));
        if (lock->owner == NULL) {
            return 0;
        }
    }
    lock_give_up(lock, lock->owner);
    if (lock->holds == 0) {
        lock_wake_one(lock);
    }
    return 0;
}

int mutex_lock(pthread_mutex_t *mutex, bt_time deadline)
{
    preempt();
    return mutex_acquire(mutex, deadline);
}

int mutex_unlock(pthread_mutex_t *mutex)
{
    preempt();
    const int result = mutex_release(mutex);
    preempt();
    return result;
}

void mutex_abandon(struct thread *thread, bool was_killed)
{
    for (size_t left = thread->held.count; left > 0; left--) {
        struct lock *lock = thread->held.items[left - 1];
        if (was_killed || lock->kind == robust_kind) {
            lock->owner_died = lock->kind == robust_kind;
            lock_give_up(lock, thread);
            task_wake_all(&lock->waiters);
        }
    }
}

static void end_once(struct lock **lock)
{
    if (*lock != NULL) {
        lock_give_up(*lock, thread_current());
        task_wake_all(&(*lock)->waiters);
    }
}

int once_run(int *control, void (*function)(void))
{
    const bool has_task = run.phase >= PHASE_ATOMIC;
    if (*control == ONCE_DONE) {
        return 0;
    }
    /* A C++ function may leave by an exception, and the next caller then has its turn. */
    __attribute__((cleanup(end_once))) struct lock *lock =
        has_task ? lock_of(control, "once control") : NULL;
    if (has_task) {
        preempt();
        while (lock->holds > 0) {
            lock_wait(lock, BT_FOREVER);
        }
        lock_take(lock, false);
    }
    if (*control != ONCE_DONE) {
        const bt_site site = run.site;
        *control = ONCE_RUNNING;
        function();
        *control = ONCE_DONE;
        run.site = site;
    }
    return 0;
}

INTERPOSER int pthread_once(pthread_once_t *control, void (*function)(void))
{
    (void)THREAD_ENTER();
    return once_run(control, function);
}

INTERPOSER int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    int type = PTHREAD_MUTEX_DEFAULT;
    int robustness = PTHREAD_MUTEX_STALLED;
    if (attributes != NULL) {
        pthread_mutexattr_gettype(attributes, &type);
        pthread_mutexattr_getrobust(attributes, &robustness);
    }
    (void)THREAD_ENTER();
    return mutex_init(mutex, type | (robustness == PTHREAD_MUTEX_ROBUST ? KIND_ROBUST : 0));
}

INTERPOSER int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    (void)THREAD_ENTER();
    return mutex_destroy(mutex);
}

INTERPOSER int pthread_mutex_consistent(pthread_mutex_t *mutex)
{
    return (mutex->__data.__kind & KIND_ROBUST) != 0 ? 0 : EINVAL;
}

INTERPOSER int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return THREAD_ENTER() ? mutex_lock(mutex, BT_FOREVER) : 0;
}

INTERPOSER int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return THREAD_ENTER() ? mutex_lock(mutex, MUTEX_TRY) : 0;
}

INTERPOSER int pthread_mutex_timedlock(pthread_mutex_t *restrict mutex,
                                       const struct timespec *restrict time)
{
    return THREAD_ENTER() ? mutex_lock(mutex, lock_deadline(CLOCK_REALTIME, time)) : 0;
}

INTERPOSER int pthread_mutex_clocklock(pthread_mutex_t *restrict mutex, clockid_t clock,
                                       const struct timespec *restrict time)
{
    return THREAD_ENTER() ? mutex_lock(mutex, lock_deadline(clock, time)) : 0;
}

INTERPOSER int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return THREAD_ENTER() ? mutex_unlock(mutex) : 0;
}
