#include "recorder/trial.h"

#include "recorder/estimate.h"
#include "recorder/plan.h"
#include "recorder/pulse.h"

#include <inttypes.h>

enum {
    /* The first leaves are searched one by one, so that a small plan shares out its budget exactly.
     */
    LEAVES_BEFORE_BATCHES = 32,
    RUNS_PER_BATCH = 4096,
};

struct budget trial_budget(const struct trial *trial)
{
    const double deadline = trial->seconds != 0 ? worker_clock() + trial->seconds : trial->deadline;
    const uint64_t asked = trial->session->options->profile.runs;
    return budget_for(trial->result->mode, asked != 0 || deadline != 0 ? asked : trial->test->runs,
                      deadline);
}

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
    if (counts[VERDICT_HALTED] == result->leaves.count && !trial->session->options->only_plans) {
        const struct tallies *halts = &result->tallies[TALLY_HALT];
        trial_worsen(trial, VERDICT_INCONCLUSIVE, "every %s halted%s%s",
                     result->leaves.count > 1 ? "leaf" : "run", halts->all.count == 0 ? "" : ": ",
                     halts->all.count == 0 ? "" : halts->all.items[0].label);
    }
}

static bool is_wrong(enum verdict verdict)
{
    return verdict == VERDICT_FAIL || verdict == VERDICT_ERROR;
}

static void remark_on_filtered(struct trial *trial, uint64_t id)
{
    struct text text = {0};
    text_format(&text,
                "leaf %" PRIu64
                " is ruled out, but its discovery run, which skips the predicates, failed",
                id);
    if (trial->result->remark == NULL) {
        trial->result->remark = pool_string(&trial->session->report->pool, text_string(&text));
    }
    text_free(&text);
}

/* Discovery saw the plain run fail, but a fuzz may never come upon that run, and time may have run
 * out. Only a single fuzz run is left as it is, since that is how a run is repeated from its seed.
 */
static bool follow_up_discovery(struct search search, const struct leaf *leaf, struct error *error)
{
    struct trial *trial = search.trial;
    struct leaf_result *found = &trial->result->leaves.items[search.leaf];
    if (!is_wrong(leaf->plain_verdict) || is_wrong(found->verdict)) {
        return true;
    }
    if (leaf_state(found) == LEAF_FILTERED) {
        remark_on_filtered(trial, leaf->id);
        return true;
    }
    if (search.mode == MODE_FUZZ && search.budget.runs == 1 && found->verdict == VERDICT_PASS) {
        trial->result->remark =
            "this seed's run passes, but the plain run does not: see --mode plain";
        return true;
    }
    /* After Ctrl-C, one failure is worth the wait. */
    if (cancel_is_requested(trial->session->options->cancel) && trial->result->failures.count > 0) {
        return true;
    }
    search.mode = MODE_PLAIN;
    search.ignores_cancel = true;
    struct finding finding;
    if (!search_run(&search, &finding, error)) {
        return false;
    }
    if (!is_wrong(finding.verdict)) {
        found->verdict = VERDICT_ERROR;
        trial_worsen(trial, VERDICT_ERROR,
                     "not deterministic: the plain run of leaf %" PRIu64
                     " failed during discovery, but not when it was run again",
                     leaf->id);
    }
    return true;
}

/* How many leaves from this one on to give to one job. Time is shared out leaf by leaf, and a leaf
 * whose discovery run failed needs a follow-up. */
static size_t batch_size(const struct trial *trial, const struct plan *plan, size_t first,
                         size_t most)
{
    if (first < LEAVES_BEFORE_BATCHES || trial->deadline != 0) {
        return 1;
    }
    const uint64_t affordable = RUNS_PER_BATCH * first / (trial->result->runs + 1);
    size_t count = 0;
    while (count < most && count < affordable && count < WORKER_BATCH_MAX &&
           first + count < plan->leaves.count &&
           !is_wrong(plan->leaves.items[first + count].plain_verdict)) {
        count++;
    }
    return count == 0 ? 1 : count;
}

static bool search_leaves(struct trial *trial, const struct plan *plan, struct scenario scenario,
                          struct error *error)
{
    const bool only_plans = trial->session->options->only_plans;
    struct test_result *result = trial->result;
    const struct budget whole =
        only_plans ? budget_for(MODE_EXHAUSTIVE, 1, 0) : trial_budget(trial);
    pulse_begin(trial);
    trial->pulse.ticks_allowed = whole.is_standard ? whole.ticks : 0;
    if (__builtin_mul_overflow(whole.runs, whole.is_standard ? 1 : plan->leaves.count,
                               &trial->pulse.runs_allowed)) {
        trial->pulse.runs_allowed = 0;
    }
    choice_array choices[WORKER_BATCH_MAX] = {0};
    bool ran = true;
    for (size_t at = 0, most = 1; ran && at < plan->leaves.count;) {
        const size_t count = batch_size(trial, plan, at, most);
        for (size_t member = 0; member < count; member++) {
            plan_choices(plan, &plan->leaves.items[at + member], &choices[member]);
        }
        scenario.choices = choices[0];
        const struct leaf *leaf = &plan->leaves.items[at];
        const struct search search = {
            trial,
            at,
            &scenario,
            .mode = only_plans ? MODE_EXHAUSTIVE : result->mode,
            .budget = budget_share(whole, result, plan->leaves.count - at),
            .hung_after_ticks = leaf->hung_after_ticks,
            .later_leaves = choices + 1,
            .later_leaf_count = count - 1,
        };
        struct finding finding = {.leaf = at};
        if (at > 0 && trial->deadline != 0 && worker_clock() >= trial->deadline) {
            result->leaves.items[at].verdict = VERDICT_INCONCLUSIVE;
        } else {
            ran = search_run(&search, &finding, error);
        }
        ran = ran && follow_up_discovery(search, leaf, error);
        most = 2 * (finding.leaf + 1 - at);
        at = trial->pulse.leaves_done = finding.leaf + 1;
    }
    for (size_t at = 0; at < WORKER_BATCH_MAX; at++) {
        array_free(&choices[at]);
    }
    return ran;
}

static bool follow_plan(struct trial *trial, const struct plan *plan, struct scenario scenario,
                        struct error *error)
{
    struct test_result *result = trial->result;
    ARRAY_EACH (axis, &plan->axes.all) {
        array_push(&result->axes, *axis);
    }
    ARRAY_EACH (leaf, &plan->leaves) {
        trial_add_leaf(trial, leaf->id, &plan->axes,
                       leaf->step_count == 0 ? NULL : &plan->steps.items[leaf->first_step],
                       leaf->step_count);
    }
    const bool ran = search_leaves(trial, plan, scenario, error);
    result->complete = !plan->cancelled && plan->leaves.count == plan->leaf_total;
    ARRAY_EACH (leaf, &result->leaves) {
        result->complete = result->complete && leaf->complete;
    }
    trial_conclude(trial);
    return ran;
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
                                .limits = profile_limits(&options->profile, limits_standard()),
                                .race_points = trial->test->race_points};
    const struct request base = {.job = {.test = trial->test->index},
                                 .scenario = &scenario,
                                 .cancel = options->cancel,
                                 .onlooker = pulse_onlooker(trial)};
    const double began = worker_clock();
    struct plan plan;
    trial->pulse.leaves_found = &plan.leaves.count;
    bool ran = true;
    if (!plan_make(&plan, &session->searcher, &base, &session->report->pool, error)) {
        trial_worsen(trial, VERDICT_ERROR, "%s", error->message);
    } else if (options->leaf != NULL && !plan.cancelled &&
               !plan_select(&plan, options->leaf, error)) {
        ran = error_prefix(error, "--leaf, in test %s", trial->test->name);
    } else if (options->only_plans) {
        ran = follow_plan(trial, &plan, scenario, error) &&
              estimate_cost(trial, &plan, scenario, worker_clock() - began, error);
    } else {
        ran = follow_plan(trial, &plan, scenario, error);
        check_sometimes(trial);
    }
    trial->pulse.leaves_found = NULL;
    plan_free(&plan);
    return ran;
}
