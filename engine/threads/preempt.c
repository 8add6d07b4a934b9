#include "engine/threads/preempt.h"

#include "engine/core/decide.h"
#include "engine/core/idle.h"
#include "engine/core/story.h"

enum {
    /* Even the plain schedule is fair: within this many points a thread goes to the back. */
    TIME_SLICE_POINTS = 1024,
    /* In the grace period only one point in this many ends a tick, so that a long computation is
     * not taken for a hang. */
    GRACE_POINTS_PER_TICK = 256,
    ROUND_STEPS_MAX = 32,
    LIKE_ROUNDS_TO_SPIN = 2,
    BUSY_TICKS_LEAST = 80,
    BUSY_DOUBLINGS_MAX = 7,
    CLOCK_READS_TO_WAIT = 1000,
};

static struct {
    bt_time instant;
    int ticks;      /* at that instant, with only threads ready and an alarm set */
    unsigned times; /* that the clock has been moved for this, since all were last at rest */
} busy;

static bool is_instrumented;

enum race_points preempt_race_points(void)
{
    return !is_instrumented           ? RACE_POINTS_NOWHERE
           : every_task_races != NULL ? RACE_POINTS_EVERYWHERE
                                      : RACE_POINTS_IN_THREADS;
}

void preempt_note_instrumented(void)
{
    is_instrumented = true;
}

void preempt_note(const void *address, bool is_read, uint64_t value)
{
    struct repetition *loop = &thread_current()->repetition;
    const uint64_t access = hash_at((uintptr_t)address, (uintptr_t)run.site);
    if (access == loop->anchor) {
        const bool is_alike = loop->has_read && loop->round == loop->last_round;
        *loop = (struct repetition){access, .last_round = loop->round,
                                    .like_rounds = is_alike ? loop->like_rounds + 1 : 0};
    } else if (++loop->steps > ROUND_STEPS_MAX || (loop->anchor == 0 && is_read)) {
        *loop = (struct repetition){.anchor = access};
    }
    loop->round = (loop->round ^ access) * HASH_GOLDEN + value;
    loop->has_read |= is_read;
}

/* A spinner is sent to the back once a round, and is not held against the clock's moving. */
static bool spins(struct actor *actor, struct repetition *loop)
{
    if (loop->like_rounds < LIKE_ROUNDS_TO_SPIN || loop->has_given_way) {
        actor->spin_site =
            loop->like_rounds == 0 && loop->anchor != 0 ? SITE_NONE : actor->spin_site;
        return false;
    }
    loop->has_given_way = true;
    actor->spin_site = run.site;
    actor->yields |= IDLE_YIELDS_TO_SPIN_AGAIN - 1;
    return true;
}

/* Slices differ in length, or a loop could be stopped at the same place in it every time. */
static bool has_used_its_slice(struct thread *thread)
{
    if (thread->points_passed - thread->slice_start < TIME_SLICE_POINTS - ROUND_STEPS_MAX) {
        return false;
    }
    thread->slice_start = thread->points_passed - hash_mix(thread->points_passed) % 128;
    return true;
}

/* To give way with a lock in hand is of no use to those that want it, so a short critical section
 * is finished first. */
static bool gives_way(struct thread *thread)
{
    if (thread->held.count > 0 && thread->points_passed - thread->section_start < ROUND_STEPS_MAX) {
        return false;
    }
    return spins(&thread->task->actor, &thread->repetition) || has_used_its_slice(thread);
}

void preempt(void)
{
    if (run.phase != PHASE_TASK) {
        return;
    }
    const bt_site site = run.site;
    struct thread *thread = thread_current();
    struct actor *actor = &thread->task->actor;
    const uint64_t passed = ++thread->points_passed;
    actor->may_be_computing = thread->repetition.like_rounds < IDLE_YIELDS_TO_SPIN;
    if (gives_way(thread)) {
        task_yield(false);
    } else if (run.node->task_count == 1) {
        /* Nodes are separate machines, so there is nobody to switch to. */
        actor->yields++;
    } else if (!run.is_in_grace || passed % GRACE_POINTS_PER_TICK == 0) {
        task_yield(true);
    }
    run.site = site;
}

static void describe_stall(const struct point *point, uint64_t option, struct text *out)
{
    (void)point;
    text_append(out, option == 0 ? "none" : "stall all threads");
}

/* Each run has a rate of its own: never, or from one tick in 2 to one in 128. */
static uint64_t sample_stall(const struct point *point, uint64_t bits)
{
    (void)point;
    if (job.rates.is_set[RATE_STALL]) {
        return decide_chance(bits, job.rates.of[RATE_STALL]);
    }
    const uint64_t halvings = hash_below(hash_mix(~run.search_seed), 10);
    return halvings >= 3 && bits >> (66 - halvings) == 0;
}

/* Threads that keep each other busy must not stop the clock for one that sleeps. The first wait is
 * long, so that the plain schedule sees few timeouts. The later ones go 1, 2, 1, 4, 1, 2, 1, 8 and
 * so on: short on the whole, and now and then as long as the first. */
static bool has_been_busy_too_long(void)
{
    if (busy.instant != run.now) {
        busy.instant = run.now;
        busy.ticks = 0;
    }
    if (++busy.ticks < BUSY_TICKS_LEAST << __builtin_ctz(busy.times | 1U << BUSY_DOUBLINGS_MAX)) {
        return false;
    }
    busy.times++;
    return true;
}

static void after_tick(void)
{
    busy.times = scheduler_ready_count() == 0 ? 0 : busy.times;
    if (!clock_has_alarms() || !scheduler_has_only_threads() || task_is_settling()) {
        return;
    }
    if (has_been_busy_too_long() ||
        decide(&(struct point){.kind = DECISION_FAULT,
                               .option_count = 2,
                               .name = name_around("clock after ", run.actor, ""),
                               .occurrence = run.occurrence,
                               .describe = describe_stall,
                               .sample = sample_stall}) == 1) {
        clock_advance();
    }
}

bt_time preempt_stretch(bt_time duration)
{
    if (!run.is_in_grace || !scheduler_current()->is_thread || duration <= 0) {
        return duration;
    }
    const bt_time least = run.now < BT_SECONDS(64) ? run.now / 64 : BT_SECONDS(1);
    return duration > least ? duration : least;
}

void preempt_note_clock_read(void)
{
    struct clock_watch *watch = &thread_current()->clock_watch;
    watch->reads = watch->instant == run.now ? watch->reads + 1 : 1;
    watch->instant = run.now;
    if (watch->reads >= (watch->step == 0 ? CLOCK_READS_TO_WAIT : IDLE_YIELDS_TO_SPIN_AGAIN)) {
        watch->step = watch->step < BT_MS(500) ? 2 * watch->step + BT_US(1) : watch->step;
        task_wait(&(struct wait){"watches the clock", "", "", NULL, clock_after(watch->step), 0});
    }
}

void preempt_offer_stalls(void)
{
    run.offers_stalls = true;
    scheduler_observe(after_tick);
}
