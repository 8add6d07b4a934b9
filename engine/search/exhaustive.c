/* Every combination once, depth first: an odometer with a frame for each open decision of a run. */
#include "engine/core/job.h"
#include "engine/core/scheduler.h"
#include "engine/core/spin.h"
#include "engine/core/tally.h"
#include "engine/platform/region.h"
#include "engine/protocol/odometer.h"
#include "engine/search/strategies.h"

#include <inttypes.h>

enum {
    /* A spinner could be picked for ever, so after this many yields it always lets others go. */
    YIELDS_EXPLORED = 1000
};

static PERSISTENT struct {
    ARRAY(struct dfs_frame) frames;
    size_t depth;
} search;

/* A wild write that shortened the odometer would pass for a finished search, so the run keeps its
 * own count of the frames that it has passed, far from the other. */
static size_t depth_of_run;

static void load_state(void)
{
    search.frames.count = 0;
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_DFS_FRAME, &record);) {
        array_push(&search.frames, record.frame);
    }
}

static void save_state(void)
{
    ARRAY_EACH (frame, &search.frames) {
        job_write(&(struct record){RECORD_DFS_FRAME, .frame = *frame});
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
    return point->kind == DECISION_SCHEDULE && last != NULL &&
           spin_has_yielded_past(last, YIELDS_EXPLORED);
}

static uint64_t pick(const struct point *point)
{
    if (follows_a_spin(point)) {
        tally_add(TALLY_FIXED, "a task that keeps yielding lets others go first");
        channel->progress.gaps |= GAP_SCHEDULES;
        return scheduler_ready_at(0) == scheduler_current();
    }
    if (search.depth == search.frames.count) {
        array_push(&search.frames, odometer_frame(point->option_count));
    }
    const struct dfs_frame *frame = &search.frames.items[search.depth++];
    depth_of_run++;
    if (frame->option_count != point->option_count) {
        run_error("the program does not repeat itself: after the same decisions, tick %" PRIu64
                  " of %s had %" PRIu64 " options and now has %" PRIu64,
                  run_tick(), run_actor_name(), frame->option_count, point->option_count);
    }
    return frame->pick;
}

static bool end_run(const struct run_end *result)
{
    (void)result;
    if (search.depth != depth_of_run) {
        job_die_overwritten();
    }
    search.frames.count = odometer_advance(search.frames.items, search.depth);
    return search.frames.count > 0;
}

/* Takes the branches at each decision to be of one size (Knuth, "Estimating the efficiency of
 * backtrack programs", 1975), which makes the frames a fraction of the whole. */
double exhaustive_estimate(uint64_t runs)
{
    double done = 0;
    double share = 1;
    for (size_t at = 0; at < search.depth && share > 1e-30; at++) {
        share /= (double)search.frames.items[at].option_count;
        done += share * (double)search.frames.items[at].pick;
    }
    return (double)runs / (done + share > 1e-30 ? done + share : 1e-30);
}

const struct strategy_ops exhaustive_strategy = {.load_state = load_state,
                                                 .save_state = save_state,
                                                 .begin_run = begin_run,
                                                 .pick = pick,
                                                 .end_run = end_run};
