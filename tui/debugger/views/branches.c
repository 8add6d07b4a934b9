/* The tree of branches. */
#include "formats/trace/describe.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

static void draw_branch(const struct debugger *debugger, const struct branch *branch, int width,
                        struct pen pen)
{
    const struct trace_summary *summary = trace_summary(branch->trace);
    SCOPED(text_free) struct text text = {0};
    const int indent = branch->depth < width / 4 ? branch->depth * 2 : width / 2;
    text_format(&text, "%*s%zu  %s", indent, "", branch->number, text_string(&branch->label));
    pen_field(&pen, branch == debugger->branch ? STYLE_TITLE : STYLE_PLAIN, width,
              text_string(&text));
    if (branch_is_unsaved(branch) || branch->saved_as.size > 0) {
        pen_right(&pen, STYLE_QUIET, "  %s ",
                  branch_is_unsaved(branch) ? "unsaved" : basename(branch->saved_as.bytes));
    }
    text_truncate(&text, 0);
    describe_verdict(summary, &text);
    pen_format(&pen, style_of_verdict(summary->verdict), " %s", text_string(&text));
    if (branch->outcome.kept + branch->outcome.dropped > 0) {
        pen_format(&pen, STYLE_QUIET, "  kept %" PRIu64 " of %" PRIu64 " departures",
                   branch->outcome.kept, branch->outcome.kept + branch->outcome.dropped);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "branches");
    int width = 0;
    ARRAY_EACH (branch, &debugger->branches.all) {
        const int wanted = 2 * (*branch)->depth + 4 + string_width(text_string(&(*branch)->label));
        width = wanted > width ? wanted : width;
    }
    width = width < list->area.width / 2 ? width : list->area.width / 2;
    ARRAY_EACH (branch, &debugger->branches.all) {
        draw_branch(debugger, *branch, width, list_row(list));
    }
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    INVARIANT(list->cursor < debugger->branches.all.count);
    struct branch *marked = debugger->branches.all.items[list->cursor];
    switch (action) {
    case ACTION_ACCEPT:
        moving_switch_branch(debugger, marked);
        return true;
    case ACTION_DIFF:
    case ACTION_RERUN:
    case ACTION_SAVE_SCRIPT:
    case ACTION_SAVE_TRACE:
        moving_switch_branch(debugger, marked);
        debugger->overlay = VIEW_BRANCHES;
        return false;
    default:
        return false;
    }
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "branch"},
    {ACTION_ACCEPT, ACTION_NONE, "open"},
    {ACTION_DIFF, ACTION_NONE, "diff"},
    {ACTION_SAVE_SCRIPT, ACTION_SAVE_TRACE, "save script/trace"},
    {ACTION_RERUN, ACTION_NONE, "re-run"},
    {ACTION_CLOSE, ACTION_NONE, "close"},
    {0},
};

const struct view branches_view = {
    .draw = draw, .act = act, .toggled_by = ACTION_BRANCHES, .has_cursor = true, .hints = hints};
