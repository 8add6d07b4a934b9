/* Calls that take a pthread_t but that glibc must not see, since ours are not its own. Those that
 * only tune a real thread succeed and do nothing. The rest are refused. */

#include "engine/core/run.h"
#include "engine/platform/region.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define IGNORED(function, ...)                                                                     \
    INTERPOSER int function(pthread_t handle, __VA_ARGS__)                                         \
    {                                                                                              \
        return 0;                                                                                  \
    }

IGNORED(pthread_setname_np, const char *name)
IGNORED(pthread_setaffinity_np, size_t size, const cpu_set_t *processors)
IGNORED(pthread_setschedparam, int policy, const struct sched_param *settings)
IGNORED(pthread_setschedprio, int priority)

INTERPOSER int pthread_getname_np(pthread_t handle, char *name, size_t size)
{
    snprintf(name, size, "thread");
    return 0;
}

INTERPOSER int pthread_getaffinity_np(pthread_t handle, size_t size, cpu_set_t *processors)
{
    return sched_getaffinity(0, size, processors);
}

INTERPOSER int pthread_getschedparam(pthread_t handle, int *restrict policy,
                                     struct sched_param *restrict settings)
{
    *policy = SCHED_OTHER;
    *settings = (struct sched_param){0};
    return 0;
}

#define REFUSED(function, advice, ...)                                                             \
    INTERPOSER int function(__VA_ARGS__)                                                           \
    {                                                                                              \
        run_error_at(SITE_OF_CALLER, "%s called " #function ", which is not simulated; " advice,   \
                     run_actor_name());                                                            \
    }

REFUSED(pthread_cancel, "have the thread check a flag", pthread_t handle)
REFUSED(pthread_kill, "signals are not delivered, so use a condition variable", pthread_t handle,
        int number)
REFUSED(pthread_sigqueue, "signals are not delivered, so use a condition variable",
        pthread_t handle, int number, const union sigval value)
REFUSED(pthread_getattr_np, "every stack has the size that --limit stack_bytes=N sets",
        pthread_t handle, pthread_attr_t *attributes)
REFUSED(pthread_getcpuclockid, "use CLOCK_MONOTONIC", pthread_t handle, clockid_t *clock)

/* NOLINTEND(misc-unused-parameters) */
