/* The state after the current tick, with what the tick changed. */
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

static const char *const headings[SECTION_COUNT] = {"",       "buffer ", "flying ",
                                                    "timer ", "task ",   "node "};

/* The tick's first change of this entry, whose `was` is the value before the tick; or NULL. */
static const struct trace_entry *change_of(const struct trace_tick *tick,
                                           const struct trace_entry *entry)
{
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == entry->section && change->number == entry->number &&
            strcmp(change->name, entry->name) == 0) {
            return change;
        }
    }
    return NULL;
}

static bool is_of_later_node(const struct trace_entry *left, const struct trace_entry *right)
{
    const size_t left_size = strchr(left->name, '/') == NULL ? 0 : strcspn(left->name, "/");
    const size_t right_size = strchr(right->name, '/') == NULL ? 0 : strcspn(right->name, "/");
    return left_size != right_size ? left_size > right_size
                                   : strncmp(left->name, right->name, left_size) > 0;
}

/* Sorts the watches by node. In order of age, a node's would move whenever it restarts. */
static void group_watches(trace_entry_array *entries)
{
    struct trace_entry *all = entries->items;
    for (size_t next = 1; next < entries->count && all[next].section == SECTION_WATCH; next++) {
        const struct trace_entry entry = all[next];
        size_t at = next;
        for (; at > 0 && is_of_later_node(&all[at - 1], &entry); at--) {
            all[at] = all[at - 1];
        }
        all[at] = entry;
    }
}

static const struct trace_tick *read_state(struct debugger *debugger, trace_entry_array *entries)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick != NULL) {
        trace_state(debugger->branch->trace, entries);
        group_watches(entries);
    }
    return tick;
}

/* Entries come and go, so the mark is a name, and the cursor follows it. */
static void mark_row(struct debugger *debugger, size_t row)
{
    SCOPED(array_release) trace_entry_array entries = {0};
    read_state(debugger, &entries);
    if (row < entries.count) {
        debugger->lists[VIEW_STATE].cursor = row;
        text_truncate(&debugger->marked_state, 0);
        text_append(&debugger->marked_state, entries.items[row].name);
    }
}

static void follow_mark(const char *name, const trace_entry_array *entries, struct row_list *list)
{
    /* From the cursor on, since messages of one link share a name. */
    for (size_t step = 0; step < entries->count; step++) {
        const size_t at = (list->cursor + step) % entries->count;
        if (strcmp(entries->items[at].name, name) == 0) {
            list->cursor = at;
            return;
        }
    }
}

const char *state_view_marked_name(struct debugger *debugger)
{
    if (debugger->marked_state.size == 0) {
        mark_row(debugger, debugger->lists[VIEW_STATE].cursor);
    }
    return text_string(&debugger->marked_state);
}

static void move(struct debugger *debugger, int64_t distance)
{
    list_move(&debugger->lists[VIEW_STATE], distance);
    mark_row(debugger, debugger->lists[VIEW_STATE].cursor);
}

static void click(struct debugger *debugger, int row)
{
    mark_row(debugger, debugger->lists[VIEW_STATE].top + (size_t)row);
}

static void draw_entry(const struct trace_tick *tick, const struct trace_entry *entry,
                       int name_width, struct pen pen)
{
    const struct trace_entry *change = change_of(tick, entry);
    const int value_column = pen.column + name_width;
    pen_write(&pen, STYLE_QUIET, headings[entry->section]);
    if (entry->section == SECTION_WAIT) {
        SCOPED(text_free) struct text name = {0};
        task_name_shorten(&name, entry->name, pen_room(&pen) * 2 / 3);
        pen_write_text(&pen, STYLE_NAME, &name);
    } else {
        pen_write(&pen, STYLE_NAME, entry->name);
    }
    if (entry->number > 0) {
        pen_format(&pen, STYLE_NAME, "#%" PRIu64, entry->number);
    }
    if (entry->section == SECTION_WATCH && pen.column < value_column) {
        pen.column = value_column;
    }
    pen_format(&pen, change == NULL ? STYLE_PLAIN : STYLE_CHANGED, "  %s", entry->value);
    if (change != NULL && change->was == NULL) {
        pen_write(&pen, STYLE_QUIET, "  new");
    } else if (change != NULL) {
        pen_format(&pen, STYLE_QUIET, "  was %s", change->was);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "state");
    SCOPED(array_release) trace_entry_array entries = {0};
    const struct trace_tick *tick = read_state(debugger, &entries);
    follow_mark(text_string(&debugger->marked_state), &entries, list);
    int name_width = 0;
    ARRAY_EACH (entry, &entries) {
        const int width = entry->section == SECTION_WATCH ? string_width(entry->name) : 0;
        name_width = width > name_width && width < list->area.width / 2 ? width : name_width;
    }
    ARRAY_EACH (entry, &entries) {
        const struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            draw_entry(tick, entry, name_width, pen);
        }
    }
    if (entries.count == 0) {
        struct pen pen = pen_at(list->area, 0);
        pen_write(&pen, STYLE_QUIET, "  nothing waits; :watch adds a value");
    }
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "entry"},
    {ACTION_PREVIOUS_CHANGE, ACTION_NEXT_CHANGE, "its previous/next change"},
    PANE_HINTS};

const struct view state_view = {
    .draw = draw, .move = move, .click = click, .has_cursor = true, .hints = hints};
