#include "engine/kernel/spinner.h"

#include "engine/base/invariant.h"
#include "engine/base/list.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/kernel/delivery.h"
#include "engine/kernel/thread.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/words.h"

#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

enum {
    PERIOD_NS = 2000000
};

static PERSISTENT struct {
    bool exists, runs;
    int id;
} timer;

static struct {
    struct list tasks;
    uint64_t tick, memory; /* when one last came here */
} spinners;

static void set_timer(bool runs)
{
    if (!timer.exists) {
        const struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SPINNER_SIGNAL};
        timer.exists =
            SYSTEM_CALL(SYS_timer_create, CLOCK_MONOTONIC, (long)&event, (long)&timer.id) == 0;
        INVARIANT(timer.exists);
    }
    const struct timespec period = {0, runs ? PERIOD_NS : 0};
    SYSTEM_CALL(SYS_timer_settime, timer.id, 0, (long)&(struct itimerspec){period, period});
    timer.runs = runs;
}

static bool is_timer_wanted;

void spinner_resume_timer(void)
{
    if (is_timer_wanted) {
        spinner_start_timer();
    }
}

void spinner_start_timer(void)
{
    is_timer_wanted = true;
    if (!timer.runs) {
        set_timer(true);
    }
}

void spinner_renew_timer(void)
{
    timer.exists = false;
    if (timer.runs) {
        set_timer(true);
    }
}

void spinner_stop_timer(void)
{
    if (timer.runs) {
        set_timer(false);
    }
}

static void after_tick(void)
{
    if (spinners.tick != run.ticks) {
        task_wake_all(&spinners.tasks);
    }
}

void spinner_wait(struct frame *frame, uint64_t memory, bool has_moved)
{
    thread_set_site(
        (bt_site)((uintptr_t)frame->registers[REG_RIP] | SITE_ADDRESS_TAG | SITE_CALLERS_TAG));
    channel->progress.gaps |= GAP_SCHEDULES;
    if (has_moved || memory != spinners.memory) {
        task_wake_all(&spinners.tasks);
    }
    spinners.memory = memory;
    spinners.tick = run.ticks;
    scheduler_call_after_ticks(after_tick);
    if (thread_wait(&(struct wait){"spins in a loop that makes no call", "", "", &spinners.tasks,
                                   BT_FOREVER, WAIT_ENDS_IF_STUCK}) == WAKE_STUCK) {
        run_fail(SITE_NONE, FAILURE_HANG, SPINNER_MESSAGE, run_actor_name());
    }
    signal_deliver(thread_current(), frame, -1);
}
