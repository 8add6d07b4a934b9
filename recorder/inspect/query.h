/* Questions about a recorded run in the terms of its source: stacks, and the values of expressions.
 * An inspector has the bytes, and gdb says what they mean.
 *
 * Strings in results belong to the pool that the call was given. A session whose query has failed
 * or been cancelled stays usable. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/parts.h"
#include "recorder/inspect/inspector.h"

struct query_session;

/* Starts the program, which must be trusted, as inspector_open does. gdb is started when it is
 * first needed. The trace and the program must outlast the session. NULL on failure. */
struct query_session *query_open(struct trace *trace, const struct program *program, uint64_t tick,
                                 struct cancel cancel, struct error *error);
/* Accepts NULL. */
void query_close(struct query_session *session);
/* Whoever moves it must then call query_note_move. */
struct inspector *query_inspector(struct query_session *session);
void query_note_move(struct query_session *session);
bool query_go_after(struct query_session *session, uint64_t tick, struct error *error);
/* NULL if it is not alive. It lasts until the next move. */
const struct task_facts *query_task(struct query_session *session, uint64_t task);

struct stack_frame {
    size_t level; /* from 0, the innermost */
    uint64_t code;
    const char *function;
    struct site site; /* with no path if no line is known */
    bool is_users;
    const char *full_path; /* by which to open the site's file, or "" */
};
typedef ARRAY(struct stack_frame) stack_frame_array;

/* Appends a task's frames, innermost first. */
bool query_stack(struct query_session *session, uint64_t task, stack_frame_array *frames,
                 struct pool *pool, struct error *error);
/* The innermost of the user's, or NULL. */
const struct stack_frame *query_users_frame(const stack_frame_array *frames);

/* Where the names of an expression are looked up. */
struct scope {
    uint64_t task;
    size_t level;
};

/* The scope to try first: the innermost frame of the user's in the task of this name, or if that is
 * NULL in the one that ran last. */
bool query_first_scope(struct query_session *session, const char *task_name, struct scope *scope,
                       struct error *error);
/* Finds where an expression has a value: in the scope given, or else in the innermost such frame of
 * the user's in its task, or else, with `tries_others`, in that of another task. */
bool query_find_scope(struct query_session *session, const char *expression, bool tries_others,
                      struct scope *scope, struct error *error);
/* NULL on failure. */
const char *query_value(struct query_session *session, struct scope scope, const char *expression,
                        struct pool *pool, struct error *error);

static inline void query_release(struct query_session **session)
{
    query_close(*session);
}
