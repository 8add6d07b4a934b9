/* The values that an expression takes over a run. */
#pragma once

#include "recorder/inspect/query.h"

struct reading {
    uint64_t tick;
    const char *task;
    struct site site;
    const char *value; /* where it has none, the reason in angle brackets */
    /* Of a pass: its address, and its number among those of that address in its tick. */
    uint64_t code, number;
};

/* A zeroed one is empty. */
struct series {
    ARRAY(struct reading) readings;
    const char *first_value; /* before any change; NULL for a local */
    struct pool pool;
};

void series_free(struct series *series);

/* Each write that changed an expression. If that names an object, it is the one that it names now,
 * and a local is followed only in the call that it belongs to. Any other expression is evaluated
 * afresh when what it reads changes, with its locals as they are now. `is_by_tick` gives only the
 * value after each tick that changed it, with no task or line, and is far quicker. */
bool query_changes(struct query_session *session, struct scope scope, const char *expression,
                   bool is_by_tick, struct series *series, struct error *error);

/* Its value each time that a line, given as FILE:LINE, is about to run; in the task of this name
 * only, unless that is NULL. Both leave the session where it was. */
bool query_passes(struct query_session *session, const char *line, const char *expression,
                  const char *task_name, struct series *series, struct error *error);
/* Goes to one of those passes. */
bool query_go_to_pass(struct query_session *session, const struct reading *pass,
                      struct error *error);
