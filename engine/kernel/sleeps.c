/* libc's ways to wait for nothing but time. No signal ever interrupts one. */
#include "engine/core/task.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

enum {
    KERNEL_MASK_BYTES = 8
};

/* NULL is for ever. */
static long sleep_for(const struct timespec *time)
{
    const bt_time duration = time == NULL ? BT_FOREVER : clocks_duration_of(time);
    if (duration < 0) {
        return -EINVAL;
    }
    if (run.phase < PHASE_TASK) {
        run_refuse("a function that sleeps");
    }
    bt_sleep_at(run.site, preempt_stretch(duration));
    return 0;
}

static struct timespec timespec_of(long count, long per_second)
{
    return (struct timespec){count / per_second, count % per_second * (BT_SECONDS(1) / per_second)};
}

long sleeps_nanosleep(const long *arguments)
{
    return arguments[0] == 0 ? -EFAULT : sleep_for((const struct timespec *)arguments[0]);
}

long sleeps_clock_nanosleep(const long *arguments)
{
    const clockid_t clock = (clockid_t)arguments[0];
    const bt_site site = run.site;
    bt_time now = 0;
    if (!clocks_read(clock, &now) || clock == CLOCK_THREAD_CPUTIME_ID) {
        return -EINVAL;
    }
    if ((arguments[1] & TIMER_ABSTIME) == 0 || arguments[2] == 0) {
        return sleeps_nanosleep(arguments + 2);
    }
    const bt_time deadline = clocks_duration_of((const struct timespec *)arguments[2]);
    if (deadline < 0) {
        return -EINVAL;
    }
    if (run.phase < PHASE_TASK) {
        run_refuse("a function that sleeps");
    }
    run.site = site;
    if (deadline <= now) {
        bt_yield_at(site);
    } else {
        const bt_time end =
            deadline == BT_FOREVER ? BT_FOREVER : clock_after(preempt_stretch(deadline - now));
        task_wait(&(struct wait){"sleeps", "", "", NULL, end,
                                 clocks_is_wall_clock(clock) ? WAIT_BY_WALL_CLOCK : 0});
    }
    return 0;
}

long sleeps_ppoll(const long *arguments)
{
    struct pollfd *descriptors = (struct pollfd *)arguments[0];
    for (long at = 0; at < arguments[1]; at++) {
        if (descriptors[at].fd >= 0) {
            syscall_refuse();
        }
        descriptors[at].revents = 0;
    }
    return sleep_for((const struct timespec *)arguments[2]);
}

long sleeps_pselect(const long *arguments)
{
    for (const long *set = arguments + 1; set <= arguments + 3; set++) {
        for (int at = 0; *set != 0 && at < (int)arguments[0] && at < FD_SETSIZE; at++) {
            if (FD_ISSET(at, (const fd_set *)*set)) {
                syscall_refuse();
            }
        }
    }
    return sleep_for((const struct timespec *)arguments[4]);
}

long sleeps_yield(const long *arguments)
{
    (void)arguments;
    bt_yield_at(run.site);
    return 0;
}

INTERPOSER int nanosleep(const struct timespec *duration, struct timespec *left)
{
    return (int)CALL(SYS_nanosleep, (long)duration, (long)left);
}

INTERPOSER int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                               struct timespec *left)
{
    const int error_before = errno;
    const int error = CALL(SYS_clock_nanosleep, clock, flags, (long)time, (long)left) ? errno : 0;
    errno = error_before;
    return error;
}

INTERPOSER unsigned sleep(unsigned seconds)
{
    struct timespec time = {seconds, 0};
    return CALL(SYS_nanosleep, (long)&time, (long)&time) == 0 ? 0 : (unsigned)time.tv_sec;
}

INTERPOSER int usleep(useconds_t microseconds)
{
    const struct timespec time = timespec_of(microseconds, 1000000);
    return (int)CALL(SYS_nanosleep, (long)&time);
}

INTERPOSER int thrd_sleep(const struct timespec *duration, struct timespec *left)
{
    if (CALL(SYS_nanosleep, (long)duration, (long)left) == 0) {
        return 0;
    }
    return errno == EINTR ? -1 : -2;
}

INTERPOSER int poll(struct pollfd *descriptors, nfds_t count, int milliseconds)
{
    struct timespec time = timespec_of(milliseconds, 1000);
    return (int)CALL(SYS_ppoll, (long)descriptors, (long)count, milliseconds < 0 ? 0 : (long)&time);
}

/* The kernel writes the time that is left, which these two promise not to. */
INTERPOSER int ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                     const sigset_t *mask)
{
    struct timespec time = timeout == NULL ? (struct timespec){0} : *timeout;
    return (int)CALL(SYS_ppoll, (long)descriptors, (long)count, timeout == NULL ? 0 : (long)&time,
                     (long)mask, KERNEL_MASK_BYTES);
}

INTERPOSER int pselect(int count, fd_set *restrict reads, fd_set *restrict writes,
                       fd_set *restrict errors, const struct timespec *restrict timeout,
                       const sigset_t *restrict mask)
{
    struct timespec time = timeout == NULL ? (struct timespec){0} : *timeout;
    const long sized_mask[] = {(long)mask, KERNEL_MASK_BYTES};
    return (int)CALL(SYS_pselect6, count, (long)reads, (long)writes, (long)errors,
                     timeout == NULL ? 0 : (long)&time, (long)sized_mask);
}

INTERPOSER int select(int count, fd_set *restrict reads, fd_set *restrict writes,
                      fd_set *restrict errors, struct timeval *restrict timeout)
{
    struct timespec time = {0};
    if (timeout != NULL) {
        time = timespec_of(timeout->tv_usec, 1000000);
        time.tv_sec += timeout->tv_sec;
    }
    const long ready = CALL(SYS_pselect6, count, (long)reads, (long)writes, (long)errors,
                            timeout == NULL ? 0 : (long)&time);
    if (timeout != NULL && ready >= 0) {
        *timeout = ready == 0 ? (struct timeval){0}
                              : (struct timeval){time.tv_sec, time.tv_nsec / BT_US(1)};
    }
    return (int)ready;
}

INTERPOSER int sched_yield(void)
{
    return (int)CALL(SYS_sched_yield, 0);
}

INTERPOSER void thrd_yield(void)
{
    CALL(SYS_sched_yield, 0);
}
