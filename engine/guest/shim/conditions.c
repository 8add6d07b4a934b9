/* Condition variables, which are the engine's own (protocol/gate.h). The mutex is libc's. */
#include "engine/guest/interpose.h"
#include "engine/guest/shim/locks.h"
#include "engine/guest/shim/shim.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>
#include <time.h>

/* Laid over a pthread_cond_t or a cnd_t. */
struct __attribute__((may_alias)) condition {
    clockid_t clock;
};

static int set_clock(bt_site site, void *condition, enum lock_action action, clockid_t clock)
{
    locks_begin(site, condition, LOCK_CONDITION, action, LOCK_WAITS);
    ((struct condition *)condition)->clock = clock;
    gate_lock_end(site, condition, LOCK_CONDITION, action, 0, 0);
    return 0;
}

static int wait_on(bt_site site, void *condition, void *mutex, clockid_t clock,
                   const struct timespec *time)
{
    if (time != NULL && (time->tv_nsec < 0 || time->tv_nsec >= BT_SECONDS(1) ||
                         (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC &&
                          clock != GATE_CLOCK_OF_DESTROYED))) {
        return EINVAL;
    }
    pthread_testcancel();
    if (!locks_begin(site, condition, LOCK_CONDITION, LOCK_INSPECT,
                     time == NULL ? LOCK_WAITS : LOCK_WAITS_A_WHILE)) {
        return gate_condition_wait(site, condition, clock, time);
    }
    gate_condition_release(site, mutex, locks_read_mutex(mutex));
    const int refusal = REAL(pthread_mutex_unlock)(mutex);
    gate_lock_end(site, condition, LOCK_CONDITION, LOCK_INSPECT, 0, 0);
    if (refusal != 0) {
        return refusal;
    }
    int reason = 0;
    while ((reason = gate_condition_wait(site, condition, clock, time)) == EAGAIN) {
        shim_end_boot(false);
    }
    gate_condition_retake(site, mutex, locks_read_mutex(mutex));
    const int result = REAL(pthread_mutex_lock)(mutex);
    locks_end(site, mutex, LOCK_MUTEX, LOCK_ACQUIRE, result);
    if (reason == ECANCELED) {
        pthread_testcancel();
    }
    return result == 0 && reason == ETIMEDOUT ? ETIMEDOUT : result;
}

EXPORTED int pthread_cond_init(pthread_cond_t *restrict condition,
                               const pthread_condattr_t *restrict attributes)
{
    clockid_t clock = CLOCK_REALTIME;
    if (attributes != NULL) {
        pthread_condattr_getclock(attributes, &clock);
    }
    return set_clock(SITE_OF_CALLERS, condition, LOCK_INITIALISE, clock);
}

EXPORTED int pthread_cond_destroy(pthread_cond_t *condition)
{
    return set_clock(SITE_OF_CALLERS, condition, LOCK_DESTROY, GATE_CLOCK_OF_DESTROYED);
}

EXPORTED int pthread_cond_wait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex)
{
    return wait_on(SITE_OF_CALLERS, condition, mutex, CLOCK_REALTIME, NULL);
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *restrict condition,
                                    pthread_mutex_t *restrict mutex,
                                    const struct timespec *restrict time)
{
    return wait_on(SITE_OF_CALLERS, condition, mutex, ((const struct condition *)condition)->clock,
                   time);
}

EXPORTED int pthread_cond_clockwait(pthread_cond_t *restrict condition,
                                    pthread_mutex_t *restrict mutex, clockid_t clock,
                                    const struct timespec *restrict time)
{
    return wait_on(SITE_OF_CALLERS, condition, mutex, clock, time);
}

EXPORTED int pthread_cond_signal(pthread_cond_t *condition)
{
    gate_condition_signal(SITE_OF_CALLERS, condition, false);
    return 0;
}

EXPORTED int pthread_cond_broadcast(pthread_cond_t *condition)
{
    gate_condition_signal(SITE_OF_CALLERS, condition, true);
    return 0;
}

EXPORTED int cnd_init(cnd_t *condition)
{
    return set_clock(SITE_OF_CALLERS, condition, LOCK_INITIALISE, CLOCK_REALTIME);
}

EXPORTED void cnd_destroy(cnd_t *condition)
{
    set_clock(SITE_OF_CALLERS, condition, LOCK_DESTROY, GATE_CLOCK_OF_DESTROYED);
}

EXPORTED int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return shim_c11_result(wait_on(SITE_OF_CALLERS, condition, mutex, CLOCK_REALTIME, NULL));
}

EXPORTED int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                           const struct timespec *restrict time)
{
    return shim_c11_result(wait_on(SITE_OF_CALLERS, condition, mutex, CLOCK_REALTIME, time));
}

EXPORTED int cnd_signal(cnd_t *condition)
{
    gate_condition_signal(SITE_OF_CALLERS, condition, false);
    return thrd_success;
}

EXPORTED int cnd_broadcast(cnd_t *condition)
{
    gate_condition_signal(SITE_OF_CALLERS, condition, true);
    return thrd_success;
}
