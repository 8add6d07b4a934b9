#include "recorder/search.h"

#include "recorder/evidence.h"
#include "recorder/pulse.h"

enum {
    /* About a second, whether runs are short or long. */
    STANDARD_RUNS = 200000,
    STANDARD_TICKS = 10000000,
    EXHAUSTIVE_FACTOR = 5,
    LEAST_RUNS_PER_LEAF = 10,
    /* Runs 1, 16, 256... of a test are audited: at worst a tenth more work, and soon next to none.
     */
    AUDIT_SPACING = 16,
    /* A lost process or a stuck tick takes far longer than a run, so few are sat through. */
    COSTLY_FAILURES_MAX = 3,
};

/* One strategy's turn at the leaf. */
struct sweep {
    struct search *search; /* it and its scenario move on as a batch leaves leaves behind */
    struct scenario *scenario;
    enum mode mode; /* never MODE_AUTO */
    uint64_t flags;
    struct budget budget;

    uint64_t runs, ticks, halted_runs;
    struct progress counted; /* how much of the worker's progress is in those */
    unsigned costly_failures;
    enum verdict worst; /* of its failures, or `halted` */
    enum job_end end;
    bool drew, is_over;
};

struct budget budget_for(enum mode mode, uint64_t runs, double deadline)
{
    if (runs != 0 || deadline != 0) {
        return (struct budget){runs == 0 ? UINT64_MAX : runs, UINT64_MAX, false, deadline};
    }
    const uint64_t factor = mode == MODE_EXHAUSTIVE ? EXHAUSTIVE_FACTOR : 1;
    return (struct budget){STANDARD_RUNS * factor, STANDARD_TICKS * factor, true, 0};
}

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

static uint64_t larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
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

static void listen(void *context, const struct record *record)
{
    struct trial *trial = ((struct sweep *)context)->search->trial;
    if (record->type == RECORD_TALLY && record->tally.kind < TALLY_KIND_COUNT) {
        tallies_add(&trial->result->tallies[record->tally.kind], record->text, record->tally.count,
                    &trial->session->report->pool);
    }
}

static struct cancel cancel_of(const struct search *search)
{
    return search->ignores_cancel ? (struct cancel){0} : search->trial->session->options->cancel;
}

static void leave_leaf(void *context, const struct ending *ending);

/* A job stops at the next run that is due an audit, since only its last run can be repeated. After
 * a batch, the audit comes a little late. */
static struct request next_request(struct sweep *sweep)
{
    static const enum strategy strategies[MODE_COUNT] = {[MODE_PLAIN] = STRATEGY_PLAIN,
                                                         [MODE_DETERMINISTIC] =
                                                             STRATEGY_DETERMINISTIC,
                                                         [MODE_EXHAUSTIVE] = STRATEGY_EXHAUSTIVE,
                                                         [MODE_FUZZ] = STRATEGY_FUZZ};
    const struct search *search = sweep->search;
    struct trial *trial = search->trial;
    const struct profile *profile = &trial->session->options->profile;
    const uint64_t until_audit = search->later_leaf_count > 0
                                     ? UINT64_MAX
                                     : larger(left_of(trial->next_audit, trial->result->runs), 1);
    /* The worker gives up by comparing the space with the limit, which must then be the true one.
     */
    const bool gives_up = (sweep->flags & JOB_GIVES_UP) != 0;
    const uint64_t runs_left = sweep->budget.runs - sweep->runs;
    const struct job job = {
        .kind = sweep->counted.runs == 0 ? JOB_START : JOB_CONTINUE,
        .flags = sweep->flags | (profile->keeps_going ? JOB_KEEPS_GOING : 0),
        .strategy = strategies[sweep->mode],
        .tactic = profile->tactic,
        .rates = profile->rates,
        .test = trial->test->index,
        .first_run = sweep->runs,
        .run_limit = sweep->counted.runs + (gives_up ? runs_left : smaller(runs_left, until_audit)),
        .tick_limit = sweep->counted.ticks + (sweep->budget.ticks - sweep->ticks),
    };
    return (struct request){
        job,
        search->scenario,
        search->pins,
        .hung_after_ticks = sweep->mode == MODE_FUZZ ? 0 : search->hung_after_ticks,
        .pauses = gives_up && until_audit == 1,
        .deadline = sweep->budget.deadline,
        .cancel = cancel_of(search),
        .listen = listen,
        .context = sweep,
        .later_leaves = search->later_leaves,
        .later_leaf_count = search->later_leaf_count,
        .on_leaf = leave_leaf,
        .onlooker = pulse_onlooker(trial),
    };
}

/* Returns how many runs the job finished. */
static uint64_t count_progress(struct sweep *sweep, const struct ending *ending)
{
    const struct progress *now = &ending->progress;
    struct test_result *result = sweep->search->trial->result;
    const uint64_t runs = left_of(now->runs, sweep->counted.runs);
    const uint64_t ticks = left_of(now->ticks, sweep->counted.ticks);
    const uint64_t halted_runs = left_of(now->halted_runs, sweep->counted.halted_runs);
    sweep->runs += runs;
    sweep->ticks += ticks;
    sweep->halted_runs += halted_runs;
    sweep->drew = sweep->drew || now->drew;
    result->runs += runs;
    result->ticks += ticks;
    result->halted_runs += halted_runs;
    result->failed_runs += left_of(now->failed_runs, sweep->counted.failed_runs);
    result->drew = result->drew || now->drew;
    result->fuzzed = result->fuzzed || sweep->mode == MODE_FUZZ;
    result->leaves.items[sweep->search->leaf].runs += runs;
    sweep->counted = *now;
    sweep->end = ending->end;
    if (runs > 0 && ending->verdict == VERDICT_HALTED) {
        const struct tally *known = tallies_find(&result->tallies[TALLY_HALT], ending->message);
        result->leaves.items[sweep->search->leaf].reason =
            known != NULL
                ? known->label
                : pool_string(&sweep->search->trial->session->report->pool, ending->message);
    }
    return runs;
}

static bool examine_last_run(struct sweep *sweep, const struct run *run, struct error *error)
{
    const struct search *search = sweep->search;
    struct trial *trial = search->trial;
    struct test_result *result = trial->result;
    const struct failure place = {
        .leaf = search->leaf,
        .seed = run->scenario.seed,
        .run = result->leaves.items[search->leaf].runs,
        .found_by = sweep->mode,
        .repeats_by_seed = sweep->mode == MODE_FUZZ && result->script == NULL && !run->ending.died,
    };
    const bool keeps_trace = trial->session->options->records && result->runs == 1;
    /* A small space would otherwise have only its plain run audited. */
    bool is_due = run->ending.end == JOB_EXHAUSTED && sweep->runs > 1 && search->leaf == 0;
    if (result->runs >= trial->next_audit) {
        is_due = true;
        trial->next_audit = result->runs * AUDIT_SPACING;
    }
    if (run->ending.end == JOB_FAILED) {
        const enum verdict verdict = evidence_keep_failure(trial, run, place);
        sweep->worst = verdict_worse(sweep->worst, verdict);
        sweep->is_over = verdict == VERDICT_ERROR || !trial->session->options->profile.keeps_going;
        if (keeps_trace) {
            const struct failure *first = &array_last(&result->failures);
            result->trace = first->original == NULL ? first->trace : first->original;
        }
        return true;
    }
    if (is_due && !evidence_audit(trial, run, place, keeps_trace, &sweep->is_over, error)) {
        return false;
    }
    sweep->worst = sweep->is_over ? verdict_worse(sweep->worst, VERDICT_ERROR) : sweep->worst;
    return true;
}

static bool has_budget(const struct sweep *sweep)
{
    const struct budget *budget = &sweep->budget;
    return sweep->runs < budget->runs && sweep->ticks < budget->ticks &&
           (budget->deadline == 0 || sweep->runs == 0 || worker_clock() < budget->deadline) &&
           !cancel_is_requested(cancel_of(sweep->search));
}

static bool sweep_run(struct sweep *sweep, struct error *error)
{
    struct worker *worker = &sweep->search->trial->session->searcher;
    sweep->worst = VERDICT_HALTED;
    while (!sweep->is_over && has_budget(sweep)) {
        const struct request request = next_request(sweep);
        sweep->search->trial->pulse.counted = sweep->counted;
        struct ending ending;
        if (!worker_run(worker, &request, &ending, error)) {
            return false;
        }
        sweep->search->later_leaf_count = 0;
        if (ending.spoiled && request.later_leaf_count > 0) {
            continue; /* it is not known which leaf did it */
        }
        if (count_progress(sweep, &ending) == 0 || ending.cancelled) {
            break;
        }
        const struct run run = run_from_job(worker, &request, &ending);
        if (!examine_last_run(sweep, &run, error)) {
            return false;
        }
        sweep->costly_failures += ending.died || ending.hung;
        /* Only a fuzz can be taken up again by a new process. */
        if (ending.end == JOB_EXHAUSTED || ending.end == JOB_GAVE_UP ||
            sweep->costly_failures == COSTLY_FAILURES_MAX ||
            (ending.died && sweep->mode != MODE_FUZZ)) {
            break;
        }
        sweep->counted = ending.died ? (struct progress){0} : sweep->counted;
    }
    return true;
}

static struct finding sweep_finding(const struct sweep *sweep)
{
    const bool tried_all = sweep->mode == MODE_DETERMINISTIC
                               ? sweep->runs == 1 && sweep->worst != VERDICT_ERROR
                               : sweep->mode == MODE_EXHAUSTIVE && sweep->end == JOB_EXHAUSTED;
    struct finding finding = {sweep->worst, tried_all && !sweep->drew && !sweep->is_over,
                              sweep->search->leaf};
    if (sweep->runs > sweep->halted_runs) {
        finding.verdict = verdict_worse(finding.verdict, VERDICT_PASS);
    }
    const bool must_try_all = sweep->search->mode == MODE_EXHAUSTIVE &&
                              !sweep->search->trial->session->options->only_plans;
    if (sweep->runs == 0 || (must_try_all && !tried_all) ||
        (!finding.complete && cancel_is_requested(cancel_of(sweep->search)))) {
        finding.verdict = verdict_worse(finding.verdict, VERDICT_INCONCLUSIVE);
    }
    return finding;
}

static void settle_leaf(const struct search *search, struct finding finding)
{
    struct leaf_result *leaf = &search->trial->result->leaves.items[search->leaf];
    leaf->verdict = verdict_worse(leaf->verdict, finding.verdict);
    leaf->complete = finding.complete;
}

static void leave_leaf(void *context, const struct ending *ending)
{
    struct sweep *sweep = context;
    struct search *search = sweep->search;
    count_progress(sweep, ending);
    settle_leaf(search, sweep_finding(sweep));
    search->leaf++;
    sweep->scenario->choices = *search->later_leaves++;
    *sweep = (struct sweep){search,       sweep->scenario, sweep->mode,
                            sweep->flags, sweep->budget,   .worst = VERDICT_HALTED};
}

/* Exhaustive while the space looks small and the seed plays no part, and then fuzz. */
static bool search_auto(struct search *search, struct scenario *scenario, struct finding *finding,
                        struct error *error)
{
    const struct budget whole = search->budget;
    struct sweep probe = {search, scenario, MODE_EXHAUSTIVE, search->flags | JOB_GIVES_UP,
                          .budget = whole};
    if (whole.runs == UINT64_MAX) {
        probe.budget = budget_for(MODE_AUTO, 0, 0);
    }
    probe.budget.deadline = deadline_share(whole.deadline, 2);
    if (!sweep_run(&probe, error)) {
        return false;
    }
    *finding = sweep_finding(&probe);
    if (finding->complete || probe.is_over || probe.costly_failures == COSTLY_FAILURES_MAX) {
        return true;
    }
    struct sweep fuzz = {search, scenario, MODE_FUZZ, search->flags, .budget = whole};
    fuzz.budget.runs = left_of(whole.runs, probe.runs);
    fuzz.budget.ticks = left_of(whole.ticks, probe.ticks);
    if (whole.is_standard) {
        /* A depth-first search that did not finish has only seen one corner of the space. */
        fuzz.budget.runs = larger(fuzz.budget.runs, whole.runs / 2);
        fuzz.budget.ticks = larger(fuzz.budget.ticks, whole.ticks / 2 + 1);
    }
    if (!sweep_run(&fuzz, error)) {
        return false;
    }
    if (fuzz.runs > 0) {
        finding->verdict = verdict_worse(finding->verdict, sweep_finding(&fuzz).verdict);
    }
    return true;
}

bool search_run(const struct search *first, struct finding *finding, struct error *error)
{
    struct scenario scenario = *first->scenario;
    struct search current = *first;
    struct search *search = &current;
    search->scenario = &scenario;
    if (search->mode == MODE_AUTO) {
        if (!search_auto(search, &scenario, finding, error)) {
            return false;
        }
    } else {
        struct sweep sweep = {search, &scenario, search->mode, search->flags,
                              .budget = search->budget};
        if (search->mode == MODE_PLAIN || search->mode == MODE_DETERMINISTIC) {
            sweep.budget.runs = 1;
        }
        if (!sweep_run(&sweep, error)) {
            return false;
        }
        *finding = sweep_finding(&sweep);
    }
    settle_leaf(search, *finding);
    return true;
}
