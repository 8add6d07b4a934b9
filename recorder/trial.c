#include "recorder/trial.h"

#include "recorder/plan.h"
#include "recorder/search.h"

#include <inttypes.h>

size_t trial_add_leaf(struct trial *trial, uint64_t id, const struct axes *axes,
                      const struct step *steps, size_t step_count)
{
    struct leaf_result leaf = {id, .verdict = VERDICT_HALTED};
    for (size_t at = 0; at < step_count; at++) {
        const struct choice choice = axes_choice(axes, steps[at]);
        array_push(&leaf.choices, (struct leaf_choice){choice.axis, choice.value,
                                                       axes->all.items[steps[at].axis].is_number});
    }
    array_push(&trial->result->leaves, leaf);
    return trial->result->leaves.count - 1;
}

void trial_worsen(struct trial *trial, enum verdict verdict, const char *format, ...)
{
    struct test_result *result = trial->result;
    if (verdict_worse(result->verdict, verdict) == result->verdict) {
        return;
    }
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&message, format, arguments);
    va_end(arguments);
    result->verdict = verdict;
    result->message = pool_string(&trial->session->report->pool, text_string(&message));
    text_free(&message);
}

void trial_conclude(struct trial *trial)
{
    const struct test_result *result = trial->result;
    ARRAY_EACH (failure, &result->failures) {
        trial_worsen(trial, failure->verdict, "%s", failure->message);
    }
    size_t counts[VERDICT_COUNT] = {0};
    size_t never_run = 0;
    ARRAY_EACH (leaf, &result->leaves) {
        counts[leaf->verdict]++;
        never_run += leaf->runs == 0;
    }
    if (!result->complete && cancel_is_requested(trial->session->options->cancel)) {
        trial_worsen(trial, VERDICT_INCONCLUSIVE, "interrupted");
    }
    if (never_run > 0) {
        trial_worsen(trial, VERDICT_INCONCLUSIVE, "time ran out with %zu of %zu leaves never run",
                     never_run, result->leaves.count);
    }
    if (counts[VERDICT_INCONCLUSIVE] > 0) {
        trial_worsen(trial, VERDICT_INCONCLUSIVE,
                     "the budget ran out before every combination was tried; raise it with --runs, "
                     "or sample with --mode fuzz");
    }
    if (counts[VERDICT_HALTED] == result->leaves.count) {
        const struct tallies *halts = &result->tallies[TALLY_HALT];
        trial_worsen(trial, VERDICT_INCONCLUSIVE, "every %s halted%s%s",
                     result->leaves.count > 1 ? "leaf" : "run", halts->all.count == 0 ? "" : ": ",
                     halts->all.count == 0 ? "" : halts->all.items[0].label);
    }
}

/* A fuzz may never come upon the plain run, which discovery saw fail. Only a single fuzz run is
 * left as it is, since that is how a run is repeated from its seed. */
static bool follow_up_discovery(struct search search, const struct leaf *leaf, struct error *error)
{
    struct test_result *result = search.trial->result;
    const enum verdict found = result->leaves.items[search.leaf].verdict;
    if (search.mode != MODE_FUZZ || found == VERDICT_FAIL || found == VERDICT_ERROR ||
        (leaf->plain_verdict != VERDICT_FAIL && leaf->plain_verdict != VERDICT_ERROR)) {
        return true;
    }
    if (search.budget.runs == 1) {
        if (found == VERDICT_PASS) {
            result->remark = "this seed's run passes, but the plain run does not: see --mode plain";
        }
        return true;
    }
    search.mode = MODE_PLAIN;
    struct finding finding;
    return search_run(&search, &finding, error);
}

static bool search_leaves(struct trial *trial, const struct plan *plan, struct scenario *scenario,
                          struct error *error)
{
    const struct run_options *options = trial->session->options;
    struct test_result *result = trial->result;
    const uint64_t runs =
        options->runs != 0 || trial->deadline != 0 ? options->runs : trial->test->runs;
    const struct budget whole = budget_for(result->mode, runs, trial->deadline);
    result->complete = !plan->cancelled && plan->leaves.count == plan->leaf_total;
    for (size_t at = 0; at < plan->leaves.count; at++) {
        const struct leaf *leaf = &plan->leaves.items[at];
        const struct step *steps =
            leaf->step_count == 0 ? NULL : &plan->steps.items[leaf->first_step];
        plan_choices(plan, leaf, &scenario->choices);
        const struct search search = {
            trial,
            trial_add_leaf(trial, leaf->id, &plan->axes, steps, leaf->step_count),
            scenario,
            .mode = result->mode,
            .budget = budget_share(whole, result, plan->leaves.count - at),
            .hung_after_ticks = leaf->hung_after_ticks,
        };
        struct finding finding = {VERDICT_INCONCLUSIVE, false};
        if (at > 0 && trial->deadline != 0 && worker_clock() >= trial->deadline) {
            result->leaves.items[at].verdict = VERDICT_INCONCLUSIVE;
        } else if (!search_run(&search, &finding, error) ||
                   !follow_up_discovery(search, leaf, error)) {
            return false;
        }
        result->complete = result->complete && finding.complete;
    }
    return true;
}

static void check_sometimes(struct trial *trial)
{
    ARRAY_EACH (tally, &trial->result->tallies[TALLY_SOMETIMES].all) {
        if (tally->count == 0) {
            trial_worsen(trial, VERDICT_INCONCLUSIVE, "BT_SOMETIMES \"%s\" never held",
                         tally->label);
        }
    }
}

bool trial_run(struct trial *trial, struct error *error)
{
    struct session *session = trial->session;
    const struct run_options *options = session->options;
    struct scenario scenario = {trial->test->name, trial->result->seed,
                                .limits = options_limits(options, limits_standard())};
    const struct request base = {
        .job = {.test = trial->test->index}, .scenario = &scenario, .cancel = options->cancel};
    struct plan plan;
    bool ran = true;
    if (!plan_make(&plan, &session->searcher, &base, &session->report->pool, error)) {
        trial_worsen(trial, VERDICT_ERROR, "%s", error->message);
    } else if (options->leaf != NULL && !plan.cancelled &&
               !plan_select(&plan, options->leaf, error)) {
        ran = error_prefix(error, "--leaf, in test %s", trial->test->name);
    } else {
        ARRAY_EACH (axis, &plan.axes.all) {
            array_push(&trial->result->axes, *axis);
        }
        ran = search_leaves(trial, &plan, &scenario, error);
        trial_conclude(trial);
        check_sometimes(trial);
    }
    plan_free(&plan);
    array_free(&scenario.choices);
    return ran;
}
