#include "tui/debugger/loop/loop.h"

#include "tui/debugger/finding.h"
#include "tui/debugger/looking.h"
#include "tui/debugger/loop/dispatch.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/views/views.h"

static const struct view *const views[VIEW_COUNT] = {[VIEW_TICKS] = &ticks_view,
                                                     [VIEW_DECISIONS] = &decisions_view,
                                                     [VIEW_STATE] = &state_view,
                                                     [VIEW_DETAILS] = &details_view,
                                                     [VIEW_VARIABLES] = &variables_view,
                                                     [VIEW_TASKS] = &tasks_view,
                                                     [VIEW_SOURCE] = &source_view,
                                                     [VIEW_LANES] = &lanes_view,
                                                     [VIEW_EDITOR] = &editor_view,
                                                     [VIEW_BRANCHES] = &branches_view,
                                                     [VIEW_EXPLANATION] = &explanation_view,
                                                     [VIEW_LOG] = &log_view,
                                                     [VIEW_DIFF] = &diff_view,
                                                     [VIEW_HELP] = &help_view};

static void release(struct debugger *debugger)
{
    debugger_close(debugger);
    finding_drop_queries(debugger);
    look_close(&debugger->look);
    branches_free(&debugger->branches);
    array_free(&debugger->jumps);
    array_free(&debugger->window);
    text_free(&debugger->site_path);
    text_free(&debugger->marked_state);
    text_free(&debugger->preview_path);
    text_free(&debugger->answer);
    text_free(&debugger->status);
}

bool loop_run(struct trace *trace, struct trace *other, const char *program, struct error *error)
{
    struct debugger debugger = {.views = views, .program = program, .overlay = VIEW_COUNT};
    debugger.branch = branches_add_root(&debugger.branches, trace);
    debugger.shows_lanes = trace_header(trace)->invocation.is_cluster;
    if (other != NULL) {
        branches_add_root(&debugger.branches, other);
    }
    const bool opened = terminal_open(error);
    if (opened) {
        const bool passed = trace_summary(trace)->verdict == VERDICT_PASS;
        moving_go(&debugger, passed ? 0 : trace_summary(trace)->verdict_tick);
        if (other != NULL) {
            diff_view_open(&debugger, "");
        }
        while (!debugger.is_done) {
            screen_update(&debugger);
            /* While keys run through the ticks, the program need not stop at each. */
            const bool may_lag = debugger.pane == VIEW_TICKS && terminal_has_input();
            if (may_lag || !looking_catch_up(&debugger)) {
                dispatch_input(&debugger, debugger_wait(&debugger));
            }
        }
        terminal_close();
    }
    release(&debugger);
    terminal_obey_signal();
    return opened;
}
