#include "tui/debugger/probing.h"

#include "recorder/analysis/explain/shrink.h"
#include "recorder/inspect/gdb.h"
#include "tui/debugger/editing.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"

#include <inttypes.h>

enum {
    /* The keyboard is polled only this often: that takes several system calls, and a run can take
     * microseconds. */
    LOOK_MS = 20
};

struct probe_wait {
    struct debugger *debugger;
    const char *escape; /* what Esc does */
    int64_t next_look_ms;
    bool is_cancelled;
};

static bool is_cancelled(void *context)
{
    struct probe_wait *wait = context;
    if (!wait->is_cancelled && terminal_clock_ms() >= wait->next_look_ms) {
        wait->next_look_ms = terminal_clock_ms() + LOOK_MS;
        wait->is_cancelled = terminal_wants_cancel(0, -1);
    }
    return wait->is_cancelled;
}

static void show(void *context, const char *line)
{
    const struct probe_wait *wait = context;
    debugger_say(wait->debugger, STYLE_WARNING, "%s; Esc %s.", line, wait->escape);
    screen_update(wait->debugger);
}

static bool add_twin(struct debugger *debugger, const char *path, struct error *error)
{
    struct branch *branch = debugger->branch;
    const struct explanation *explanation = &branch->explanation;
    if (explanation->decisive == NULL) {
        return true;
    }
    const uint64_t tick = explanation->decisive->tick;
    branch->twin = branches_add_child(&debugger->branches, branch, path, tick, error);
    if (branch->twin == NULL) {
        return false;
    }
    text_format(&branch->twin->label, "tick %" PRIu64 ", %s", tick, explanation->passing_text);
    branch->redo = branch->twin;
    return true;
}

static bool explain(struct debugger *debugger, struct error *error)
{
    struct branch *branch = debugger->branch;
    if (branch->sentences.all.count == 0) {
        struct probe_wait wait = {debugger, .escape = "cancels"};
        struct program program;
        SCOPED(text_free) struct text path = {0};
        struct explanation explanation = {0};
        bool explained = editing_prepare_run(debugger, &program, &path, error) &&
                         (explain_run(branch->trace, &program, (struct cancel){is_cancelled, &wait},
                                      show, text_string(&path), &explanation, error) ||
                          error_prefix(error, "Not explained"));
        branch->explanation = explanation;
        explained = explained && add_twin(debugger, text_string(&path), error);
        if (!explained) {
            explanation_free(&branch->explanation);
            return false;
        }
        explanation_tell(&branch->explanation, branch->trace, &branch->sentences);
    }
    text_truncate(&debugger->status, 0);
    debugger_open(debugger, VIEW_EXPLANATION);
    return true;
}

static bool shrink(struct debugger *debugger, struct error *error)
{
    struct branch *parent = debugger->branch;
    struct probe_wait wait = {debugger, .escape = "keeps the best so far"};
    const struct effort effort = {SHRINK_WORK, SHRINK_SECONDS, {is_cancelled, &wait}, show};
    struct program program;
    SCOPED(text_free) struct text path = {0};
    struct shrink_outcome outcome;
    bool shrunk =
        editing_prepare_run(debugger, &program, &path, error) &&
        (shrink_run(parent->trace, &program, effort, text_string(&path), &outcome, error) ||
         error_prefix(error, "Not shrunk"));
    if (shrunk && outcome.is_simpler) {
        struct branch *branch =
            branches_add_child(&debugger->branches, parent, text_string(&path), 0, error);
        shrunk = branch != NULL;
        if (shrunk) {
            text_append(&branch->label, "shrunk");
            moving_switch_branch(debugger, branch);
            moving_go(debugger, trace_summary(branch->trace)->verdict_tick);
        }
    }
    if (shrunk) {
        debugger_say(debugger, STYLE_PLAIN, "Branch %zu: ", debugger->branch->number);
        shrink_describe(trace_summary(parent->trace), trace_summary(debugger->branch->trace),
                        outcome, &debugger->status);
        text_append(&debugger->status, ".");
    }
    return shrunk;
}

static bool visit_gdb(struct debugger *debugger, struct error *error)
{
    struct program program;
    if (!editing_prepare_run(debugger, &program, NULL, error)) {
        return false;
    }
    terminal_lend();
    struct gdb_visit visit = {.tick = debugger->tick};
    const bool ran = gdb_run(debugger->branch->trace, &program, &visit, error);
    terminal_take_back();
    if (visit.tick != debugger->tick) {
        moving_jump(debugger, visit.tick);
    }
    return ran;
}

bool probing_act(struct debugger *debugger, enum action action)
{
    static bool (*const probes[ACTION_COUNT])(struct debugger *, struct error *) = {
        [ACTION_EXPLAIN] = explain, [ACTION_SHRINK] = shrink, [ACTION_GDB] = visit_gdb};
    struct error error;
    if (probes[action] != NULL && !probes[action](debugger, &error)) {
        debugger_complain(debugger, &error);
    }
    return probes[action] != NULL;
}
