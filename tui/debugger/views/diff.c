/* Two branches side by side, the older on the left, with their ticks aligned by meaning. */
#include "recorder/analysis/diff/diff.h"
#include "formats/support/parse.h"
#include "formats/trace/describe.h"
#include "tui/debugger/finding.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/timeline.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    HEADING_ROWS = 3,
    CONTEXT_ROWS = 3,
    /* How far back an empty side looks for the tick whose state it shows. */
    GAP_ROWS_MAX = 100000,
};

struct comparison {
    struct branch *branches[DIFF_SIDES];
    struct trace *traces[DIFF_SIDES];
    struct diff diff;
    struct row_list rows; /* between the headings and the details */
    enum diff_side side;  /* the one that `accept` opens */
};

static void close_diff(struct debugger *debugger)
{
    diff_free(&debugger->comparison->diff);
    debugger->comparison = memory_resize(debugger->comparison, sizeof(struct comparison), 0);
}

static void show_row(struct comparison *comparison, uint64_t row)
{
    comparison->rows.cursor = row;
    comparison->rows.top = row > CONTEXT_ROWS ? row - CONTEXT_ROWS : 0;
}

static struct branch *find_other(struct debugger *debugger, const char *number)
{
    if (number[0] == '\0') {
        struct branch *other = branches_counterpart(&debugger->branches, debugger->branch);
        if (other == NULL) {
            screen_suggest(debugger, "There is no other run to compare with", ACTION_EDIT,
                           "makes one");
        }
        return other;
    }
    uint64_t wanted = 0;
    struct error error;
    struct branch *other =
        parse_number(number, &wanted, &error) ? branches_find(&debugger->branches, wanted) : NULL;
    if (other == NULL || other == debugger->branch) {
        debugger_say(debugger, STYLE_WARNING, "No other branch has the number %s.", number);
        return NULL;
    }
    return other;
}

void diff_view_open(struct debugger *debugger, const char *number)
{
    struct branch *other = find_other(debugger, number);
    if (other != NULL) {
        diff_view_compare(debugger, other);
    }
}

void diff_view_compare(struct debugger *debugger, struct branch *other)
{
    debugger_open(debugger, VIEW_DIFF);
    struct comparison *comparison =
        MEMORY_NEW(struct comparison, .side = other->number < debugger->branch->number);
    debugger->comparison = comparison;
    struct scan scans[DIFF_SIDES];
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        comparison->branches[side] = side == comparison->side ? debugger->branch : other;
        comparison->traces[side] = branch_recorded(comparison->branches[side]);
        scans[side] = finding_start_scan(debugger);
        scans[side].trace = comparison->traces[side];
        scans[side].survey = NULL;
    }
    struct diff *diff = &comparison->diff;
    struct error error;
    if (!diff_compare_scans(&scans[DIFF_A], &scans[DIFF_B], diff, &error)) {
        debugger_close(debugger);
        debugger_complain(debugger, &error);
        return;
    }
    comparison->rows = (struct row_list){.count = diff->row_count, .has_cursor = true};
    if (diff->first_divergence < diff->row_count) {
        show_row(comparison, diff->first_divergence);
    }
}

static struct area side_of(struct area area, enum diff_side side)
{
    const struct area left = area_cut_left(&area, (area.width - 1) / 2);
    area_cut_left(&area, 1);
    return side == DIFF_A ? left : area;
}

static void draw_divider(struct area area)
{
    area.left += side_of(area, DIFF_A).width;
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_write(&pen, STYLE_BORDER, glyph(GLYPH_DOWN));
    }
}

static void draw_rule(struct pen pen, const char *label)
{
    pen_write(&pen, STYLE_BORDER, glyph(GLYPH_ACROSS));
    pen_format(&pen, STYLE_PLAIN, " %s ", label);
    pen_fill(&pen, STYLE_BORDER, glyph(GLYPH_ACROSS));
}

static void draw_heading(const struct comparison *comparison, struct area area)
{
    SCOPED(text_free) struct text text = {0};
    draw_divider(area);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        const struct branch *branch = comparison->branches[side];
        const struct trace_summary *summary = trace_summary(branch->trace);
        struct pen pen = pen_at(side_of(area, side), 0);
        pen_format(&pen, STYLE_TITLE, " %zu  %s", branch->number, text_string(&branch->label));
        describe_verdict(summary, &text);
        pen = pen_at(side_of(area, side), 1);
        pen_format(&pen, style_of_verdict(summary->verdict), " %s", text_string(&text));
        text_truncate(&text, 0);
    }
    const struct diff *diff = &comparison->diff;
    text_format(&text,
                "decisions: %" PRIu64 " changed, %" PRIu64 " moved, %" PRIu64 " only left, %" PRIu64
                " only right",
                diff->changed, diff->moved, diff->only[DIFF_A], diff->only[DIFF_B]);
    draw_rule(pen_at(area, 2), text_string(&text));
}

static const struct trace_tick *read_side(struct debugger *debugger, struct diff_row row,
                                          enum diff_side side)
{
    /* DIFF_NONE is past the end of any trace. */
    return debugger_read(debugger, debugger->comparison->traces[side], row.ticks[side]);
}

static void draw_cell(struct debugger *debugger, uint64_t at, enum diff_side side, int digits,
                      struct pen pen)
{
    const struct comparison *comparison = debugger->comparison;
    const struct diff_row row = diff_row(&comparison->diff, at);
    const char *sign = row.flags == 0 ? " " : "#";
    enum style style = row.flags == 0 ? STYLE_PLAIN : STYLE_CHANGED;
    if ((row.flags & DIFF_ONLY) != 0) {
        sign = side == DIFF_A ? "-" : "+";
        style = side == DIFF_A ? STYLE_FAIL : STYLE_PASS;
    } else if ((row.flags & DIFF_MOVED) != 0) {
        sign = "~";
        style = STYLE_NAME;
    }
    if (at == comparison->rows.cursor && side == comparison->side) {
        pen_select(&pen);
    }
    pen_write(&pen, STYLE_FOCUS, pen.is_cursor ? ">" : " ");
    const struct trace_tick *tick = read_side(debugger, row, side);
    if (tick != NULL) {
        pen_format(&pen, style, "%s %*" PRIu64 " ", sign, digits, tick->number);
        task_name_write(&pen, style, MIN(string_width(tick->actor.name), pen_room(&pen) / 2),
                        tick->actor.name);
        pen.column++;
        timeline_describe(comparison->traces[side], tick, style, &pen);
    } else if ((row.flags & DIFF_MOVED) != 0) {
        pen_format(&pen, STYLE_QUIET, "  %*s (at tick %" PRIu64 ")", digits, "", row.moved_to);
    }
}

static void draw_rows(struct debugger *debugger, struct area area)
{
    struct row_list *rows = &debugger->comparison->rows;
    rows->area = area;
    list_settle(rows);
    const int digits = number_width(rows->top + (size_t)area.height);
    draw_divider(area);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        for (int row = 0; row < area.height && rows->top + (size_t)row < rows->count; row++) {
            draw_cell(debugger, rows->top + (size_t)row, side, digits,
                      pen_at(side_of(area, side), row));
        }
    }
}

static uint64_t latest_tick(const struct comparison *comparison, enum diff_side side)
{
    for (uint64_t back = 0; back <= comparison->rows.cursor && back < GAP_ROWS_MAX; back++) {
        const uint64_t tick =
            diff_row(&comparison->diff, comparison->rows.cursor - back).ticks[side];
        if (tick != DIFF_NONE) {
            return tick;
        }
    }
    return DIFF_NONE;
}

static void draw_details(struct debugger *debugger, struct area area)
{
    const struct comparison *comparison = debugger->comparison;
    draw_rule(pen_at(area_cut_top(&area, 1), 0), "this row's decisions, and watches that differ");
    draw_divider(area);
    const uint64_t ticks[] = {latest_tick(comparison, DIFF_A), latest_tick(comparison, DIFF_B)};
    SCOPED(diff_watches_free) struct diff_watches watches = {0};
    struct error error;
    if (!diff_watches_after(comparison->traces, ticks, &watches, &error)) {
        debugger_complain(debugger, &error);
    }
    SCOPED(text_free) struct text text = {0};
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        struct row_list list = {.area = side_of(area, side)};
        const struct trace_tick *tick =
            read_side(debugger, diff_row(&comparison->diff, comparison->rows.cursor), side);
        for (size_t at = 0; tick != NULL && at < tick->decisions.count && at < (size_t)area.height;
             at++) {
            const struct trace_decision *decision = &tick->decisions.items[at];
            text_append(&text, decision->is_departure ? "* " : "  ");
            describe_decision(decision, &text);
            list_wrap(&list, decision->is_departure ? STYLE_DEPARTURE : STYLE_PLAIN, &text);
            text_truncate(&text, 0);
        }
        ARRAY_EACH (watch, &watches.list) {
            list_say(&list, STYLE_CHANGED, "  %s = %s", watch->name,
                     watch->values[side] == NULL ? "(not watched)" : watch->values[side]);
        }
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    INVARIANT(debugger->comparison != NULL);
    const struct diff *diff = &debugger->comparison->diff;
    if (diff->same) {
        text_append(title, "diff: the runs are the same");
    } else {
        text_format(title, "diff: first difference at tick %" PRIu64, diff->first_divergence);
    }
    struct area area = list->area;
    draw_heading(debugger->comparison, area_cut_top(&area, HEADING_ROWS));
    list->area = area_cut_top(&area, area.height * 3 / 4);
    if (diff->row_count > 0) {
        draw_rows(debugger, list->area);
        draw_details(debugger, area);
    }
}

static void move(struct debugger *debugger, int64_t distance)
{
    list_move(&debugger->comparison->rows, distance);
}

static void click(struct debugger *debugger, int row)
{
    debugger->comparison->rows.cursor = debugger->comparison->rows.top + (uint64_t)row;
}

static void move_to_difference(struct debugger *debugger, bool forward)
{
    struct comparison *comparison = debugger->comparison;
    const uint64_t row =
        (forward ? diff_next : diff_previous)(&comparison->diff, comparison->rows.cursor);
    if (row == DIFF_NONE) {
        debugger_say(debugger, STYLE_WARNING, "No %s difference.", forward ? "later" : "earlier");
    } else {
        show_row(comparison, row);
    }
}

static void open_row(struct debugger *debugger)
{
    const struct comparison *comparison = debugger->comparison;
    enum diff_side side = comparison->side;
    uint64_t tick = 0;
    if (comparison->rows.cursor < comparison->diff.row_count) {
        const struct diff_row row = diff_row(&comparison->diff, comparison->rows.cursor);
        side = row.ticks[side] == DIFF_NONE ? !side : side;
        tick = row.ticks[side];
    }
    moving_switch_branch(debugger, comparison->branches[side]);
    moving_go(debugger, tick);
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    (void)list;
    switch (action) {
    case ACTION_NEXT_DEPARTURE:
    case ACTION_NEXT_MATCH:
        move_to_difference(debugger, true);
        return true;
    case ACTION_PREVIOUS_DEPARTURE:
    case ACTION_PREVIOUS_MATCH:
        move_to_difference(debugger, false);
        return true;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        debugger->comparison->side = action == ACTION_LEFT ? DIFF_A : DIFF_B;
        return true;
    case ACTION_ACCEPT:
    case ACTION_EDIT:
        open_row(debugger);
        return action == ACTION_ACCEPT;
    default:
        return false;
    }
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "row"},
    {ACTION_PREVIOUS_DEPARTURE, ACTION_NEXT_DEPARTURE, "difference"},
    {ACTION_LEFT, ACTION_RIGHT, "side"},
    {ACTION_ACCEPT, ACTION_NONE, "open this tick"},
    {ACTION_CLOSE, ACTION_NONE, "close"},
    {0},
};

const struct view diff_view = {.draw = draw,
                               .act = act,
                               .move = move,
                               .click = click,
                               .close = close_diff,
                               .toggled_by = ACTION_DIFF,
                               .hints = hints};
