#include "engine/core/idle.h"

#include "engine/core/deadlock.h"
#include "engine/core/laps.h"
#include "engine/core/spin.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"

#include <sys/param.h>

enum {
    /* Work is paid for in steps of this much, so that a short test sees a clock that stands
     * still. */
    WORK_STEP = BT_MS(1),

    /* A sample costs as much as a hundred ticks. Each proof that fails doubles the samples that the
     * next may take, and the ticks before it. */
    FIRST_SAMPLES = 16,
    SAMPLE_DOUBLINGS_MAX = 6,
    FIRST_PAUSE_TICKS = 32,
    PAUSE_DOUBLINGS_MAX = 12,
};

/* A survey (laps.h) of all that is ready, to show that none of it can end without the clock. */
static struct {
    int stage; /* 0 if there is none */
    size_t task_count;
    /* Of the second stage. */
    bool compares_memory;
    uint64_t memory;
    bt_time deadline;

    unsigned failures;
    uint64_t next_tick;
} proof;

static bool (*healer)(void);
static bool has_suspect;

void idle_heal_with(bool (*heal)(void))
{
    healer = heal;
}

bool idle_is_proving(void)
{
    return proof.stage != 0;
}

/* `why` is NULL if nothing is ready. Otherwise the trace gives it as the reason for a leap. */
static bool try_to_move_on(const char *why)
{
    run.work = 0;
    if (task_wake_settled()) {
        return true;
    }
    if (clock_has_alarms()) {
        if (why != NULL) {
            EMIT_NOTE("the clock leaps by %s: %s", scratch_time(clock_next_deadline() - run.now),
                      why);
        }
        clock_advance();
        return true;
    }
    return healer != NULL && healer();
}

void idle_move_on(void)
{
    proof.failures = 0;
    proof.next_tick = 0;
    if (!try_to_move_on(NULL) && !task_wake_stuck()) {
        deadlock_fail();
    }
}

static bool all_ready(bool (*is)(const struct actor *actor))
{
    for (size_t option = 0; option < scheduler_ready_count(); option++) {
        if (!is(scheduler_ready_at(option))) {
            return false;
        }
    }
    return scheduler_ready_count() > 0;
}

static bool is_busy(const struct actor *actor)
{
    return actor->is_thread || spin_is_suspected(actor);
}

/* Spinners never count as a deadlock, since a long loop that yields may yet end. */
static bool move_on_past_spinners(const char *why)
{
    if (!try_to_move_on(why)) {
        return false;
    }
    for (size_t option = 0; option < scheduler_ready_count(); option++) {
        struct actor *actor = scheduler_ready_at(option);
        if (spin_is_suspected(actor)) {
            spin_confirm(actor);
        }
    }
    return true;
}

static void end_proof(bool has_moved_on)
{
    laps_end();
    proof.stage = 0;
    if (has_moved_on) {
        proof.next_tick = run.ticks;
        proof.failures = 0;
    } else {
        proof.next_tick = run.ticks + ((uint64_t)FIRST_PAUSE_TICKS << proof.failures);
        proof.failures += proof.failures < PAUSE_DOUBLINGS_MAX;
    }
}

static void begin_proof(void)
{
    proof.stage = 1;
    proof.task_count = scheduler_ready_count();
    laps_begin((uint32_t)FIRST_SAMPLES << MIN(proof.failures, SAMPLE_DOUBLINGS_MAX));
}

/* Where every access is seen, like rounds (spin.h) show as much as comparing all memory would. */
static void begin_second_stage(void)
{
    proof.stage = 2;
    proof.compares_memory = !all_ready(spin_has_like_rounds);
    proof.memory = proof.compares_memory ? laps_hash_memory() : 0;
    proof.deadline = clock_has_alarms() ? clock_next_deadline() : BT_FOREVER;
    for (size_t option = 0; option < scheduler_ready_count(); option++) {
        spin_demand_another_round(scheduler_ready_at(option));
    }
    laps_begin_second_stage();
}

static void continue_proof(void)
{
    /* Whatever blocks, ends or becomes ready may have ended another's spin. */
    if (scheduler_current()->state != ACTOR_READY || scheduler_ready_count() != proof.task_count ||
        laps_has_runaway() || idle_is_in_haste() ||
        (proof.stage == 2 && run.now >= proof.deadline)) {
        end_proof(false);
    } else if (laps_count_lapped() < proof.task_count) {
        return;
    } else if (proof.stage == 1) {
        begin_second_stage();
    } else if (proof.compares_memory ? laps_hash_memory() == proof.memory
                                     : all_ready(spin_has_like_rounds)) {
        end_proof(move_on_past_spinners("only spinners can run"));
    } else if (proof.compares_memory || !all_ready(spin_has_a_like_round)) {
        end_proof(false);
    }
}

static void pay_for_work(void)
{
    const bt_time work = run.work;
    run.work = 0;
    if (!clock_has_alarms() || task_is_settling()) {
        return;
    }
    if (idle_is_in_haste()) {
        run.was_hurried |= try_to_move_on("it is hurried, past the tick limit");
        return;
    }
    const bt_time gap = clock_next_deadline() - run.now;
    EMIT_NOTE("the clock moves by %s for the work done", scratch_time(work < gap ? work : gap));
    clock_advance_by(work);
}

static void after_tick(void)
{
    const bool suspects = has_suspect;
    has_suspect = false;
    if (proof.stage != 0) {
        continue_proof();
    } else if (suspects && (task_is_settling() || clock_has_alarms() || healer != NULL)) {
        if (idle_is_in_haste()) {
            run.was_hurried |= all_ready(spin_is_suspected) &&
                               move_on_past_spinners("it is hurried, past the tick limit");
        } else if (run.ticks >= proof.next_tick && all_ready(spin_is_suspected)) {
            begin_proof();
        }
    }
    if (run.work >= WORK_STEP &&
        (scheduler_has_only_threads() || (suspects && all_ready(is_busy)))) {
        pay_for_work();
    }
}

void idle_watch(void)
{
    scheduler_call_after_ticks(after_tick);
}

void idle_note_suspect(void)
{
    has_suspect = true;
    idle_watch();
}
