/* Which variables there are, and what their parts are. */
#pragma once

#include "recorder/inspect/query.h"

struct named_value {
    const char *name;       /* by itself: `balance` */
    const char *label;      /* as a person would write it: `account->balance` */
    const char *expression; /* the same, safe from any other variable of its name */
    const char *file;       /* of a global; otherwise NULL */
    bool is_in_frame;       /* a local, or a part of one that no pointer leads to */
};
typedef ARRAY(struct named_value) named_value_array;

/* Appends a frame's arguments, and then its locals. */
bool query_locals(struct query_session *session, struct scope scope, named_value_array *locals,
                  struct pool *pool, struct error *error);
/* Appends the globals of the user's files, a file at a time. */
bool query_globals(struct query_session *session, struct scope scope, named_value_array *globals,
                   struct pool *pool, struct error *error);

enum {
    QUERY_PARTS_MAX = 256
};

/* Appends a value's first fields or items, or what it points to, and returns how many there are in
 * all. Those of base classes and of unnamed members count as its own. */
size_t query_parts(struct query_session *session, struct scope scope,
                   const struct named_value *whole, named_value_array *parts, struct pool *pool);
/* As query_value, with what a pointer points to after it. */
const char *query_summary(struct query_session *session, struct scope scope, const char *expression,
                          struct pool *pool, struct error *error);
/* Whether the value of that summary has any parts. */
bool query_has_parts(struct query_session *session, struct scope scope, const char *expression,
                     const char *summary);

/* Returns an expression that names the same object at any moment and in any frame, until the slot
 * is used again or a query is cancelled. NULL if this one names nothing in memory. */
const char *query_anchor(struct query_session *session, struct scope scope, const char *expression,
                         size_t slot, struct pool *pool);
