#include "engine/kernel/calls/sleeps.h"

#include "engine/core/run.h"
#include "engine/core/step.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/polling.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>

long sleeps_until(struct deadline deadline)
{
    if (run.phase < PHASE_TASK) {
        run_refuse("a function that sleeps");
    }
    if (deadline.time <= run.now) {
        bt_yield_at(run.site);
        return 0;
    }
    struct wait wait = {"sleeps", "", "", NULL, deadline.time, deadline.flags};
    enum wake wake = WAKE_SIGNALLED;
    while ((wake = thread_wait(&wait)) == WAKE_SIGNALLED) {
        /* A step of the wall clock may have moved it. */
        wait.deadline = task_current()->wait.deadline;
    }
    return wake == WAKE_INTERRUPTED ? -CALL_INTERRUPTED : 0;
}

void sleeps_tell_time_left(bt_time deadline, long left)
{
    *USER_OUT(struct timespec, left) = clocks_timespec_of(MAX(0, deadline - run.now));
}

SYSCALL(clock_nanosleep, "", CALL_QUIET)
{
    const clockid_t clock = (clockid_t)arguments[0];
    USER_IN(struct timespec, arguments[2]);
    if (clock == CLOCK_THREAD_CPUTIME_ID) {
        return -EOPNOTSUPP;
    }
    if ((arguments[1] & TIMER_ABSTIME) != 0) {
        return sleeps_until(clocks_deadline_at(clock, arguments[2]));
    }
    clocks_deadline_at(clock, 0);
    const bt_time deadline = clocks_deadline_after(arguments[2]);
    const long result = sleeps_until((struct deadline){.time = deadline});
    if (result < 0 && arguments[3] != 0) {
        sleeps_tell_time_left(deadline, arguments[3]);
    }
    return result;
}

SYSCALL_AS(nanosleep, "", CALL_QUIET, sys_clock_nanosleep, CLOCK_MONOTONIC, 0, arguments[0],
           arguments[1]);

SYSCALL(sched_yield, "", CALL_QUERY | CALL_STAYS)
{
    polling_note_yield();
    step_resume_in_sight(true);
    bt_yield_at(run.site);
    step_resume_in_sight(false);
    return 0;
}
