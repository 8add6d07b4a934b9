#include "recorder/replay/edit.h"

#include "formats/support/file.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/program/trust.h"
#include "recorder/replay/axes.h"
#include "recorder/replay/export.h"
#include "recorder/replay/replay.h"
#include "recorder/support/amount.h"
#include "recorder/worker/catalog.h"
#include "recorder/worker/recording.h"

#include <inttypes.h>

enum {
    OPTIONS_SHOWN = 12
};

/* The new run is a prefix of picks, and the later departures as pins. */
struct editor {
    struct trace *trace;
    const struct edit *edit;
    struct pool pool;
    struct worker worker;
    struct scenario scenario;
    pick_array picks;
    pin_array pins;
    uint64_t tick;
    /* The trace does not list the value, so the first pin asks the program for it. */
    bool is_pinned;
    /* The first pins are the edit itself: that one, and one for each further value. */
    size_t own_pin_count, own_pins_followed;
    const char *axis_point; /* if the decision is an axis */
    struct edit_outcome outcome;
};

uint64_t edit_listed_count(const struct trace_decision *decision)
{
    const uint64_t count = decision->option_count;
    return decision->kind == DECISION_SCHEDULE ? count : smaller(count, RECORD_OPTIONS_LISTED);
}

/* An actor may be named without its occurrence: "second" for "run second#1". */
static bool is_wanted(const struct trace_decision *decision, struct text *option, const char *value)
{
    if (option_is(option_parse(text_string(option)), value)) {
        return true;
    }
    const char *mark = strrchr(text_string(option), '#');
    if (decision->kind != DECISION_SCHEDULE || mark == NULL) {
        return false;
    }
    text_truncate(option, (size_t)(mark - text_string(option)));
    return option_is(option_parse(text_string(option)), value);
}

/* Or a thread by what it does next: "main:consume locks mutex in take (2nd time)". */
static bool is_wanted_act(struct trace *trace, const struct trace_decision *decision,
                          uint64_t option, const char *value)
{
    SCOPED(text_free) struct text words = {0};
    return describe_option_as_act(trace, decision, option, &words) &&
           strcmp(value, text_string(&words)) == 0;
}

/* Sets `pick` to the option count if the value is not listed, and fails if no other could be. */
static bool find_value(struct trace *trace, const struct trace_decision *decision,
                       const char *value, uint64_t *pick, struct error *error)
{
    SCOPED(text_free) struct text option = {0};
    SCOPED(text_free) struct text shown = {0};
    const uint64_t listed = edit_listed_count(decision);
    bool lists_all = listed == decision->option_count;
    *pick = decision->option_count;
    for (uint64_t at = 0; at < listed && *pick == decision->option_count; at++) {
        text_truncate(&option, 0);
        if (!trace_option(trace, decision, at, &option)) {
            lists_all = false;
            continue;
        }
        if (at < OPTIONS_SHOWN) {
            text_format(&shown, "%s%s", at == 0 ? "" : ", ", text_string(&option));
        }
        text_append(&shown, at == OPTIONS_SHOWN ? ", ..." : "");
        *pick = is_wanted(decision, &option, value) || is_wanted_act(trace, decision, at, value)
                    ? at
                    : *pick;
    }
    const bool may_exist = *pick < decision->option_count || !lists_all ||
                           error_set(error, "decision %" PRIu64 " has no option '%s'; it has %s",
                                     decision->index, value, text_string(&shown));
    return may_exist;
}

static bool read_decision(struct editor *editor, uint64_t *pick, struct error *error)
{
    const struct edit *edit = editor->edit;
    const uint64_t count = trace_summary(editor->trace)->decision_count;
    if (count == 0) {
        return error_set(error, "the run made no decisions");
    }
    if (edit->decision >= count) {
        return error_set(error, "there is no decision %" PRIu64 "; they run from 0 to %" PRIu64,
                         edit->decision, count - 1);
    }
    const struct trace_decision *decision =
        trace_read_decision(editor->trace, edit->decision, error);
    *pick = edit->pick;
    if (decision == NULL ||
        (edit->value != NULL && !find_value(editor->trace, decision, edit->value, pick, error))) {
        return false;
    }
    if (edit->value == NULL && *pick >= decision->option_count) {
        return error_set(
            error, "decision %" PRIu64 " has no pick %" PRIu64 "; they run from 0 to %" PRIu64,
            edit->decision, *pick, decision->option_count - 1);
    }
    editor->tick = decision->tick;
    if (decision->flags & DECISION_IS_AXIS) {
        editor->axis_point = pool_string(&editor->pool, decision->point);
    } else if (*pick == decision->option_count) {
        editor->is_pinned = true;
        array_push(&editor->pins,
                   (struct pin){pool_string(&editor->pool, decision->point), decision->occurrence,
                                decision->part, .value = edit->value});
    }
    return true;
}

static bool pin_further_values(struct editor *editor, struct error *error)
{
    const struct edit *edit = editor->edit;
    for (size_t at = 0; at < edit->further_count; at++) {
        const struct trace_decision *part =
            trace_read_decision(editor->trace, edit->decision + 1 + at, error);
        if (part == NULL) {
            return false;
        }
        array_push(&editor->pins,
                   (struct pin){pool_string(&editor->pool, part->point), part->occurrence,
                                part->part, .value = edit->further_values[at]});
    }
    editor->own_pin_count = editor->pins.count;
    return true;
}

static struct request request_of(struct editor *editor)
{
    return (struct request){
        .job = {.strategy = STRATEGY_PLAIN, .prefix_count = editor->picks.count},
        .scenario = &editor->scenario,
        .pins = &editor->pins,
        .prefix = editor->picks.items,
        .cancel = {editor->edit->is_cancelled, editor->edit->context},
    };
}

/* Makes the scenario's choices those that the run really uses. */
static bool discover_choices(struct editor *editor, struct axes *axes, struct error *error)
{
    struct request request = request_of(editor);
    struct job_ending ending;
    if (!catalog_index_of(&editor->worker, &editor->scenario, &request.job.test, error) ||
        !axes_discover(axes, &editor->worker, request, &ending, error)) {
        return false;
    }
    editor->scenario.choices.count = 0;
    ARRAY_EACH (step, &axes->used) {
        array_push(&editor->scenario.choices, axes_choice(axes, *step));
    }
    return !ending.cancelled || error_set(error, "cancelled");
}

static bool set_axis(struct editor *editor, const struct axes *axes, uint64_t pick,
                     struct error *error)
{
    const char *point = editor->axis_point;
    const char *local = strchr(point, '/');
    for (size_t at = 0; at < axes->used.count; at++) {
        const struct axis *axis = &axes->all.items[axes->used.items[at].axis];
        if (strcmp(axis->name, point) != 0 &&
            (local == NULL || strcmp(axis->name, local + 1) != 0)) {
            continue;
        }
        struct choice *choice = &editor->scenario.choices.items[at];
        const char *value = editor->edit->value == NULL ? "" : editor->edit->value;
        choice->value = pick < axis->option_count ? axis->options[pick] : value;
        return axes_check_choice(axes, *choice, error);
    }
    return error_set(error, "the program no longer has the axis '%s'", point);
}

/* Another value may bring other axes, so they are discovered before the change and after it. */
static bool change_axis(struct editor *editor, uint64_t pick, struct error *error)
{
    SCOPED(axes_free) struct axes axes = {.pool = &editor->pool};
    return discover_choices(editor, &axes, error) && set_axis(editor, &axes, pick, error) &&
           discover_choices(editor, &axes, error);
}

static bool prepare(struct editor *editor, struct error *error)
{
    const struct scenario *recorded = &trace_header(editor->trace)->scenario;
    editor->scenario = *recorded;
    editor->scenario.choices = (choice_array){0};
    array_append(&editor->scenario.choices, &recorded->choices);
    if (editor->edit->repeats && orderings_exist(editor->trace)) {
        /* Neither the ticks of threads nor shared sites mean anything in another build. */
        const bool exported =
            export_script_pins(editor->trace, false, &editor->pins, &editor->pool, error);
        ARRAY_EACH (pin, &editor->pins) {
            pin->comment = NULL;
        }
        editor->scenario.shared_sites = NULL;
        editor->scenario.named_accesses = pins_list_accesses(&editor->pins, &editor->pool);
        return exported;
    }
    if (editor->edit->repeats) {
        return export_departures(editor->trace, 0, &editor->pins, &editor->pool, error);
    }
    const uint64_t decision = editor->edit->decision;
    const uint64_t after = decision + 1 + editor->edit->further_count;
    uint64_t pick = 0;
    if (!read_decision(editor, &pick, error) || !pin_further_values(editor, error) ||
        !replay_read_picks(editor->trace, decision, &editor->picks, error) ||
        !export_departures(editor->trace, after, &editor->pins, &editor->pool, error)) {
        return false;
    }
    if (editor->axis_point != NULL) {
        return change_axis(editor, pick, error);
    }
    if (!editor->is_pinned) {
        array_push(&editor->picks, pick);
    }
    return true;
}

static void name_dropped(struct edit_outcome *outcome, const struct pin *pin)
{
    SCOPED(text_free) struct text names = {0};
    text_format(&names, "%s%s", outcome->dropped_names,
                outcome->dropped_names[0] == '\0' ? "" : "; ");
    export_describe(pin, &names);
    if (names.size < sizeof outcome->dropped_names) {
        memcpy(outcome->dropped_names, text_string(&names), names.size + 1);
    }
}

static void count_fate(void *context, const struct record *record)
{
    struct editor *editor = context;
    if (record->type != RECORD_FATE || record->fate.pin >= editor->pins.count) {
        return;
    }
    if (record->fate.pin < editor->own_pin_count) {
        editor->own_pins_followed += record->fate.fate == PIN_FOLLOWED;
    } else if (record->fate.fate != PIN_FOLLOWED) {
        name_dropped(&editor->outcome, &editor->pins.items[record->fate.pin]);
    } else if (editor->outcome.dropped > 0) {
        editor->outcome.kept++;
        editor->outcome.dropped--;
    }
}

static bool check_new_run(struct editor *editor, struct trace *edited,
                          const struct job_ending *ending, struct error *error)
{
    SCOPED(mismatch_free) struct mismatch mismatch = {0};
    bool is_sound = compare_ticks(editor->trace, edited, editor->tick, &mismatch, error);
    if (is_sound && mismatch.exists) {
        is_sound = error_set(error,
                             "the program no longer repeats the run up to that decision: at tick "
                             "%" PRIu64 " the trace has %s, and the program %s",
                             mismatch.tick, text_string(&mismatch.recorded),
                             text_string(&mismatch.repeated));
    }
    if (!is_sound || editor->own_pins_followed == editor->own_pin_count || ending->died) {
        return is_sound;
    }
    if (editor->edit->further_count > 0) {
        return error_set(error, "the program does not offer that combination");
    }
    return error_set(error, "decision %" PRIu64 " has no option '%s'", editor->edit->decision,
                     editor->edit->value);
}

static bool record_edit(struct editor *editor, const char *path, struct error *error)
{
    struct recording recording = {.request = request_of(editor)};
    recording.request.listen = count_fate;
    recording.request.context = editor;
    if (replay_is_same_build(editor->trace, editor->worker.program)) {
        recording.sibling = editor->trace;
    }
    editor->outcome.dropped = editor->pins.count - editor->own_pin_count;
    struct scratch_trace edited;
    struct job_ending ending;
    if (!recording_open(&recording, &editor->worker, &edited, &ending, error)) {
        return false;
    }
    const bool saved = check_new_run(editor, edited.trace, &ending, error) &&
                       file_copy(trace_path(edited.trace), path, error);
    scratch_trace_close(&edited);
    return saved;
}

bool edit_run(struct trace *trace, const struct edit *edit, const char *path,
              struct edit_outcome *outcome, struct error *error)
{
    struct program program;
    struct editor editor = {trace, edit, .worker = {.program = &program}};
    const bool edited = replay_find_program(trace, edit->program, &program, error) &&
                        trust_check(&program, error) && prepare(&editor, error) &&
                        record_edit(&editor, path, error);
    *outcome = editor.outcome;
    worker_stop(&editor.worker);
    array_free(&editor.scenario.choices);
    array_free(&editor.picks);
    array_free(&editor.pins);
    pool_free(&editor.pool);
    return edited;
}
