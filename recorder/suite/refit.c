#include "recorder/suite/refit.h"

#include "formats/support/pool.h"
#include "recorder/analysis/explain/shrink.h"
#include "recorder/analysis/explain/story.h"
#include "recorder/replay/axes.h"
#include "recorder/replay/export.h"
#include "recorder/suite/pins.h"
#include "recorder/worker/catalog.h"
#include "recorder/worker/recording.h"

#include <inttypes.h>

static bool is_offered(const struct axes *axes, const struct job_ending *ending,
                       struct choice choice, struct error *reason)
{
    bool was_asked = false;
    ARRAY_EACH (axis, &axes->all) {
        was_asked = was_asked || strcmp(axis->name, choice.axis) == 0;
    }
    /* A run that stopped short may not have come to the axis. */
    return axes_check_choice(axes, choice, reason) ||
           (!was_asked && (ending->verdict == VERDICT_FAIL || ending->verdict == VERDICT_ERROR));
}

static bool drop_choices(struct refit *refit, struct script *script, struct worker *worker,
                         struct request request, struct error *error)
{
    choice_array *choices = &script->scenario.choices;
    SCOPED(axes_free) struct axes axes = {.pool = &script->pool};
    struct job_ending ending;
    const bool ran = choices->count == 0 || axes_discover(&axes, worker, request, &ending, error);
    size_t kept = 0;
    for (size_t at = 0; ran && at < choices->count; at++) {
        const struct choice choice = choices->items[at];
        struct error reason;
        if (is_offered(&axes, &ending, choice, &reason)) {
            choices->items[kept++] = choice;
        } else {
            const struct dropped dropped = {
                pool_format(&script->pool, "%s: %s", choice.axis, choice.value),
                pool_string(&script->pool, reason.message), script->choose_line};
            array_push(&refit->dropped, dropped);
        }
    }
    choices->count = ran ? kept : choices->count;
    return ran;
}

/* Drops only the pins with the worst fate: an unknown pin can be what prevents the others. */
static void drop_worst_pins(struct refit *refit, struct script *script,
                            const struct pin_survey *survey)
{
    enum pin_fate worst = PIN_PREVENTED;
    ARRAY_EACH (result, &survey->pins) {
        worst = result->fate < worst ? result->fate : worst;
    }
    size_t kept = 0;
    for (size_t at = 0; at < script->pins.count; at++) {
        const struct pin pin = script->pins.items[at];
        const struct pin_result *result = &survey->pins.items[at];
        if (result->fate != worst) {
            script->pins.items[kept++] = pin;
            continue;
        }
        struct text what = {0};
        pin_describe(&pin, &what);
        struct dropped dropped = {pool_take(&script->pool, &what), result->reason, pin.line};
        if (worst == PIN_UNKNOWN) {
            struct error reason;
            pin_survey_explain_unknown(survey, &pin, result, &reason);
            dropped.reason = pool_string(&script->pool, reason.message);
        }
        array_push(&refit->dropped, dropped);
    }
    script->pins.count = kept;
}

static bool drop_pins(struct refit *refit, struct script *script, struct worker *worker,
                      struct request request, struct error *error)
{
    SCOPED(pin_survey_free) struct pin_survey survey = {.pool = &script->pool};
    const bool ran = pin_survey_make(&survey, worker, request, error);
    refit->exact = survey.exact;
    if (ran && survey.exact.verdict != VERDICT_ERROR) {
        drop_worst_pins(refit, script, &survey);
        script_choose_points(script);
    }
    return ran;
}

/* The few pins that the run's failure needs, or else all that repeat the run. */
static bool tell_by_acts(struct trace *trace, const struct program *program, struct script *script,
                         struct error *error)
{
    struct trace_marks marks = {0};
    bool told = true;
    if (trace_summary(trace)->verdict == VERDICT_FAIL) {
        struct experiment experiment;
        const struct effort effort = {SHRINK_WORK, .seconds = SHRINK_SECONDS};
        told = experiment_open(&experiment, trace, program, effort, error) &&
               story_find(&experiment, trace, &marks, &script->pool, error);
        experiment_close(&experiment);
    }
    array_free(&script->pins);
    script->pins = marks.pins;
    return told && (marks.has_pins || export_by_acts(trace, ORDERINGS_OF_TURNS, NULL, &script->pins,
                                                     &script->pool, error));
}

static bool respell(struct refit *refit, struct script *script, struct worker *worker,
                    struct request request, struct error *error)
{
    request.job.strategy = STRATEGY_PLAIN;
    struct scratch_trace scratch;
    struct job_ending ending;
    if (!recording_open(&(struct recording){.request = request}, worker, &scratch, &ending,
                        error)) {
        return false;
    }
    refit->is_respelt = orderings_exist(scratch.trace);
    const bool told =
        !refit->is_respelt || tell_by_acts(scratch.trace, worker->program, script, error);
    scratch_trace_close(&scratch);
    if (refit->is_respelt) {
        script->format = SCRIPT_VERSION;
        script_choose_points(script);
    }
    return told;
}

/* Each thing that goes can change the run, and so what becomes of the others. */
static bool drop_all(struct refit *refit, struct script *script, struct worker *worker,
                     struct request request, struct error *error)
{
    bool ran = true;
    for (size_t before = SIZE_MAX; ran && before != refit->dropped.count;) {
        before = refit->dropped.count;
        ran = drop_choices(refit, script, worker, request, error) &&
              (before != refit->dropped.count || drop_pins(refit, script, worker, request, error));
    }
    return ran;
}

bool refit_script(struct refit *refit, struct script *script, const struct program *program,
                  struct error *error)
{
    /* Another command's run could follow none of the pins, and all would be dropped. */
    if (!script_is_for_command(script, program_describe_command(program, &script->pool))) {
        return error_set(
            error,
            "%s was made for another command: %s; give that one, or change the script's 'command'",
            script->path, script->command);
    }
    struct worker worker = {.program = program};
    struct request request = {.scenario = &script->scenario, .pins = &script->pins};
    bool ran = catalog_index_of(&worker, &script->scenario, &request.job.test, error) ||
               error_prefix(error, "%s:%" PRIu32, script->path, script->test_line);
    ran = ran && drop_all(refit, script, &worker, request, error);
    if (ran && script->format == 1 && refit->exact.verdict != VERDICT_ERROR) {
        ran = respell(refit, script, &worker, request, error) &&
              (!refit->is_respelt || drop_all(refit, script, &worker, request, error));
    }
    worker_stop(&worker);
    return ran && (refit->exact.verdict != VERDICT_ERROR ||
                   error_set(error, "%s is left as it was, since its run is an error: %s",
                             script->path, refit->exact.message));
}
