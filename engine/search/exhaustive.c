/* Every combination once, depth first: an odometer with a wheel for each open decision of a run. */
#include "engine/core/idle.h"
#include "engine/core/job.h"
#include "engine/core/tally.h"
#include "engine/platform/region.h"
#include "engine/search/strategies.h"

#include <inttypes.h>

enum {
    /* A spinner could be picked for ever, so after this many yields it always lets others go. */
    YIELDS_EXPLORED = 1000
};

static LASTING struct {
    ARRAY(struct wheel) wheels;
    size_t depth;
} search;

/* A wild write that shortened the odometer would pass for a finished search, so the run keeps its
 * own count of the wheels that it has passed, far from the other. */
static size_t depth_of_run;

static void take_up(void)
{
    array_reserve(&search.wheels, 1);
    search.wheels.count = 0;
    struct record record;
    for (size_t at = 0; job_read(&at, &record);) {
        if (record.type == RECORD_WHEEL) {
            array_push(&search.wheels, record.wheel);
        }
    }
}

static void hand_back(void)
{
    ARRAY_EACH (wheel, &search.wheels) {
        job_write(&(struct record){RECORD_WHEEL, .wheel = *wheel});
    }
}

static void begin_run(uint64_t index)
{
    (void)index;
    search.depth = 0;
}

static bool follows_a_spin(const struct point *point)
{
    const struct actor *last = scheduler_current();
    return point->kind == DECISION_SCHEDULE && last != NULL && last->yields > 0 &&
           (last->yields > YIELDS_EXPLORED || last->site == last->spin_site);
}

static uint64_t pick(const struct point *point)
{
    if (follows_a_spin(point)) {
        tally_add(TALLY_FIXED, "a task that keeps yielding lets others go first");
        channel->progress.gaps |= GAP_SCHEDULES;
        return scheduler_ready_at(0) == scheduler_current();
    }
    if (search.depth == search.wheels.count) {
        array_push(&search.wheels, (struct wheel){0, point->option_count, point->option_count});
    }
    const struct wheel *wheel = &search.wheels.items[search.depth++];
    depth_of_run++;
    if (wheel->option_count != point->option_count) {
        run_error("the program does not repeat itself: after the same decisions, tick %" PRIu64
                  " of %s had %" PRIu64 " options and now has %" PRIu64,
                  run_tick(), run_actor_name(), wheel->option_count, point->option_count);
    }
    return wheel->pick;
}

static bool has_more(void)
{
    if (search.depth != depth_of_run) {
        job_die_overwritten();
    }
    search.wheels.count = search.depth;
    while (search.wheels.count > 0 &&
           ++array_last(&search.wheels).pick >= array_last(&search.wheels).end) {
        search.wheels.count--;
    }
    return search.wheels.count > 0;
}

/* Takes the branches at each decision to be of one size (Knuth, "Estimating the efficiency of
 * backtrack programs", 1975), which makes the wheels a fraction of the whole. */
double exhaustive_estimate(uint64_t runs)
{
    double done = 0;
    double share = 1;
    for (size_t at = 0; at < search.depth && share > 1e-30; at++) {
        share /= (double)search.wheels.items[at].option_count;
        done += share * (double)search.wheels.items[at].pick;
    }
    return (double)runs / (done + share > 1e-30 ? done + share : 1e-30);
}

const struct strategy_ops exhaustive_strategy = {.take_up = take_up,
                                                 .hand_back = hand_back,
                                                 .begin_run = begin_run,
                                                 .pick = pick,
                                                 .has_more = has_more};
