#include "engine/kernel/countdown.h"

#include "engine/base/invariant.h"
#include "engine/base/list.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <sys/param.h>

static struct list by_wall_clock;

struct countdown_setting countdown_read(long address)
{
    const struct itimerspec *given = USER_IN(struct itimerspec, address);
    const struct countdown_setting setting = {clocks_duration_of(&given->it_value),
                                              clocks_duration_of(&given->it_interval)};
    if (setting.value < 0 || setting.interval < 0) {
        call_fail(-EINVAL);
    }
    return setting;
}

void countdown_write(struct countdown_setting setting, long address)
{
    if (address != 0) {
        *USER_OUT(struct itimerspec, address) = (struct itimerspec){
            clocks_timespec_of(setting.interval), clocks_timespec_of(setting.value)};
    }
}

static void expire(struct alarm *alarm)
{
    struct countdown *countdown = CONTAINER_OF(alarm, struct countdown, alarm);
    countdown->has_rung = true;
    countdown->ring(countdown);
}

static void wind(struct countdown *countdown)
{
    clock_cancel(&countdown->alarm);
    if (countdown->ring != NULL && countdown->is_set && !countdown->has_rung) {
        clock_set(&countdown->alarm, countdown->deadline, expire);
    }
}

static void follow_wall_clocks(void)
{
    LIST_EACH (link, &by_wall_clock) {
        struct countdown *countdown = CONTAINER_OF(link, struct countdown, link);
        if (countdown->skew != countdown->node->skew && !countdown->has_rung) {
            countdown->deadline =
                clock_follow_step(countdown->deadline, countdown->skew, countdown->node->skew);
            countdown->skew = countdown->node->skew;
            wind(countdown);
        }
    }
}

void countdown_stop(struct countdown *countdown)
{
    clock_cancel(&countdown->alarm);
    if (countdown->node != NULL) {
        list_remove(&by_wall_clock, &countdown->link);
        countdown->node = NULL;
    }
    countdown->is_set = countdown->has_rung = false;
}

void countdown_set(struct countdown *countdown, struct countdown_setting setting, bool is_absolute)
{
    countdown_stop(countdown);
    countdown->interval = setting.interval;
    countdown->is_set = setting.value != 0;
    if (!countdown->is_set) {
        return;
    }
    bt_time now = 0;
    if (is_absolute) {
        clocks_read(countdown->clock, &now);
    }
    /* One that lies in the past stays there, since the periods are counted from it. */
    countdown->deadline = setting.value == BT_FOREVER ? BT_FOREVER
                          : setting.value < now       ? run.now - (now - setting.value)
                                                      : clock_after(setting.value - now);
    if (is_absolute && clocks_is_wall_clock(countdown->clock)) {
        countdown->node = run.node;
        countdown->skew = run.node->skew;
        list_append(&by_wall_clock, &countdown->link);
        scheduler_call_after_ticks(follow_wall_clocks);
    }
    wind(countdown);
}

struct countdown_setting countdown_get(const struct countdown *countdown)
{
    const bt_time interval = countdown->interval;
    clock_note_read();
    return (struct countdown_setting){
        !countdown->is_set              ? 0
        : countdown->deadline > run.now ? countdown->deadline - run.now
        : interval == 0                 ? 0
                                        : interval - (run.now - countdown->deadline) % interval,
        interval};
}

uint64_t countdown_collect(struct countdown *countdown)
{
    INVARIANT(countdown->has_rung);
    if (countdown->interval == 0) {
        countdown_stop(countdown);
        return 1;
    }
    const bt_time late = run.now - countdown->deadline;
    countdown->deadline = clock_after(countdown->interval - late % countdown->interval);
    countdown->has_rung = false;
    wind(countdown);
    return 1 + (uint64_t)(late / countdown->interval);
}

void countdown_note(const struct countdown *countdown, const char *label)
{
    if (!call_hush() || !emit_is_on()) {
        return;
    }
    if (!countdown->is_set) {
        EMIT_NOTE("stop %s", label);
        return;
    }
    EMIT_NOTE("set %s to expire in %s%s%s", label,
              scratch_time(MAX(0, countdown->deadline - run.now)),
              countdown->interval == 0 ? "" : ", and then every ",
              countdown->interval == 0 ? "" : scratch_time(countdown->interval));
}
