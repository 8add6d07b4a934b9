#include "tui/debugger/editing.h"

#include "formats/support/escape.h"
#include "formats/support/file.h"
#include "formats/support/parse.h"
#include "recorder/program/builds.h"
#include "recorder/program/program.h"
#include "recorder/program/recipe.h"
#include "recorder/program/trust.h"
#include "recorder/replay/replay.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WAIT_MS = 100
};

static bool confirm_program(struct debugger *debugger, const struct program *program,
                            const char *doubt)
{
    if (invocation_is_bare(&program->invocation)) {
        return prompt_confirm(debugger, "Run it? %s.", doubt);
    }
    SCOPED(text_free) struct text page = {0};
    text_append(&page, "The trace would start:\n\n");
    invocation_describe_fully(&program->invocation, program->path, &page);
    SCOPED(text_free) struct text reason = {0};
    escape_for_page(&reason, doubt, strlen(doubt));
    text_format(&page, "\nIt could do anything that you can, and %s.\n", text_string(&reason));
    return prompt_confirm_page(debugger, text_string(&page), "Run it?");
}

static bool open_program(struct debugger *debugger, const char *path, bool was_typed,
                         struct program *program, struct error *error)
{
    if (access(path, X_OK) != 0) {
        return error_set(error,
                         "Cannot re-run without the program (%s: %s). Name it with ':rerun "
                         "PROGRAM' or --program.",
                         path, strerror(errno));
    }
    struct trace *trace = debugger->branch->trace;
    if (!replay_find_program(trace, path, program, error)) {
        return false;
    }
    const bool was_chosen =
        was_typed || (debugger->program != NULL && file_is_same(path, debugger->program));
    if (!replay_check_trust(trace, program, was_chosen, error) &&
        !confirm_program(debugger, program, error->message)) {
        return error_set(error, "The program was not run.");
    }
    trust_grant(program);
    return true;
}

bool editing_prepare_run(struct debugger *debugger, struct program *program, struct text *path,
                         struct error *error)
{
    return open_program(debugger, debugger_program(debugger), false, program, error) &&
           (path == NULL || branches_name_file(&debugger->branches, path, error));
}

static bool run_and_wait(struct debugger *debugger, struct edit edit, const char *path,
                         struct edit_outcome *outcome, struct error *error)
{
    rerun_cancel(&debugger->alternatives.rerun);
    struct rerun rerun = {0};
    if (!rerun_start(&rerun, branch_recorded(debugger->branch), &edit, path, error)) {
        return false;
    }
    while (!rerun_has_ended(&rerun)) {
        debugger_say(debugger, STYLE_WARNING, "Running; Esc cancels.");
        screen_update(debugger);
        if (terminal_wants_cancel(WAIT_MS, rerun.descriptor)) {
            rerun_cancel(&rerun);
            return error_set(error, "The re-run was cancelled.");
        }
    }
    return rerun_finish(&rerun, outcome, error);
}

static void announce(struct debugger *debugger, bool is_repeat)
{
    const struct branch *branch = debugger->branch;
    const struct trace_summary *summary = trace_summary(branch->trace);
    debugger_say(debugger, style_of_verdict(summary->verdict), "Branch %zu: %s.", branch->number,
                 verdict_words[summary->verdict]);
    struct text *status = &debugger->status;
    if (is_repeat) {
        const bool is_same = trace_is_same_build(branch->trace, branch->parent->trace);
        text_append(status, is_same ? " The program has not changed." : " This is a new build.");
    }
    text_append(status,
                branch->outcome.is_injected ? " Injected: the test does not offer this." : "");
    if (branch->outcome.kept + branch->outcome.dropped > 0) {
        text_format(status, " %s: %" PRIu64 " kept, %" PRIu64 " no longer possible",
                    is_repeat ? "Departures" : "Later departures", branch->outcome.kept,
                    branch->outcome.dropped);
        text_format(status, branch->outcome.dropped_names[0] == '\0' ? "%s." : " (%s).",
                    branch->outcome.dropped_names);
    }
    text_format(status, " %s shows what changed, %s undoes.", keys_first(ACTION_DIFF),
                keys_first(ACTION_UNDO));
}

/* Re-runs with the edit, and moves to a new branch whose label ends in the formatted text. */
static PRINTF_LIKE(3, 4) void make_branch(struct debugger *debugger, struct edit edit,
                                          const char *format, ...)
{
    SCOPED(text_free) struct text path = {0};
    struct edit_outcome outcome = {0};
    struct error error;
    struct branch *branch = NULL;
    struct program program;
    edit.program = edit.program == NULL ? debugger_program(debugger) : edit.program;
    if (open_program(debugger, edit.program, false, &program, &error) &&
        branches_name_file(&debugger->branches, &path, &error) &&
        run_and_wait(debugger, edit, text_string(&path), &outcome, &error)) {
        outcome.tick = edit_is_intervention(&edit) || edit.repeats ? outcome.tick : debugger->tick;
        branch = branches_add_child(&debugger->branches, debugger->branch, text_string(&path),
                                    outcome.tick, &error);
    }
    if (branch == NULL) {
        debugger_complain(debugger, &error);
        return;
    }
    if (!edit.repeats) {
        text_format(&branch->label, "%stick %" PRIu64 ", ", outcome.is_injected ? "injected: " : "",
                    outcome.tick);
    }
    APPEND_ARGUMENTS(&branch->label, format);
    branch->outcome = outcome;
    const size_t marked = debugger->lists[VIEW_DECISIONS].cursor;
    moving_switch_branch(debugger, branch);
    if (edit_is_intervention(&edit)) {
        moving_go(debugger, outcome.tick);
    } else if (!edit.repeats) {
        debugger->lists[VIEW_DECISIONS].cursor = marked;
    } else if (trace_summary(branch->trace)->verdict != VERDICT_PASS) {
        moving_go(debugger, trace_summary(branch->trace)->verdict_tick);
    }
    announce(debugger, edit.repeats);
}

void editing_intervene(struct debugger *debugger, const struct edit *edit)
{
    if (edit->message == NULL) {
        make_branch(debugger, *edit, "%s", edit->fault);
    } else {
        make_branch(debugger, *edit, "%s: %s", edit->message, edit->value);
    }
}

void editing_take_row(struct debugger *debugger, size_t row)
{
    INVARIANT(row < debugger->alternatives.rows.count);
    SCOPED(text_free) struct text label = {0};
    const struct edit edit = alternatives_edit(&debugger->alternatives, row, &label);
    make_branch(debugger, edit, "%s", text_string(&label));
}

void editing_take_value(struct debugger *debugger, const char *value)
{
    const struct edit edit = {.decision = debugger->alternatives.decision, .value = value};
    make_branch(debugger, edit, "%s: %s", debugger->alternatives.name, value);
}

void editing_hold_back(struct debugger *debugger, const char *count)
{
    const struct alternatives *alternatives = &debugger->alternatives;
    struct edit edit = {.decision = alternatives->decision};
    struct error error;
    if (!parse_number(count, &edit.pick, &error) || edit.pick >= alternatives->option_count) {
        debugger_say(debugger, STYLE_WARNING, "'%s' is not a number from 0 to %" PRIu64 ".", count,
                     alternatives->option_count - 1);
        return;
    }
    make_branch(debugger, edit, "%s: hold back %s", alternatives->name, count);
}

static void open_editor(struct debugger *debugger, const char *value)
{
    const struct trace_decision *decision = debugger_decision(debugger);
    if (decision == NULL) {
        if (trace_summary(debugger->branch->trace)->departure_count > 0) {
            screen_suggest(debugger, "This tick decided nothing", ACTION_PREVIOUS_DEPARTURE,
                           "goes back to the last departure");
        } else {
            screen_suggest(debugger, "This tick decided nothing", ACTION_PREVIOUS_KIND,
                           "goes back to the last decision");
        }
        return;
    }
    const uint64_t index = decision->index;
    struct program program;
    debugger_open(debugger, VIEW_EDITOR);
    struct alternatives *alternatives = &debugger->alternatives;
    struct error error;
    if (!alternatives_read(alternatives, branch_recorded(debugger->branch), index, &error)) {
        debugger_close(debugger);
        debugger_complain(debugger, &error);
        return;
    }
    debugger->site_giver = VIEW_DECISIONS;
    debugger->lists[VIEW_EDITOR].cursor = index - alternatives->decision;
    for (size_t row = 0; row < alternatives->rows.count; row++) {
        if (alternatives->rows.items[row].is_recorded) {
            debugger->lists[VIEW_EDITOR].cursor = row;
        }
    }
    if (value[0] != '\0') {
        alternatives->decision = index;
        editing_take_value(debugger, value);
        debugger_close(debugger);
    } else if (!editing_prepare_run(debugger, &program, &debugger->preview_path, &error)) {
        debugger_complain(debugger, &error);
    }
}

static void visit(struct debugger *debugger, struct branch *branch, const char *excuse)
{
    if (branch == NULL) {
        debugger_say(debugger, STYLE_WARNING, "%s", excuse);
        return;
    }
    moving_switch_branch(debugger, branch);
    debugger_say(debugger, STYLE_PLAIN, "Branch %zu: %s", branch->number,
                 text_string(&branch->label));
}

/* Changes `path` to the new build, which may be started in whatever way the old one could. */
static bool rebuild(struct debugger *debugger, struct text *path, struct error *error)
{
    struct program program;
    if (!open_program(debugger, text_string(path), false, &program, error)) {
        return false;
    }
    debugger_say(debugger, STYLE_WARNING, "The source has changed; building.");
    screen_update(debugger);
    if (!recipe_follow(program.path, error)) {
        return false;
    }
    text_truncate(path, 0);
    builds_find_latest(program.path, path);
    if (replay_find_program(debugger->branch->trace, text_string(path), &program, error) &&
        trust_check_file(&program, error)) {
        trust_grant(&program);
    }
    return true;
}

static void rerun_branch(struct debugger *debugger, const char *typed)
{
    SCOPED(text_free) struct text latest = {0};
    struct program program;
    struct error error;
    builds_find_latest(debugger_program(debugger), &latest);
    const bool was_typed = typed[0] != '\0';
    if (!was_typed && recipe_is_due(text_string(&latest)) && !rebuild(debugger, &latest, &error)) {
        debugger_complain(debugger, &error);
        return;
    }
    if (open_program(debugger, was_typed ? typed : text_string(&latest), was_typed, &program,
                     &error)) {
        make_branch(debugger, (struct edit){.repeats = true, .program = program.path}, "run again");
    } else {
        debugger_complain(debugger, &error);
    }
}

static bool may_write(struct debugger *debugger, const char *path)
{
    ARRAY_EACH (branch, &debugger->branches.all) {
        if (file_is_same(path, trace_path((*branch)->trace))) {
            debugger_say(debugger, STYLE_WARNING, "%s is open as branch %zu; use another name.",
                         path, (*branch)->number);
            return false;
        }
    }
    return access(path, F_OK) != 0 || prompt_confirm(debugger, "%s exists. Replace it?", path);
}

/* A way to save a branch. */
struct saving {
    const char *label, *extension;
    bool (*save)(struct branch *branch, const char *path, struct error *error);
};

static void save(struct debugger *debugger, struct saving saving, const char *argument)
{
    struct branch *branch = debugger->branch;
    SCOPED(text_free) struct text path = {0};
    text_append(&path, basename(trace_header(branch->trace)->scenario.test));
    if (branch->number > 1) {
        text_format(&path, "-%zu", branch->number);
    }
    text_append(&path, saving.extension);
    const char *typed = prompt_ask(
        debugger, (struct prompt){.label = saving.label, .suggestion = path.bytes}, argument);
    text_truncate(&path, 0);
    if (typed != NULL) {
        const char *home = strncmp(typed, "~/", 2) == 0 ? getenv("HOME") : NULL;
        text_format(&path, "%s%s", home == NULL ? "" : home, typed + (home != NULL));
    }
    if (path.size > 0 && may_write(debugger, path.bytes)) {
        struct error error;
        if (saving.save(branch, path.bytes, &error)) {
            debugger_say(debugger, STYLE_PASS, "Saved %s.", path.bytes);
        } else {
            debugger_complain(debugger, &error);
        }
    }
}

void editing_quit(struct debugger *debugger)
{
    const size_t unsaved = branches_count_unsaved(&debugger->branches);
    debugger->is_done =
        unsaved == 0 || prompt_confirm(debugger, "Quit and lose %zu unsaved branch%s?", unsaved,
                                       unsaved == 1 ? "" : "es");
}

bool editing_act(struct debugger *debugger, enum action action, const char *argument)
{
    switch (action) {
    case ACTION_EDIT:
    case ACTION_ACCEPT:
        open_editor(debugger, argument);
        break;
    case ACTION_UNDO:
        visit(debugger, debugger->branch->parent, "There is no edit to undo.");
        break;
    case ACTION_REDO:
        visit(debugger, debugger->branch->redo, "There is no edit to redo.");
        break;
    case ACTION_RERUN:
        rerun_branch(debugger, argument);
        break;
    case ACTION_SAVE_SCRIPT:
        save(debugger, (struct saving){"Save script as: ", ".yaml", branch_save_script}, argument);
        break;
    case ACTION_SAVE_TRACE:
        save(debugger, (struct saving){"Save trace as: ", ".btrace", branch_save_trace}, argument);
        break;
    default:
        return false;
    }
    return true;
}
