/* Reporting a call on a lock to the engine. */
#pragma once

#include "engine/protocol/gate.h"

#include <stdbool.h>

mutex_reader locks_read_mutex;

static inline bool locks_begin(bt_site site, void *object, enum lock_kind kind,
                               enum lock_action action, enum lock_patience patience)
{
    return gate_lock_begin(site, object, kind, action, patience,
                           kind == LOCK_MUTEX ? locks_read_mutex : NULL);
}

void locks_end(bt_site site, void *object, enum lock_kind kind, enum lock_action action,
               int result);

/* `call` may use `site`. Where locks do nothing, what only sets one up is still done. */
#define AROUND_WITH(patience, object, kind, action, call)                                          \
    __extension__({                                                                                \
        const bt_site site = SITE_OF_CALLERS;                                                      \
        const bool acts = locks_begin(site, (void *)(object), kind, action, patience);             \
        const int result = acts || (action) <= LOCK_DESTROY ? (call) : 0;                          \
        locks_end(site, (void *)(object), kind, action, result);                                   \
        result;                                                                                    \
    })
#define AROUND(object, kind, action, call) AROUND_WITH(LOCK_WAITS, object, kind, action, call)
