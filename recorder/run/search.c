#include "recorder/run/search.h"

#include "recorder/run/sweep.h"

enum {
    /* About a second, whether runs are short or long. */
    STANDARD_RUNS = 200000,
    STANDARD_TICKS = 10000000,
    EXHAUSTIVE_FACTOR = 5,
    LEAST_RUNS_PER_LEAF = 10,
};

struct budget budget_for(enum mode mode, uint64_t runs, double deadline)
{
    if (runs != 0 || deadline != 0) {
        return (struct budget){runs == 0 ? UINT64_MAX : runs, UINT64_MAX, false, deadline};
    }
    const uint64_t factor = mode == MODE_EXHAUSTIVE ? EXHAUSTIVE_FACTOR : 1;
    return (struct budget){STANDARD_RUNS * factor, STANDARD_TICKS * factor, true, 0};
}

struct budget budget_share(struct budget whole, const struct test_result *result, size_t count)
{
    struct budget share = whole;
    share.deadline = deadline_share(whole.deadline, count);
    if (whole.is_standard) {
        share.runs = larger(left_of(whole.runs, result->runs) / count, LEAST_RUNS_PER_LEAF);
        share.ticks = larger(left_of(whole.ticks, result->ticks) / count, 1);
    }
    return share;
}

bool search_owns(const struct search *search, size_t leaf)
{
    const struct shard shard = search->shard;
    return shard.count == 0 || (search->trial->test->index + leaf) % shard.count == shard.index;
}

static struct sweep sweep_for(const struct search *search, enum mode mode, double deadline)
{
    const struct run_options *options = search->trial->session->options;
    return (struct sweep){search,
                          mode,
                          search->flags | (options->profile.keeps_going ? JOB_KEEPS_GOING : 0),
                          deadline,
                          search->ignores_cancel ? (struct cancel){0} : options->cancel,
                          .seeds = {0, 1}};
}

static void add_turn(struct sweep *sweep, size_t leaf, struct budget budget, uint64_t earlier_runs)
{
    const struct search *search = sweep->search;
    struct turn turn = {leaf, &search->targets[leaf - search->first_leaf],
                        .limits = {budget.runs, budget.ticks}, .earlier_runs = earlier_runs,
                        .worst = VERDICT_HALTED};
    if (sweep->mode == MODE_PLAIN || sweep->mode == MODE_DETERMINISTIC) {
        turn.limits.runs = search_owns(search, leaf);
    } else if (sweep->mode == MODE_FUZZ && search->shard.count > 1) {
        const struct shard seeds = sweep->seeds = search->shard;
        turn.limits.runs = budget.runs / seeds.count + (seeds.index < budget.runs % seeds.count);
        turn.limits.ticks = budget.ticks / seeds.count + 1;
    }
    array_push(&sweep->turns, turn);
}

static uint64_t runs_so_far(const struct search *search, size_t leaf)
{
    return search->trial->result->leaves.items[leaf].runs;
}

static bool is_complete(const struct sweep *sweep, const struct turn *turn)
{
    return (sweep->mode == MODE_EXHAUSTIVE || sweep->mode == MODE_DETERMINISTIC) &&
           turn->tried_all && turn->gaps == 0 && !turn->is_over;
}

static void settle(const struct sweep *sweep, const struct turn *turn)
{
    const struct search *search = sweep->search;
    struct leaf_result *leaf = &search->trial->result->leaves.items[turn->leaf];
    leaf->complete = is_complete(sweep, turn);
    if (!turn->is_muted) {
        leaf->verdict = verdict_worse(leaf->verdict, turn->worst);
        if (turn->runs > turn->halted_runs) {
            leaf->verdict = verdict_worse(leaf->verdict, VERDICT_PASS);
        }
    }
    const bool must_try_all =
        search->mode == MODE_EXHAUSTIVE && !search->trial->session->options->only_plans;
    if ((!turn->tried_all && (must_try_all || turn->earlier_runs + turn->runs == 0)) ||
        (!leaf->complete && cancel_is_requested(sweep->cancel))) {
        leaf->verdict = verdict_worse(leaf->verdict, VERDICT_INCONCLUSIVE);
    }
}

static bool run_and_settle(struct sweep *sweep, struct error *error)
{
    const bool ran = sweep_run(sweep, error);
    ARRAY_EACH (turn, &sweep->turns) {
        settle(sweep, turn);
    }
    return ran;
}

static struct budget budget_after_probe(struct budget whole, const struct turn *probe)
{
    struct budget left = whole;
    left.runs = left_of(whole.runs, probe->runs);
    left.ticks = left_of(whole.ticks, probe->ticks);
    if (whole.is_standard) {
        /* A depth-first search that did not finish has only seen one corner of the space. */
        left.runs = larger(left.runs, whole.runs / 2);
        left.ticks = larger(left.ticks, whole.ticks / 2 + 1);
    }
    return left;
}

/* Exhaustive while the space looks small and the seed plays no part, and then fuzz. Shards cannot
 * confer, so each makes the whole probe to come to the same decision, and one of them counts it. */
static bool search_auto(const struct search *search, struct error *error)
{
    struct budget allowed = search->budget;
    if (allowed.runs == UINT64_MAX) {
        allowed = budget_for(MODE_AUTO, 0, 0);
    }
    struct sweep probe =
        sweep_for(search, MODE_EXHAUSTIVE, deadline_share(search->budget.deadline, 2));
    probe.flags |= JOB_GIVES_UP;
    for (size_t at = 0; at < search->leaf_count; at++) {
        const size_t leaf = search->first_leaf + at;
        add_turn(&probe, leaf, allowed, runs_so_far(search, leaf));
        array_last(&probe.turns).is_muted = !search_owns(search, leaf);
    }
    bool ran = run_and_settle(&probe, error);
    struct sweep fuzz = sweep_for(search, MODE_FUZZ, search->budget.deadline);
    ARRAY_EACH (turn, &probe.turns) {
        if (turn->runs > 0 && turn_leaves_room_for_fuzz(turn)) {
            add_turn(&fuzz, turn->leaf, budget_after_probe(search->budget, turn),
                     turn->earlier_runs + turn->runs);
        }
    }
    ran = ran && run_and_settle(&fuzz, error);
    array_free(&probe.turns);
    array_free(&fuzz.turns);
    return ran;
}

bool search_run(const struct search *search, struct error *error)
{
    struct test_result *result = search->trial->result;
    const size_t known = result->failures.count;
    bool ran = true;
    if (search->mode == MODE_AUTO) {
        ran = search_auto(search, error);
    } else {
        struct sweep sweep = sweep_for(search, search->mode, search->budget.deadline);
        sweep.divides_tree = search->mode == MODE_EXHAUSTIVE && search->shard.count > 1;
        for (size_t at = 0; at < search->leaf_count; at++) {
            const size_t leaf = search->first_leaf + at;
            add_turn(&sweep, leaf, search->budget, runs_so_far(search, leaf));
        }
        ran = run_and_settle(&sweep, error);
        array_free(&sweep.turns);
    }
    test_sort_failures(result, known);
    return ran;
}
