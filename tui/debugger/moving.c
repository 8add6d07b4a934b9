#include "tui/debugger/moving.h"

#include "formats/support/parse.h"
#include "tui/debugger/finding.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

void moving_go(struct debugger *debugger, uint64_t tick)
{
    if (debugger->overlay == VIEW_EDITOR) {
        debugger_close(debugger);
    }
    const uint64_t count = debugger_tick_count(debugger);
    debugger->tick = tick < count ? tick : count - (count > 0);
    debugger->lists[VIEW_DETAILS].cursor = debugger->lists[VIEW_DECISIONS].cursor = 0;
    if (debugger->pane != debugger->site_giver) {
        debugger->site_giver = VIEW_TICKS;
    }
    const struct trace_tick *current = debugger_tick(debugger);
    int best = 0;
    for (size_t at = 0; current != NULL && at < current->decisions.count; at++) {
        const struct trace_decision *decision = &current->decisions.items[at];
        const int rank = 4 * decision->is_departure +
                         (decision->option_count > 1) * (1 + (decision->kind != DECISION_SCHEDULE));
        if (rank > best) {
            best = rank;
            debugger->lists[VIEW_DECISIONS].cursor = at;
        }
    }
}

void moving_jump(struct debugger *debugger, uint64_t tick)
{
    debugger_close(debugger);
    if (tick != debugger->tick) {
        array_push(&debugger->jumps, debugger->tick);
    }
    moving_go(debugger, tick);
}

void moving_step(struct debugger *debugger, int64_t distance)
{
    const uint64_t count = debugger_tick_count(debugger);
    const bool forward = distance > 0;
    if ((uint64_t)llabs(distance) > UINT32_MAX) {
        const uint64_t end =
            tick_set_step(&debugger->filter, count, forward ? count : NO_TICK, !forward);
        moving_jump(debugger, end);
        return;
    }
    uint64_t tick = debugger->tick;
    for (int64_t left = llabs(distance); left > 0; left--) {
        const uint64_t next = tick_set_step(&debugger->filter, count, tick, forward);
        tick = next == NO_TICK ? tick : next;
    }
    moving_go(debugger, tick);
}

void moving_switch_branch(struct debugger *debugger, struct branch *branch)
{
    debugger_close(debugger);
    finding_drop_filter(debugger);
    debugger->branch = branch;
    for (struct branch *child = branch; child->parent != NULL; child = child->parent) {
        child->parent->redo = child;
    }
    debugger->jumps.count = 0;
    moving_go(debugger, debugger->tick);
}

static void jump_to_cause(struct debugger *debugger)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick == NULL) {
        return;
    }
    uint64_t cause = tick->cause;
    for (size_t at = tick->events.count; at-- > 0;) {
        cause = tick->events.items[at].cause < tick->number ? tick->events.items[at].cause : cause;
    }
    if (cause == tick->number) {
        debugger_say(debugger, STYLE_WARNING, "Nothing earlier caused this tick.");
    }
    moving_jump(debugger, cause);
}

static bool find_place(struct debugger *debugger, const char *text, uint64_t *tick,
                       struct error *error)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *unit = NULL;
    const double amount = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t at = 0; at < ARRAY_LENGTH(units) && isdigit((unsigned char)text[0]); at++) {
        if (strcmp(unit, units[at].name) == 0) {
            const double time_ns = amount * units[at].nanoseconds + 0.5;
            struct scan scan = finding_start_scan(debugger);
            return scan_find_time(&scan, time_ns < 0x1p63 ? (int64_t)time_ns : INT64_MAX, tick) ||
                   error_set(error, "%s", scan.error.message);
        }
    }
    if (!parse_number(text, tick, error)) {
        return error_set(error, "'%s' is neither a tick (120) nor a time (4.2ms, 3s).", text);
    }
    return *tick < debugger_tick_count(debugger) ||
           error_set(error, "The run has only %" PRIu64 " ticks, numbered from 0.",
                     debugger_tick_count(debugger));
}

static void go_to(struct debugger *debugger, const char *argument)
{
    struct prompt prompt = {.label = "Go to tick or time: "};
    if (prompt_unless_given(debugger, &prompt, argument)) {
        uint64_t tick = 0;
        struct error error;
        if (find_place(debugger, text_string(&prompt.answer), &tick, &error)) {
            moving_jump(debugger, tick);
        } else {
            debugger_complain(debugger, &error);
        }
    }
    text_free(&prompt.answer);
}

static void jump_to_bookmark(struct debugger *debugger)
{
    if (debugger->branch->bookmarks.count == 0) {
        screen_suggest(debugger, "There are no bookmarks", ACTION_BOOKMARK, "sets one");
        return;
    }
    /* Distances wrap, so the first bookmark follows the last. */
    uint64_t least = UINT64_MAX;
    ARRAY_EACH (bookmark, &debugger->branch->bookmarks) {
        const uint64_t distance = *bookmark - debugger->tick - 1;
        least = distance < least ? distance : least;
    }
    moving_jump(debugger, debugger->tick + 1 + least);
}

static void go_back(struct debugger *debugger)
{
    if (debugger->jumps.count == 0) {
        debugger_say(debugger, STYLE_WARNING, "There is no jump to go back from.");
    } else {
        debugger_close(debugger);
        moving_go(debugger, debugger->jumps.items[--debugger->jumps.count]);
    }
}

bool moving_act(struct debugger *debugger, enum action action, const char *argument)
{
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        list_move(&debugger->lists[VIEW_DECISIONS], action == ACTION_LEFT ? -1 : 1);
        debugger->site_giver = VIEW_DECISIONS;
        break;
    case ACTION_GOTO:
        go_to(debugger, argument);
        break;
    case ACTION_CAUSE:
        jump_to_cause(debugger);
        break;
    case ACTION_BACK:
        go_back(debugger);
        break;
    case ACTION_BOOKMARK:
        branch_toggle_bookmark(debugger->branch, debugger->tick);
        break;
    case ACTION_NEXT_BOOKMARK:
        jump_to_bookmark(debugger);
        break;
    default:
        return false;
    }
    return true;
}
