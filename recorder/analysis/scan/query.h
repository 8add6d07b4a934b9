/* A question about one tick, as a person types it: "node:n1,n2 -kind:log append term>3".
 *
 * Every term must hold, or after a minus must not, and one of a field's comma-separated values.
 * Other words are text to find anywhere in the tick; case matters only in one that has a capital.
 * Quotes make one text of several words, and a word with no letter belongs to the one before. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"
#include "recorder/analysis/scan/comparison.h"

enum query_field {
    QUERY_NODE,  /* it ran there, or crashed, restarted or lost a message of that node */
    QUERY_TASK,  /* the actor's name, with or without its node */
    QUERY_KIND,  /* of an event or a real choice; or "departure", or "decision" for any choice */
    QUERY_WATCH, /* it changed this entry of the state */
    QUERY_CAUSE, /* that tick woke it, or sent what it handled */
    QUERY_TEXT,
    QUERY_COMPARISON,
};

struct query_term {
    enum query_field field;
    ARRAY(const char *) names;
    ARRAY(uint64_t) numbers; /* of kinds or ticks */
    struct value_comparison comparison;
    bool is_negated, is_quoted, minds_case;
};

/* A zeroed query matches every tick. */
struct query {
    struct pool pool;
    ARRAY(struct query_term) terms;
    const char *highlight; /* the first text that a match has, or NULL */
    struct text scratch;
};

/* Call query_free whatever the result. */
bool query_parse(struct query *query, const char *text, struct error *error);
/* Adds a term of one value, which may hold spaces and commas. */
bool query_require(struct query *query, enum query_field field, const char *value,
                   struct error *error);
/* Whether only a tick with a departure can match. */
bool query_needs_departure(const struct query *query);
bool query_matches(struct query *query, const struct trace_tick *tick);
/* As describe_tick, with only the events and changes that the query asks for. There may be none. */
void query_describe_match(struct query *query, const struct trace_tick *tick, struct text *out);
void query_free(struct query *query);
