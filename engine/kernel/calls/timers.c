#include "engine/kernel/calls/timers.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/countdown.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>

#define SHORTEST_WATCHDOG BT_MS(1500)

enum {
    TIMERS_MAX = 1 << 16
};

struct timer {
    struct process_resource resource;
    struct process *process;
    struct countdown countdown;
    /* From 0 up for timer_create. Those of setitimer have the complement of their kind. */
    int id;
    siginfo_t info;
    pid_t thread; /* that it signals, or 0 for the process */
    int overrun;  /* when its signal was last taken */
    bool counts_work;
    bool is_dozing; /* it counts work, and found the process asleep */
    struct list_link doze_link;
};

static struct list dozing;

static void release(struct process_resource *resource);

/* NULL for a resource of another kind. */
static struct timer *timer_at(const struct list_link *link)
{
    const struct process_resource *resource = CONTAINER_OF(link, struct process_resource, link);
    return resource->release == release ? CONTAINER_OF(resource, struct timer, resource) : NULL;
}

static struct timer *find(const struct process *process, int id)
{
    LIST_EACH (link, &process->resources) {
        if (timer_at(link) != NULL && timer_at(link)->id == id) {
            return timer_at(link);
        }
    }
    return NULL;
}

/* Takes back an expiry that the process has not yet seen. The signal of setitimer stays. */
static void silence(struct timer *timer)
{
    if (timer->is_dozing) {
        timer->is_dozing = false;
        list_remove(&dozing, &timer->doze_link);
    }
    if (timer->id >= 0) {
        signal_withdraw(timer->process, timer->id);
    }
}

static void release(struct process_resource *resource)
{
    struct timer *timer = CONTAINER_OF(resource, struct timer, resource);
    silence(timer);
    countdown_stop(&timer->countdown);
    arena_release(timer, sizeof *timer);
}

static bool is_asleep(const struct process *process)
{
    LIST_EACH (link, &process->threads) {
        const bt_task *task = CONTAINER_OF(link, struct thread, link)->task;
        /* Only a thread that spins in a loop waits with this flag. */
        if (task != NULL && (!task->is_waiting || (task->wait.flags & WAIT_ENDS_IF_STUCK) != 0)) {
            return false;
        }
    }
    return true;
}

/* The clocks of processor time run with the others, but a process that sleeps must not be
 * interrupted for work that it has not done. So such a timer waits until the process is awake. */
static void wake_dozing(void)
{
    for (struct list_link *link = dozing.first, *next = NULL; link != NULL; link = next) {
        struct timer *timer = CONTAINER_OF(link, struct timer, doze_link);
        next = link->next;
        if (!is_asleep(timer->process)) {
            const bt_time interval = timer->countdown.interval;
            silence(timer);
            countdown_set(&timer->countdown,
                          (struct countdown_setting){MAX(interval, BT_MS(1)), interval}, false);
        }
    }
}

static void ring(struct countdown *countdown)
{
    struct timer *timer = CONTAINER_OF(countdown, struct timer, countdown);
    if (timer->counts_work && is_asleep(timer->process)) {
        timer->is_dozing = true;
        list_append(&dozing, &timer->doze_link);
        return;
    }
    struct thread *thread =
        timer->thread == 0 ? NULL : process_thread_of(timer->process, timer->thread);
    if (timer->thread == 0 || thread != NULL) {
        signal_send(timer->process, thread, &timer->info);
    }
}

static void collect(struct process *process, siginfo_t *info)
{
    LIST_EACH (link, &process->resources) {
        struct timer *timer = timer_at(link);
        if (timer == NULL || !timer->countdown.has_rung || timer->is_dozing ||
            timer->info.si_signo != info->si_signo) {
            continue;
        }
        if (timer->id < 0) {
            countdown_collect(&timer->countdown);
        } else if (info->si_code == SI_TIMER && info->si_timerid == timer->id) {
            const uint64_t count = countdown_collect(&timer->countdown);
            info->si_overrun = timer->overrun = (int)MIN(count - 1, INT_MAX);
        }
    }
}

void timers_resume(struct process *process, int number)
{
    LIST_EACH (link, &process->resources) {
        struct timer *timer = timer_at(link);
        if (timer != NULL && timer->info.si_signo == number && timer->countdown.has_rung &&
            timer->countdown.interval != 0) {
            silence(timer);
            if (timer->id < 0) {
                countdown_collect(&timer->countdown);
            } else {
                ring(&timer->countdown);
            }
        }
    }
}

static struct timer *add(int id, clockid_t clock, siginfo_t info)
{
    struct timer *timer = ARENA_NEW(struct timer);
    *timer = (struct timer){{.survives_exec = id < 0, .release = release},
                            process_current(),
                            {.clock = clock, .ring = info.si_signo == 0 ? NULL : ring},
                            id,
                            info,
                            .counts_work = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID ||
                                           clock == CLOCK_THREAD_CPUTIME_ID};
    process_add_resource(timer->process, &timer->resource);
    signal_on_take(collect);
    if (timer->counts_work) {
        scheduler_call_after_ticks(wake_dozing);
    }
    return timer;
}

/* A stall that set off a test's watchdog would be a failure that shows nothing. */
static void expect_signal(const struct timer *timer)
{
    if (signal_has_handler(timer->process, timer->info.si_signo) &&
        timer->countdown.deadline <= clock_after(SHORTEST_WATCHDOG)) {
        preempt_race_with_timer();
    } else {
        preempt_expect_signals();
    }
}

/* Returns the setting that it had. */
static struct countdown_setting set(struct timer *timer, struct countdown_setting setting,
                                    bool is_absolute)
{
    const struct countdown_setting before = countdown_get(&timer->countdown);
    silence(timer);
    timer->overrun = 0;
    setting.interval = setting.value == 0 ? 0 : setting.interval;
    countdown_set(&timer->countdown, setting, is_absolute);
    if (setting.value != 0 && timer->info.si_signo != 0) {
        expect_signal(timer);
    }
    countdown_note(&timer->countdown,
                   !emit_is_on() ? ""
                   : timer->id >= 0
                       ? scratch_format("timer %d", timer->id)
                       : scratch_format("the timer of SIG%s", sigabbrev_np(timer->info.si_signo)));
    return before;
}

static struct timer *need_interval_timer(long kind)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
    if ((unsigned)kind >= ARRAY_LENGTH(signals)) {
        call_fail(-EINVAL);
    }
    struct timer *timer = find(process_current(), ~(int)kind);
    return timer != NULL
               ? timer
               : add(~(int)kind,
                     (int)kind == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID,
                     (siginfo_t){.si_signo = signals[(int)kind], .si_code = SI_KERNEL});
}

static bt_time read_duration(struct timeval time)
{
    const bt_time duration =
        time.tv_usec < 0 || time.tv_usec >= BT_SECONDS(1) / BT_US(1)
            ? -1
            : clocks_duration_of(&(struct timespec){time.tv_sec, BT_US(time.tv_usec)});
    if (duration < 0) {
        call_fail(-EINVAL);
    }
    return duration;
}

static struct itimerval itimerval_of(struct countdown_setting setting)
{
    /* A value of 0 would say that it is not set. */
    return (struct itimerval){
        clocks_timeval_of(setting.interval),
        clocks_timeval_of(setting.value == 0 ? 0 : MAX(setting.value, BT_US(1)))};
}

SYSCALL(setitimer, "d", CALL_ON_PATH)
{
    const struct itimerval wanted =
        arguments[1] == 0 ? (struct itimerval){0} : *USER_IN(struct itimerval, arguments[1]);
    const struct countdown_setting setting = {read_duration(wanted.it_value),
                                              read_duration(wanted.it_interval)};
    struct itimerval *old = USER_OUT_OR_NULL(struct itimerval, arguments[2]);
    const struct countdown_setting before = set(need_interval_timer(arguments[0]), setting, false);
    if (old != NULL) {
        *old = itimerval_of(before);
    }
    return 0;
}

SYSCALL(getitimer, "d", CALL_ON_PATH)
{
    const struct timer *timer = need_interval_timer(arguments[0]);
    *USER_OUT(struct itimerval, arguments[1]) = itimerval_of(countdown_get(&timer->countdown));
    return 0;
}

SYSCALL(alarm, "d", CALL_ON_PATH)
{
    const bt_time second = BT_SECONDS(1);
    const bt_time left = set(need_interval_timer(ITIMER_REAL),
                             (struct countdown_setting){second * (unsigned)arguments[0], 0}, false)
                             .value;
    return left == 0 ? 0 : MAX(1, left / second + (left % second >= second / 2));
}

static long check_clock(clockid_t clock)
{
    bt_time time = 0;
    switch (clock) {
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_MONOTONIC_COARSE:
        return -EOPNOTSUPP;
    case CLOCK_REALTIME_ALARM:
    case CLOCK_BOOTTIME_ALARM:
        return -EPERM;
    default:
        return clocks_read(clock, &time) ? 0 : -EINVAL;
    }
}

static bool is_valid(const struct sigevent *event)
{
    const int how = event->sigev_notify;
    if (how == SIGEV_THREAD_ID &&
        process_thread_of(process_current(), event->_sigev_un._tid) == NULL) {
        return false;
    }
    return how == SIGEV_NONE ||
           ((how == SIGEV_SIGNAL || how == SIGEV_THREAD || how == SIGEV_THREAD_ID) &&
            event->sigev_signo > 0 && event->sigev_signo < NSIG);
}

SYSCALL(timer_create, "d", CALL_ON_PATH)
{
    struct process *process = process_current();
    const struct sigevent event =
        arguments[1] != 0 ? *USER_IN(struct sigevent, arguments[1])
                          : (struct sigevent){.sigev_value.sival_int = process->timers_made,
                                              .sigev_signo = SIGALRM,
                                              .sigev_notify = SIGEV_SIGNAL};
    const long result = check_clock((clockid_t)arguments[0]);
    if (result < 0 || !is_valid(&event)) {
        return result < 0 ? result : -EINVAL;
    }
    if (process->resources.count >= TIMERS_MAX) {
        return -EAGAIN;
    }
    *USER_OUT(int, arguments[2]) = process->timers_made;
    siginfo_t info = {.si_signo = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo,
                      .si_code = SI_TIMER};
    info.si_timerid = process->timers_made++;
    info.si_value = event.sigev_value;
    add(info.si_timerid, (clockid_t)arguments[0], info)->thread =
        event.sigev_notify == SIGEV_THREAD_ID ? event._sigev_un._tid : 0;
    return 0;
}

static struct timer *need_timer(long id)
{
    struct timer *timer = (int)id < 0 ? NULL : find(process_current(), (int)id);
    if (timer == NULL) {
        call_fail(-EINVAL);
    }
    return timer;
}

SYSCALL(timer_settime, "dx", CALL_ON_PATH)
{
    if (arguments[2] == 0) {
        return -EINVAL;
    }
    const struct countdown_setting setting = countdown_read(arguments[2]);
    countdown_write(set(need_timer(arguments[0]), setting, (arguments[1] & TIMER_ABSTIME) != 0),
                    arguments[3]);
    return 0;
}

SYSCALL(timer_gettime, "d", CALL_ON_PATH)
{
    const struct timer *timer = need_timer(arguments[0]);
    USER_OUT(struct itimerspec, arguments[1]);
    countdown_write(countdown_get(&timer->countdown), arguments[1]);
    return 0;
}

SYSCALL_GIVES(timer_getoverrun, "d", CALL_ON_PATH, need_timer(arguments[0])->overrun);

SYSCALL(timer_delete, "d", CALL_ON_PATH)
{
    struct timer *timer = need_timer(arguments[0]);
    list_remove(&timer->process->resources, &timer->resource.link);
    release(&timer->resource);
    return 0;
}
