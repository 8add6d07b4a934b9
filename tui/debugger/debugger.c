#include "tui/debugger/debugger.h"

enum {
    /* The survey reads this many ticks between looks at the keyboard: a few milliseconds. */
    SURVEY_SLICE_TICKS = 16384,
    SURVEY_REDRAW_MS = 100,
    /* A signal that arrives just before a wait is noticed this late. */
    IDLE_MS = 500,
};

void debugger_say(struct debugger *debugger, enum style style, const char *format, ...)
{
    text_truncate(&debugger->status, 0);
    APPEND_ARGUMENTS(&debugger->status, format);
    debugger->status_style = style;
}

bool debugger_complain(struct debugger *debugger, const struct error *error)
{
    debugger_say(debugger, STYLE_WARNING, "%s", error->message);
    return false;
}

uint64_t debugger_tick_count(const struct debugger *debugger)
{
    return trace_summary(debugger->branch->trace)->tick_count;
}

const struct trace_tick *debugger_read(struct debugger *debugger, struct trace *trace,
                                       uint64_t number)
{
    if (number >= trace_summary(trace)->tick_count) {
        return NULL;
    }
    struct error error;
    const struct trace_tick *tick = trace_read_tick(trace, number, &error);
    if (tick == NULL) {
        debugger_complain(debugger, &error);
    }
    return tick;
}

const struct trace_tick *debugger_tick(struct debugger *debugger)
{
    INVARIANT(debugger->tick < debugger_tick_count(debugger) || debugger->tick == 0);
    return debugger_read(debugger, debugger->branch->trace, debugger->tick);
}

const struct trace_decision *debugger_decision(struct debugger *debugger)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    const size_t at = debugger->lists[VIEW_DECISIONS].cursor;
    return tick == NULL || at >= tick->decisions.count ? NULL : &tick->decisions.items[at];
}

const char *debugger_program(const struct debugger *debugger)
{
    const struct branch *branch = debugger->branch;
    return debugger->program != NULL && branch->parent == NULL
               ? debugger->program
               : trace_header(branch->trace)->program;
}

void debugger_drop_filter(struct debugger *debugger)
{
    tick_set_free(&debugger->filter);
    text_free(&debugger->filter_label);
    query_free(&debugger->filter_query);

    tick_set_free(&debugger->fold_ends);
}

enum view_id debugger_focus(const struct debugger *debugger)
{
    if (debugger->overlay != VIEW_COUNT) {
        return debugger->overlay;
    }
    return debugger->pane == VIEW_TICKS && debugger->shows_lanes ? VIEW_LANES : debugger->pane;
}

bool debugger_has_pane(const struct debugger *debugger, enum view_id pane)
{
    return pane == VIEW_TICKS || pane == VIEW_SOURCE ||
           debugger->shows_variables == (pane == VIEW_VARIABLES || pane == VIEW_TASKS);
}

void debugger_show_variables(struct debugger *debugger, bool shows_variables)
{
    debugger->shows_variables = shows_variables;
    debugger->pane = debugger_has_pane(debugger, debugger->pane) ? debugger->pane : VIEW_TICKS;
    if (!debugger_has_pane(debugger, debugger->site_giver)) {
        debugger->site_giver = VIEW_TICKS;
    }
    if (!shows_variables) {
        look_leave(&debugger->look);
    }
}

void debugger_close(struct debugger *debugger)
{
    if (debugger->overlay != VIEW_COUNT && debugger->views[debugger->overlay]->close != NULL) {
        debugger->views[debugger->overlay]->close(debugger);
    }
    debugger->overlay = VIEW_COUNT;
}

void debugger_open(struct debugger *debugger, enum view_id overlay)
{
    INVARIANT(overlay >= VIEW_EDITOR && overlay < VIEW_HELP);
    debugger_close(debugger);
    debugger->overlay = overlay;
    debugger->lists[overlay].top = debugger->lists[overlay].cursor = 0;
}

struct terminal_input debugger_wait(struct debugger *debugger)
{
    struct alternatives *alternatives = &debugger->alternatives;
    if (debugger->overlay == VIEW_EDITOR && debugger->preview_path.size > 0 &&
        alternatives_have_untried(alternatives)) {
        const struct rerun *preview = &alternatives->rerun;
        const pid_t before = preview->child;
        alternatives_try(alternatives, debugger_program(debugger),
                         text_string(&debugger->preview_path));
        /* If a preview has just begun or ended, the screen is out of date. */
        const int timeout_ms = before != 0 && preview->child == before ? IDLE_MS : 0;
        return terminal_read(timeout_ms, preview->child == 0 ? -1 : preview->descriptor);
    }
    struct survey *survey = &debugger->branch->survey;
    const bool is_surveying = survey->ticks_seen < debugger_tick_count(debugger);
    const int64_t until_ms = terminal_clock_ms() + SURVEY_REDRAW_MS;
    while (survey->ticks_seen < debugger_tick_count(debugger) && !terminal_has_input() &&
           terminal_clock_ms() < until_ms) {
        struct error error;
        if (!survey_advance(survey, debugger->branch->trace, SURVEY_SLICE_TICKS, &error)) {
            debugger_complain(debugger, &error);
        }
    }
    struct terminal_input input = terminal_read(0, -1);
    while (input.key == KEY_NOTHING && !is_surveying) {
        input = terminal_read(IDLE_MS, -1);
    }
    return input;
}
