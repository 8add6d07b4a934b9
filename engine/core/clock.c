#include "engine/core/clock.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/base/list.h"
#include "engine/core/idle.h"
#include "engine/core/job.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/spin.h"
#include "engine/core/trace_emit.h"
#include "engine/protocol/record.h"

#include <sys/param.h>

static struct queue alarms;
static uint64_t alarms_set;

void clock_set(struct alarm *alarm, bt_time deadline, void (*ring)(struct alarm *))
{
    INVARIANT(alarm->link.place == 0);
    alarm->ring = ring;
    alarm->cause = run_tick();
    if (deadline <= run.now) {
        ring(alarm);
    } else if (deadline != BT_FOREVER) {
        queue_add(&alarms, (struct queue_entry){(uint64_t)deadline, alarms_set++, &alarm->link});
    }
}

void clock_cancel(struct alarm *alarm)
{
    queue_remove(&alarms, &alarm->link);
}

bool clock_has_alarms(void)
{
    return alarms.count > 0;
}

bt_time clock_next_deadline(void)
{
    INVARIANT(alarms.count > 0);
    return (bt_time)alarms.items[0].key;
}

uint64_t clock_count_alarms_set(void)
{
    return alarms_set;
}

bool clock_has_alarm_among_first(uint64_t count)
{
    ARRAY_EACH (entry, &alarms) {
        if (entry->tie < count) {
            return true;
        }
    }
    return false;
}

bt_time clock_follow_step(bt_time deadline, bt_time skew_before, bt_time skew_after)
{
    const __int128_t moved = (__int128_t)deadline + skew_before - skew_after;
    return deadline == BT_FOREVER ? BT_FOREVER : (bt_time)MAX(-BT_FOREVER, MIN(moved, BT_FOREVER));
}

static void move_to(uint64_t deadline)
{
    INVARIANT((bt_time)deadline >= run.now);
    if (emit_is_on()) {
        job_write(&(struct record){.type = RECORD_CLOCK, .clock = {deadline - (uint64_t)run.now}});
    }
    run.now = (bt_time)deadline;
    run_note(deadline);
    while (alarms.count > 0 && alarms.items[0].key == deadline) {
        struct alarm *alarm = CONTAINER_OF(alarms.items[0].link, struct alarm, link);
        clock_cancel(alarm);
        alarm->ring(alarm);
    }
}

void clock_advance(void)
{
    move_to((uint64_t)clock_next_deadline());
}

void clock_advance_by(bt_time duration)
{
    move_to((uint64_t)MIN(clock_after(duration), clock_next_deadline()));
}

void clock_pass(void)
{
    const bt_time duration =
        alarms.count == 0 ? run.work : MIN(run.work, clock_next_deadline() - 1 - run.now);
    run.work -= duration;
    run.now += duration;
    run.time_passed += duration;
    run.time_unshown += duration;
}

static void do_nothing(struct alarm *alarm)
{
    (void)alarm;
}

void clock_spend(bt_time duration)
{
    const bt_time end = clock_after(duration);
    struct alarm alarm = {0};
    EMIT_NOTE("the clock moves by %s for the work done", scratch_time(duration));
    scheduler_force(scheduler_current(), run_tick());
    clock_set(&alarm, end, do_nothing);
    while (alarm.link.place != 0) {
        clock_advance();
    }
    scheduler_suspend();
}

void clock_nudge(void)
{
    static struct alarm alarm;
    static bt_time step;
    if (alarm.link.place == 0) {
        step = step < BT_MS(1) ? 2 * step + BT_US(1) : run.now / 64 + BT_MS(1);
        clock_set(&alarm, clock_after(step), do_nothing);
    }
}

void clock_note_read(void)
{
    if (run.phase < PHASE_ATOMIC) {
        return;
    }
    run.time_read = run.now;
    if (run.phase == PHASE_TASK && (spin_is_suspected(scheduler_current()) || idle_is_proving())) {
        clock_nudge();
    }
}

bt_time bt_now_at(bt_site site)
{
    RUN_ENTER(site, PHASE_OBSERVER);
    clock_note_read();
    return run.now;
}

uint64_t bt_stamp_at(bt_site site)
{
    static uint64_t stamps;
    RUN_ENTER(site, PHASE_PROPERTY);
    return ++stamps;
}
