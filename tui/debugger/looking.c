#include "tui/debugger/looking.h"

#include "formats/trace/describe.h"
#include "recorder/inspect/query_steps.h"
#include "recorder/inspect/query_writes.h"
#include "tui/debugger/editing.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"

#include <inttypes.h>

static bool start_program(struct debugger *debugger, struct error *error)
{
    struct look *look = &debugger->look;
    if (look->session == NULL && editing_prepare_run(debugger, &look->program, NULL, error)) {
        debugger->waiting = waiting_with_notice();
        look->session = query_open(
            branch_recorded(debugger->branch), &look->program, debugger_tick_count(debugger) - 1,
            (struct cancel){waiting_is_cancelled, &debugger->waiting}, error);
    }
    return look->session != NULL;
}

/* Has the program stand at the debugger's moment. */
static bool reach_moment(struct debugger *debugger, struct error *error)
{
    struct look *look = &debugger->look;
    debugger->waiting = waiting_with_notice();
    return start_program(debugger, error) &&
           ((look->is_current && look->tasks.tasks.count > 0) ||
            (query_go_after(look->session, debugger->tick, error) && look_arrive(look, error)));
}

/* The debugger goes where the program has been moved to. */
static bool follow_program(struct debugger *debugger, bool is_jump, struct error *error)
{
    (is_jump ? moving_jump : moving_go)(debugger,
                                        inspector_tick(query_inspector(debugger->look.session)));
    debugger_show_variables(debugger, true);
    return look_arrive(&debugger->look, error);
}

static bool read_stacks_in_sight(struct look *look, const struct row_list *list)
{
    bool has_read = false;
    /* Each task has a row at least, and the selected one is in sight. */
    const size_t reach = (size_t)list->area.height;
    for (size_t at = look->task > reach ? look->task - reach : 0;
         at < look->task + reach && at < look->tasks.tasks.count; at++) {
        has_read |= !look->tasks.tasks.items[at].is_read;
        task_list_read(&look->tasks, look->session, at);
    }
    return has_read;
}

bool looking_catch_up(struct debugger *debugger)
{
    struct look *look = &debugger->look;
    if (!debugger->shows_variables || debugger->overlay != VIEW_COUNT || debugger->shows_help ||
        (look->is_current && look->tasks.tasks.count == 0)) {
        return false;
    }
    const bool was_listed = look->is_current && look->has_variables;
    struct error error;
    if (!reach_moment(debugger, &error)) {
        task_list_free(&look->tasks);
        look->variables.rows.count = 0;
        look->is_current = true;
        text_truncate(&look->problem, 0);
        text_append(&look->problem, error.message);
        return true;
    }
    look_list_variables(look);
    const struct row_list *rows = &debugger->lists[VIEW_VARIABLES];
    const bool has_read =
        variable_tree_read(&look->variables, look->session, rows->top, (size_t)rows->area.height);
    return read_stacks_in_sight(look, &debugger->lists[VIEW_TASKS]) || has_read || !was_listed;
}

static bool toggle_variables(struct debugger *debugger, struct error *error)
{
    if (!debugger->shows_variables && !reach_moment(debugger, error)) {
        return false;
    }
    debugger_close(debugger);
    debugger_show_variables(debugger, !debugger->shows_variables);
    return true;
}

static void name_subject(struct debugger *debugger, const char *label)
{
    struct subject *subject = &debugger->look.subject;
    struct text copy = {0};
    text_append(&copy, label);
    text_free(&subject->label);
    subject->label = copy;
    subject->is_marked = true;
    debugger->look.has_variables = false;
    /* It is the first row. */
    debugger->lists[VIEW_VARIABLES].cursor = 0;
    debugger->marked_variable = 0;
}

/* Selects the frame in which an expression has a value. */
static bool select_for(struct debugger *debugger, const char *expression, struct error *error)
{
    if (!reach_moment(debugger, error)) {
        return false;
    }
    struct scope scope = look_scope(&debugger->look);
    if (!query_find_scope(debugger->look.session, expression, true, &scope, error)) {
        return false;
    }
    look_select_scope(&debugger->look, scope);
    return true;
}

static void describe_frame(const struct look *look, struct text *out)
{
    const struct stack_frame *frame = look_frame(look);
    text_append(out, look->tasks.tasks.items[look->task].facts.name);
    if (frame != NULL) {
        text_format(out, " in %s", frame->function);
        describe_site_after(" at ", frame->site, out);
    }
}

static bool print(struct debugger *debugger, const char *expression, struct error *error)
{
    struct look *look = &debugger->look;
    SCOPED(pool_free) struct pool pool = {0};
    const char *value =
        select_for(debugger, expression, error)
            ? query_summary(look->session, look_scope(look), expression, &pool, error)
            : NULL;
    if (value != NULL) {
        name_subject(debugger, expression);
        debugger_say(debugger, STYLE_PLAIN, "%s = %s   (", expression, value);
        describe_frame(look, &debugger->status);
        text_append(&debugger->status, ")");
    }
    return value != NULL;
}

/* `expression` is NULL for the subject. */
static bool go_to_write(struct debugger *debugger, const char *label, const char *expression,
                        bool is_forward, struct error *error)
{
    struct look *look = &debugger->look;
    struct subject *subject = &look->subject;
    SCOPED(pool_free) struct pool pool = {0};
    label = pool_string(&pool, label);
    const struct write_search search = {is_forward, expression == NULL && subject->is_at_write,
                                        !subject->anchor_slot};
    if (expression == NULL && subject->anchored.size > 0) {
        expression = text_string(&subject->anchored);
    }
    struct found_write found;
    if (!(expression == NULL ? select_for(debugger, label, error)
                             : reach_moment(debugger, error))) {
        return false;
    }
    if (!query_go_to_write(look->session, look_scope(look), expression == NULL ? label : expression,
                           search, &found, &pool, error)) {
        return error_prefix(error, "%s", label);
    }
    if (!follow_program(debugger, true, error)) {
        return false;
    }
    name_subject(debugger, label);
    text_append(&subject->anchored, found.anchored == NULL ? "" : found.anchored);
    subject->anchor_slot = search.anchor_slot;
    subject->is_at_write = true;
    debugger_say(debugger, STYLE_CHANGED, "Tick %" PRIu64 ": ", look->tick);
    describe_frame(look, &debugger->status);
    text_format(&debugger->status, " is about to change %s from %s to %s.", label, found.was,
                found.value);
    return true;
}

void looking_follow(struct debugger *debugger, const struct variable_row *row, bool is_forward)
{
    const struct variable_tree *tree = &debugger->look.variables;
    const bool is_subject = tree->has_asked && row == tree->rows.items;
    struct error error;
    if (row->kind != ROW_VALUE) {
        debugger_say(debugger, STYLE_WARNING, "This row is no variable.");
    } else if (!go_to_write(debugger, row->named.label, is_subject ? NULL : row->named.expression,
                            is_forward, &error)) {
        debugger_complain(debugger, &error);
    }
}

static bool follow_named(struct debugger *debugger, const char *expression, bool is_forward,
                         struct error *error)
{
    if (strcmp(expression, text_string(&debugger->look.subject.label)) == 0) {
        return go_to_write(debugger, expression, NULL, is_forward, error);
    }
    return select_for(debugger, expression, error) &&
           go_to_write(debugger, expression, expression, is_forward, error);
}

static bool step(struct debugger *debugger, struct line_step step, struct error *error)
{
    struct look *look = &debugger->look;
    if (!reach_moment(debugger, error)) {
        return false;
    }
    const uint64_t tick = debugger->tick;
    const struct scope scope = look_scope(look);
    const bool enters_tick = !look->is_within_tick &&
                             scope.task == inspector_pause(query_inspector(look->session))->task;
    if (!(enters_tick && query_enter_tick(look->session, tick, step.is_backward, error)) &&
        !query_step(look->session, scope, step, error)) {
        return error_prefix(error, "No step");
    }
    if (!follow_program(debugger, false, error)) {
        return false;
    }
    if (look->tick != tick) {
        debugger_say(debugger, STYLE_QUIET, "The task %s in tick %" PRIu64 ".",
                     step.is_backward ? "last ran" : "goes on", look->tick);
    }
    return true;
}

static bool watch(struct debugger *debugger, const char *expression, struct error *error)
{
    struct look *look = &debugger->look;
    SCOPED(series_free) struct series series = {0};
    if (!select_for(debugger, expression, error) ||
        !query_changes(look->session, look_scope(look), expression, true, &series, error)) {
        return false;
    }
    struct added_watch added = {pool_string(&series.pool, expression),
                                .first_value = series.first_value};
    array_reserve(&added.values, series.readings.count);
    ARRAY_EACH (reading, &series.readings) {
        array_push(&added.values, (struct added_value){reading->tick, reading->value});
    }
    added.pool = series.pool;
    series.pool = (struct pool){0};
    if (!branch_add_watch(debugger->branch, added, error)) {
        return false;
    }
    look->subject.is_marked = false;
    text_truncate(&debugger->marked_state, 0);
    text_append(&debugger->marked_state, expression);
    debugger_say(debugger, STYLE_PLAIN, "Watching %s: it changes in ", expression);
    describe_count(series.readings.count, "tick", &debugger->status);
    text_format(&debugger->status, "; %s and %s go to them.", keys_first(ACTION_PREVIOUS_CHANGE),
                keys_first(ACTION_NEXT_CHANGE));
    return true;
}

static bool unwatch(struct debugger *debugger, const char *expression, struct error *error)
{
    return trace_remove_watch(debugger->branch->trace, expression) ||
           error_set(error, "No watch of %s has been added.", expression);
}

static void open_log(struct debugger *debugger)
{
    const struct series *log = &debugger->look.log;
    debugger_open(debugger, VIEW_LOG);
    size_t *cursor = &debugger->lists[VIEW_LOG].cursor;
    while (*cursor + 1 < log->readings.count &&
           log->readings.items[*cursor + 1].tick <= debugger->tick) {
        ++*cursor;
    }
}

static bool list_passes(struct debugger *debugger, const char *request, struct error *error)
{
    struct look *look = &debugger->look;
    SCOPED(pool_free) struct pool pool = {0};
    const size_t place_size = strcspn(request, " ");
    const char *expression = request + place_size + strspn(request + place_size, " ");
    if (expression[0] == '\0') {
        return error_set(error, "A log takes a line and an expression: bank.c:17 account->balance");
    }
    if (look->session == NULL || strcmp(request, text_string(&look->log_label)) != 0) {
        series_free(&look->log);
        text_truncate(&look->log_label, 0);
        if (!reach_moment(debugger, error) ||
            !query_passes(look->session, pool_copy(&pool, request, place_size), expression, NULL,
                          &look->log, error)) {
            return false;
        }
        text_append(&look->log_label, request);
    }
    if (look->log.readings.count == 0) {
        return error_set(error, "The run never passes %.*s.", (int)place_size, request);
    }
    open_log(debugger);
    return true;
}

void looking_go_to_pass(struct debugger *debugger, const struct reading *pass)
{
    struct error error;
    debugger->waiting = waiting_with_notice();
    if (!query_go_to_pass(debugger->look.session, pass, &error) ||
        !follow_program(debugger, true, &error)) {
        look_leave(&debugger->look);
        debugger_complain(debugger, &error);
    }
}

static bool follow_back(struct debugger *debugger, const char *expression, struct error *error)
{
    return follow_named(debugger, expression, false, error);
}

static bool follow_forward(struct debugger *debugger, const char *expression, struct error *error)
{
    return follow_named(debugger, expression, true, error);
}

/* The last log, to see again; or else the line in sight, to go on from. */
static void suggest_log(const struct debugger *debugger, struct text *out)
{
    text_append(out, text_string(&debugger->look.log_label));
    if (out->size == 0 && debugger->site_line != 0) {
        describe_site((struct site){text_string(&debugger->site_path), debugger->site_line}, out);
        text_append(out, " ");
    }
}

static const struct question {
    const char *label;
    bool (*answer)(struct debugger *debugger, const char *text, struct error *error);
} questions[ACTION_COUNT] = {
    [ACTION_PRINT] = {"Print: ", print},
    [ACTION_WATCH] = {"Watch: ", watch},
    [ACTION_UNWATCH] = {"Stop watching: ", unwatch},
    [ACTION_LOG] = {"Log FILE:LINE EXPRESSION: ", list_passes},
    [ACTION_LAST_WRITE] = {"Last write of: ", follow_back},
    [ACTION_NEXT_WRITE] = {"Next write of: ", follow_forward},
};

static bool ask(struct debugger *debugger, enum action action, const char *argument,
                struct error *error)
{
    SCOPED(text_free) struct text suggestion = {0};
    if (action == ACTION_LOG) {
        suggest_log(debugger, &suggestion);
    } else if (action == ACTION_UNWATCH) {
        text_append(&suggestion, text_string(&debugger->marked_state));
    }
    const char *text = prompt_ask(
        debugger, (struct prompt){questions[action].label, .suggestion = text_string(&suggestion)},
        argument);
    SCOPED(pool_free) struct pool pool = {0};
    return text == NULL || questions[action].answer(debugger, pool_string(&pool, text), error);
}

bool looking_act(struct debugger *debugger, enum action action, const char *argument)
{
    const bool is_backward = action == ACTION_PREVIOUS_LINE || action == ACTION_STEP_BACK;
    const bool enters_calls = action == ACTION_STEP || action == ACTION_STEP_BACK;
    struct error error;
    bool is_done = false;
    if (questions[action].answer != NULL) {
        is_done = ask(debugger, action, argument, &error);
    } else if (is_backward || enters_calls || action == ACTION_NEXT_LINE) {
        is_done = step(debugger, (struct line_step){is_backward, enters_calls}, &error);
    } else if (action == ACTION_VARIABLES) {
        is_done = toggle_variables(debugger, &error);
    } else {
        return false;
    }
    if (!is_done) {
        debugger_complain(debugger, &error);
    }
    return true;
}
