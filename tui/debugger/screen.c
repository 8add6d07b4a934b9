#include "tui/debugger/screen.h"

#include "formats/trace/describe.h"

#include <curses.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    /* From this width on, the ticks leave room for a column beside them. */
    WIDE_COLUMNS = 120,
    SIDE_COLUMNS_MAX = 80,
    LEAST_COLUMNS = 40,
    LEAST_LINES = 12,
    STATUS_LINES_MAX = 4,
};

const char *landmark_sign(enum landmark landmark)
{
    static const char *const signs[LANDMARK_COUNT] = {" ", " ", "*", "X", "!"};
    return signs[landmark];
}

enum style landmark_style(enum landmark landmark)
{
    static const enum style styles[LANDMARK_COUNT] = {STYLE_QUIET, STYLE_QUIET, STYLE_DEPARTURE,
                                                      STYLE_WARNING, STYLE_FAIL};
    return styles[landmark];
}

static void draw_heading(struct debugger *debugger, struct area area)
{
    const struct branch *branch = debugger->branch;
    const struct scenario *scenario = &trace_header(branch->trace)->scenario;
    const struct trace_summary *summary = trace_summary(branch->trace);
    struct pen pen = pen_at(area, 0);
    if (debugger->branches.all.count > 1) {
        pen_right(&pen, STYLE_TITLE, "  branch %zu of %zu%s ", branch->number,
                  debugger->branches.all.count, branch_is_unsaved(branch) ? ", unsaved" : "");
    }
    if (access(debugger_program(debugger), X_OK) != 0) {
        pen_right(&pen, STYLE_WARNING, "  no program ");
    }
    SCOPED(text_free) struct text text = {0};
    scenario_describe_leaf(scenario, &text);
    text_format(&text, "%sseed %" PRIu64 "  ", text.size == 0 ? "" : "  ", scenario->seed);
    text_append(&text, scenario->injections != NULL ? "with injected faults  " : "");
    describe_count(summary->departure_count, "departure", &text);
    if (!invocation_is_bare(&trace_header(branch->trace)->invocation)) {
        text_append(&text, "  ");
        describe_command(trace_header(branch->trace), &text);
    }
    pen_format(&pen, STYLE_TITLE, " %s  ", scenario->test);
    pen_write_text(&pen, STYLE_PLAIN, &text);
    text_truncate(&text, 0);
    text_append(&text, " ");
    describe_verdict(summary, &text);
    pen = pen_at(area, 1);
    pen_write_text(&pen, style_of_verdict(summary->verdict), &text);
}

uint64_t screen_strip_tick(const struct debugger *debugger, int column)
{
    return debugger_tick_count(debugger) * (uint64_t)column / (uint64_t)debugger->strip.width;
}

static void draw_strip(struct debugger *debugger, struct area area)
{
    const uint64_t count = debugger_tick_count(debugger);
    if (count == 0) {
        return;
    }
    struct pen pen = pen_at(area, 0);
    const int digits = number_width(count - 1);
    pen_right(&pen, STYLE_PLAIN, " tick %*" PRIu64 " of %" PRIu64 " ", digits, debugger->tick,
              count - 1);
    pen_write(&pen, STYLE_BORDER, " [");
    const int width = (uint64_t)pen_room(&pen) > count ? (int)count : pen_room(&pen) - 1;
    debugger->strip = (struct area){pen.row, pen.column, 1, width};
    const struct branch *branch = debugger->branch;
    for (int column = 0; column < width; column++) {
        const uint64_t begin = screen_strip_tick(debugger, column);
        const uint64_t end = screen_strip_tick(debugger, column + 1);
        const enum landmark landmark = survey_range(&branch->survey, branch->trace, begin, end);
        const char *sign = landmark == LANDMARK_NONE ? "." : landmark_sign(landmark);
        pen.is_cursor = debugger->tick >= begin && debugger->tick < end;
        if (landmark < LANDMARK_DEPARTURE && pen.is_cursor) {
            sign = "|";
        } else if (landmark != LANDMARK_FAILURE &&
                   branch_find_bookmark(branch, begin, end) != NULL) {
            sign = "'";
        }
        pen_write(&pen, landmark_style(landmark), sign);
    }
    pen.is_cursor = false;
    pen_write(&pen, STYLE_BORDER, "]");
}

/* Under each column of the strip, a digit: how many tenths of the runs fail that follow this one to
 * the column's last tick and then go on at random. */
static void draw_shares(const struct debugger *debugger, struct area area)
{
    static const char *const signs[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "#"};
    struct pen pen = pen_at(area, 0);
    pen.column = debugger->strip.left;
    for (int column = 0; column < debugger->strip.width; column++) {
        const struct failure_sample *sample = explanation_sample_at(
            &debugger->branch->explanation, screen_strip_tick(debugger, column + 1));
        const unsigned tenths = sample == NULL ? 0 : sample_percent(sample) / 10;
        pen_write(&pen, tenths < 5 ? STYLE_QUIET : STYLE_FAIL,
                  sample == NULL ? " " : signs[tenths]);
    }
    const struct failure_sample *here =
        explanation_sample_at(&debugger->branch->explanation, debugger->tick + 1);
    if (here != NULL) {
        pen_right(&pen, STYLE_PLAIN, "%u%% fail ", sample_percent(here));
    }
}

static void describe_scrolling(const struct row_list *list, struct text *out)
{
    const size_t height = (size_t)list->area.height;
    if (list->count > height) {
        text_format(out, " %zu-%zu of %zu %s", list->top + 1, list->top + height, list->count,
                    glyph(GLYPH_ACROSS));
    }
}

int screen_title_room(const struct row_list *list)
{
    SCOPED(text_free) struct text place = {0};
    describe_scrolling(list, &place);
    return list->area.width - string_width(text_string(&place)) - string_width("-[]");
}

static void draw_view(struct debugger *debugger, enum view_id id, struct area area)
{
    struct row_list *list = &debugger->lists[id];
    struct pen rule = pen_at(area_cut_top(&area, 1), 0);
    list->area = area;
    list->has_cursor = debugger->views[id]->has_cursor;
    list->is_focused = id == VIEW_HELP || id == debugger_focus(debugger);
    SCOPED(text_free) struct text title = {0};
    /* A list's length is known only once it is drawn. If it must then scroll, it is drawn again. */
    for (int pass = 0; pass == 0 || (pass == 1 && list_settle(list)); pass++) {
        area_clear(area);
        text_truncate(&title, 0);
        list->count = 0;
        debugger->views[id]->draw(debugger, list, &title);
    }
    if (id != VIEW_SOURCE) {
        SCOPED(text_free) struct text place = {0};
        describe_scrolling(list, &place);
        pen_right(&rule, STYLE_BORDER, "%s", text_string(&place));
    }
    pen_write(&rule, STYLE_BORDER, glyph(GLYPH_ACROSS));
    pen_format(&rule, list->is_focused ? STYLE_FOCUS : STYLE_PLAIN,
               list->is_focused ? "[%s]" : " %s ", text_string(&title));
    pen_fill(&rule, STYLE_BORDER, glyph(GLYPH_ACROSS));
}

/* Some views stacked in a column, each with its share of the height. */
struct view_stack {
    struct {
        enum view_id view;
        int share;
    } parts[3];
};

static void draw_stack(struct debugger *debugger, const struct view_stack *stack, struct area area)
{
    int shares = stack->parts[0].share + stack->parts[1].share + stack->parts[2].share;
    for (size_t at = 0; at < ARRAY_LENGTH(stack->parts); at++) {
        const int share = stack->parts[at].share;
        if (share > 0) {
            draw_view(debugger, stack->parts[at].view,
                      area_cut_top(&area, area.height * share / shares));
            shares -= share;
        }
    }
}

/* Whether a view of a stack that has been drawn has its title on this row. */
static bool has_rule_at(const struct debugger *debugger, const struct view_stack *stack, int row)
{
    for (size_t at = 0; at < ARRAY_LENGTH(stack->parts); at++) {
        if (stack->parts[at].share > 0 &&
            debugger->lists[stack->parts[at].view].area.top == row + 1) {
            return true;
        }
    }
    return false;
}

static void draw_columns(struct debugger *debugger, struct area area, int right_width,
                         struct view_stack left, struct view_stack right)
{
    const struct area left_area = area_cut_left(&area, area.width - right_width - 1);
    const struct area divider = area_cut_left(&area, 1);
    /* The source pane is last on the left, after all that may offer it a line. */
    draw_stack(debugger, &right, area);
    draw_stack(debugger, &left, left_area);
    static const enum glyph joints[] = {GLYPH_DOWN, GLYPH_TEE_LEFT, GLYPH_TEE_RIGHT, GLYPH_CROSS};
    for (int row = 0; row < divider.height; row++) {
        const int joint = has_rule_at(debugger, &left, divider.top + row) +
                          2 * has_rule_at(debugger, &right, divider.top + row);
        struct pen pen = pen_at(divider, row);
        pen_write(&pen, STYLE_BORDER, glyph(row == 0 ? GLYPH_TEE_DOWN : joints[joint]));
    }
}

static void draw_panes(struct debugger *debugger, struct area area)
{
    const enum view_id timeline = debugger->shows_lanes ? VIEW_LANES : VIEW_TICKS;
    const bool is_editing = debugger->overlay == VIEW_EDITOR;
    if (area.width >= WIDE_COLUMNS) {
        const struct view_stack left = {.parts = {{timeline, 3}, {VIEW_SOURCE, 2}}};
        const struct view_stack reading = {
            {{VIEW_DETAILS, 3}, {VIEW_DECISIONS, 2}, {VIEW_STATE, 5}}};
        const struct view_stack editing = {{{VIEW_EDITOR, 5}, {VIEW_STATE, 5}}};
        const struct view_stack looking = {.parts = {{VIEW_VARIABLES, 3}, {VIEW_TASKS, 2}}};
        const struct view_stack right = is_editing                  ? editing
                                        : debugger->shows_variables ? looking
                                                                    : reading;
        const int width = area.width * 2 / 5;
        draw_columns(debugger, area, width < SIDE_COLUMNS_MAX ? width : SIDE_COLUMNS_MAX, left,
                     right);
        return;
    }
    if (debugger->shows_variables && !is_editing) {
        draw_view(debugger, timeline, area_cut_top(&area, area.height * 3 / 10));
        draw_view(debugger, VIEW_SOURCE, area_cut_top(&area, area.height * 3 / 7));
        draw_columns(debugger, area, area.width * 11 / 20,
                     (struct view_stack){.parts = {{VIEW_TASKS, 1}}},
                     (struct view_stack){.parts = {{VIEW_VARIABLES, 1}}});
        return;
    }
    draw_view(debugger, timeline, area_cut_top(&area, area.height * 9 / 20));
    if (is_editing) {
        draw_view(debugger, VIEW_EDITOR, area);
        return;
    }
    draw_columns(debugger, area, area.width * 9 / 20,
                 (struct view_stack){.parts = {{VIEW_DETAILS, 6}, {VIEW_SOURCE, 5}}},
                 (struct view_stack){.parts = {{VIEW_DECISIONS, 4}, {VIEW_STATE, 7}}});
}

void screen_describe_hint(const struct hint *hint, struct text *out)
{
    text_append(out, keys_first(hint->action));
    if (hint->partner != ACTION_NONE) {
        text_format(out, "/%s", keys_first(hint->partner));
    }
}

static void draw_hints(struct pen pen, const struct hint *hints)
{
    SCOPED(text_free) struct text keys = {0};
    pen_right(&pen, STYLE_PLAIN, " help ");
    pen_right(&pen, STYLE_KEY, "%s", keys_first(ACTION_HELP));
    for (const struct hint *hint = hints; hint->label != NULL; hint++) {
        text_truncate(&keys, 0);
        screen_describe_hint(hint, &keys);
        if (string_width(text_string(&keys)) + string_width(hint->label) + 3 > pen_room(&pen)) {
            break;
        }
        pen_format(&pen, STYLE_KEY, " %s", text_string(&keys));
        pen_format(&pen, STYLE_PLAIN, " %s ", hint->label);
    }
}

static const struct hint *hints_of(const struct debugger *debugger, enum view_id focus)
{
    static const struct hint beside_variables[] = {
        {ACTION_DOWN, ACTION_UP, "tick"},
        {ACTION_NEXT_LINE, ACTION_PREVIOUS_LINE, "line"},
        {ACTION_NEXT_PANE, ACTION_NONE, "variables, tasks"},
        {ACTION_PRINT, ACTION_NONE, "print"},
        {ACTION_VARIABLES, ACTION_NONE, "state"},
        {ACTION_LAST_WRITE, ACTION_NONE, "last write"},
        {ACTION_STEP, ACTION_STEP_BACK, "into calls"},
        {ACTION_WATCH, ACTION_NONE, "watch"},
        {ACTION_LOG, ACTION_NONE, "log"},
        {ACTION_CLOSE, ACTION_NONE, "quit"},
        {0},
    };
    const bool is_timeline = focus == VIEW_TICKS || focus == VIEW_LANES;
    return is_timeline && debugger->shows_variables ? beside_variables
                                                    : debugger->views[focus]->hints;
}

/* A long message grows upwards over the panes. */
static void draw_status(struct debugger *debugger)
{
    struct row_list list = {.area = {.width = COLS}};
    list_wrap(&list, debugger->status_style, &debugger->status);
    const int height = list.count < STATUS_LINES_MAX ? (int)list.count : STATUS_LINES_MAX;
    list = (struct row_list){.area = {LINES - height, 0, height, COLS}};
    area_clear(list.area);
    list_wrap(&list, debugger->status_style, &debugger->status);
}

struct pen screen_bottom_line(void)
{
    const struct area area = {LINES - 1, 0, 1, COLS};
    area_clear(area);
    return pen_at(area, 0);
}

void screen_draw(struct debugger *debugger)
{
    erase();
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        debugger->lists[id].area = (struct area){0};
    }
    debugger->strip = (struct area){0};
    struct area area = area_of_screen();
    if (area.width < LEAST_COLUMNS || area.height < LEAST_LINES) {
        list_say(&(struct row_list){.area = area}, STYLE_WARNING,
                 "The window must be at least %dx%d.", LEAST_COLUMNS, LEAST_LINES);
        return;
    }
    area.height--;
    const enum view_id focus = debugger->shows_help ? VIEW_HELP : debugger_focus(debugger);
    if (focus != VIEW_HELP && focus != VIEW_DIFF) {
        draw_heading(debugger, area_cut_top(&area, 2));
        draw_strip(debugger, area_cut_top(&area, 1));
        if (debugger->branch->explanation.samples.count > 0) {
            draw_shares(debugger, area_cut_top(&area, 1));
        }
    }
    if (debugger->is_zoomed || focus > VIEW_EDITOR) {
        draw_view(debugger, focus, area);
    } else {
        draw_panes(debugger, area);
    }
    if (debugger->status.size > 0) {
        draw_status(debugger);
    } else {
        draw_hints(screen_bottom_line(), hints_of(debugger, focus));
    }
}

void screen_show(void)
{
    refresh();
}

void screen_update(struct debugger *debugger)
{
    screen_draw(debugger);
    screen_show();
}

void screen_forget(void)
{
    clearok(curscr, true);
}

void screen_suggest(struct debugger *debugger, const char *reason, enum action action,
                    const char *help)
{
    debugger_say(debugger, STYLE_WARNING, "%s; %s %s.", reason, keys_first(action), help);
}
