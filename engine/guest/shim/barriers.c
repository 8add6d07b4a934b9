/* Barriers, which are the engine's own (protocol/gate.h). */
#include "engine/guest/interpose.h"
#include "engine/guest/shim/locks.h"
#include "engine/guest/shim/shim.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <pthread.h>

/* libc judges the arguments. */
static int initialise(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                      unsigned count)
{
    const int result = REAL(pthread_barrier_init)(barrier, attributes, count);
    if (result == 0) {
        *(struct gate_barrier *)barrier = (struct gate_barrier){count, ~count};
    }
    return result;
}

static int destroy(struct gate_barrier *barrier)
{
    *barrier = (struct gate_barrier){0};
    return 0;
}

static int await_others(bt_site site, const struct gate_barrier *barrier)
{
    int result = 0;
    while ((result = gate_barrier_wait(site, barrier, result == EINTR)) == EINTR ||
           result == EAGAIN) {
        if (result == EAGAIN) {
            shim_end_boot(false);
        }
    }
    return result;
}

EXPORTED int pthread_barrier_init(pthread_barrier_t *restrict barrier,
                                  const pthread_barrierattr_t *restrict attributes, unsigned count)
{
    return AROUND(barrier, LOCK_BARRIER, LOCK_INITIALISE, initialise(barrier, attributes, count));
}

EXPORTED int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    return AROUND(barrier, LOCK_BARRIER, LOCK_DESTROY, destroy((struct gate_barrier *)barrier));
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    return AROUND(barrier, LOCK_BARRIER, LOCK_ACQUIRE,
                  await_others(site, (const struct gate_barrier *)barrier));
}
