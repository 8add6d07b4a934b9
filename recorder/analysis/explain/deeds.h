/* What a tick did, as a clause for a reader who knows only the program: "receives ping from a
 * (echo.c:12) and changes count from 1 to 2". The result holds the program's own text. */
#pragma once

#include "formats/trace/trace.h"

/* A note of a read or a write. The place points into the event, and need not end in a NUL. */
struct deed_access {
    const char *place;
    size_t place_size;
    bool reads, writes;
};

/* Neither reads nor writes if the event is no access. */
struct deed_access deeds_access_of(const struct trace_event *event);

/* Whether the tick did more than to lock, to sleep or to carry a message. */
bool deeds_exist(const struct trace_tick *tick);
/* Whether it also logged something, or changed a variable. */
bool deeds_change_state(const struct trace_tick *tick);
/* Appends nothing unless they exist. If `peer` is not NULL, sends to other nodes are left out, and
 * so is what the messages hold, which the peer's receipt will tell. */
void deeds_tell(const struct trace_tick *tick, const char *peer, struct text *out);

/* " (echo.c:12)", or nothing. */
void deeds_append_site(struct site site, struct text *out);
