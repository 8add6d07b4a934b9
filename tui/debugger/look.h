/* The program itself, paused at the debugger's moment: its tasks, the frame that is selected, and
 * that frame's variables. */
#pragma once

#include "recorder/inspect/query_series.h"
#include "recorder/inspect/task_list.h"
#include "recorder/inspect/variable_tree.h"
#include "recorder/program/program.h"

/* What `print` was last given, or the variable whose writes are being followed. */
struct subject {
    struct text label;    /* empty if there is none */
    struct text anchored; /* while it is followed from frame to frame; otherwise empty */
    size_t anchor_slot;
    bool is_at_write;
    bool is_marked; /* more lately than any entry of the state */
};

/* A zeroed one has started nothing. */
struct look {
    struct query_session *session;
    struct program program;

    bool is_current;     /* all below is of the debugger's tick */
    bool is_within_tick; /* and not after it */
    uint64_t tick;
    struct text problem; /* why there are no tasks or no variables */

    struct task_list tasks;
    size_t task, frame; /* indexes of those that are selected */
    struct variable_tree variables;
    bool has_variables; /* of that frame */
    struct subject subject;

    struct series log;
    struct text log_label;
    struct text source_path, source; /* a file that the trace does not hold */
};

/* The debugger has gone to a tick of its own accord. */
void look_leave(struct look *look);
/* The session has moved: lists the tasks, and selects the user's frame of the one that ran last. */
bool look_arrive(struct look *look, struct error *error);
/* A frame past the task's last stands for its innermost of the user's. */
void look_select(struct look *look, size_t task, size_t frame);
void look_select_scope(struct look *look, struct scope scope);
/* NULL unless it is current, and the selected task has a stack. */
const struct stack_frame *look_frame(const struct look *look);
struct scope look_scope(const struct look *look);
/* Does nothing if they are listed. */
void look_list_variables(struct look *look);
/* The selected frame's file as it is on disk, or NULL. */
const char *look_source(struct look *look, size_t *size);
/* Leaves it zeroed. */
void look_close(struct look *look);
