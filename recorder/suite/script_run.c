#include "recorder/suite/script_run.h"

#include "formats/trace/describe.h"
#include "recorder/search/search.h"
#include "recorder/suite/pins.h"
#include "recorder/suite/test_run.h"

#include <inttypes.h>

enum {
    /* With the pins, with some of them, and with none. */
    SEARCH_COUNT = 3
};

struct rehearsal {
    struct trial *trial;
    const struct script *script;
    struct scenario scenario;
    struct request request;
    struct pin_survey survey;
    struct budget budget; /* of each search */
};

/* Adds the one leaf that a script has. An axis that it leaves open is searched like any choice. */
static bool check_choices(struct rehearsal *rehearsal, struct error *error)
{
    struct trial *trial = rehearsal->trial;
    struct axes axes = {.pool = &trial->session->report->pool};
    struct ending ending = {0};
    if (rehearsal->scenario.choices.count > 0 &&
        !axes_discover(&axes, &trial->session->searcher, rehearsal->request, &ending, error)) {
        return false;
    }
    step_array fixed = {0};
    ARRAY_EACH (choice, &rehearsal->scenario.choices) {
        struct error unknown;
        /* A run that failed may have ended before it came to the axis. */
        if (!axes_check_choice(&axes, *choice, &unknown) && !ending.cancelled &&
            ending.verdict != VERDICT_FAIL) {
            trial_worsen(trial, VERDICT_ERROR, "%s:%" PRIu32 ": %s", rehearsal->script->path,
                         rehearsal->script->choose_line,
                         ending.verdict == VERDICT_ERROR ? ending.message : unknown.message);
        }
        ARRAY_EACH (step, &axes.used) {
            if (strcmp(axes_choice(&axes, *step).axis, choice->axis) == 0) {
                array_push(&fixed, *step);
            }
        }
    }
    trial_add_leaf(trial, 0, &axes, fixed.items, fixed.count);
    array_free(&fixed);
    axes_free(&axes);
    return true;
}

static void report_unknown(struct rehearsal *rehearsal, const struct pin *pin,
                           const struct pin_result *result)
{
    struct error unknown;
    pin_survey_explain_unknown(&rehearsal->survey, pin, result, &unknown);
    trial_worsen(rehearsal->trial, VERDICT_ERROR,
                 "%s:%" PRIu32
                 ": %s. If a change removed it, 'backtick script --refit' drops its pins",
                 rehearsal->script->path, pin->line, unknown.message);
}

/* Reports each pin that the exact schedule could not follow, and leaves the others in `followed`.
 */
static void sort_pins(struct rehearsal *rehearsal, pin_array *followed)
{
    struct trial *trial = rehearsal->trial;
    struct text text = {0};
    for (size_t at = 0; at < rehearsal->survey.pins.count; at++) {
        const struct pin *pin = &rehearsal->script->pins.items[at];
        const struct pin_result *result = &rehearsal->survey.pins.items[at];
        struct error slip;
        if (result->fate == PIN_FOLLOWED) {
            array_push(followed, *pin);
        } else if (result->fate == PIN_PREVENTED && pin_is_misspelt(pin, result, &slip)) {
            trial_worsen(trial, VERDICT_ERROR, "%s:%" PRIu32 ": %s", rehearsal->script->path,
                         pin->line, slip.message);
        } else if (result->fate == PIN_PREVENTED) {
            text_truncate(&text, 0);
            pin_describe(pin, &text);
            const char *described = pool_string(&trial->session->report->pool, text_string(&text));
            array_push(&trial->result->prevented,
                       (struct prevented_pin){described, result->reason, pin->line});
        } else if (rehearsal->survey.exact.verdict != VERDICT_ERROR &&
                   !cancel_is_requested(rehearsal->request.cancel)) {
            report_unknown(rehearsal, pin, result);
        }
    }
    text_free(&text);
}

/* Does nothing once the script has failed. */
static bool search_with(struct rehearsal *rehearsal, enum mode mode, uint64_t flags,
                        const pin_array *pins, size_t searches_left, struct error *error)
{
    struct trial *trial = rehearsal->trial;
    if (trial->result->failures.count > 0) {
        return true;
    }
    const struct ending *exact = &rehearsal->survey.exact;
    const struct target target = {rehearsal->scenario.choices,
                                  exact->hung ? exact->progress.run_ticks : 0};
    struct search search = {
        trial,           &rehearsal->scenario, pins,           &target,
        .leaf_count = 1, .mode = mode,         .flags = flags, .budget = rehearsal->budget};
    search.budget.deadline = deadline_share(trial->deadline, searches_left);
    if (!search_run(&search, error)) {
        return false;
    }
    trial->result->complete = trial->result->leaves.items[0].complete && pins->count == 0;
    return true;
}

static bool search_around(struct rehearsal *rehearsal, const pin_array *followed,
                          struct error *error)
{
    static const pin_array none = {0};
    const pin_array *all = &rehearsal->script->pins;
    const bool was_prevented = followed->count < all->count;
    enum mode mode = rehearsal->trial->result->mode;
    if (mode == MODE_PLAIN || mode == MODE_DETERMINISTIC) {
        if (!was_prevented) {
            return true;
        }
        /* The one schedule that was asked for no longer exists, so it shows nothing. */
        mode = MODE_AUTO;
    }
    return (all->count == 0 || search_with(rehearsal, MODE_FUZZ,
                                           JOB_KEEPS_SEED | JOB_SPLICES_YIELDS, all, 4, error)) &&
           (followed->count == 0 || search_with(rehearsal, mode, 0, followed, 3, error)) &&
           (all->count == 0 ||
            search_with(rehearsal, MODE_FUZZ, JOB_KEEPS_SEED | JOB_LOOSENS_PINS, all, 2, error)) &&
           ((followed->count > 0 && !was_prevented) ||
            search_with(rehearsal, mode, 0, &none, 1, error));
}

/* Numbers do not count, since other values and lines do not make it another bug. */
static bool says_the_same(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || *left == '\0') {
            return *left == '\0' && (*right == '\0' || *right == '\n');
        }
    }
}

/* An edit may move the line or reword the message, so either will do. */
static bool is_made_for(const struct script_failure *expected, const struct failure *failure)
{
    struct text site = {0};
    describe_site(failure->site, &site);
    const bool is_same =
        expected->kind == failure->kind &&
        ((expected->at == NULL && expected->message == NULL) ||
         (expected->at != NULL && strcmp(expected->at, text_string(&site)) == 0) ||
         (expected->message != NULL && says_the_same(expected->message, failure->message)));
    text_free(&site);
    return is_same;
}

static void note_other_failures(struct trial *trial, const struct script_failure *expected)
{
    struct text text = {0};
    text_format(&text, "%s%s%s%s%s", failure_kind_words[expected->kind],
                expected->at == NULL ? "" : " at ", expected->at == NULL ? "" : expected->at,
                expected->message == NULL ? "" : ": ",
                expected->message == NULL ? "" : expected->message);
    ARRAY_EACH (failure, &trial->result->failures) {
        if (expected->kind != FAILURE_NONE && failure->verdict == VERDICT_FAIL &&
            !is_made_for(expected, failure)) {
            failure->instead_of = pool_string(&trial->session->report->pool, text.bytes);
        }
    }
    text_free(&text);
}

static bool perform(struct rehearsal *rehearsal, const pin_array *followed, struct error *error)
{
    struct trial *trial = rehearsal->trial;
    struct test_result *result = trial->result;
    const struct script *script = rehearsal->script;
    const enum mode exact = result->mode == MODE_DETERMINISTIC ? MODE_DETERMINISTIC : MODE_PLAIN;
    if (!search_with(rehearsal, exact, 0, &script->pins, 1, error)) {
        return false;
    }
    if ((script->strict || trial->session->options->strict) && result->prevented.count > 0) {
        const struct prevented_pin *first = &result->prevented.items[0];
        trial_worsen(trial, VERDICT_ERROR, "%s:%" PRIu32 ": '%s' was prevented: %s", script->path,
                     first->line, first->pin, first->reason);
    } else if (!search_around(rehearsal, followed, error)) {
        return false;
    }
    note_other_failures(trial, &script->made_for);
    result->nearby_runs = result->runs - (result->runs > 0);
    trial_conclude(trial);
    return true;
}

bool rehearsal_run(struct trial *trial, const struct script *script, struct error *error)
{
    struct session *session = trial->session;
    const struct run_options *options = session->options;
    struct test_result *result = trial->result;
    struct rehearsal rehearsal = {
        trial,
        script,
        script->scenario,
        {{.test = trial->test->index},
         &rehearsal.scenario,
         &script->pins,
         .cancel = options->cancel},
        {.pool = &session->report->pool},
        budget_share(trial_budget(trial), result, SEARCH_COUNT),
    };
    rehearsal.scenario.seed = result->seed;
    rehearsal.scenario.limits = profile_limits(&options->profile, script->scenario.limits);
    rehearsal.scenario.race_points = trial->test->race_points;
    rehearsal.scenario.ignored = options->profile.ignored.lines;
    /* Without them its pins would all be prevented, and it would pass with the bug still there. */
    if (trial->test->race_points < script->scenario.race_points) {
        return error_set(
            error,
            "%s has `races: %s`, but %s was built without those race points; build it with --races",
            script->path, race_points_words[script->scenario.race_points],
            session->report->program);
    }
    bool ran = check_choices(&rehearsal, error);
    if (ran && result->verdict == VERDICT_PASS && script->pins.count > 0) {
        ran = pin_survey_make(&rehearsal.survey, &session->searcher, rehearsal.request, error);
    }
    pin_array followed = {0};
    sort_pins(&rehearsal, &followed);
    if (ran && result->verdict == VERDICT_PASS) {
        ran = perform(&rehearsal, &followed, error);
    }
    if (ran) {
        struct leaf_result *leaf = &result->leaves.items[0];
        leaf->verdict = result->verdict == VERDICT_ERROR ? VERDICT_ERROR : leaf->verdict;
    }
    array_free(&followed);
    pin_survey_free(&rehearsal.survey);
    return ran;
}
