/* The decisions of the current tick. The marked one is what `edit` changes. */
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

enum {
    /* Narrower than this, the kind and the number of options are left out. */
    FULL_WIDTH = 56,
    KIND_WIDTH = 8,
};

static void draw_decision(struct trace *trace, const struct trace_decision *decision,
                          struct pen pen)
{
    const enum style style = decision->is_departure ? STYLE_DEPARTURE : STYLE_PLAIN;
    const bool is_full = pen_room(&pen) >= FULL_WIDTH;
    pen_write(&pen, style, decision->is_departure ? "* " : "  ");
    if (is_full) {
        pen_right(&pen, STYLE_QUIET, " %" PRIu64 " option%s ", decision->option_count,
                  decision->option_count == 1 ? " " : "s");
        pen_field(&pen, STYLE_QUIET, KIND_WIDTH, decision_kind_words[decision->kind]);
    }
    SCOPED(text_free) struct text text = {0};
    if (decision->kind != DECISION_SCHEDULE) {
        occurrence_describe(decision->point, decision->occurrence, decision->part, &text);
        pen_format(&pen, STYLE_NAME, "%s: ", text_string(&text));
        text_truncate(&text, 0);
    }
    trace_option(trace, decision, decision->pick, &text);
    if (decision->kind == DECISION_SCHEDULE) {
        task_name_write(&pen, style, pen_room(&pen), text_string(&text));
    } else {
        pen_write_text(&pen, style, &text);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "decisions");
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick == NULL || tick->decisions.count == 0) {
        struct pen pen = pen_at(list->area, 0);
        pen_write(&pen, STYLE_QUIET, "  none in this tick");
        return;
    }
    ARRAY_EACH (decision, &tick->decisions) {
        const struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            draw_decision(debugger->branch->trace, decision, pen);
        }
    }
}

static const struct hint hints[] = {{ACTION_DOWN, ACTION_UP, "decision"},
                                    {ACTION_EDIT, ACTION_NONE, "edit"},
                                    {ACTION_PREVIOUS_KIND, ACTION_NEXT_KIND, "same kind"},
                                    PANE_HINTS};

const struct view decisions_view = {.draw = draw, .has_cursor = true, .hints = hints};
