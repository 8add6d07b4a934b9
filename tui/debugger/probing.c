#include "tui/debugger/probing.h"

#include "recorder/analysis/explain/shrink.h"
#include "recorder/inspect/gdb.h"
#include "tui/debugger/editing.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"

#include <inttypes.h>

struct probe_wait {
    struct waiting waiting; /* first, so that one context serves both callbacks */
    struct debugger *debugger;
    const char *escape; /* what Esc does */
};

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
        struct probe_wait wait = {.debugger = debugger, .escape = "cancels"};
        struct program program;
        SCOPED(text_free) struct text path = {0};
        struct explanation explanation = {0};
        bool explained = editing_prepare_run(debugger, &program, &path, error) &&
                         (explain_run(branch_recorded(branch), &program,
                                      (struct cancel){waiting_is_cancelled, &wait}, show,
                                      text_string(&path), &explanation, error) ||
                          error_prefix(error, "Not explained"));
        branch->explanation = explanation;
        explained = explained && add_twin(debugger, text_string(&path), error);
        if (!explained) {
            explanation_free(&branch->explanation);
            return false;
        }
        explanation_tell(&branch->explanation, branch_recorded(branch), &branch->sentences);
    }
    text_truncate(&debugger->status, 0);
    debugger_open(debugger, VIEW_EXPLANATION);
    return true;
}

static bool shrink(struct debugger *debugger, struct error *error)
{
    struct branch *parent = debugger->branch;
    struct probe_wait wait = {.debugger = debugger, .escape = "keeps the best so far"};
    const struct effort effort = {SHRINK_WORK, SHRINK_SECONDS, {waiting_is_cancelled, &wait}, show};
    struct program program;
    SCOPED(text_free) struct text path = {0};
    struct shrink_outcome outcome;
    bool shrunk = editing_prepare_run(debugger, &program, &path, error) &&
                  (shrink_run(branch_recorded(parent), &program, effort, text_string(&path),
                              &outcome, error) ||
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
    const bool ran = gdb_run(branch_recorded(debugger->branch), &program, &visit, error);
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
