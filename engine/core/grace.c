/* The second half of the period is a survey (laps.h), with a quarter for each stage. */
#include "engine/core/grace.h"

#include "engine/base/map.h"
#include "engine/core/deadlock.h"
#include "engine/core/diagnose.h"
#include "engine/core/job.h"
#include "engine/core/laps.h"
#include "engine/core/property.h"
#include "engine/core/tally.h"
#include "engine/core/task.h"
#include "engine/core/timer.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SAMPLES_MAX = 4096,
    /* Memory is hashed after each of the first ticks of a stage, within these bounds. */
    HASHES_LEAST = 4,
    HASHES_MOST = 1024,
    HASHED_BYTES_MOST = 256 << 20,
};

static struct {
    int stage;
    size_t hashes_left;
    struct map memories; /* the hashes of the first stage */
    bool has_memory_come_back;
    /* As the survey began. */
    uint64_t alarms_set, heartbeats;
    bt_time time;
    uint64_t busy_ticks; /* since then, those that ran the program's code */
} grace;

static void begin_stage(int stage)
{
    const size_t affordable = HASHED_BYTES_MOST / (laps_measure_memory() + 1);
    grace.stage = stage;
    grace.hashes_left = MAX(HASHES_LEAST, MIN(affordable, HASHES_MOST));
}

static void compare_memory(void)
{
    grace.hashes_left--;
    const uint64_t hash = laps_hash_memory();
    if (grace.stage == 1) {
        map_put(&grace.memories, hash, MAP_NUMBER(1));
    } else if (map_get(&grace.memories, hash).number != 0) {
        grace.has_memory_come_back = true;
        grace.hashes_left = 0;
    }
}

static void after_tick(void)
{
    const uint64_t limit = limits.of[LIMIT_TICKS];
    grace.busy_ticks += grace.stage > 0 && !scheduler_current()->is_light;
    if (grace.stage == 0 && run.ticks >= limit + limit / 2) {
        grace.alarms_set = clock_count_alarms_set();
        grace.heartbeats = timer_count_heartbeats();
        grace.time = run.now;
        laps_begin(SAMPLES_MAX);
        begin_stage(1);
    } else if (grace.stage == 1 && run.ticks >= 2 * limit - limit / 4) {
        laps_begin_second_stage();
        begin_stage(2);
    }
    if (grace.hashes_left > 0) {
        compare_memory();
    }
}

void grace_begin(void)
{
    run.is_in_grace = true;
    channel->progress.gaps |= GAP_SCHEDULES;
    tally_add(TALLY_FIXED,
              "the plain schedule and no faults past the tick limit (--limit ticks=N)");
    scheduler_call_after_ticks(after_tick);
}

static bool is_getting_anywhere(void)
{
    if (run.now > grace.time && clock_has_alarm_among_first(grace.alarms_set)) {
        return true;
    }
    /* Periodic timers alone keep a run going for ever, whatever they count. */
    if (grace.busy_ticks > 0 && grace.busy_ticks == timer_count_heartbeats() - grace.heartbeats) {
        return false;
    }
    TASKS_EACH (task) {
        if (laps_is_moving_on(task)) {
            return true;
        }
    }
    return !grace.has_memory_come_back;
}

void grace_end(void)
{
    deadlock_check_cycles(run.site);
    if (is_getting_anywhere()) {
        const struct diagnosis tasks = diagnose_tasks();
        run_give_up(tasks.site,
                    "the run was still making progress after %" PRIu64
                    " ticks (--limit ticks=N): %s",
                    run.ticks, tasks.text);
    }
    property_fail_if_awaited();
    const struct diagnosis tasks = diagnose_tasks();
    run_fail(tasks.site, FAILURE_HANG, "no end after %" PRIu64 " ticks (--limit ticks=N): %s",
             run.ticks, tasks.text);
}
