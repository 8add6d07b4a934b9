/* The state after the current tick, with what the tick changed. */
#include "tui/debugger/views/state.h"

#include <inttypes.h>

static const char *const headings[SECTION_COUNT] = {"",       "buffer ", "flying ",
                                                    "timer ", "task ",   "node "};

/* The first, whose `was` is from before the tick. */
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

static const struct trace_tick *read_state(struct debugger *debugger, trace_entry_array *entries)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick != NULL) {
        trace_state(debugger->branch->trace, entries);
    }
    return tick;
}

void state_view_marked_name(struct debugger *debugger, struct text *out)
{
    trace_entry_array entries = {0};
    read_state(debugger, &entries);
    const size_t at = debugger->lists[VIEW_STATE].cursor;
    if (at < entries.count) {
        text_append(out, entries.items[at].name);
    }
    array_free(&entries);
}

static void draw_entry(const struct trace_tick *tick, const struct trace_entry *entry,
                       int name_width, struct pen pen)
{
    const struct trace_entry *change = change_of(tick, entry);
    const int value_column = pen.column + name_width;
    pen_write(&pen, STYLE_QUIET, headings[entry->section]);
    pen_write(&pen, STYLE_NAME, entry->name);
    if (entry->number > 0) {
        pen_format(&pen, STYLE_NAME, "#%" PRIu64, entry->number);
    }
    if (entry->section == SECTION_WATCH && pen.column < value_column) {
        pen.column = value_column;
    }
    pen_format(&pen, change == NULL ? STYLE_PLAIN : STYLE_CHANGED, "  %s", entry->value);
    if (change != NULL) {
        pen_format(&pen, STYLE_QUIET, "  %s%s", change->was == NULL ? "new" : "was ",
                   change->was == NULL ? "" : change->was);
    }
}

static void draw(struct debugger *debugger, struct list *list, struct text *title)
{
    text_append(title, "state");
    trace_entry_array entries = {0};
    const struct trace_tick *tick = read_state(debugger, &entries);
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
        pen_write(&pen, STYLE_QUIET, "  nothing; bt_watch adds a value");
    }
    array_free(&entries);
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "entry"},
    {ACTION_PREVIOUS_CHANGE, ACTION_NEXT_CHANGE, "its previous/next change"},
    {ACTION_ZOOM, ACTION_NONE, "zoom"},
    {ACTION_NEXT_PANE, ACTION_NONE, "pane"},
    {ACTION_CANCEL, ACTION_NONE, "ticks"},
    {0},
};

const struct view state_view = {.draw = draw, .has_cursor = true, .hints = hints};
