/* An expression's value at each pass of a line. */
#include "tui/debugger/looking.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    const struct series *log = &debugger->look.log;
    text_format(title, "log %s", text_string(&debugger->look.log_label));
    const size_t end = list->top + (size_t)list->area.height;
    int name_width = 0;
    for (size_t at = list->top; at < end && at < log->readings.count; at++) {
        const int width = string_width(log->readings.items[at].task);
        name_width = width > name_width && width < list->area.width / 3 ? width : name_width;
    }
    ARRAY_EACH (pass, &log->readings) {
        struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            pen_format(&pen, STYLE_PLAIN, "tick %*" PRIu64 "  ",
                       number_width(array_last(&log->readings).tick), pass->tick);
            task_name_write(&pen, STYLE_NAME, name_width > 0 ? name_width : list->area.width / 3,
                            pass->task);
            pen_format(&pen, STYLE_PLAIN, " %s", pass->value);
        }
    }
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    if (action == ACTION_ACCEPT) {
        looking_go_to_pass(debugger, &debugger->look.log.readings.items[list->cursor]);
    }
    return action == ACTION_ACCEPT;
}

static const struct hint hints[] = {{ACTION_DOWN, ACTION_UP, "pass"},
                                    {ACTION_ACCEPT, ACTION_NONE, "go there"},
                                    {ACTION_CLOSE, ACTION_NONE, "close"},
                                    {0}};

const struct view log_view = {.draw = draw, .act = act, .has_cursor = true, .hints = hints};
