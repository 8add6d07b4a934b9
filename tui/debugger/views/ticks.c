/* The run as a list, a tick to a row. */
#include "tui/debugger/moving.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/timeline.h"
#include "tui/debugger/views/views.h"

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "ticks");
    const struct timeline timeline = timeline_scroll(debugger, list->area.height, title);
    const int most = list->area.width / 4;
    for (size_t row = 0; row < debugger->window.count; row++) {
        const struct trace_tick *tick =
            debugger_read(debugger, debugger->branch->trace, debugger->window.items[row]);
        if (tick != NULL) {
            struct pen pen = pen_at(list->area, (int)row);
            timeline_start_row(debugger, &timeline, tick, &pen);
            task_name_write(&pen, STYLE_NAME,
                            timeline.actor_width < most ? timeline.actor_width : most,
                            tick->actor.name);
            pen.column++;
            timeline_end_row(debugger, tick, &pen);
        }
    }
}

const struct view ticks_view = {
    .draw = draw, .move = moving_step, .click = timeline_click, .hints = timeline_hints};
