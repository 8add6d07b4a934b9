#include "tui/debugger/debugger.h"

#include "tui/debugger/editing.h"
#include "tui/debugger/finding.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/probing.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/views/diff.h"

enum {
    /* A few milliseconds' worth, which is all that a key may have to wait. */
    SURVEY_SLICE_TICKS = 16384,
    SURVEY_REDRAW_MS = 100,
    /* A signal that arrives just before a wait is noticed this late. */
    IDLE_MS = 500,
    WHEEL_ROWS = 3,
};

const struct view *const views[VIEW_COUNT] = {
    &ticks_view,  &decisions_view, &state_view,       &details_view, &source_view, &lanes_view,
    &editor_view, &branches_view,  &explanation_view, &diff_view,    &help_view};

void debugger_say(struct debugger *debugger, enum style style, const char *format, ...)
{
    text_truncate(&debugger->status, 0);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&debugger->status, format, arguments);
    va_end(arguments);
    debugger->status_style = style;
}

bool debugger_complain(struct debugger *debugger, const struct error *error)
{
    debugger_say(debugger, STYLE_WARNING, "%s", error->message);
    return false;
}

uint64_t debugger_tick_count(const struct debugger *debugger)
{
    return trace_summary(debugger->branch->trace)->tick_count;
}

const struct trace_tick *debugger_read(struct debugger *debugger, uint64_t number)
{
    if (number >= debugger_tick_count(debugger)) {
        return NULL;
    }
    struct error error;
    const struct trace_tick *tick = trace_read_tick(debugger->branch->trace, number, &error);
    if (tick == NULL) {
        debugger_complain(debugger, &error);
    }
    return tick;
}

const struct trace_tick *debugger_tick(struct debugger *debugger)
{
    return debugger_read(debugger, debugger->tick);
}

const struct trace_decision *debugger_decision(struct debugger *debugger)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    const size_t at = debugger->lists[VIEW_DECISIONS].cursor;
    return tick == NULL || at >= tick->decisions.count ? NULL : &tick->decisions.items[at];
}

enum view_id debugger_focus(const struct debugger *debugger)
{
    if (debugger->overlay != VIEW_COUNT) {
        return debugger->overlay;
    }
    return debugger->pane == VIEW_TICKS && debugger->shows_lanes ? VIEW_LANES : debugger->pane;
}

void debugger_close(struct debugger *debugger)
{
    if (debugger->overlay != VIEW_COUNT && views[debugger->overlay]->close != NULL) {
        views[debugger->overlay]->close(debugger);
    }
    debugger->overlay = VIEW_COUNT;
}

void debugger_open(struct debugger *debugger, enum view_id overlay)
{
    debugger_close(debugger);
    debugger->overlay = overlay;
    debugger->lists[overlay].top = debugger->lists[overlay].cursor = 0;
}

static void focus_pane(struct debugger *debugger, enum view_id pane)
{
    debugger_close(debugger);
    debugger->pane = pane == VIEW_LANES ? VIEW_TICKS : pane;
    if (pane != VIEW_SOURCE && pane != VIEW_STATE) {
        debugger->site_giver = debugger->pane;
    }
}

static void move_within(struct debugger *debugger, enum view_id view, int64_t distance)
{
    if (views[view]->move != NULL) {
        views[view]->move(debugger, distance);
    } else {
        list_move(&debugger->lists[view], distance);
    }
}

/* Backs out of one thing. Returns false if there was none. */
static bool back_out(struct debugger *debugger)
{
    if (debugger->overlay != VIEW_COUNT) {
        debugger_close(debugger);
    } else if (debugger->is_zoomed) {
        debugger->is_zoomed = false;
    } else {
        return false;
    }
    return true;
}

static void cancel(struct debugger *debugger)
{
    if (back_out(debugger)) {
        return;
    }
    if (debugger->pane != VIEW_TICKS) {
        focus_pane(debugger, VIEW_TICKS);
    } else {
        finding_drop_queries(debugger);
    }
}

static void open_branches(struct debugger *debugger)
{
    debugger_open(debugger, VIEW_BRANCHES);
    while (debugger->branches.all.items[debugger->lists[VIEW_BRANCHES].cursor] !=
           debugger->branch) {
        debugger->lists[VIEW_BRANCHES].cursor++;
    }
}

static void act_on_screen(struct debugger *debugger, enum action action, const char *argument)
{
    switch (action) {
    case ACTION_NEXT_PANE:
    case ACTION_PREVIOUS_PANE:
        focus_pane(debugger, (debugger->pane + (action == ACTION_NEXT_PANE ? 1 : PANE_COUNT - 1)) %
                                 PANE_COUNT);
        break;
    case ACTION_ZOOM:
        debugger->is_zoomed = !debugger->is_zoomed;
        break;
    case ACTION_LANES:
        debugger->shows_lanes = !debugger->shows_lanes;
        focus_pane(debugger, VIEW_TICKS);
        break;
    case ACTION_BRANCHES:
        open_branches(debugger);
        break;
    case ACTION_DIFF:
        diff_view_open(debugger, argument);
        break;
    case ACTION_PROMPT:
        prompt_for_action(debugger);
        break;
    case ACTION_REDRAW:
        screen_forget();
        break;
    case ACTION_CANCEL:
        cancel(debugger);
        break;
    case ACTION_CLOSE:
    case ACTION_QUIT:
        if (action == ACTION_QUIT || !back_out(debugger)) {
            editing_quit(debugger);
        }
        break;
    default:
        break;
    }
}

void debugger_act(struct debugger *debugger, enum action action, const char *argument)
{
    const enum view_id view = debugger->shows_help ? VIEW_HELP : debugger_focus(debugger);
    struct list *list = &debugger->lists[view];
    if (argument[0] == '\0' && views[view]->act != NULL &&
        views[view]->act(debugger, list, action)) {
        return;
    }
    const int64_t distance = list_distance(action, list->area.height);
    if (distance != 0) {
        move_within(debugger, view, distance);
        return;
    }
    debugger->shows_help = action == ACTION_HELP;
    if (!moving_act(debugger, action, argument) && !finding_act(debugger, action, argument) &&
        !editing_act(debugger, action, argument) && !probing_act(debugger, action)) {
        act_on_screen(debugger, action, argument);
    }
}

static void click(struct debugger *debugger, enum view_id view, int row)
{
    struct list *list = &debugger->lists[view];
    if (view <= VIEW_LANES) {
        focus_pane(debugger, view);
    }
    if (views[view]->click != NULL) {
        views[view]->click(debugger, row);
    } else if (list->has_cursor && list->top + (size_t)row < list->count) {
        list->cursor = list->top + (size_t)row;
    }
}

static void use_mouse(struct debugger *debugger, struct input input)
{
    if (input.key == KEY_CLICK && area_holds(debugger->strip, input.row, input.column)) {
        moving_jump(debugger, screen_strip_tick(debugger, input.column - debugger->strip.left));
        return;
    }
    for (enum view_id view = 0; view < VIEW_COUNT; view++) {
        const struct area area = debugger->lists[view].area;
        if (!area_holds(area, input.row, input.column)) {
            continue;
        }
        if (input.key == KEY_CLICK) {
            click(debugger, view, input.row - area.top);
        } else {
            move_within(debugger, view, input.key == KEY_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
        }
    }
}

struct input debugger_wait(struct debugger *debugger)
{
    struct alternatives *alternatives = &debugger->alternatives;
    if (debugger->overlay == VIEW_EDITOR && debugger->test_run_path.size > 0 &&
        alternatives_have_untried(alternatives)) {
        const pid_t before = alternatives->test_run.child;
        alternatives_try(alternatives, editing_program(debugger),
                         text_string(&debugger->test_run_path));
        return terminal_read(alternatives->test_run.child == before && before != 0 ? IDLE_MS : 0,
                             alternatives->test_run.child == 0 ? -1
                                                               : alternatives->test_run.descriptor);
    }
    struct survey *survey = &debugger->branch->survey;
    const bool is_surveying = survey->ticks_seen < debugger_tick_count(debugger);
    const int64_t until_ms = terminal_clock_ms() + SURVEY_REDRAW_MS;
    while (survey->ticks_seen < debugger_tick_count(debugger) && !terminal_has_input() &&
           terminal_clock_ms() < until_ms) {
        struct error error;
        if (!survey_advance(survey, debugger->branch->trace, SURVEY_SLICE_TICKS, &error)) {
            debugger_complain(debugger, &error);
        }
    }
    struct input input = terminal_read(0, -1);
    while (input.key == KEY_NOTHING && !is_surveying) {
        input = terminal_read(IDLE_MS, -1);
    }
    return input;
}

static void take_input(struct debugger *debugger, struct input input)
{
    if (input.key == KEY_NOTHING || input.key == KEY_RESIZED) {
        return;
    }
    text_truncate(&debugger->status, 0);
    if (input.key == KEY_HANGUP) {
        debugger->is_done = true;
    } else if (input.key < 0) {
        use_mouse(debugger, input);
    } else if (keys_action(input.key) != ACTION_NONE) {
        debugger_act(debugger, keys_action(input.key), "");
    } else {
        screen_suggest(debugger, "That key does nothing", ACTION_HELP, "lists the keys");
    }
}

static void release(struct debugger *debugger)
{
    debugger_close(debugger);
    finding_drop_queries(debugger);
    branches_free(&debugger->branches);
    array_free(&debugger->jumps);
    array_free(&debugger->window);
    text_free(&debugger->site_path);
    text_free(&debugger->marked_state);
    text_free(&debugger->test_run_path);
    text_free(&debugger->status);
}

bool debugger_run(struct trace *trace, struct trace *other, const char *program,
                  struct error *error)
{
    struct debugger debugger = {.program = program, .overlay = VIEW_COUNT};
    debugger.branch = branches_add_root(&debugger.branches, trace);
    if (other != NULL) {
        branches_add_root(&debugger.branches, other);
    }
    const bool opened = terminal_open(error);
    if (opened) {
        const bool passed = trace_summary(trace)->verdict == VERDICT_PASS;
        moving_go(&debugger, passed ? 0 : trace_summary(trace)->verdict_tick);
        if (other != NULL) {
            diff_view_open(&debugger, "");
        }
        while (!debugger.is_done) {
            screen_draw(&debugger);
            screen_show();
            take_input(&debugger, debugger_wait(&debugger));
        }
        terminal_close();
    }
    release(&debugger);
    terminal_obey_signal();
    return opened;
}
