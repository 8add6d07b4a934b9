/* Every combination once, depth first: an odometer with a frame for each open decision of a run.
 * Among threads whose steps are seen, the frames are reduced. */
#include "engine/core/decide.h"
#include "engine/core/happens_before.h"
#include "engine/core/scheduler.h"
#include "engine/core/spin.h"

#include "engine/platform/region.h"
#include "engine/search/path.h"
#include "engine/search/reduction.h"
#include "engine/search/strategies.h"

#include <string.h>

enum {
    /* A spinner could be picked for ever, so after this many yields it always lets others go. */
    YIELDS_EXPLORED = 1000,
    /* A reduced search can afford to follow a loop that only looks like a spin for 16 rounds. */
    SUSPECT_YIELDS_EXPLORED = 16 * SPIN_YIELDS_AGAIN,
};

static void begin_run(uint64_t index)
{
    (void)index;
    path_begin_run();
    reduction_begin_run();
}

static bool follows_a_spin(uint32_t suspect_yields)
{
    const struct actor *last = scheduler_current();
    return last != NULL && spin_has_yielded_past(last, YIELDS_EXPLORED, suspect_yields);
}

static uint64_t pick(const struct point *point)
{
    const bool is_schedule = point->kind == DECISION_SCHEDULE;
    uint64_t option = 0;
    if (is_schedule && happens_before_is_on &&
        reduction_pick(follows_a_spin(SUSPECT_YIELDS_EXPLORED), &option)) {
        return option;
    }
    const uint64_t option_count = point->option_count - point->covered_count;
    if (option_count == 1 || !reduction_admits_plain_frame(is_schedule)) {
        return 0;
    }
    if (is_schedule && follows_a_spin(0)) {
        reduction_note_unfair_gap();
        return scheduler_ready_at(0) == scheduler_current();
    }
    option = path_pass_plain(option_count);
    return option == 0 ? 0 : option + point->covered_count;
}

static bool end_run(const struct run_end *result)
{
    (void)result;
    return path_end_run();
}

/* Takes the branches at each decision to be of one size (Knuth, "Estimating the efficiency of
 * backtrack programs", 1975), which makes the frames a fraction of the whole. A reduced frame's
 * later branches depend on how the search was divided, so only this run's races count. */
double exhaustive_estimate(uint64_t runs)
{
    static PERSISTENT ARRAY(bool) wants_more;
    array_reserve(&wants_more, path_depth() + 1);
    memset(wants_more.items, 0, path_depth() * sizeof(bool));
    reduction_mark_wanted(wants_more.items);
    double done = 0;
    double share = 1;
    for (size_t at = 0; at < path_depth() && share > 1e-30; at++) {
        const struct dfs_frame *frame = path_frame(at);
        share /= (double)(dfs_frame_is_reduced(frame) ? frame->pick + 1 + wants_more.items[at]
                                                      : frame->option_count);
        done += share * (double)frame->pick;
    }
    return (double)runs / (done + share > 1e-30 ? done + share : 1e-30);
}

const struct strategy_ops exhaustive_strategy = {.load_state = path_load,
                                                 .save_state = path_save,
                                                 .begin_run = begin_run,
                                                 .pick = pick,
                                                 .end_run = end_run};
