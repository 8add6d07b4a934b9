/* A question about one tick, as a person types it: "node:n1,n2 kind:drop append".
 *
 * Every term must hold, and one of a term's comma-separated values. The words that are not terms
 * form a phrase to find in the tick's text; case matters only if the phrase has a capital. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"

enum query_field {
    QUERY_NODE,  /* it ran there, or crashed, restarted or lost a message of that node */
    QUERY_TASK,  /* the actor's name, with or without its node */
    QUERY_KIND,  /* of an event or a real choice; or "departure", or "decision" for any choice */
    QUERY_WATCH, /* it changed this entry of the state */
    QUERY_CAUSE, /* that tick woke it, or sent what it handled */
    QUERY_FIELD_COUNT
};

struct query_term {
    enum query_field field;
    ARRAY(const char *) names;
    ARRAY(uint64_t) numbers; /* of kinds or ticks */
};

/* A zeroed query matches every tick. */
struct query {
    struct pool pool;
    ARRAY(struct query_term) terms;
    struct text phrase, scratch;
    bool minds_case;
};

/* Call query_free whatever the result. */
bool query_parse(struct query *query, const char *text, struct error *error);
/* Adds a term of one value, which may hold spaces and commas. */
bool query_require(struct query *query, enum query_field field, const char *value,
                   struct error *error);
/* Whether only a tick with a departure can match. */
bool query_needs_departure(const struct query *query);
bool query_matches(struct query *query, const struct trace_tick *tick);
void query_free(struct query *query);
