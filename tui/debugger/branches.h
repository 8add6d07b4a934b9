/* The runs that the debugger has opened or made, as a forest: a run made by an edit is a child of
 * the run that was edited. Those not saved live in a temporary folder. */
#pragma once

#include "recorder/analysis/explain/explain_report.h"
#include "recorder/analysis/scan/survey.h"
#include "recorder/replay/edit.h"

struct branch {
    size_t number;          /* from 1, by age */
    struct trace *trace;    /* as it is shown, with any watches that were added */
    struct trace *recorded; /* another reader, without them; NULL until there is one */
    struct branch *parent;
    int depth;
    struct text label;    /* the edit, or the file that was opened */
    struct text saved_as; /* empty until it is saved */
    struct edit_outcome outcome;
    struct survey survey;
    struct branch *redo; /* the child last visited */
    ARRAY(uint64_t) bookmarks;
    /* These are empty until it has been explained. */
    struct explanation explanation;
    struct sentences sentences;
    size_t marked_sentence;
    struct branch *twin; /* the passing child that explaining made, or NULL */
};

/* A zeroed one is empty. Branches do not move. */
struct branches {
    ARRAY(struct branch *) all; /* each followed by its descendants */
    struct text folder;
    uint64_t files_named;
};

/* Adds a run with no parent, and takes over the trace. */
struct branch *branches_add_root(struct branches *branches, struct trace *trace);
/* Replaces `path` with a new name in the temporary folder. */
bool branches_name_file(struct branches *branches, struct text *path, struct error *error);
/* Adds the run at `path`, which is the same as its parent before tick `fork_tick`. */
struct branch *branches_add_child(struct branches *branches, struct branch *parent,
                                  const char *path, uint64_t fork_tick, struct error *error);
/* NULL if there is none. */
struct branch *branches_find(const struct branches *branches, uint64_t number);
/* What to compare a branch with: its parent, another root, or its latest child. May be NULL. */
struct branch *branches_counterpart(const struct branches *branches, const struct branch *branch);
size_t branches_count_unsaved(const struct branches *branches);
/* Closes the traces and removes the folder. */
void branches_free(struct branches *branches);

/* The trace for whatever runs the program, or compares runs. */
struct trace *branch_recorded(const struct branch *branch);
/* Takes over the watch, whatever the result. */
bool branch_add_watch(struct branch *branch, struct added_watch watch, struct error *error);
bool branch_is_unsaved(const struct branch *branch);
bool branch_save_trace(struct branch *branch, const char *path, struct error *error);
bool branch_save_script(struct branch *branch, const char *path, struct error *error);
/* A bookmark on a tick from `begin` up to but not including `end`, or NULL. */
uint64_t *branch_find_bookmark(const struct branch *branch, uint64_t begin, uint64_t end);
void branch_toggle_bookmark(struct branch *branch, uint64_t tick);
