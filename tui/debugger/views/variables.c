/* The selected frame's arguments and locals, and the globals, with what the tick has changed. */
#include "formats/trace/describe.h"
#include "tui/debugger/looking.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

enum {
    /* Deeper than this, rows are indented no further, so that a long list stays in sight. */
    INDENTS_MAX = 8
};

/* Rows come and go, so the mark is a row's key, and the cursor follows it. */
static void mark_row(struct debugger *debugger, size_t row)
{
    const struct variable_tree *tree = &debugger->look.variables;
    if (row < tree->rows.count) {
        debugger->lists[VIEW_VARIABLES].cursor = row;
        debugger->marked_variable = tree->rows.items[row].key;
    }
}

static void move(struct debugger *debugger, int64_t distance)
{
    list_move(&debugger->lists[VIEW_VARIABLES], distance);
    mark_row(debugger, debugger->lists[VIEW_VARIABLES].cursor);
}

static void click(struct debugger *debugger, int row)
{
    mark_row(debugger, debugger->lists[VIEW_VARIABLES].top + (size_t)row);
}

static void draw_row(const struct variable_row *row, bool is_current, struct pen pen)
{
    const bool has_changed = is_current && (row->was != NULL || row->is_new);
    pen.column += 2 * (row->depth < INDENTS_MAX ? row->depth : INDENTS_MAX);
    pen_field(&pen, STYLE_KEY, 1, row->is_open ? "-" : row->has_parts ? "+" : "");
    SCOPED(text_free) struct text name = {0};
    if (row->kind == ROW_FILE) {
        text_append(&name, "globals of ");
        describe_site((struct site){.path = row->named.name}, &name);
    } else {
        text_append(&name, row->named.name);
    }
    pen_write_text(&pen, row->kind == ROW_VALUE && is_current ? STYLE_NAME : STYLE_QUIET, &name);
    if (row->value == NULL || row->kind != ROW_VALUE) {
        return;
    }
    /* A long value gives way to the word that says it has changed, and an address to its target. */
    const char *change = !has_changed ? "" : row->is_new ? "  new" : "  changed";
    const bool fits = string_width(row->value) +
                          string_width(has_changed && !row->is_new ? row->was : "") +
                          string_width(change) + 2 <=
                      pen_room(&pen);
    const char *target = strncmp(row->value, "0x", 2) == 0 ? strstr(row->value, " -> ") : NULL;
    if (!fits) {
        pen_right(&pen, STYLE_CHANGED, "%s", change);
    }
    pen_format(&pen,
               has_changed  ? STYLE_CHANGED
               : is_current ? STYLE_PLAIN
                            : STYLE_QUIET,
               "  %s", fits || target == NULL ? row->value : target + 1);
    if (fits && has_changed) {
        pen_format(&pen, STYLE_QUIET, row->is_new ? "  new" : "  was %s", row->was);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    const struct look *look = &debugger->look;
    const struct stack_frame *frame = look_frame(look);
    text_append(title, "variables");
    if (frame != NULL) {
        text_format(title, " %s tick %" PRIu64 ": %s", look->is_within_tick ? "in" : "after",
                    look->tick, frame->function);
    }
    if (look->problem.size > 0) {
        list_wrap(list, STYLE_WARNING, &look->problem);
        return;
    }
    ARRAY_EACH (row, &look->variables.rows) {
        if (row->key == debugger->marked_variable) {
            list->cursor = (size_t)(row - look->variables.rows.items);
        }
    }
    ARRAY_EACH (row, &look->variables.rows) {
        const struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            draw_row(row, look->is_current, pen);
        }
    }
    if (look->variables.rows.count == 0 && look->is_current && look->has_variables) {
        list_say(list, STYLE_QUIET, "None are known. A program that is built with -g has them.");
    }
}

static void go_to_parent(struct debugger *debugger, size_t at)
{
    const struct variable_row *rows = debugger->look.variables.rows.items;
    const int depth = rows[at].depth;
    while (depth > 0 && rows[at].depth >= depth) {
        at--;
    }
    mark_row(debugger, at);
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    struct look *look = &debugger->look;
    if (list->cursor >= look->variables.rows.count) {
        return false;
    }
    const struct variable_row *row = &look->variables.rows.items[list->cursor];
    if (action == ACTION_PREVIOUS_CHANGE || action == ACTION_NEXT_CHANGE) {
        looking_follow(debugger, row, action == ACTION_NEXT_CHANGE);
    } else if (action == ACTION_WATCH && row->kind == ROW_VALUE) {
        looking_act(debugger, action, row->named.label);
    } else if (action == ACTION_LEFT && !row->is_open) {
        go_to_parent(debugger, list->cursor);
    } else if (action == ACTION_ACCEPT || action == ACTION_LEFT || action == ACTION_RIGHT) {
        mark_row(debugger, list->cursor);
        variable_tree_set_open(&look->variables, row,
                               row->has_parts && (action == ACTION_RIGHT || !row->is_open));
        look->has_variables = false;
    } else {
        return false;
    }
    return true;
}

static const struct hint hints[] = {
    {ACTION_ACCEPT, ACTION_NONE, "open"},
    {ACTION_PREVIOUS_CHANGE, ACTION_NEXT_CHANGE, "its last/next write"},
    {ACTION_WATCH, ACTION_NONE, "watch"},
    {ACTION_NEXT_LINE, ACTION_PREVIOUS_LINE, "line"},
    {ACTION_PRINT, ACTION_NONE, "print"},
    PANE_HINTS};

const struct view variables_view = {
    .draw = draw, .act = act, .move = move, .click = click, .has_cursor = true, .hints = hints};
