/* The messages of a recorded run, by name: "a->b ping#2". */
#pragma once

#include "formats/settings/invocation.h"

#include <stdbool.h>
#include <stdint.h>

struct error;
struct pool;
struct trace;

#define MESSAGE_IN_FLIGHT UINT64_MAX

struct recorded_message {
    const char *route; /* "a->b ping" */
    uint64_t number;
    uint64_t sent_tick, landed_tick; /* the second may be MESSAGE_IN_FLIGHT */
    int64_t sent_ns, landed_ns;
};

/* The size of a route's "a->b ". */
size_t message_link_size(const char *route);

/* The link may be left out of the name if only one has such a message, or if it is that of `near`,
 * which may be NULL. Strings go into the pool. Moves the current tick, as does the next. */
bool message_find(struct trace *trace, const char *name, const struct recorded_message *near,
                  struct recorded_message *message, struct pool *pool, struct error *error);
/* Appends the names of those that the tick lands or receives, and then of those that it sends. */
bool messages_of_tick(struct trace *trace, uint64_t number, word_array *names, struct pool *pool,
                      struct error *error);
