#include "engine/core/clock.h"

#include "engine/base/list.h"
#include "engine/core/idle.h"
#include "engine/core/story.h"

static struct queue alarms;
static uint64_t alarms_set;

void clock_set(struct alarm *alarm, bt_time deadline, void (*ring)(struct alarm *))
{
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

void clock_advance(void)
{
    const uint64_t deadline = alarms.items[0].key;
    if (story_is_on()) {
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

static void do_nothing(struct alarm *alarm)
{
    (void)alarm;
}

/* A spinner may be waiting for the clock itself, which moves only to an alarm. */
static void nudge(void)
{
    static struct alarm alarm;
    static bt_time step;
    if (alarm.link.place == 0) {
        step = step < BT_MS(1) ? 2 * step + BT_US(1) : run.now / 64 + BT_MS(1);
        clock_set(&alarm, clock_after(step), do_nothing);
    }
}

bt_time bt_now_at(bt_site site)
{
    RUN_ENTER(site, PHASE_ASIDE);
    if (run.phase == PHASE_TASK && idle_is_spinning(scheduler_current())) {
        nudge();
    }
    return run.now;
}

uint64_t bt_stamp_at(bt_site site)
{
    static uint64_t stamps;
    RUN_ENTER(site, PHASE_PROPERTY);
    return ++stamps;
}
