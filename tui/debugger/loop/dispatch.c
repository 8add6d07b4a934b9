#include "tui/debugger/loop/dispatch.h"

#include "tui/debugger/editing.h"
#include "tui/debugger/finding.h"
#include "tui/debugger/intervening.h"
#include "tui/debugger/looking.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/probing.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/views/views.h"

#include <ctype.h>

enum {
    WHEEL_ROWS = 3
};

static void act(struct debugger *debugger, enum action action, const char *argument);

static void focus_pane(struct debugger *debugger, enum view_id pane)
{
    debugger_close(debugger);
    debugger->site_moved |= debugger->pane == VIEW_SOURCE && pane != VIEW_SOURCE;
    debugger->pane = pane == VIEW_LANES ? VIEW_TICKS : pane;
    if (pane == VIEW_STATE) {
        debugger->look.subject.is_marked = false;
    } else if (pane != VIEW_SOURCE) {
        debugger->site_giver = debugger->pane;
    }
}

static void focus_neighbour(struct debugger *debugger, bool is_next)
{
    enum view_id pane = debugger->pane;
    do {
        pane = (pane + (is_next ? 1 : PANE_COUNT - 1)) % PANE_COUNT;
    } while (!debugger_has_pane(debugger, pane));
    focus_pane(debugger, pane);
}

static void move_within(struct debugger *debugger, enum view_id view, int64_t distance)
{
    if (debugger->views[view]->move != NULL) {
        debugger->views[view]->move(debugger, distance);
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
    size_t *cursor = &debugger->lists[VIEW_BRANCHES].cursor;
    while (debugger->branches.all.items[*cursor] != debugger->branch) {
        ++*cursor;
        INVARIANT(*cursor < debugger->branches.all.count);
    }
}

static void run_line(struct debugger *debugger, char *line)
{
    for (size_t size = strlen(line); size > 0 && line[size - 1] == ' '; size--) {
        line[size - 1] = '\0';
    }
    line += strspn(line, " ");
    if (line[0] == '\0') {
        return;
    }
    if (isdigit((unsigned char)line[0])) {
        act(debugger, ACTION_GOTO, line);
        return;
    }
    const char *name = strsep(&line, " ");
    const char *argument = line == NULL ? "" : line + strspn(line, " ");
    /* As in vi, one letter may stand for its key's action: `:q`. */
    enum action action = strlen(name) == 1 ? keys_action(name[0]) : ACTION_NONE;
    struct error error;
    if (action == ACTION_NONE && !action_parse(name, &action, &error)) {
        debugger_say(debugger, STYLE_WARNING, "%.*s", (int)strcspn(error.message, "("),
                     error.message);
    } else if (argument[0] != '\0' && action_entry(action)->argument[0] == '\0') {
        debugger_say(debugger, STYLE_WARNING, "%s takes nothing after it.", name);
    } else {
        act(debugger, action, argument);
    }
}

static void prompt_for_action(struct debugger *debugger)
{
    if (prompt_ask(debugger, (struct prompt){.label = ":", .completes_actions = true}, "") !=
        NULL) {
        run_line(debugger, debugger->answer.bytes);
    }
}

static void act_on_screen(struct debugger *debugger, enum action action, const char *argument)
{
    switch (action) {
    case ACTION_NEXT_PANE:
    case ACTION_PREVIOUS_PANE:
        focus_neighbour(debugger, action == ACTION_NEXT_PANE);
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

/* `argument` is "" if none was typed; an action that needs one then asks for it. */
static void act(struct debugger *debugger, enum action action, const char *argument)
{
    const enum view_id view = debugger->shows_help ? VIEW_HELP : debugger_focus(debugger);
    struct row_list *list = &debugger->lists[view];
    if (argument[0] == '\0' && debugger->views[view]->act != NULL &&
        debugger->views[view]->act(debugger, list, action)) {
        return;
    }
    if (argument[0] == '\0' && action != ACTION_NONE &&
        action == debugger->views[view]->toggled_by) {
        debugger_close(debugger);
        return;
    }
    const int64_t distance = list_distance(action, list->area.height);
    if (distance != 0) {
        move_within(debugger, view, distance);
        return;
    }
    debugger->shows_help = action == ACTION_HELP;
    if (argument[0] == '\0' && (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)) {
        const struct subject *subject = &debugger->look.subject;
        argument =
            subject->is_marked ? text_string(&subject->label) : state_view_marked_name(debugger);
        if (subject->is_marked || argument[0] == '\0') {
            action = action == ACTION_NEXT_CHANGE ? ACTION_NEXT_WRITE : ACTION_LAST_WRITE;
        }
    }
    if (!moving_act(debugger, action) && !finding_act(debugger, action, argument) &&
        !editing_act(debugger, action, argument) && !intervening_act(debugger, action, argument) &&
        !probing_act(debugger, action) && !looking_act(debugger, action, argument)) {
        act_on_screen(debugger, action, argument);
    }
}

static void click(struct debugger *debugger, enum view_id view, int row)
{
    struct row_list *list = &debugger->lists[view];
    if (view <= VIEW_LANES) {
        focus_pane(debugger, view);
    }
    if (debugger->views[view]->click != NULL) {
        debugger->views[view]->click(debugger, row);
    } else if (list->has_cursor && list->top + (size_t)row < list->count) {
        list->cursor = list->top + (size_t)row;
    }
}

static void use_mouse(struct debugger *debugger, struct terminal_input input)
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

void dispatch_input(struct debugger *debugger, struct terminal_input input)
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
        act(debugger, keys_action(input.key), "");
    } else {
        screen_suggest(debugger, "That key does nothing", ACTION_HELP, "lists the keys");
    }
}
