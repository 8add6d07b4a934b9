#include "recorder/suite/script_run.h"

#include "formats/results/failure_key.h"
#include "formats/trace/describe.h"
#include "recorder/suite/failure_capture.h"
#include "recorder/suite/pins.h"
#include "recorder/suite/test_run.h"

#include <inttypes.h>

enum {
    /* With the pins, with some of them, and with none. */
    SEARCH_COUNT = 3
};

struct script_run {
    struct test_run *test_run;
    const struct script *script;
    struct scenario scenario;
    struct request request;
    struct pin_survey survey;
    struct budget budget;  /* of each search */
    uint64_t passes_races; /* JOB_PASSES_RACES, or 0 */
};

/* Adds the one leaf that a script has. An axis that it leaves open is searched like any choice. */
static bool check_choices(struct script_run *run, struct error *error)
{
    struct test_run *test_run = run->test_run;
    SCOPED(axes_free) struct axes axes = {.pool = test_run->pool};
    struct job_ending ending = {0};
    if (run->scenario.choices.count > 0 &&
        !axes_discover(&axes, &test_run->session->searcher, run->request, &ending, error)) {
        return false;
    }
    SCOPED(array_release) axis_value_array fixed = {0};
    ARRAY_EACH (choice, &run->scenario.choices) {
        struct error unknown;
        /* A run that failed may have ended before it came to the axis. */
        if (!axes_check_choice(&axes, *choice, &unknown) && !ending.cancelled &&
            ending.verdict != VERDICT_FAIL) {
            test_run_worsen(test_run, VERDICT_ERROR, "%s:%" PRIu32 ": %s", run->script->path,
                            run->script->choose_line,
                            ending.verdict == VERDICT_ERROR ? ending.message : unknown.message);
        }
        ARRAY_EACH (step, &axes.used) {
            if (strcmp(axes_choice(&axes, *step).axis, choice->axis) == 0) {
                array_push(&fixed, *step);
            }
        }
    }
    test_run_add_leaf(test_run, 0, &axes, fixed.items, fixed.count);
    return true;
}

static void report_unknown(struct script_run *run, const struct pin *pin,
                           const struct pin_result *result)
{
    struct error unknown;
    pin_survey_explain_unknown(&run->survey, pin, result, &unknown);
    test_run_worsen(run->test_run, VERDICT_ERROR,
                    "%s:%" PRIu32
                    ": %s. If a change removed it, 'backtick script --refit' drops its pins",
                    run->script->path, pin->line, unknown.message);
}

/* Reports each pin that the exact schedule could not follow, and adds the rest to `followed`. */
static void sort_pins(struct script_run *run, pin_array *followed)
{
    struct test_run *test_run = run->test_run;
    for (size_t at = 0; at < run->survey.pins.count; at++) {
        const struct pin *pin = &run->script->pins.items[at];
        const struct pin_result *result = &run->survey.pins.items[at];
        struct error slip;
        if (result->fate == PIN_FOLLOWED) {
            array_push(followed, *pin);
        } else if (result->fate == PIN_PREVENTED && pin_is_misspelt(pin, result, &slip)) {
            test_run_worsen(test_run, VERDICT_ERROR, "%s:%" PRIu32 ": %s", run->script->path,
                            pin->line, slip.message);
        } else if (result->fate == PIN_PREVENTED) {
            struct text text = {0};
            pin_describe(pin, &text);
            const char *described = pool_take(test_run->pool, &text);
            array_push(&test_run->result->prevented,
                       (struct prevented_pin){described, result->reason, pin->line});
        } else if (run->survey.exact.verdict != VERDICT_ERROR &&
                   !cancel_is_requested(run->request.cancel)) {
            report_unknown(run, pin, result);
        }
    }
}

/* Does nothing once the script has failed. */
static bool search_with(struct script_run *run, enum mode mode, uint64_t flags,
                        const pin_array *pins, size_t searches_left, struct error *error)
{
    struct test_run *test_run = run->test_run;
    if (test_run->result->failures.count > 0) {
        return true;
    }
    const struct job_ending *exact = &run->survey.exact;
    const struct target target = {run->scenario.choices,
                                  exact->hung ? exact->progress.run_ticks : 0};
    /* With no pins, no access need be a point for their sake. */
    struct scenario scenario = run->scenario;
    if (pins->count == 0 && run->script->pins.count > 0) {
        scenario.shared_sites = scenario.named_accesses = NULL;
    }
    struct search search = {&test_run->search, &scenario, pins, &target, .leaf_count = 1};
    search.mode = mode;
    search.flags = flags | run->passes_races;
    search.budget = run->budget;
    search.budget.deadline = deadline_share(test_run->deadline, searches_left);
    if (!capture_search(&search, error)) {
        return false;
    }
    test_run->result->complete = test_run->result->leaves.items[0].complete && pins->count == 0;
    return true;
}

static bool counts_ticks(const pin_array *pins)
{
    bool counts = false;
    ARRAY_EACH (pin, pins) {
        counts |= (pin->flags & PIN_OF_ACT) == 0 ||
                  (pin->rival != NULL && (pin->flags & PIN_BEFORE_ACT) == 0);
    }
    return counts;
}

/* Ticks that were counted in another build can all be there, and yet be other ones. */
static bool may_be_misplaced(const struct script_run *run)
{
    return run->script->format == 1 && run->script->pins.count > 0 &&
           run->scenario.race_points != RACE_POINTS_NOWHERE;
}

/* Searches ever further from the script's schedule: with its yields realigned, with the pins that
 * were followed, with some pins left out, and last with none. */
static bool search_around(struct script_run *run, const pin_array *followed, struct error *error)
{
    static const pin_array none = {0};
    const pin_array *all = &run->script->pins;
    const bool was_prevented = followed->count < all->count || may_be_misplaced(run);
    enum mode mode = run->test_run->result->mode;
    if (mode == MODE_PLAIN || mode == MODE_DETERMINISTIC) {
        if (!was_prevented) {
            return true;
        }
        /* A pin was prevented, so the one schedule that was asked for no longer exists. */
        mode = MODE_AUTO;
    }
    return (!counts_ticks(all) ||
            search_with(run, MODE_FUZZ, JOB_KEEPS_SEED | JOB_REALIGNS_YIELDS, all, 4, error)) &&
           (followed->count == 0 || search_with(run, mode, 0, followed, 3, error)) &&
           (all->count == 0 ||
            search_with(run, MODE_FUZZ, JOB_KEEPS_SEED | JOB_LOOSENS_PINS, all, 2, error)) &&
           ((followed->count > 0 && !was_prevented) || search_with(run, mode, 0, &none, 1, error));
}

/* A script notes a site as "file:line". */
static bool is_made_for(const struct script_failure *expected, const struct failure *failure)
{
    SCOPED(text_free) struct text site = {0};
    describe_site(failure->site, &site);
    return failure_resembles(
        (struct failure_key){VERDICT_FAIL, expected->kind, {expected->at, 0}, expected->message},
        (struct failure_key){
            VERDICT_FAIL, failure->kind, {text_string(&site), 0}, failure->message});
}

static void note_other_failures(struct test_run *test_run, const struct script_failure *expected)
{
    struct text text = {0};
    text_append(&text, failure_kind_words[expected->kind]);
    if (expected->at != NULL) {
        text_format(&text, " at %s", expected->at);
    }
    if (expected->message != NULL) {
        text_format(&text, ": %s", expected->message);
    }
    const char *described = pool_take(test_run->pool, &text);
    ARRAY_EACH (failure, &test_run->result->failures) {
        if (expected->kind != FAILURE_NONE && failure->verdict == VERDICT_FAIL &&
            !is_made_for(expected, failure)) {
            failure->instead_of = described;
        }
    }
}

/* A race on the way to the script's own failure must not be reported in its place. So races were
 * passed over, and are sought only now, if there was a sign of one. */
static bool seek_passed_races(struct script_run *run, enum mode exact, struct error *error)
{
    static const pin_array none = {0};
    struct test_result *result = run->test_run->result;
    struct leaf_result *leaf = &result->leaves.items[0];
    const bool has_sign = result->failed_runs > 0 || leaf->shared_sites != NULL;
    if (run->passes_races == 0 || !has_sign || result->failures.count > 0) {
        return true;
    }
    run->passes_races = result->failed_runs = 0;
    leaf->shared_sites = NULL;
    return search_with(run, exact, 0, &run->script->pins, 2, error) &&
           (result->mode == exact || search_with(run, result->mode, 0, &none, 1, error));
}

static bool perform(struct script_run *run, const pin_array *followed, struct error *error)
{
    struct test_run *test_run = run->test_run;
    struct test_result *result = test_run->result;
    const struct script *script = run->script;
    const enum mode exact = result->mode == MODE_DETERMINISTIC ? MODE_DETERMINISTIC : MODE_PLAIN;
    const enum failure_kind kind = script->made_for.kind;
    const bool is_for_race = kind == FAILURE_RACE || (kind == FAILURE_NONE && script->format != 1);
    run->passes_races = is_for_race ? 0 : JOB_PASSES_RACES;
    if (!search_with(run, exact, 0, &script->pins, 1, error)) {
        return false;
    }
    if ((script->strict || test_run->options->strict) && result->prevented.count > 0) {
        const struct prevented_pin *first = &result->prevented.items[0];
        test_run_worsen(test_run, VERDICT_ERROR, "%s:%" PRIu32 ": '%s' was prevented: %s",
                        script->path, first->line, first->pin, first->reason);
    } else if (!search_around(run, followed, error) || !seek_passed_races(run, exact, error)) {
        return false;
    }
    const bool has_hit = result->failures.count > 0 && result->failures.items[0].run == 1;
    if (may_be_misplaced(run) && !has_hit && result->remark == NULL) {
        result->remark = "the pins of format 1 count a thread's every access, so an edit may have "
                         "moved them; 'backtick script --refit' rewrites them by meaning";
    }
    note_other_failures(test_run, &script->made_for);
    result->nearby_runs = result->runs - (result->runs > 0);
    test_run_conclude(test_run);
    return true;
}

bool script_run_execute(struct test_run *test_run, const struct script *script, struct error *error)
{
    struct session *session = test_run->session;
    const struct run_options *options = test_run->options;
    struct test_result *result = test_run->result;
    struct script_run run = {
        test_run,
        script,
        script->scenario,
        {{.test = test_run->test->index}, &run.scenario, &script->pins, .cancel = options->cancel},
        {.pool = test_run->pool},
        .budget = budget_share(test_run_budget(test_run), result, SEARCH_COUNT),
    };
    run.scenario.seed = result->seed;
    run.scenario.limits = profile_limits(&options->profile, script->scenario.limits);
    run.scenario.race_points = test_run->test->race_points;
    run.scenario.ignored = options->profile.ignored.lines;
    run.scenario.compares_output |= options->compares_output;
    if (!script_is_for_command(script, session->report->command)) {
        result->remark = pool_format(test_run->pool, "the script was made for another command: %s",
                                     script->command);
    }
    /* Without them its pins would all be prevented, and it would pass with the bug still there. */
    if (test_run->test->race_points < script->scenario.race_points) {
        return error_set(
            error,
            "%s has `races: %s`, but %s was built without those race points; build it with %s",
            script->path, race_points_words[script->scenario.race_points], session->report->program,
            session->searcher.program->file.is_linked ? "--races" : "-fsanitize=thread");
    }
    bool ran = check_choices(&run, error);
    if (ran && result->verdict == VERDICT_PASS && script->pins.count > 0) {
        ran = pin_survey_make(&run.survey, &session->searcher, run.request, error);
    }
    SCOPED(array_release) pin_array followed = {0};
    sort_pins(&run, &followed);
    if (ran && result->verdict == VERDICT_PASS) {
        ran = perform(&run, &followed, error);
    }
    if (ran) {
        struct leaf_result *leaf = &result->leaves.items[0];
        leaf->verdict = result->verdict == VERDICT_ERROR ? VERDICT_ERROR : leaf->verdict;
    }
    pin_survey_free(&run.survey);
    return ran;
}
