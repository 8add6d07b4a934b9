/* The keys of the view beneath, and then every action. */
#include "tui/debugger/screen.h"
#include "tui/debugger/views/views.h"

enum {
    KEYS_WIDTH = 15,
    NAME_WIDTH = 22,
};

static void add_heading(struct row_list *list, const char *heading)
{
    if (list->count > 0) {
        list_row(list);
    }
    list_say(list, STYLE_TITLE, "%s", heading);
}

static void add_action(struct row_list *list, enum action action, struct text *text)
{
    const struct action_entry *entry = action_entry(action);
    struct pen pen = list_row(list);
    text_truncate(text, 0);
    keys_describe(action, text);
    pen_field(&pen, STYLE_KEY, KEYS_WIDTH - 1, text_string(text));
    text_truncate(text, 0);
    text_format(text, "%s %s", entry->name, entry->argument);
    pen_field(&pen, STYLE_QUIET, NAME_WIDTH + 1, text_string(text));
    pen_write(&pen, STYLE_PLAIN, entry->help);
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "help");
    SCOPED(text_free) struct text text = {0};
    add_heading(list, "In this view");
    struct pen pen = {0};
    for (const struct hint *hint = debugger->views[debugger_focus(debugger)]->hints;
         hint->label != NULL; hint++) {
        text_truncate(&text, 0);
        screen_describe_hint(hint, &text);
        const int width = string_width(text_string(&text)) + string_width(hint->label) + 1;
        if (pen.column == 0 || pen.column + width > list->area.width) {
            pen = list_row(list);
            pen.column = 1;
        }
        const int next = pen.column + width + 3;
        pen_write_text(&pen, STYLE_KEY, &text);
        pen_format(&pen, STYLE_PLAIN, " %s", hint->label);
        pen.column = next;
    }
    add_heading(list, "Signs");
    list_say(list, STYLE_PLAIN,
             "* a departure from the plain schedule   ! the failure   ' a bookmark");
    list_say(list, STYLE_PLAIN,
             "X a crash   ^ a restart   : down   o runs   --> arrives   --x is lost");
    list_say(list, STYLE_PLAIN,
             "Under the strip: tenths of runs that fail from there on at random; # is all");
    list_say(list, STYLE_PLAIN, "In a diff: # differs   - only left   + only right   ~ moved");
#define ADD_ACTION(constant, ...) add_action(list, ACTION_##constant, &text);
#define ADD_HEADING(heading) add_heading(list, heading);
    ACTIONS(ADD_ACTION, ADD_HEADING)
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    if (action != ACTION_HELP && action != ACTION_CLOSE && action != ACTION_CANCEL &&
        action != ACTION_ACCEPT) {
        return false;
    }
    debugger->shows_help = false;
    list->top = 0;
    return true;
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "scroll"},
    {ACTION_PAGE_DOWN, ACTION_NONE, "more"},
    {ACTION_CLOSE, ACTION_NONE, "close"},
    {0},
};

const struct view help_view = {.draw = draw, .act = act, .hints = hints};
