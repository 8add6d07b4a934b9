/* The alternatives of one decision: a list to pick from, lanes to set, or items to reorder. */
#include "tui/debugger/editing.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

static void draw_option(const struct debugger *debugger, const struct alternative *row, int width,
                        struct pen pen)
{
    const char *plain = debugger->alternatives.kind == DECISION_RANDOM ? "seed's" : "plain";
    const bool names_task = debugger->alternatives.kind == DECISION_SCHEDULE;
    (names_task ? task_name_write : pen_field)(&pen, STYLE_PLAIN, width, row->value);
    pen.column++;
    if (row->is_recorded) {
        pen_field(&pen, STYLE_TITLE, 8, "recorded");
    } else {
        pen_field(&pen, STYLE_QUIET, 8, row->pick == 0 ? plain : "");
    }
    pen.column++;
    if (row->ending != NULL) {
        pen_write(&pen, style_of_verdict(row->verdict), row->ending);
    } else if (debugger->preview_path.size > 0 &&
               alternatives_have_untried(&debugger->alternatives)) {
        pen_write(&pen, STYLE_QUIET, "trying");
    }
}

static void draw_lane(const struct alternative *row, struct pen pen)
{
    pen_format(&pen, row->pick == 0 ? STYLE_PLAIN : STYLE_DEPARTURE, "[%s] %s",
               row->pick == 0 ? "x" : " ", row->value);
    if (row->options.count > 2) {
        pen_format(&pen, STYLE_QUIET, "  option %" PRIu64 " of %zu", row->pick + 1,
                   row->options.count);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    const struct alternatives *alternatives = &debugger->alternatives;
    text_format(title, "edit %s", alternatives->name);
    if (alternatives->shape != SHAPE_LIST) {
        text_format(title, ": %s/%s %s", keys_first(ACTION_LEFT), keys_first(ACTION_RIGHT),
                    alternatives->shape == SHAPE_SUBSET ? "releases or holds" : "moves up or down");
    }
    int width = 0;
    ARRAY_EACH (row, &alternatives->rows) {
        const int wanted = string_width(row->value);
        width = wanted > width ? wanted : width;
    }
    width = width < list->area.width * 3 / 5 ? width : list->area.width * 3 / 5;
    ARRAY_EACH (row, &alternatives->rows) {
        struct pen pen = list_row(list);
        if (alternatives->shape == SHAPE_LIST) {
            draw_option(debugger, row, width, pen);
        } else if (alternatives->shape == SHAPE_SUBSET) {
            draw_lane(row, pen);
        } else {
            pen_format(&pen, STYLE_PLAIN, "%zu. %s", list->count, row->value);
        }
    }
    if (alternatives_are_open(alternatives)) {
        struct pen pen = list_row(list);
        if (alternatives->is_delay) {
            pen_write(&pen, STYLE_KEY, "another delay: type a time");
        } else {
            pen_format(&pen, STYLE_KEY, "another of the %" PRIu64 " options: type %s",
                       alternatives->option_count,
                       alternatives->kind == DECISION_BATCH ? "how many to hold back"
                                                            : "its value");
        }
    }
}

/* Option k of a batch holds back k items, so a long batch is asked for by that number. */
static void ask_for_value(struct debugger *debugger)
{
    const struct alternatives *alternatives = &debugger->alternatives;
    const bool is_batch = alternatives->kind == DECISION_BATCH;
    if (alternatives->is_delay) {
        debugger_say(debugger, STYLE_QUIET, "such as 4.2ms; %s goes beyond the link's latency",
                     keys_first(ACTION_MESSAGE));
    } else if (is_batch || alternatives->kind == DECISION_RANDOM) {
        debugger_say(debugger, STYLE_QUIET, "0 to %" PRIu64, alternatives->option_count - 1);
    }
    const struct prompt prompt = {.label = is_batch ? "Items to hold back: " : "Value: "};
    const char *answer = prompt_ask(debugger, prompt, "");
    if (answer != NULL) {
        (is_batch ? editing_hold_back : editing_take_value)(debugger, answer);
    }
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    struct alternatives *alternatives = &debugger->alternatives;
    const bool is_row = list->cursor < alternatives->rows.count;
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        if (is_row) {
            list->cursor = alternatives_adjust(alternatives, list->cursor, action == ACTION_RIGHT);
        }
    } else if (action != ACTION_ACCEPT) {
        return false;
    } else if (!is_row) {
        ask_for_value(debugger);
    } else if (alternatives->rows.items[list->cursor].is_recorded) {
        debugger_close(debugger);
        debugger_say(debugger, STYLE_PLAIN, "That is what this run did; nothing changed.");
    } else {
        editing_take_row(debugger, list->cursor);
    }
    return true;
}

static void close_editor(struct debugger *debugger)
{
    alternatives_free(&debugger->alternatives);
    text_truncate(&debugger->preview_path, 0);
    debugger->site_giver = debugger->pane == VIEW_DETAILS ? VIEW_DETAILS : VIEW_TICKS;
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "row"},
    {ACTION_ACCEPT, ACTION_NONE, "re-run with this"},
    {ACTION_CANCEL, ACTION_NONE, "leave it as it is"},
    {0},
};

const struct view editor_view = {.draw = draw,
                                 .act = act,
                                 .close = close_editor,
                                 .toggled_by = ACTION_EDIT,
                                 .has_cursor = true,
                                 .hints = hints};
