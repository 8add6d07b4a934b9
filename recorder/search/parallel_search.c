#include "recorder/search/parallel_search.h"

#include "recorder/search/shard_split.h"
#include "recorder/search/worker_pool.h"
#include "recorder/suite/failure_capture.h"
#include "recorder/suite/test_run.h"

#include <stdlib.h>

enum {
    /* Runs 1, 16, 256... of a test are audited: at worst a tenth more work, and soon next to none.
     */
    AUDIT_SPACING = 16,
};

/* Counts the units in order. */
struct clerk {
    struct sweep *sweep;
    struct trial *trial;
    struct crew crew;
    /* What the current turn held fixed, which does not count if a fuzz goes on to vary it. */
    struct tallies fixed;
    struct pool fixed_labels;
    bool seeks_spoiler;
};

/* Whether the unit is what its worker would have made of it, had it known the runs before it. */
static bool is_valid(const struct clerk *clerk, const struct unit *unit)
{
    const struct turn *turn = unit->turn;
    const struct progress *made = &unit->ending.progress;
    if (unit->stands) {
        return true;
    }
    const uint64_t total = clerk->trial->result->runs + made->runs;
    if (!turn->is_muted && total >= clerk->trial->next_audit + unit->has_logs) {
        return false;
    }
    const uint64_t runs = turn->runs + made->runs;
    const bool passes_power_of_two = (turn->runs ^ runs) > turn->runs;
    return unit->is_exact ||
           (runs <= turn->limits.runs && turn->ticks + made->ticks < turn->limits.ticks &&
            ((clerk->sweep->flags & JOB_GIVES_UP) == 0 ||
             (!passes_power_of_two && made->gaps == 0)));
}

static bool is_last_of_turn(const struct unit *unit)
{
    return unit->next == NULL || unit->next->turn != unit->turn;
}

static void add_to_result(struct clerk *clerk, const struct unit *unit)
{
    struct test_result *result = clerk->trial->result;
    struct pool *pool = &clerk->trial->session->report->pool;
    struct record record = {0};
    for (size_t at = 0; at < unit->tallies.count;) {
        at += record_read(unit->tallies.items + at, unit->tallies.count - at, &record);
        if (record.tally.kind == TALLY_FIXED) {
            tallies_add(&clerk->fixed, record.text, 1, &clerk->fixed_labels);
        } else if (record.tally.kind < TALLY_KIND_COUNT) {
            tallies_add(&result->tallies[record.tally.kind], record.text, record.tally.count, pool);
        }
    }
    const struct ending *ending = &unit->ending;
    const struct progress *made = &ending->progress;
    struct leaf_result *leaf = &result->leaves.items[unit->turn->leaf];
    result->runs += made->runs;
    result->ticks += made->ticks;
    result->halted_runs += made->halted_runs;
    result->failed_runs += made->failed_runs;
    result->gaps |= made->gaps;
    result->fuzzed = result->fuzzed || clerk->sweep->mode == MODE_FUZZ;
    leaf->runs += made->runs;
    if (made->runs > 0 && ending->verdict == VERDICT_HALTED) {
        const struct tally *known = tallies_find(&result->tallies[TALLY_HALT], ending->message);
        leaf->reason = known != NULL ? known->label : pool_string(pool, ending->message);
    }
}

/* Whether the unit ends in a failure unlike those before it, which its worker may not have known.
 */
static bool brings_news(struct sweep *sweep, const struct turn *turn, const struct ending *ending)
{
    if (ending->end != JOB_FAILED) {
        return false;
    }
    /* An earlier sweep may have found it, and one run that shows nothing says as much as many. */
    ARRAY_EACH (known, &sweep->search->trial->result->failures) {
        const bool has_same_cause = (sweep->flags & JOB_KEEPS_GOING) != 0 &&
                                    ending->verdict == VERDICT_FAIL && !ending->died &&
                                    known->cause == ending->progress.cause;
        if (known->leaf == turn->leaf &&
            (ending->verdict == VERDICT_INCONCLUSIVE || has_same_cause)) {
            return false;
        }
    }
    if (ending->verdict != VERDICT_FAIL || ending->died) {
        return true;
    }
    ARRAY_EACH (cause, &sweep->causes) {
        if (*cause == ending->progress.cause) {
            return false;
        }
    }
    array_push(&sweep->causes, ending->progress.cause);
    return true;
}

static void take_failure(const struct sweep *sweep, struct turn *turn, enum verdict verdict)
{
    turn->worst = verdict_worse(turn->worst, verdict);
    turn->is_over = turn->is_over || verdict == VERDICT_ERROR ||
                    (verdict == VERDICT_FAIL && (sweep->flags & JOB_KEEPS_GOING) == 0);
}

static bool examine_last_run(struct clerk *clerk, const struct unit *unit, bool is_news,
                             struct error *error)
{
    const struct sweep *sweep = clerk->sweep;
    struct trial *trial = clerk->trial;
    struct test_result *result = trial->result;
    struct turn *turn = unit->turn;
    /* A small space would otherwise have only its plain run audited. */
    bool is_due =
        turn->leaf == 0 && turn->runs > 1 && !sweep_is_by_seeds(sweep) && is_last_of_turn(unit);
    if (result->runs >= trial->next_audit) {
        is_due = true;
        trial->next_audit = result->runs * AUDIT_SPACING;
    }
    if (!unit->has_logs || (!is_due && !is_news)) {
        return true;
    }
    struct run run = {trial->test->index, *sweep->search->scenario, unit->picks.items,
                      unit->hashes.items, unit->ending};
    run.scenario.choices = turn->target->choices;
    run.scenario.seed = run.ending.progress.run_seed;
    const struct failure place = {
        .leaf = turn->leaf,
        .seed = run.scenario.seed,
        .run = turn->earlier_runs + sweep->seeds.index + (turn->runs - 1) * sweep->seeds.count + 1,
        .found_by = sweep->mode,
        .cause = run.ending.progress.cause,
        .repeats_by_seed = sweep->mode == MODE_FUZZ && result->script == NULL && !run.ending.died,
    };
    const bool keeps_trace = trial->session->options->records && result->runs == 1;
    if (is_news) {
        take_failure(sweep, turn, evidence_keep_failure(trial, &run, place));
        if (keeps_trace) {
            const struct failure *first = &array_last(&result->failures);
            result->trace = first->original == NULL ? first->trace : first->original;
        }
        return true;
    }
    bool differs = false;
    const bool audited = evidence_audit(trial, &run, place, keeps_trace, &differs, error);
    if (differs) {
        take_failure(sweep, turn, VERDICT_ERROR);
    }
    return audited;
}

static bool count_unit(struct clerk *clerk, const struct unit *unit, struct error *error)
{
    struct sweep *sweep = clerk->sweep;
    struct turn *turn = unit->turn;
    const struct ending *ending = &unit->ending;
    turn->runs += ending->progress.runs;
    turn->ticks += ending->progress.ticks;
    turn->halted_runs += ending->progress.halted_runs;
    turn->gaps |= ending->progress.gaps;
    turn->used_heap = turn->used_heap || ending->progress.used_heap != 0;
    turn->costly_failures += ending->died || ending->hung;
    /* Other runs would most likely wait as long, to show as little. */
    turn->is_over = run_timed_out(ending);
    turn->is_cut = unit->is_cut;
    turn->gave_up = ending->progress.gave_up != 0;
    sweep->careful_runs = ending->spoiled ? 0 : left_of(sweep->careful_runs, ending->progress.runs);
    clerk->seeks_spoiler = clerk->seeks_spoiler && !ending->spoiled;
    const bool is_news = brings_news(sweep, turn, ending);
    if (turn->is_muted) {
        if (is_news) {
            take_failure(sweep, turn, ending->verdict);
        }
        return true;
    }
    add_to_result(clerk, unit);
    return ending->progress.runs == 0 || ending->cancelled ||
           examine_last_run(clerk, unit, is_news, error);
}

static bool has_passed(double deadline)
{
    return deadline != 0 && worker_clock() >= deadline;
}

/* When time is up, what is under way is still waited for: it may be a run that hangs. */
static bool goes_on(const struct sweep *sweep, const struct turn *turn)
{
    const struct unit *unit = sweep->units;
    if (unit == NULL || unit->turn != turn || turn->is_over || turn->is_cut || turn->gave_up ||
        turn->costly_failures == TURN_COSTLY_FAILURES_MAX || turn->runs >= turn->limits.runs ||
        turn->ticks >= turn->limits.ticks) {
        return false;
    }
    if (unit->state != UNIT_WAITING) {
        return true;
    }
    /* The runs that lead up to a lost process are made again, or its failure would be dropped. */
    const bool is_owed = unit->next != NULL && unit->next->turn == turn &&
                         unit->next->state == UNIT_DONE && unit->next->ending.died;
    const bool is_late = turn->earlier_runs + turn->runs > 0
                             ? has_passed(sweep->turn_deadline)
                             : turn->leaf > 0 && has_passed(sweep->search->last_call);
    sweep->search->trial->result->was_stopped_by_time |= is_late && !is_owed;
    return is_owed || (!is_late && !cancel_is_requested(sweep->cancel));
}

static bool take_turn(struct clerk *clerk, struct turn *turn, struct error *error)
{
    struct sweep *sweep = clerk->sweep;
    while (goes_on(sweep, turn)) {
        struct unit *unit = sweep->units;
        if (unit->state != UNIT_DONE) {
            if (!crew_work(&clerk->crew, error)) {
                return false;
            }
        } else if (unit->ending.spoiled && unit->slice > 1) {
            /* Nothing that the job said can be believed, not even which run it had come to. */
            sweep->careful_runs = unit->stands ? unit->slice : sweep->careful_runs;
            clerk->seeks_spoiler = clerk->seeks_spoiler || unit->stands;
            unit_reset(unit);
        } else if (!is_valid(clerk, unit)) {
            unit_reset(unit);
        } else if (count_unit(clerk, unit, error)) {
            crew_drop_first(&clerk->crew);
        } else {
            return false;
        }
    }
    return true;
}

static void end_turn(struct clerk *clerk, struct turn *turn)
{
    struct sweep *sweep = clerk->sweep;
    turn->tried_all = !turn->is_cut && (sweep->units == NULL || sweep->units->turn != turn);
    while (sweep->units != NULL && sweep->units->turn == turn) {
        crew_drop_first(&clerk->crew);
    }
    struct tallies *fixed = &clerk->fixed;
    const bool is_fuzzed_next = (sweep->flags & JOB_GIVES_UP) != 0 &&
                                (!turn->tried_all || turn->gaps != 0) && !turn->is_over;
    if (fixed->all.count > 0 && !is_fuzzed_next) {
        /* The order that they came in depends on where the units were cut. */
        tallies_sort(fixed);
        ARRAY_EACH (tally, &fixed->all) {
            tallies_add(&clerk->trial->result->tallies[TALLY_FIXED], tally->label, 1,
                        &clerk->trial->session->report->pool);
        }
    }
    tallies_free(fixed);
    pool_free(&clerk->fixed_labels);
    clerk->fixed_labels = (struct pool){0};
    sweep->causes.count = 0;
    struct pulse *pulse = &clerk->trial->pulse;
    pulse->leaves_done = larger(pulse->leaves_done, turn->leaf);
}

static bool lay_out_units(struct sweep *sweep, struct error *error)
{
    for (size_t at = sweep->turns.count; at-- > 0;) {
        struct turn *turn = &sweep->turns.items[at];
        if (turn->limits.runs == 0 || turn->limits.ticks == 0) {
            continue;
        }
        unit_insert(&sweep->units, turn)->opens_turn = true;
        if (sweep->divides_tree && !division_make(sweep, &sweep->units, error)) {
            return false;
        }
    }
    return true;
}

static double deadline_for_turn(const struct sweep *sweep, size_t turns_left)
{
    if (sweep->deadline == 0) {
        return 0;
    }
    const double share = deadline_share(sweep->deadline, turns_left);
    const double soon = worker_clock() + SEARCH_LEAST_SECONDS;
    const double uncut_until = sweep->search->trial->uncut_until;
    const double least = soon > uncut_until ? soon : uncut_until;
    return share > least ? share : least < sweep->deadline ? least : sweep->deadline;
}

bool sweep_run(struct sweep *sweep, struct error *error)
{
    struct trial *trial = sweep->search->trial;
    struct clerk clerk = {sweep, trial, .crew = {.sweep = sweep}};
    trial->pace.slice = larger(trial->pace.slice, 1);
    bool ran = lay_out_units(sweep, error);
    for (size_t at = 0; at < sweep->turns.count; at++) {
        struct turn *turn = &sweep->turns.items[at];
        sweep->turn_deadline = deadline_for_turn(sweep, sweep->turns.count - at);
        ran = ran && take_turn(&clerk, turn, error);
        end_turn(&clerk, turn);
    }
    crew_dismiss(&clerk.crew);
    array_free(&sweep->causes);
    if (clerk.seeks_spoiler) {
        trial_worsen(trial, VERDICT_ERROR,
                     WORKER_DIED "overwrote the memory that it shares with backtick, but not when "
                                 "its runs were made again");
    }
    return ran;
}
