/* The debugger's state, which every view and action shares.
 *
 * Each of these uses only those before it: this file, screen, prompt, moving, finding, editing,
 * probing, looking, the views in views/, and the dispatcher and main loop in loop/. The lower ones
 * reach the views only through `struct view`. The whole screen is drawn afresh after each action,
 * from the few ticks that are in sight. */
#pragma once

#include "recorder/analysis/scan/scan.h"
#include "recorder/replay/alternatives.h"
#include "tui/debugger/branches.h"
#include "tui/debugger/list.h"
#include "tui/debugger/look.h"
#include "tui/debugger/terminal.h"
#include "tui/debugger/waiting.h"

enum view_id {
    /* The panes of the main screen, in the order of Tab. The lanes take the place of the ticks. */
    VIEW_TICKS,
    VIEW_DECISIONS,
    VIEW_STATE,
    VIEW_DETAILS,
    /* These two take the place of those three. */
    VIEW_VARIABLES,
    VIEW_TASKS,
    VIEW_SOURCE,
    PANE_COUNT,
    VIEW_LANES = PANE_COUNT,
    /* These open over the main screen. */
    VIEW_EDITOR,
    VIEW_BRANCHES,
    VIEW_EXPLANATION,
    VIEW_LOG,
    VIEW_DIFF,
    VIEW_HELP,
    VIEW_COUNT
};

struct debugger;

/* One entry of the bottom line: "j/k tick". */
struct hint {
    enum action action, partner;
    const char *label;
};

/* The last hints of every pane except the ticks and the lanes. */
#define PANE_HINTS                                                                                 \
    {ACTION_ZOOM, ACTION_NONE, "zoom"}, {ACTION_NEXT_PANE, ACTION_NONE, "pane"},                   \
        {ACTION_CANCEL, ACTION_NONE, "ticks"}, {0},

/* Only `draw` and `hints` are required. */
struct view {
    /* Fills the list's area, and appends the view's title. */
    void (*draw)(struct debugger *debugger, struct row_list *list, struct text *title);
    /* Returns whether it took the action. Moving within the list needs no handling. */
    bool (*act)(struct debugger *debugger, struct row_list *list, enum action action);
    /* For a view whose cursor is more than a row of the list. */
    void (*move)(struct debugger *debugger, int64_t distance);
    void (*click)(struct debugger *debugger, int row);
    void (*close)(struct debugger *debugger);
    enum action toggled_by; /* for an overlay, which the same action closes */
    bool has_cursor;
    const struct hint *hints; /* by importance, ended by one without a label */
};

struct debugger {
    const struct view *const *views; /* by view_id */
    struct branches branches;
    struct branch *branch;
    const char *program; /* for the traces that were opened; NULL for the one that each names */

    uint64_t tick;
    ARRAY(uint64_t) jumps;  /* the tick that each jump left */
    ARRAY(uint64_t) window; /* the ticks in sight */
    /* Where the marked row of a history's timeline leads, or UINT64_MAX. */
    uint64_t marked_operation_tick;
    struct tick_set filter;
    struct text filter_label;
    struct query filter_query; /* zeroed unless the filter came from one */
    struct tick_set fold_ends; /* while the list is folded; the filter then has the rows */
    struct query search;
    struct text search_label;

    struct row_list lists[VIEW_COUNT];
    enum view_id pane;    /* the one that has the keys when nothing is open over it */
    enum view_id overlay; /* VIEW_COUNT for none; the help opens over even this */
    bool shows_help, shows_lanes, shows_variables, is_zoomed;
    struct area strip;
    struct text marked_state;
    uint64_t marked_variable; /* a row's key */
    struct look look;         /* of the current branch */
    struct waiting waiting;   /* for whatever that is doing */

    /* The view whose marked row gives the source pane its line. */
    enum view_id site_giver;
    struct text site_path;
    uint32_t site_line;
    bool site_moved;

    struct alternatives alternatives; /* while the editor is open */
    struct text preview_path;
    struct comparison *comparison; /* while the diff is open */

    struct text answer; /* to the latest prompt */
    struct text status; /* takes the place of the hints until the next key */
    enum style status_style;
    int64_t status_due_ms; /* when a scan should next show its progress */
    bool is_done;
};

/* The program that edits of the current branch run. */
const char *debugger_program(const struct debugger *debugger);
void debugger_drop_filter(struct debugger *debugger);

/* The view that has the keys, not counting the help. */
enum view_id debugger_focus(const struct debugger *debugger);
bool debugger_has_pane(const struct debugger *debugger, enum view_id pane);
void debugger_show_variables(struct debugger *debugger, bool shows_variables);
void debugger_open(struct debugger *debugger, enum view_id overlay);
void debugger_close(struct debugger *debugger);
/* Does background work until there is input, or KEY_NOTHING because the screen is out of date. */
struct terminal_input debugger_wait(struct debugger *debugger);
PRINTF_LIKE(3, 4)
void debugger_say(struct debugger *debugger, enum style style, const char *format, ...);
/* Shows the error and returns false. */
bool debugger_complain(struct debugger *debugger, const struct error *error);

/* These return NULL if the run has no such thing, or it cannot be read. What they return lasts
 * until the trace is next read. */
const struct trace_tick *debugger_read(struct debugger *debugger, struct trace *trace,
                                       uint64_t number);
const struct trace_tick *debugger_tick(struct debugger *debugger);
const struct trace_decision *debugger_decision(struct debugger *debugger);
uint64_t debugger_tick_count(const struct debugger *debugger);
