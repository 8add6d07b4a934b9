/* Puts the schedule of a run with threads into words that outlast a rebuild: orderings between
 * acts (protocol/act.h), all of which held in that run. */
#pragma once

#include "formats/settings/scenario.h"
#include "formats/trace/trace.h"

struct pool;

enum ordering_kind {
    /* One for each change of actor. Together they repeat the run. */
    ORDERINGS_OF_TURNS,
    /* Between acts on one object. They say more, but miss what is shared out of sight. */
    ORDERINGS_OF_CONFLICTS,
    /* The two may contradict each other over a lock that was tried before it was got. */
    ORDERINGS_OF_BOTH,
};

/* Whether a thread has a tick in the run. */
bool orderings_exist(struct trace *trace);

/* Appends them, each with its comment, and with the tick of its first act as its `tick`. If the
 * failure came about as a thread yielded at a plain access, one more pin has it yield there. */
bool orderings_read(struct trace *trace, enum ordering_kind kind, pin_array *pins,
                    struct pool *pool, struct error *error);
