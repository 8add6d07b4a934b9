/* Everything that the user can ask for. One table gives each action its name at the `:` prompt and
 * in the settings, its standard keys, and its line in the help. */
#pragma once

#include "formats/support/error.h"

/* X(constant, name, keys, argument, help). A HEADING starts a group in the help. */
/* clang-format off */
#define ACTIONS(X, HEADING) \
    HEADING("Moving") \
    X(DOWN, "down", "j Down", "", "next tick or row") \
    X(UP, "up", "k Up", "", "previous tick or row") \
    X(PAGE_DOWN, "page-down", "PgDn Space C-f", "", "a page down") \
    X(PAGE_UP, "page-up", "PgUp b C-b", "", "a page up") \
    X(START, "start", "g Home", "", "to the start") \
    X(END, "end", "G End", "", "to the end") \
    X(RIGHT, "right", "l Right", "", "next decision of this tick") \
    X(LEFT, "left", "h Left", "", "previous decision of this tick") \
    X(GOTO, "goto", "t", "TICK|TIME", "to a tick (120) or a time (4.2ms)") \
    X(NEXT_DEPARTURE, "next-departure", "]", "", "to the next departure") \
    X(PREVIOUS_DEPARTURE, "previous-departure", "[", "", "to the previous departure") \
    X(NEXT_KIND, "next-kind", "}", "[KIND]", "to the next decision of this kind") \
    X(PREVIOUS_KIND, "previous-kind", "{", "[KIND]", "to the previous decision of this kind") \
    X(NEXT_CHANGE, "next-change", "W", "[NAME]", "to the marked value's next change") \
    X(PREVIOUS_CHANGE, "previous-change", "w", "[NAME]", "to its previous change") \
    X(CAUSE, "cause", "c", "", "to the send, or what woke this tick") \
    X(EFFECT, "effect", "C", "", "to the receipt, or what this tick woke") \
    X(BACK, "back", "Backspace C-o", "", "to where the last jump started") \
    X(BOOKMARK, "bookmark", "m", "", "set or clear a bookmark") \
    X(NEXT_BOOKMARK, "next-bookmark", "'", "", "to the next bookmark") \
    HEADING("Finding (a query is text, node:N, task:T, kind:K, watch:W)") \
    X(SEARCH, "search", "/", "QUERY", "search as you type") \
    X(NEXT_MATCH, "next-match", "n", "", "to the next match") \
    X(PREVIOUS_MATCH, "previous-match", "N", "", "to the previous match") \
    X(FILTER, "filter", "f", "QUERY", "list only the ticks that match") \
    X(HISTORY, "history", "H", "", "list only what led to this tick") \
    X(OUTPUT, "output", "o", "", "list only logs and output") \
    X(FOLD, "fold", "F", "", "fold the list, or stop; Enter opens a row") \
    HEADING("Seeing") \
    X(NEXT_PANE, "next-pane", "Tab", "", "give the keys to the next pane") \
    X(PREVIOUS_PANE, "previous-pane", "S-Tab", "", "give the keys to the previous pane") \
    X(ZOOM, "zoom", "z", "", "fill the screen with this pane, or stop") \
    X(LANES, "lanes", "v", "", "swim lanes, or the tick list again") \
    X(DIFF, "diff", "d", "[BRANCH]", "compare with the parent branch") \
    X(BRANCHES, "branches", "B", "", "the tree of branches") \
    HEADING("Values (these run the program)") \
    X(VARIABLES, "variables", "V", "", "tasks and variables, or the state again") \
    X(PRINT, "print", "p", "EXPRESSION", "a C expression's value now; no calls") \
    X(LAST_WRITE, "last-write", "<", "EXPRESSION", "to the write that gave it its value") \
    X(NEXT_WRITE, "next-write", ">", "EXPRESSION", "to the next write that changes it") \
    X(WATCH, "watch", "+", "EXPRESSION", "show its changes in the whole run") \
    X(UNWATCH, "unwatch", "-", "EXPRESSION", "stop showing them") \
    X(LOG, "log", "L", "FILE:LINE EXPR", "list a value at each pass of a line") \
    X(NEXT_LINE, "next-line", "J", "", "to the next source line") \
    X(PREVIOUS_LINE, "previous-line", "K", "", "to the previous source line") \
    X(STEP, "step", ".", "", "to the next line, into calls") \
    X(STEP_BACK, "step-back", ",", "", "to the previous line, into calls") \
    HEADING("Explaining") \
    X(EXPLAIN, "explain", "x", "", "say what the failure depends on") \
    X(SHRINK, "shrink", "X", "", "find a simpler run that fails alike") \
    X(GDB, "gdb", "D", "", "open gdb at the start of this tick") \
    HEADING("Editing") \
    X(EDIT, "edit", "e", "[VALUE]", "change the marked decision") \
    X(MESSAGE, "message", "M", "[CHANGE]", "drop, delay or reorder its message") \
    X(INJECT, "inject", "i", "[FAULT]", "add any fault after this tick") \
    X(ACCEPT, "accept", "Enter", "", "take the marked row") \
    X(UNDO, "undo", "u", "", "to the parent branch") \
    X(REDO, "redo", "U C-r", "", "to the branch that undo left") \
    X(RERUN, "rerun", "r", "[PROGRAM]", "rebuild if need be, and run this branch") \
    X(SAVE_SCRIPT, "save-script", "s", "FILE", "save this branch as a script") \
    X(SAVE_TRACE, "save-trace", "S", "FILE", "save this branch as a trace") \
    HEADING("Always") \
    X(PROMPT, "prompt", ":", "", "type an action; Tab completes it") \
    X(HELP, "help", "? F1", "", "this list") \
    X(REDRAW, "redraw", "C-l", "", "draw the screen afresh") \
    X(CANCEL, "cancel", "Esc", "", "stop waiting, close, or drop the filter") \
    X(CLOSE, "close", "q", "", "close this view, or quit") \
    X(QUIT, "quit", "Q C-c", "", "quit")
/* clang-format on */

#define ACTION_CONSTANT(constant, ...) ACTION_##constant,
#define ACTION_SKIP(...)
enum action {
    ACTION_NONE,
    ACTIONS(ACTION_CONSTANT, ACTION_SKIP) ACTION_COUNT
};

struct action_entry {
    const char *name, *keys, *argument, *help;
    const char *command; /* as typed, with its colon */
};

/* `action` may be any but ACTION_COUNT. */
const struct action_entry *action_entry(enum action action);
bool action_parse(const char *name, enum action *action, struct error *error);

/* Gives each action its standard keys. */
void keys_reset(void);
/* A key is spelled as a character, or as C-x, F5, Enter, PgDn and so on. */
bool keys_bind(const char *key, const char *action, struct error *error);
enum action keys_action(int key);
/* An action's first key as it is bound now, or its command if it has none. */
const char *keys_first(enum action action);
/* Appends all of its keys, or its command. */
void keys_describe(enum action action, struct text *out);
