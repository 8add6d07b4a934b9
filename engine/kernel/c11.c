/* <threads.h>. In glibc its types have the layouts of pthreads' own. */
#include "engine/kernel/lifetime.h"
#include "engine/kernel/mutex.h"

#include <errno.h>
#include <threads.h>

static int result_of(int error)
{
    return error == 0           ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

INTERPOSER int thrd_create(thrd_t *handle, thrd_start_t function, void *argument)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return result_of(
        thread_create(handle, (struct thread){.start_c11 = function, .argument = argument}));
}

INTERPOSER int thrd_join(thrd_t handle, int *result)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    void *wide = NULL;
    const int error = thread_join(handle, &wide, BT_FOREVER);
    if (result != NULL) {
        *result = (int)(intptr_t)wide;
    }
    return result_of(error);
}

INTERPOSER int thrd_detach(thrd_t handle)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return result_of(thread_detach(handle));
}

INTERPOSER void thrd_exit(int result)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    thread_exit((void *)(intptr_t)result);
}

INTERPOSER thrd_t thrd_current(void)
{
    return pthread_self();
}

INTERPOSER void call_once(once_flag *flag, void (*function)(void))
{
    (void)THREAD_ENTER();
    once_run((int *)flag, function);
}

INTERPOSER int mtx_init(mtx_t *mutex, int type)
{
    (void)THREAD_ENTER();
    return mutex_init((pthread_mutex_t *)mutex,
                      (type & mtx_recursive) != 0 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL);
}

INTERPOSER void mtx_destroy(mtx_t *mutex)
{
    (void)THREAD_ENTER();
    mutex_destroy((pthread_mutex_t *)mutex);
}

#define ON_MUTEX(function, ...)                                                                    \
    result_of(THREAD_ENTER() ? function((pthread_mutex_t *)__VA_ARGS__) : 0)

INTERPOSER int mtx_lock(mtx_t *mutex)
{
    return ON_MUTEX(mutex_lock, mutex, BT_FOREVER);
}

INTERPOSER int mtx_trylock(mtx_t *mutex)
{
    return ON_MUTEX(mutex_lock, mutex, MUTEX_TRY);
}

INTERPOSER int mtx_timedlock(mtx_t *restrict mutex, const struct timespec *restrict time)
{
    return ON_MUTEX(mutex_lock, mutex, lock_deadline(CLOCK_REALTIME, time));
}

INTERPOSER int mtx_unlock(mtx_t *mutex)
{
    return ON_MUTEX(mutex_unlock, mutex);
}

INTERPOSER int cnd_init(cnd_t *condition)
{
    (void)THREAD_ENTER();
    return condition_init((pthread_cond_t *)condition, CLOCK_REALTIME);
}

INTERPOSER void cnd_destroy(cnd_t *condition)
{
    (void)THREAD_ENTER();
    condition_destroy((pthread_cond_t *)condition);
}

INTERPOSER int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return result_of(
        condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, BT_FOREVER));
}

INTERPOSER int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                             const struct timespec *restrict time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return result_of(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                    lock_deadline(CLOCK_REALTIME, time)));
}

INTERPOSER int cnd_signal(cnd_t *condition)
{
    return THREAD_ENTER() ? condition_signal((pthread_cond_t *)condition, false) : thrd_success;
}

INTERPOSER int cnd_broadcast(cnd_t *condition)
{
    return THREAD_ENTER() ? condition_signal((pthread_cond_t *)condition, true) : thrd_success;
}

INTERPOSER int tss_create(tss_t *key, tss_dtor_t destructor)
{
    return result_of(pthread_key_create(key, destructor));
}

INTERPOSER void tss_delete(tss_t key)
{
    pthread_key_delete(key);
}

INTERPOSER void *tss_get(tss_t key)
{
    return pthread_getspecific(key);
}

INTERPOSER int tss_set(tss_t key, void *value)
{
    return result_of(pthread_setspecific(key, value));
}
