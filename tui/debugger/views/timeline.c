#include "tui/debugger/views/timeline.h"

#include "formats/trace/describe.h"
#include "recorder/analysis/scan/fold.h"
#include "tui/debugger/finding.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"

#include <inttypes.h>

enum {
    /* Ticks kept in sight on either side of the current one. */
    MARGIN = 2,
    /* Of a fold, which may have millions. */
    FOLDED_TICKS_READ = 64,
};

const struct hint timeline_hints[] = {
    {ACTION_DOWN, ACTION_UP, "tick"},
    {ACTION_PREVIOUS_DEPARTURE, ACTION_NEXT_DEPARTURE, "departure"},
    {ACTION_EXPLAIN, ACTION_NONE, "explain"},
    {ACTION_VARIABLES, ACTION_NONE, "variables"},
    {ACTION_EDIT, ACTION_NONE, "edit"},
    {ACTION_CLOSE, ACTION_NONE, "quit"},
    {ACTION_SAVE_SCRIPT, ACTION_NONE, "script"},
    {ACTION_LANES, ACTION_NONE, "lanes"},
    {ACTION_PRINT, ACTION_NONE, "print"},
    {ACTION_SEARCH, ACTION_NONE, "search"},
    {ACTION_GDB, ACTION_NONE, "gdb"},
    {ACTION_NEXT_PANE, ACTION_NONE, "pane"},
    {ACTION_CAUSE, ACTION_NONE, "cause"},
    {ACTION_HISTORY, ACTION_NONE, "what led here"},
    {ACTION_PREVIOUS_CHANGE, ACTION_NONE, "last change"},
    {ACTION_FILTER, ACTION_NONE, "filter"},
    {ACTION_FOLD, ACTION_NONE, "fold"},
    {ACTION_DIFF, ACTION_NONE, "diff"},
    {ACTION_RERUN, ACTION_NONE, "re-run"},
    {ACTION_BRANCHES, ACTION_NONE, "branches"},
    {0},
};

/* The next or previous tick that has a row. The current tick has one even if a jump has left it
 * outside the filter. */
static uint64_t neighbour(const struct debugger *debugger, uint64_t tick, bool forward)
{
    const uint64_t next =
        tick_set_step(&debugger->filter, debugger_tick_count(debugger), tick, forward);
    const uint64_t current = debugger->tick;
    const bool passes_current = forward ? tick < current && current < next
                                        : tick > current && (next == NO_TICK || current > next);
    return passes_current ? current : next;
}

/* Takes up to `*steps` steps, and leaves there the number taken. */
static uint64_t walk(const struct debugger *debugger, int *steps, bool forward, uint64_t limit)
{
    uint64_t tick = debugger->tick;
    int taken = 0;
    for (; taken < *steps; taken++) {
        const uint64_t next = neighbour(debugger, tick, forward);
        if (next == NO_TICK || (!forward && next < limit)) {
            break;
        }
        tick = next;
    }
    *steps = taken;
    return tick;
}

static uint64_t find_top(const struct debugger *debugger, int height)
{
    const size_t count = debugger->window.count;
    const bool is_in_sight = count > 0 && debugger->tick >= debugger->window.items[0] &&
                             debugger->tick <= array_last(&debugger->window);
    int above = is_in_sight ? height - 1 : height / 2;
    walk(debugger, &above, false, is_in_sight ? debugger->window.items[0] : 0);
    const int margin = height > 2 * MARGIN ? MARGIN : 0;
    above = above < margin ? margin : above;
    above = above > height - 1 - margin ? height - 1 - margin : above;
    int below = height - 1 - above;
    walk(debugger, &below, true, 0);
    above = height - 1 - below;
    return walk(debugger, &above, false, 0);
}

static void widen(int *width, int wanted)
{
    *width = wanted > *width ? wanted : *width;
}

struct timeline timeline_scroll(struct debugger *debugger, int height, struct text *title)
{
    if (debugger->filter_label.size > 0) {
        text_format(title, ": %s (%" PRIu64 " of %" PRIu64 ")",
                    text_string(&debugger->filter_label), debugger->filter.count,
                    debugger_tick_count(debugger));
    }
    struct timeline timeline = {0};
    SCOPED(text_free) struct text time = {0};
    uint64_t number = find_top(debugger, height);
    debugger->window.count = 0;
    for (int row = 0; row < height && number < debugger_tick_count(debugger); row++) {
        array_push(&debugger->window, number);
        const struct trace_tick *tick = debugger_read(debugger, debugger->branch->trace, number);
        if (tick != NULL) {
            survey_note_names(&debugger->branch->survey, tick);
            text_truncate(&time, 0);
            text_append_time(&time, tick->time_ns);
            widen(&timeline.time_width, (int)time.size);
            widen(&timeline.number_width, number_width(number));
            widen(&timeline.actor_width, string_width(tick->actor.name));
        }
        number = neighbour(debugger, number, true);
    }
    return timeline;
}

void timeline_start_row(struct debugger *debugger, const struct timeline *timeline,
                        const struct trace_tick *tick, struct pen *pen)
{
    const bool is_current = tick->number == debugger->tick;
    const enum view_id focus = debugger_focus(debugger);
    if (is_current && (focus == VIEW_TICKS || focus == VIEW_LANES)) {
        pen_select(pen);
    }
    const enum landmark landmark = survey_landmark(debugger->branch->trace, tick);
    pen_write(pen, STYLE_FOCUS, is_current ? ">" : " ");
    const uint64_t *bookmark =
        branch_find_bookmark(debugger->branch, tick->number, tick->number + 1);
    pen_write(pen, STYLE_KEY, bookmark != NULL ? "'" : " ");
    pen_write(pen, landmark_style(landmark), landmark_sign(landmark));
    pen_format(pen, STYLE_PLAIN, " %*" PRIu64 "  ", timeline->number_width, tick->number);
    SCOPED(text_free) struct text time = {0};
    text_append_time(&time, tick->time_ns);
    pen_format(pen, STYLE_QUIET, "%*s  ", timeline->time_width, text_string(&time));
    pen->highlight = debugger->search.highlight != NULL ? debugger->search.highlight
                                                        : debugger->filter_query.highlight;
}

void timeline_describe(const struct trace *trace, const struct trace_tick *tick, enum style style,
                       struct pen *pen)
{
    const enum landmark landmark = survey_landmark(trace, tick);
    SCOPED(text_free) struct text text = {0};
    describe_tick(tick, &text);
    if (landmark == LANDMARK_FAILURE) {
        text_format(&text, "%s%s", text.size == 0 ? "" : ", ", trace_summary(trace)->message);
    }
    if (text.size > 0) {
        pen_write_text(pen, landmark == LANDMARK_NONE ? style : landmark_style(landmark), &text);
    } else if (tick->is_of_cluster) {
        /* Where it stopped is inside some library. */
        const char *task = strrchr(tick->actor.name, '/');
        pen_format(pen, STYLE_QUIET, "%s runs", task == NULL ? tick->actor.name : task + 1);
    } else {
        text_append(&text, "runs");
        describe_site_after(" to ", tick->site, &text);
        pen_write_text(pen, STYLE_QUIET, &text);
    }
}

static void describe_fold(struct debugger *debugger, uint64_t first, uint64_t last, struct pen *pen)
{
    pen_format(pen, STYLE_KEY, "+%" PRIu64 " ", last - first);
    SCOPED(text_free) struct text text = {0};
    for (uint64_t number = first; number <= last; number++) {
        /* Only the end of an idle stretch has anything to say. */
        if (number == first + FOLDED_TICKS_READ) {
            number = last;
        }
        const struct trace_tick *tick = debugger_read(debugger, debugger->branch->trace, number);
        if (tick != NULL && !fold_is_mute(tick)) {
            text_append(&text, text.size == 0                                       ? ""
                               : number == last && last - first > FOLDED_TICKS_READ ? ", ..., "
                                                                                    : ", ");
            describe_tick(tick, &text);
        }
    }
    pen_write(pen, text.size == 0 ? STYLE_QUIET : STYLE_PLAIN,
              text.size == 0 ? "nothing to show" : text_string(&text));
}

void timeline_end_row(struct debugger *debugger, const struct trace_tick *tick, struct pen *pen)
{
    const uint64_t first =
        debugger->fold_ends.count > 0 ? neighbour(debugger, tick->number, false) + 1 : tick->number;
    SCOPED(text_free) struct text match = {0};
    query_describe_match(&debugger->filter_query, tick, &match);
    if (first < tick->number) {
        describe_fold(debugger, first, tick->number, pen);
    } else if (match.size > 0) {
        pen_write_text(pen, STYLE_PLAIN, &match);
    } else {
        timeline_describe(debugger->branch->trace, tick, STYLE_PLAIN, pen);
    }
}

void timeline_click(struct debugger *debugger, int row)
{
    if (row >= 0 && (size_t)row < debugger->window.count) {
        moving_go(debugger, debugger->window.items[row]);
    }
}
