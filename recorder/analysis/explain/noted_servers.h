/* Which nodes of a trace are servers: those that have been ready. The rest are their clients. */
#pragma once

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/trace/trace.h"

#include <string.h>

/* Whether the event is a note that reads `subject` and then `rest`. */
static inline bool noted_as(const struct trace_event *event, const char *subject, const char *rest)
{
    const size_t size = strlen(subject);
    return event->kind == EVENT_NOTE && event->text_size == size + strlen(rest) &&
           memcmp(event->text, subject, size) == 0 &&
           memcmp(event->text + size, rest, strlen(rest)) == 0;
}

static inline void noted_servers_read(struct map *servers, const struct trace_tick *tick)
{
    ARRAY_EACH (event, &tick->events) {
        if (noted_as(event, tick->actor.node, NOTE_IS_READY)) {
            map_put(servers, hash_string(tick->actor.node, 0), MAP_NUMBER(1));
        }
    }
}

static inline bool noted_servers_have(const struct map *servers, const char *node)
{
    return map_get(servers, hash_string(node, 0)).number != 0;
}
