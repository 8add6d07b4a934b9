/* The few steps that tell how a failure came about. It starts from what the check read, or from
 * what deadlocked threads wait for, and from where each needed fault first shows. From there it
 * follows writes, messages and wake-ups backwards, the nearest first. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"

struct chain_link {
    uint64_t tick;
    const char *text; /* "b receives ping from a (echo.c:12)" */
};

/* A zeroed one is empty. */
struct chain {
    ARRAY(struct chain_link) links; /* in the order of the run */
};

typedef ARRAY(uint64_t) decision_array;

/* `needed` has the departures that the failure needs, in order. The strings come from `pool`. It
 * moves the current tick. */
void chain_find(struct chain *chain, struct trace *trace, const decision_array *needed,
                struct pool *pool);
