#include "recorder/suite/refit.h"

#include "formats/support/pool.h"
#include "recorder/replay/axes.h"
#include "recorder/suite/pins.h"
#include "recorder/worker/catalog.h"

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
    /* Each thing that goes can change the run, and so what becomes of the others. */
    for (size_t before = SIZE_MAX; ran && before != refit->dropped.count;) {
        before = refit->dropped.count;
        ran = drop_choices(refit, script, &worker, request, error) &&
              (before != refit->dropped.count || drop_pins(refit, script, &worker, request, error));
    }
    worker_stop(&worker);
    return ran && (refit->exact.verdict != VERDICT_ERROR ||
                   error_set(error, "%s is left as it was, since its run is an error: %s",
                             script->path, refit->exact.message));
}
