#include "tui/debugger/finding.h"

#include "formats/support/parse.h"
#include "recorder/analysis/scan/fold.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/prompt.h"
#include "tui/debugger/screen.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    PROGRESS_INTERVAL_MS = 100
};

void finding_drop_queries(struct debugger *debugger)
{
    debugger_drop_filter(debugger);
    query_free(&debugger->search);
    text_free(&debugger->search_label);
}

/* Only the bottom line is drawn, since the panes would move the trace's current tick in
 * mid-scan. */
static bool poll_scan(void *context, uint64_t tick)
{
    struct debugger *debugger = context;
    if (terminal_clock_ms() >= debugger->status_due_ms) {
        debugger->status_due_ms = terminal_clock_ms() + PROGRESS_INTERVAL_MS;
        struct pen pen = screen_bottom_line();
        if (tick == NO_TICK) {
            pen_write(&pen, STYLE_WARNING, " Aligning the runs; Esc cancels.");
        } else {
            pen_format(&pen, STYLE_WARNING, " Reading tick %" PRIu64 "; Esc cancels.", tick);
        }
        screen_show();
    }
    return terminal_wants_cancel(0, -1);
}

struct scan finding_start_scan(struct debugger *debugger)
{
    debugger->status_due_ms = terminal_clock_ms() + PROGRESS_INTERVAL_MS;
    return (struct scan){debugger->branch->trace, poll_scan, debugger,
                         .survey = &debugger->branch->survey};
}

/* The nearest listed match after or before `from`; with `wraps`, going on from the other end. */
static bool find(struct debugger *debugger, struct scan *scan, struct query *query, uint64_t from,
                 bool forward, bool wraps, uint64_t *found)
{
    const uint64_t count = debugger_tick_count(debugger);
    const struct tick_set all = {0};
    const struct tick_set *among = debugger->fold_ends.count > 0 ? &all : &debugger->filter;
    const uint64_t split = forward && from < count ? from + 1 : from;
    for (int lap = 0; lap <= (int)wraps; lap++) {
        const bool is_later = forward == (lap == 0);
        if (!scan_find(scan, query, among, is_later ? split : 0, is_later ? count : split, forward,
                       found)) {
            return false;
        }
        if (*found != NO_TICK) {
            break;
        }
    }
    return true;
}

/* Jumps to the nearest match and returns true, or says that there is no such `what`. */
static bool jump_to_match(struct debugger *debugger, struct query *query, bool forward, bool wraps,
                          const char *what, const char *name)
{
    struct scan scan = finding_start_scan(debugger);
    uint64_t found = NO_TICK;
    if (!find(debugger, &scan, query, debugger->tick, forward, wraps, &found)) {
        return debugger_complain(debugger, &scan.error);
    }
    if (found == NO_TICK) {
        const char *side = forward ? "later " : "earlier ";
        debugger_say(debugger, STYLE_WARNING, "No %s%s%s%s.", wraps ? "" : side, what, name,
                     debugger->filter_label.size > 0 && debugger->fold_ends.count == 0
                         ? " among the listed ticks"
                         : "");
        return false;
    }
    if (forward ? found <= debugger->tick : found >= debugger->tick) {
        debugger_say(debugger, STYLE_QUIET, "Went on from the %s.", forward ? "start" : "end");
    }
    moving_jump(debugger, found);
    return true;
}

static bool jump_to_term(struct debugger *debugger, enum query_field field, const char *value,
                         bool forward, const char *what)
{
    SCOPED(query_free) struct query query = {0};
    struct error error;
    return query_require(&query, field, value, &error)
               ? jump_to_match(debugger, &query, forward, false, what,
                               query.terms.items->names.items[0])
               : debugger_complain(debugger, &error);
}

static void jump_to_kind(struct debugger *debugger, const char *kind, bool forward)
{
    if (kind[0] == '\0') {
        const struct trace_decision *marked = debugger_decision(debugger);
        kind = marked == NULL ? "decision" : decision_kind_words[marked->kind];
    }
    if (!jump_to_term(debugger, QUERY_KIND, kind, forward, "tick of kind ")) {
        return;
    }
    const struct trace_tick *tick = debugger_tick(debugger);
    for (size_t at = tick == NULL ? 0 : tick->decisions.count; at-- > 0;) {
        const struct trace_decision *decision = &tick->decisions.items[at];
        if (decision->option_count > 1 && strcmp(decision_kind_words[decision->kind], kind) == 0) {
            debugger->lists[VIEW_DECISIONS].cursor = at;
        }
    }
}

static void jump_to_change(struct debugger *debugger, const char *name, bool forward)
{
    name = prompt_ask(debugger, (struct prompt){.label = "Changes of: "}, name);
    if (name != NULL) {
        jump_to_term(debugger, QUERY_WATCH, name, forward, "change of ");
    }
}

static bool set_search(struct debugger *debugger, const char *text, struct error *error)
{
    query_free(&debugger->search);
    text_truncate(&debugger->search_label, 0);
    if (!query_parse(&debugger->search, text, error)) {
        return false;
    }
    text_append(&debugger->search_label, text);
    return true;
}

static void jump_to_search(struct debugger *debugger, bool forward)
{
    if (debugger->search_label.size == 0) {
        screen_suggest(debugger, "There is no search to repeat", ACTION_SEARCH, "starts one");
        return;
    }
    jump_to_match(debugger, &debugger->search, forward, true, "match for ",
                  text_string(&debugger->search_label));
}

/* The query becomes the current search, so that `n` visits each receipt of a broadcast. */
static void jump_to_effect(struct debugger *debugger)
{
    const struct trace_tick *tick = debugger_tick(debugger);
    bool sends = false;
    for (size_t at = 0; tick != NULL && at < tick->events.count; at++) {
        sends |= tick->events.items[at].kind == EVENT_SEND;
    }
    SCOPED(text_free) struct text text = {0};
    text_format(&text, "cause:%" PRIu64 "%s", debugger->tick, sends ? " kind:receive,drop" : "");
    struct error error;
    set_search(debugger, text_string(&text), &error);
    if (jump_to_match(debugger, &debugger->search, true, false,
                      sends ? "receipt of what this tick sent" : "tick that this one woke", "")) {
        screen_suggest(debugger, "Its first effect", ACTION_NEXT_MATCH, "goes to the next");
    }
}

static bool has_input(void *context, uint64_t tick)
{
    (void)context;
    (void)tick;
    return terminal_has_input();
}

/* Searches for what has been typed so far. The next key cancels the scan. */
static void search_so_far(struct debugger *debugger, const char *text, void *context)
{
    const uint64_t origin = *(const uint64_t *)context;
    struct scan scan = {.trace = debugger->branch->trace, .is_cancelled = has_input};
    uint64_t found = NO_TICK;
    text_truncate(&debugger->status, 0);
    if (set_search(debugger, text, &scan.error) && text[0] != '\0') {
        struct pen pen = screen_bottom_line();
        pen_write(&pen, STYLE_KEY, "/");
        pen_write(&pen, STYLE_PLAIN, text);
        screen_show();
        if (find(debugger, &scan, &debugger->search, origin, true, true, &found) &&
            found == NO_TICK) {
            debugger_say(debugger, STYLE_WARNING, "no match");
        }
    }
    moving_go(debugger, found == NO_TICK ? origin : found);
}

static void search(struct debugger *debugger, const char *argument)
{
    debugger_close(debugger);
    uint64_t origin = debugger->tick;
    const struct prompt prompt = {.label = "/", .changed = search_so_far, .context = &origin};
    const char *text = prompt_ask(debugger, prompt, argument);
    const bool asked = text != NULL;
    const uint64_t reached = debugger->tick;
    moving_go(debugger, origin);
    struct error error;
    if (!set_search(debugger, asked ? text : "", &error)) {
        debugger_complain(debugger, &error);
    } else if (asked && reached != origin) {
        moving_jump(debugger, reached);
    } else if (asked) {
        jump_to_search(debugger, true);
    }
}

/* Takes over the set. */
static void set_filter(struct debugger *debugger, struct tick_set *set, const char *label)
{
    debugger_close(debugger);
    debugger_drop_filter(debugger);
    debugger->filter = *set;
    *set = (struct tick_set){0};
    text_append(&debugger->filter_label, label);
    if (!tick_set_has(&debugger->filter, debugger->tick)) {
        moving_step(debugger, -1);
    }
    if (!tick_set_has(&debugger->filter, debugger->tick)) {
        moving_step(debugger, 1);
    }
    screen_suggest(debugger, "Filtered", ACTION_CANCEL, "lists every tick again");
    debugger->status_style = STYLE_QUIET;
}

static void filter_by(struct debugger *debugger, const char *text)
{
    struct scan scan = finding_start_scan(debugger);
    struct query query;
    SCOPED(tick_set_free) struct tick_set set = {0};
    if (!query_parse(&query, text, &scan.error) || !scan_select(&scan, &query, &set)) {
        debugger_complain(debugger, &scan.error);
    } else if (set.count == 0) {
        debugger_say(debugger, STYLE_WARNING, "No match for %s.", text);
    } else {
        set_filter(debugger, &set, text);
        debugger->filter_query = query;
        return;
    }
    query_free(&query);
}

static void filter(struct debugger *debugger, const char *argument)
{
    debugger_say(debugger, STYLE_QUIET,
                 "word  -word  x>3  node:NAME  task:NAME  kind:KIND  watch:NAME");
    const char *text = prompt_ask(debugger, (struct prompt){.label = "Filter: "}, argument);
    if (text != NULL) {
        filter_by(debugger, text);
    }
}

static void filter_history(struct debugger *debugger)
{
    struct scan scan = finding_start_scan(debugger);
    SCOPED(tick_set_free) struct tick_set set = {0};
    SCOPED(text_free) struct text label = {0};
    text_format(&label, "what led to tick %" PRIu64, debugger->tick);
    if (scan_history(&scan, debugger->tick, &set)) {
        set_filter(debugger, &set, text_string(&label));
    } else {
        debugger_complain(debugger, &scan.error);
    }
}

static void toggle_folding(struct debugger *debugger)
{
    if (debugger->fold_ends.count > 0) {
        debugger_drop_filter(debugger);
        return;
    }
    struct scan scan = finding_start_scan(debugger);
    struct tick_set ends = {0};
    if (!fold_find_ends(&scan, &ends)) {
        tick_set_free(&ends);
        debugger_complain(debugger, &scan.error);
        return;
    }
    debugger_close(debugger);
    debugger_drop_filter(debugger);
    debugger->fold_ends = ends;
    debugger->filter.count = ends.count;
    ARRAY_EACH (word, &ends.words) {
        array_push(&debugger->filter.words, *word);
    }
    text_append(&debugger->filter_label, "folded");
    if (!tick_set_has(&ends, debugger->tick)) {
        moving_step(debugger, 1);
    }
    screen_suggest(debugger, "Folded", ACTION_ACCEPT, "opens a row, or closes it");
    debugger->status_style = STYLE_QUIET;
}

/* Opens or closes the fold that has the current tick. Returns false if the list is not folded. */
static bool toggle_fold(struct debugger *debugger)
{
    const struct tick_set *ends = &debugger->fold_ends;
    if (ends->count == 0) {
        return false;
    }
    const uint64_t count = debugger_tick_count(debugger);
    /* NO_TICK and 0 are neighbours. */
    const uint64_t first = tick_set_step(ends, count, debugger->tick, false) + 1;
    const uint64_t last = tick_set_step(ends, count, first - 1, true);
    const bool opens = !tick_set_has(&debugger->filter, first);
    for (uint64_t tick = first; tick < last; tick++) {
        tick_set_put(&debugger->filter, tick, opens);
    }
    moving_go(debugger, opens ? debugger->tick : last);
    return true;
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
    const char *text =
        prompt_ask(debugger, (struct prompt){.label = "Go to tick or time: "}, argument);
    uint64_t tick = 0;
    struct error error;
    if (text != NULL && find_place(debugger, text, &tick, &error)) {
        moving_jump(debugger, tick);
    } else if (text != NULL) {
        debugger_complain(debugger, &error);
    }
}

bool finding_act(struct debugger *debugger, enum action action, const char *argument)
{
    switch (action) {
    case ACTION_NEXT_DEPARTURE:
    case ACTION_PREVIOUS_DEPARTURE:
        jump_to_term(debugger, QUERY_KIND, "departure", action == ACTION_NEXT_DEPARTURE, "");
        break;
    case ACTION_NEXT_KIND:
    case ACTION_PREVIOUS_KIND:
        jump_to_kind(debugger, argument, action == ACTION_NEXT_KIND);
        break;
    case ACTION_NEXT_CHANGE:
    case ACTION_PREVIOUS_CHANGE:
        jump_to_change(debugger, argument, action == ACTION_NEXT_CHANGE);
        break;
    case ACTION_GOTO:
        go_to(debugger, argument);
        break;
    case ACTION_EFFECT:
        jump_to_effect(debugger);
        break;
    case ACTION_SEARCH:
        search(debugger, argument);
        break;
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        jump_to_search(debugger, action == ACTION_NEXT_MATCH);
        break;
    case ACTION_FILTER:
        filter(debugger, argument);
        break;
    case ACTION_HISTORY:
        filter_history(debugger);
        break;
    case ACTION_OUTPUT:
        filter_by(debugger, "kind:log,stdout,stderr");
        break;
    case ACTION_FOLD:
        toggle_folding(debugger);
        break;
    case ACTION_ACCEPT:
        return toggle_fold(debugger);
    default:
        return false;
    }
    return true;
}
