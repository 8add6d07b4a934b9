/* What chain.c has yet to look at, and where it starts from (chain_starts.c). */
#pragma once

#include "recorder/analysis/explain/chain.h"
#include "recorder/analysis/explain/noted_access.h"

#define NO_TICK UINT64_MAX

enum lead_kind {
    LEAD_TICK,      /* whatever it did, and what led to that */
    LEAD_EVENT,     /* the same, for the sake of one event */
    LEAD_WRITE,     /* of `value` to `name` */
    LEAD_OLD_WRITE, /* the same, but only as that variable's history */
    LEAD_SEND,      /* of the label `name` to the node `value` */
    LEAD_GLANCE,    /* the tick alone */
    LEAD_SIGHT,     /* one event alone */
};

struct lead {
    enum lead_kind kind;
    uint64_t tick;
    unsigned distance; /* from the failure */
    size_t event;
    struct act_part name, value;
};

struct tick_past {
    uint64_t own_previous; /* the actor's tick before it */
    uint64_t node_change;  /* the tick before it that last changed its node */
    uint64_t party;        /* a key for its node, or on the test's own node for its actor */
};

struct leads {
    struct trace *trace;
    uint64_t first; /* the tick of the first needed departure; what is earlier went right */
    ARRAY(struct lead) pending;
    uint64_t past_start;
    ARRAY(struct tick_past) past;
    struct pool pool;
};

/* Reads the past of each recent tick. Call leads_close whatever the result. */
bool leads_open(struct leads *leads, struct trace *trace, uint64_t first);
void leads_close(struct leads *leads);

/* Both ticks are NO_TICK for one that is too old. */
struct tick_past leads_past_of(const struct leads *leads, uint64_t tick);
/* NULL for NO_TICK. */
const struct trace_tick *leads_read(const struct leads *leads, uint64_t tick);

/* It copies the strings. */
void leads_add(struct leads *leads, struct lead lead);
void leads_add_event(struct leads *leads, enum lead_kind kind, const struct trace_tick *tick,
                     const struct trace_event *event, unsigned distance);
/* Takes the nearest, and of those the latest. Returns false if none is left. */
bool leads_take(struct leads *leads, struct lead *lead);

void leads_start_at_failure(struct leads *leads);
void leads_start_at_departure(struct leads *leads, uint64_t decision);
