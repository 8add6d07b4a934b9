/* timerfd: a timer that can be polled. */
#include "engine/base/list.h"
#include "engine/core/idle.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/readiness.h"
#include "engine/kernel/countdown.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>

struct timer_file {
    struct open_file open;
    struct countdown countdown;
};

static struct countdown *countdown_of(struct open_file *file)
{
    return &CONTAINER_OF(file, struct timer_file, open)->countdown;
}

static void ring(struct countdown *countdown)
{
    open_file_notify(&CONTAINER_OF(countdown, struct timer_file, countdown)->open, POLLIN);
}

static long read_timer(struct open_file *file, struct transfer *transfer)
{
    long result = transfer->size < sizeof(uint64_t) ? -EINVAL : 0;
    while (result == 0 && !countdown_of(file)->has_rung) {
        result = open_file_await(file, POLLIN, BT_FOREVER);
    }
    if (result < 0) {
        return result;
    }
    const uint64_t count = countdown_collect(countdown_of(file));
    transfer_put(transfer, &count, sizeof count);
    return sizeof count;
}

static unsigned poll_timer(struct open_file *file)
{
    return countdown_of(file)->has_rung ? POLLIN : 0;
}

static void close_timer(struct open_file *file)
{
    countdown_stop(countdown_of(file));
    arena_release(CONTAINER_OF(file, struct timer_file, open), sizeof(struct timer_file));
}

static const struct open_file_ops ops = {
    .points = POINTS_ALWAYS, .read = read_timer, .poll = poll_timer, .close = close_timer};

SYSCALL(timerfd_create, "dx", CALL_ON_PATH)
{
    const clockid_t clock = (clockid_t)arguments[0];
    readiness_check_new((int)arguments[1], 0);
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME) {
        return clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM ? -EPERM : -EINVAL;
    }
    struct timer_file *timer = ARENA_NEW(struct timer_file);
    timer->countdown = (struct countdown){.clock = clock, .ring = ring};
    return readiness_open(&timer->open, &ops, "timerfd", (int)arguments[1]);
}

static struct countdown *need_countdown(long number)
{
    struct open_file *file = descriptors_need(number);
    if (file->ops != &ops) {
        call_fail(-EINVAL);
    }
    return countdown_of(file);
}

SYSCALL(timerfd_settime, "fx", CALL_ON_DESCRIPTOR)
{
    const struct countdown_setting setting = countdown_read(arguments[2]);
    if (((int)arguments[1] & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0) {
        return -EINVAL;
    }
    struct countdown *countdown = need_countdown(arguments[0]);
    if (arguments[3] != 0) {
        countdown_write(countdown_get(countdown), arguments[3]);
    }
    countdown_set(countdown, setting, (arguments[1] & TFD_TIMER_ABSTIME) != 0);
    /* A loop may poll it without ever blocking. */
    idle_watch();
    countdown_note(countdown, descriptors_find(arguments[0])->label);
    return 0;
}

SYSCALL(timerfd_gettime, "f", CALL_ON_DESCRIPTOR)
{
    const struct countdown *countdown = need_countdown(arguments[0]);
    USER_OUT(struct itimerspec, arguments[1]);
    countdown_write(countdown_get(countdown), arguments[1]);
    return 0;
}
