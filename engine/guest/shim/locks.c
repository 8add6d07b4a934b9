/* Locks and semaphores. In glibc the types of <threads.h> have the layouts of pthreads'. */
#include "engine/guest/shim/locks.h"

#include "engine/guest/interpose.h"
#include "engine/guest/shim/shim.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

/* In the field where glibc's static initialisers put a mutex's type. */
enum {
    KIND_TYPE_MASK = 3,
    KIND_ROBUST = 16,
    KIND_PRIORITY = 32 | 64,
    KIND_KNOWN = 0x3ff,
    KIND_DESTROYED = -1
};

struct mutex_state locks_read_mutex(const void *object)
{
    const pthread_mutex_t *mutex = object;
    const int kind = mutex->__data.__kind;
    return (struct mutex_state){.is_valid = (kind & ~KIND_KNOWN) == 0,
                                .is_destroyed = kind == KIND_DESTROYED,
                                .is_held = mutex->__data.__lock != 0,
                                .is_robust = (kind & (KIND_ROBUST | ~KIND_KNOWN)) == KIND_ROBUST,
                                .checks_owner =
                                    (kind & KIND_TYPE_MASK) % PTHREAD_MUTEX_ADAPTIVE_NP != 0 ||
                                    (kind & (KIND_ROBUST | KIND_PRIORITY)) != 0};
}

void locks_end(bt_site site, void *object, enum lock_kind kind, enum lock_action action, int result)
{
    const bool has_mutex = kind == LOCK_MUTEX && action == LOCK_ACQUIRE && result == 0;
    gate_lock_end(site, object, kind, action, result,
                  has_mutex ? (int)((const pthread_mutex_t *)object)->__data.__count : 0);
}

/* Each expects a first parameter named `lock`. */
#define WRAP_WITH(patience, name, kind, action, parameters, ...)                                   \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        return AROUND_WITH(patience, lock, kind, action, REAL(name)(__VA_ARGS__));                 \
    }
#define WRAP(...) WRAP_WITH(LOCK_WAITS, __VA_ARGS__)

#define WAYS_TO_ACQUIRE(prefix, way, type, kind, action)                                           \
    WRAP(prefix##way, kind, action, (type * lock), lock)                                           \
    WRAP_WITH(LOCK_GIVES_UP, prefix##try##way, kind, action, (type * lock), lock)                  \
    WRAP_WITH(LOCK_WAITS_A_WHILE, prefix##timed##way, kind, action,                                \
              (type *restrict lock, const struct timespec *restrict time), lock, time)             \
    WRAP_WITH(LOCK_WAITS_A_WHILE, prefix##clock##way, kind, action,                                \
              (type *restrict lock, clockid_t clock, const struct timespec *restrict time), lock,  \
              clock, time)

WRAP(pthread_mutex_init, LOCK_MUTEX, LOCK_INITIALISE,
     (pthread_mutex_t * lock, const pthread_mutexattr_t *attributes), lock, attributes)
WRAP(pthread_mutex_destroy, LOCK_MUTEX, LOCK_DESTROY, (pthread_mutex_t * lock), lock)
WAYS_TO_ACQUIRE(pthread_mutex_, lock, pthread_mutex_t, LOCK_MUTEX, LOCK_ACQUIRE)
WRAP(pthread_mutex_unlock, LOCK_MUTEX, LOCK_RELEASE, (pthread_mutex_t * lock), lock)

WRAP(pthread_rwlock_init, LOCK_RWLOCK, LOCK_INITIALISE,
     (pthread_rwlock_t *restrict lock, const pthread_rwlockattr_t *restrict attributes), lock,
     attributes)
WRAP(pthread_rwlock_destroy, LOCK_RWLOCK, LOCK_DESTROY, (pthread_rwlock_t * lock), lock)
WAYS_TO_ACQUIRE(pthread_rwlock_, rdlock, pthread_rwlock_t, LOCK_RWLOCK, LOCK_SHARE)
WAYS_TO_ACQUIRE(pthread_rwlock_, wrlock, pthread_rwlock_t, LOCK_RWLOCK, LOCK_ACQUIRE)
WRAP(pthread_rwlock_unlock, LOCK_RWLOCK, LOCK_RELEASE, (pthread_rwlock_t * lock), lock)

WRAP(pthread_spin_init, LOCK_SPIN, LOCK_INITIALISE, (pthread_spinlock_t * lock, int sharing), lock,
     sharing)
WRAP(pthread_spin_destroy, LOCK_SPIN, LOCK_DESTROY, (pthread_spinlock_t * lock), lock)
WRAP_WITH(LOCK_GIVES_UP, pthread_spin_trylock, LOCK_SPIN, LOCK_ACQUIRE, (pthread_spinlock_t * lock),
          lock)
WRAP(pthread_spin_unlock, LOCK_SPIN, LOCK_RELEASE, (pthread_spinlock_t * lock), lock)

static int await_spin_lock(bt_site site, pthread_spinlock_t *lock)
{
    while (REAL(pthread_spin_trylock)(lock) != 0) {
        gate_lock_wait(site, (void *)lock, LOCK_SPIN);
    }
    return 0;
}

EXPORTED int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return AROUND(lock, LOCK_SPIN, LOCK_ACQUIRE, await_spin_lock(site, lock));
}

EXPORTED int mtx_init(mtx_t *lock, int type)
{
    return AROUND(lock, LOCK_MUTEX, LOCK_INITIALISE, REAL(mtx_init)(lock, type));
}

#define AS_MUTEX(patience, name, action, ...)                                                      \
    shim_c11_result(AROUND_WITH(patience, lock, LOCK_MUTEX, action,                                \
                                REAL(name)((pthread_mutex_t *)__VA_ARGS__)))

EXPORTED void mtx_destroy(mtx_t *lock)
{
    AS_MUTEX(LOCK_WAITS, pthread_mutex_destroy, LOCK_DESTROY, lock);
}

EXPORTED int mtx_lock(mtx_t *lock)
{
    return AS_MUTEX(LOCK_WAITS, pthread_mutex_lock, LOCK_ACQUIRE, lock);
}

EXPORTED int mtx_trylock(mtx_t *lock)
{
    return AS_MUTEX(LOCK_GIVES_UP, pthread_mutex_trylock, LOCK_ACQUIRE, lock);
}

EXPORTED int mtx_timedlock(mtx_t *restrict lock, const struct timespec *restrict time)
{
    return AS_MUTEX(LOCK_WAITS_A_WHILE, pthread_mutex_timedlock, LOCK_ACQUIRE, lock, time);
}

EXPORTED int mtx_unlock(mtx_t *lock)
{
    return AS_MUTEX(LOCK_WAITS, pthread_mutex_unlock, LOCK_RELEASE, lock);
}

EXPORTED void flockfile(FILE *stream)
{
    AROUND(stream, LOCK_STREAM, LOCK_ACQUIRE, (REAL(flockfile)(stream), 0));
}

EXPORTED int ftrylockfile(FILE *stream)
{
    return AROUND_WITH(LOCK_GIVES_UP, stream, LOCK_STREAM, LOCK_ACQUIRE,
                       REAL(ftrylockfile)(stream) == 0 ? 0 : EBUSY);
}

EXPORTED void funlockfile(FILE *stream)
{
    AROUND(stream, LOCK_STREAM, LOCK_RELEASE, (REAL(funlockfile)(stream), 0));
}

/* Once it has been posted or destroyed, a semaphore may be gone. Nothing else has run since,
 * though. */
#define SEMAPHORE(patience, name, action, parameters, ...)                                         \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        const bt_site site = SITE_OF_CALLERS;                                                      \
        locks_begin(site, lock, LOCK_SEMAPHORE, action, patience);                                 \
        const int result = REAL(name)(__VA_ARGS__);                                                \
        int count = 0;                                                                             \
        REAL(sem_getvalue)(lock, &count);                                                          \
        gate_lock_end(site, lock, LOCK_SEMAPHORE, action, result == 0 ? 0 : errno, count);         \
        return result;                                                                             \
    }

SEMAPHORE(LOCK_WAITS, sem_init, LOCK_INITIALISE, (sem_t * lock, int sharing, unsigned value), lock,
          sharing, value)
SEMAPHORE(LOCK_WAITS, sem_destroy, LOCK_DESTROY, (sem_t * lock), lock)
SEMAPHORE(LOCK_WAITS, sem_wait, LOCK_ACQUIRE, (sem_t * lock), lock)
SEMAPHORE(LOCK_GIVES_UP, sem_trywait, LOCK_ACQUIRE, (sem_t * lock), lock)
SEMAPHORE(LOCK_WAITS_A_WHILE, sem_timedwait, LOCK_ACQUIRE,
          (sem_t *restrict lock, const struct timespec *restrict time), lock, time)
SEMAPHORE(LOCK_WAITS_A_WHILE, sem_clockwait, LOCK_ACQUIRE,
          (sem_t *restrict lock, clockid_t clock, const struct timespec *restrict time), lock,
          clock, time)
SEMAPHORE(LOCK_WAITS, sem_post, LOCK_RELEASE, (sem_t * lock), lock)
SEMAPHORE(LOCK_WAITS, sem_getvalue, LOCK_INSPECT, (sem_t *restrict lock, int *restrict value), lock,
          value)

static void note_release(bt_site site, void *object, enum lock_kind kind)
{
    locks_begin(site, object, kind, LOCK_RELEASE, LOCK_WAITS);
    gate_lock_end(site, object, kind, LOCK_RELEASE, 0, 0);
}

/* The caller that finds it fresh holds it for as long as the function runs. */
struct once {
    bt_site site;
    pthread_once_t *control;
    void (*function)(void);
    bool has_turn;
};

static __attribute__((tls_model("initial-exec"))) _Thread_local struct once *latest_once;

/* A thread that has waited gets the turn too, if the one that had it is killed. */
static void take_turn(void)
{
    struct once *once = latest_once;
    once->has_turn = true;
    gate_lock_end(once->site, once->control, LOCK_ONCE, LOCK_ACQUIRE, 0, 0);
    once->function();
    /* libc lets the others go before it returns. */
    gate_annotate(ANNOTATION_RELEASE, once->control, 0);
}

static int run_once(bt_site site, pthread_once_t *control, void (*function)(void))
{
    struct once once = {site, control, function, false};
    locks_begin(site, control, LOCK_ONCE, LOCK_ACQUIRE, LOCK_WAITS);
    latest_once = &once;
    const int result = REAL(pthread_once)(control, take_turn);
    latest_once = NULL;
    if (once.has_turn) {
        note_release(site, control, LOCK_ONCE);
    } else {
        gate_lock_end(site, control, LOCK_ONCE, LOCK_ACQUIRE, EALREADY, 0);
    }
    return result;
}

EXPORTED int pthread_once(pthread_once_t *control, void (*function)(void))
{
    return run_once(SITE_OF_CALLERS, control, function);
}

EXPORTED void call_once(once_flag *flag, void (*function)(void))
{
    run_once(SITE_OF_CALLERS, (pthread_once_t *)flag, function);
}

/* What C++ calls around the first use of a function's static variable. Its own library would wait
 * on a bare futex, which names no holder. The ABI gives only the first byte a meaning. */
struct guard {
    bool is_ready, is_held;
};

int guard_acquire(struct guard *guard) __asm__("__cxa_guard_acquire");
void guard_release(struct guard *guard) __asm__("__cxa_guard_release");
void guard_abort(struct guard *guard) __asm__("__cxa_guard_abort");

static int await_guard(bt_site site, struct guard *guard)
{
    while (guard->is_held) {
        gate_lock_wait(site, guard, LOCK_GUARD);
    }
    guard->is_held = !guard->is_ready;
    return guard->is_held ? 0 : EALREADY;
}

EXPORTED int guard_acquire(struct guard *guard)
{
    return !guard->is_ready &&
           AROUND(guard, LOCK_GUARD, LOCK_ACQUIRE, await_guard(site, guard)) == 0;
}

EXPORTED void guard_abort(struct guard *guard)
{
    guard->is_held = false;
    note_release(SITE_OF_CALLERS, guard, LOCK_GUARD);
}

EXPORTED void guard_release(struct guard *guard)
{
    *guard = (struct guard){.is_ready = true};
    note_release(SITE_OF_CALLERS, guard, LOCK_GUARD);
}

void shim_release(void *object, enum lock_kind kind)
{
    /* A mutex that is not held lay in memory that has been put to another use. */
    if (kind == LOCK_MUTEX && locks_read_mutex(object).is_held) {
        REAL(pthread_mutex_unlock)(object);
    } else if (kind == LOCK_RWLOCK) {
        REAL(pthread_rwlock_unlock)(object);
    } else if (kind == LOCK_SPIN) {
        REAL(pthread_spin_unlock)(object);
    } else if (kind == LOCK_STREAM) {
        REAL(funlockfile)(object);
    } else if (kind == LOCK_GUARD) {
        ((struct guard *)object)->is_held = false;
    } else if (kind == LOCK_ONCE) {
        /* The next caller has its turn. */
        *(pthread_once_t *)object = PTHREAD_ONCE_INIT;
        syscall(SYS_futex, object, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
}
