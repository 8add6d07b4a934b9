#include "engine/kernel/clocks.h"

#include "engine/core/clock.h"
#include "engine/core/idle.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/tally.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/server.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/protocol/record.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/types.h>

#define SECOND BT_SECONDS(1)
#define TIMES_UNIT BT_MS(10)
#define UPTIME_UNDER_EXEC BT_SECONDS(24 * 60 * 60)

enum {
    FREE_READS = 100000,
    READS_PER_CHARGE = 100,
    READ_COST = 100
};

static bool was_read, was_date_read;

bool clocks_were_read(void)
{
    return was_read;
}

static bt_time add_up_to_limit(bt_time time, bt_time more)
{
    bt_time sum = 0;
    return __builtin_add_overflow(time, more, &sum) ? BT_FOREVER : sum;
}

static bool is_seen_by_run(void)
{
    return run.phase != PHASE_OBSERVER && !run.is_booting;
}

static bt_time wall_time(void)
{
    if (!was_date_read && is_seen_by_run()) {
        was_date_read = true;
        tally_add(TALLY_FIXED, "one starting date");
    }
    const bt_time start = add_up_to_limit(BT_SECONDS(NODE_EPOCH_SECONDS), run.node->skew);
    const bt_time time = add_up_to_limit(start, run.now);
    /* The kernel's clock cannot be set before 1970 either. */
    return time < 0 ? 0 : time;
}

bool clocks_is_wall_clock(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

/* A negative one measures the processor time of a process or a thread. Its two lowest bits say how,
 * and its complement holds the id above the third. */
static bool exists(clockid_t clock)
{
    enum {
        KIND_MASK = 3,
        IS_OF_THREAD = 4
    };
    if (clock >= 0) {
        return clock <= CLOCK_BOOTTIME_ALARM || clock == CLOCK_TAI;
    }
    const pid_t id = ~clock >> 3;
    return (clock & KIND_MASK) != KIND_MASK &&
           (id == 0 || ((clock & IS_OF_THREAD) != 0 ? process_find_thread(id) != NULL
                                                    : process_find(id) != NULL));
}

bt_time clocks_uptime(void)
{
    /* Programs take zero for a time that was never set, and subtract timeouts from the present. */
    return channel->is_exec != 0 ? add_up_to_limit(run.now, UPTIME_UNDER_EXEC) : run.now;
}

bool clocks_read(clockid_t clock, bt_time *time)
{
    const bool counts_work =
        clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
    was_read |= is_seen_by_run();
    *time = clocks_is_wall_clock(clock) ? wall_time()
            : counts_work               ? run.now - process_current()->forked_at
                                        : clocks_uptime();
    return exists(clock);
}

bt_time clocks_duration_of(const struct timespec *time)
{
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND) {
        return -1;
    }
    return time->tv_sec >= BT_FOREVER / SECOND ? BT_FOREVER : time->tv_sec * SECOND + time->tv_nsec;
}

struct timespec clocks_timespec_of(bt_time time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static bt_time read_duration(long address)
{
    const bt_time duration =
        address == 0 ? BT_FOREVER : clocks_duration_of(USER_IN(struct timespec, address));
    if (duration < 0) {
        call_fail(-EINVAL);
    }
    return duration;
}

bt_time clocks_deadline_after(long timeout)
{
    return clock_after(preempt_stretch(read_duration(timeout)));
}

struct deadline clocks_deadline_of(clockid_t clock, bt_time then)
{
    bt_time now = 0;
    if (then == BT_FOREVER) {
        return (struct deadline){.time = BT_FOREVER};
    }
    clocks_read(clock, &now);
    return (struct deadline){clock_after(preempt_stretch(then - now)),
                             clocks_is_wall_clock(clock) ? WAIT_BY_WALL_CLOCK : 0};
}

struct deadline clocks_deadline_at(clockid_t clock, long time)
{
    if (!exists(clock)) {
        call_fail(-EINVAL);
    }
    return clocks_deadline_of(clock, read_duration(time));
}

/* A task that is not preempted is promised that nothing else runs, and that the clock stands still.
 * But a library that waits by polling the clock would then never return, so past a great many reads
 * in one tick, each takes time. */
static void charge_for_polling(void)
{
    static uint64_t tick, reads, reads_allowed;
    if (tick != run.ticks) {
        tick = run.ticks;
        reads = 0;
        reads_allowed = FREE_READS;
    }
    if (++reads > reads_allowed) {
        clock_spend((bt_time)READS_PER_CHARGE * IDLE_POLL_COST);
        tick = run.ticks;
        reads_allowed = reads + READS_PER_CHARGE;
    }
}

void clocks_let_time_pass(void)
{
    if (run.is_booting) {
        return;
    }
    if (run.phase == PHASE_TASK) {
        const struct thread *thread = thread_current();
        if (scheduler_current()->is_thread || (thread->has_seat && !thread->process->lives_on)) {
            preempt_note_clock_read();
        } else {
            charge_for_polling();
        }
        /* A loop that polls is seen to repeat only if the clock stands still. */
        if (channel->is_exec != 0 && !thread->clock_reads.has_polled) {
            run.work += READ_COST;
            clock_pass();
        }
    }
    clock_note_read();
}

static bt_time read_clock(clockid_t clock)
{
    bt_time time = 0;
    if (!call_current()->is_hidden) {
        /* Programs seed their generators from it. */
        if (clock == CLOCK_REALTIME) {
            server_wait_if_held();
        }
        clocks_let_time_pass();
    }
    if (!clocks_read(clock, &time)) {
        call_fail(-EINVAL);
    }
    return time;
}

struct timeval clocks_timeval_of(bt_time time)
{
    return (struct timeval){time / SECOND, time % SECOND / BT_US(1)};
}

SYSCALL(clock_gettime, "", CALL_QUERY)
{
    const bt_time time = read_clock((clockid_t)arguments[0]);
    *USER_OUT(struct timespec, arguments[1]) = clocks_timespec_of(time);
    return 0;
}

SYSCALL(clock_getres, "", CALL_QUERY)
{
    if (exists((clockid_t)arguments[0]) && arguments[1] != 0) {
        *USER_OUT(struct timespec, arguments[1]) = (struct timespec){0, 1};
    }
    return exists((clockid_t)arguments[0]) ? 0 : -EINVAL;
}

SYSCALL(gettimeofday, "", CALL_QUERY)
{
    if (arguments[0] != 0) {
        const bt_time time = read_clock(CLOCK_REALTIME);
        *USER_OUT(struct timeval, arguments[0]) = clocks_timeval_of(time);
    }
    if (arguments[1] != 0) {
        *USER_OUT(struct timezone, arguments[1]) = (struct timezone){0};
    }
    return 0;
}

SYSCALL(time, "", CALL_QUERY)
{
    const time_t seconds = read_clock(CLOCK_REALTIME) / SECOND;
    if (arguments[0] != 0) {
        *USER_OUT(time_t, arguments[0]) = seconds;
    }
    return seconds;
}

SYSCALL(times, "", CALL_QUERY)
{
    const clock_t units = read_clock(CLOCK_PROCESS_CPUTIME_ID) / TIMES_UNIT;
    if (arguments[0] != 0) {
        *USER_OUT(struct tms, arguments[0]) = (struct tms){.tms_utime = units};
    }
    return units;
}

SYSCALL(getrusage, "", CALL_QUERY)
{
    const int who = (int)arguments[0];
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN) {
        return -EINVAL;
    }
    const bt_time used = who == RUSAGE_CHILDREN ? 0 : read_clock(CLOCK_PROCESS_CPUTIME_ID);
    *USER_OUT(struct rusage, arguments[1]) = (struct rusage){.ru_utime = clocks_timeval_of(used)};
    return 0;
}
