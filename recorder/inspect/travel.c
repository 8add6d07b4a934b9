#include "recorder/inspect/travel.h"

#include "formats/trace/trace.h"
#include "recorder/support/amount.h"

#include <string.h>

enum {
    CHECKPOINTS_MAX = 48,
    /* No checkpoint is made once this would be passed if they shared nothing. */
    CHECKPOINT_BYTES_MAX = 512 << 20,
};

/* A checkpoint costs a few milliseconds, so none is made to save less. */
#define CHECKPOINT_SECONDS_LEAST 0.004

void position_assign(struct position *position, const struct position *other)
{
    if (position != other) {
        position->ticks = other->ticks;
        position->legs.count = 0;
        array_append(&position->legs, &other->legs);
    }
}

void position_extend(struct position *position, uint64_t tick, struct probe probe, uint64_t number)
{
    if (tick != position->ticks || probe.kind == PROBE_END) {
        position->ticks = tick;
        position->legs.count = 0;
    }
    probe.is_logged = 0;
    if (position->legs.count > 0) {
        struct probe *last = &array_last(&position->legs);
        probe.goal = last->goal;
        if (memcmp(last, &probe, sizeof probe) == 0) {
            last->goal += number;
            return;
        }
    }
    probe.goal = number;
    array_push(&position->legs, probe);
}

void position_free(struct position *position)
{
    array_free(&position->legs);
}

bool travel_on(struct inspector *inspector, const probe_array *probes, uint64_t last_tick,
               struct listener listener, struct error *error)
{
    inspector->runner_is_here = false;
    return copy_run(&inspector->copies, &inspector->runner, probes, last_tick, listener, error) &&
           (!inspector->copies.was_cancelled || error_set(error, "interrupted"));
}

static struct copy *later_of(struct copy *best, struct copy *other, uint64_t ticks)
{
    return other->id != 0 && other->pause.ticks <= ticks && other->pause.ticks > best->pause.ticks
               ? other
               : best;
}

static struct copy *checkpoint_before(struct inspector *inspector, uint64_t ticks)
{
    struct copy *best = inspector->checkpoints.items;
    ARRAY_EACH (checkpoint, &inspector->checkpoints) {
        best = later_of(best, checkpoint, ticks);
    }
    for (size_t at = 0; at < RECENT_CHECKPOINT_COUNT; at++) {
        best = later_of(best, &inspector->recent[at], ticks);
    }
    return best;
}

static bool may_keep_runner(struct inspector *inspector)
{
    const struct pause *pause = &inspector->runner.pause;
    return pause->place == PAUSE_BETWEEN_TICKS && pause->shares_state == 0 &&
           checkpoint_before(inspector, pause->ticks)->pause.ticks != pause->ticks;
}

/* To go without one is only slower, so a failure is not reported. */
static void keep_checkpoint(struct inspector *inspector)
{
    struct copy checkpoint;
    if (inspector->checkpoints.count <= CHECKPOINTS_MAX && may_keep_runner(inspector) &&
        inspector->checkpoints.count * copy_resident_bytes(&inspector->runner) <
            CHECKPOINT_BYTES_MAX &&
        copy_fork(&inspector->copies, &inspector->runner, &checkpoint, &error_ignored)) {
        array_push(&inspector->checkpoints, checkpoint);
    }
}

static void keep_recent(struct inspector *inspector)
{
    if (may_keep_runner(inspector)) {
        struct copy *recent =
            &inspector->recent[inspector->next_recent++ % RECENT_CHECKPOINT_COUNT];
        copy_end(recent);
        copy_fork(&inspector->copies, &inspector->runner, recent, &error_ignored);
    }
}

static bool runner_leads_to(const struct copy *runner, uint64_t ticks)
{
    return runner->id != 0 && runner->pause.place != PAUSE_AT_END &&
           (runner->pause.ticks < ticks ||
            (runner->pause.ticks == ticks && runner->pause.place == PAUSE_BETWEEN_TICKS));
}

bool travel_to_tick(struct inspector *inspector, uint64_t ticks, struct error *error)
{
    struct copy *runner = &inspector->runner;
    struct copy *checkpoint = checkpoint_before(inspector, ticks);
    inspector->runner_is_here = false;
    if (!runner_leads_to(runner, ticks) || runner->pause.ticks < checkpoint->pause.ticks) {
        copy_end(runner);
        if (!copy_fork(&inspector->copies, checkpoint, runner, error)) {
            return false;
        }
    }
    const uint64_t interval = inspector->copies.summary->tick_count / CHECKPOINTS_MAX + 1;
    double began = worker_clock();
    while (runner->pause.ticks < ticks && runner->pause.place != PAUSE_AT_END) {
        const uint64_t next = (runner->pause.ticks / interval + 1) * interval;
        if (!travel_on(inspector, &(probe_array){0}, smaller(next, ticks), (struct listener){0},
                       error)) {
            return false;
        }
        if (next <= ticks && worker_clock() - began > CHECKPOINT_SECONDS_LEAST) {
            keep_checkpoint(inspector);
            began = worker_clock();
        }
    }
    return true;
}

bool travel_to(struct inspector *inspector, const struct position *position, struct error *error)
{
    if (!travel_to_tick(inspector, position->ticks, error)) {
        return false;
    }
    if (position->legs.count > 0) {
        keep_recent(inspector);
    }
    /* The laps of a spin differ from run to run, so the tick may end before a leg does. */
    ARRAY_EACH (leg, &position->legs) {
        if (inspector->runner.pause.ticks == position->ticks &&
            !travel_on(inspector, &(probe_array){leg, .count = 1}, position->ticks + 1,
                       (struct listener){0}, error)) {
            return false;
        }
    }
    return true;
}

static void forget_moment(struct inspector *inspector)
{
    copy_end(&inspector->viewer);
    inspector->tasks.count = inspector->modules.count = 0;
    for (size_t at = 0; at < CACHED_PAGE_COUNT; at++) {
        inspector->pages[at].space = 0;
    }
}

void travel_arrive(struct inspector *inspector, const struct position *position)
{
    const struct pause *pause = &inspector->runner.pause;
    position_assign(&inspector->position, position);
    if (pause->place == PAUSE_BETWEEN_TICKS) {
        inspector->position.ticks = pause->ticks;
        inspector->position.legs.count = 0;
    } else if (pause->place == PAUSE_AT_END) {
        position_extend(&inspector->position, pause->ticks, (struct probe){.kind = PROBE_END}, 1);
    }
    inspector->pause = *pause;
    inspector->runner_is_here = true;
    inspector->is_adrift = inspector->is_before_tick = false;
    inspector->trail.steps.count = 0;
    forget_moment(inspector);
}

bool travel_move(struct inspector *inspector, const struct position *position, struct error *error)
{
    if (!travel_to(inspector, position, error)) {
        return false;
    }
    travel_arrive(inspector, position);
    return true;
}

bool travel_back(struct inspector *inspector, struct error *error)
{
    if (inspector->runner_is_here && inspector->runner.id != 0) {
        return true;
    }
    if (!travel_to(inspector, &inspector->position, error)) {
        return false;
    }
    if (inspector->is_adrift) {
        travel_arrive(inspector, &inspector->position);
    }
    inspector->runner_is_here = true;
    return true;
}
