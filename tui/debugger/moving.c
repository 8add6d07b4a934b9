#include "tui/debugger/moving.h"

#include "tui/debugger/screen.h"

#include <stdlib.h>

void moving_go(struct debugger *debugger, uint64_t tick)
{
    if (debugger->overlay == VIEW_EDITOR) {
        debugger_close(debugger);
    }
    const uint64_t count = debugger_tick_count(debugger);
    debugger->tick = tick < count ? tick : count - (count > 0);
    look_leave(&debugger->look);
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
        if (rank > best && (decision->flags & DECISION_IS_IMPLIED) == 0) {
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
    debugger_drop_filter(debugger);
    if (branch != debugger->branch) {
        look_close(&debugger->look);
    }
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

bool moving_act(struct debugger *debugger, enum action action)
{
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        list_move(&debugger->lists[VIEW_DECISIONS], action == ACTION_LEFT ? -1 : 1);
        debugger->site_giver = VIEW_DECISIONS;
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
