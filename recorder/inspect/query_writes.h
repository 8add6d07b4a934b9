/* Goes to the write that changed a variable. */
#pragma once

#include "recorder/inspect/query.h"

struct write_search {
    bool is_forward;
    bool stands_at_write; /* of this variable, so that going forwards must pass over it */
    size_t anchor_slot;   /* not the one that the expression uses, if it is anchored itself */
};

struct found_write {
    const char *was, *value;
    const char *anchored; /* as query_anchor gives; NULL for a local that is kept in a register */
};

/* Stops just before the last change of the object that an expression names, or before the next. A
 * local is followed only in the call that it belongs to. If there is none, it fails and stays. */
bool query_go_to_write(struct query_session *session, struct scope scope, const char *expression,
                       struct write_search search, struct found_write *found, struct pool *pool,
                       struct error *error);
