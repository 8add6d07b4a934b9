/* What a tick did, as a clause for a reader who knows only the program: "receives ping from a
 * (echo.c:12) and changes count from 1 to 2". The result holds the program's own text. */
#pragma once

#include "formats/trace/trace.h"

enum {
    DEEDS_MARKED_MAX = 4
};

/* Which of a tick's deeds are told. The weightiest are, in their own order. */
struct deeds_focus {
    size_t most;
    /* Events that come first. A marked send is told without what it holds, which the receipt will
     * tell, and hides the tick's other sends. */
    size_t marked[DEEDS_MARKED_MAX];
    size_t marked_count;
    bool hides_accesses; /* that are not marked */
};

/* Does nothing if it is marked already, or too many are. */
void deeds_mark(struct deeds_focus *focus, const struct trace_tick *tick,
                const struct trace_event *event);

/* Whether the tick logged something, or changed a watched value. */
bool deeds_change_state(const struct trace_tick *tick);
/* Appends the actor and its deeds. Returns false, and appends nothing, if the tick did no more than
 * to lock, to sleep or to carry a message. */
bool deeds_tell(const struct trace_tick *tick, const struct deeds_focus *focus, struct text *out);
/* One event, with its line and without the actor. */
void deeds_tell_event(const struct trace_event *event, struct text *out);

/* " (echo.c:12)", or nothing. */
void deeds_append_site(struct site site, struct text *out);
