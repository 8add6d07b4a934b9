/* Reads the note of an access to memory back into its parts. */
#pragma once

#include "engine/protocol/act.h"
#include "formats/trace/trace.h"

/* The parts point into the event. Either value may be empty. */
struct noted_access {
    bool reads, writes;
    struct act_part place;
    struct act_part old_value; /* of a write */
    struct act_part value;     /* that was read, or written */
};

/* Neither reads nor writes if the event is no access. */
struct noted_access noted_access_of(const struct trace_event *event);
/* Whether a reader can make something of it: the place has a name from the source, and a read is of
 * more than a pointer that leads on. */
bool noted_access_is_telling(struct noted_access access);

/* What follows `start` in a note, up to a comma. Empty if the event does not begin so. */
struct act_part noted_object_after(const struct trace_event *event, const char *start);

struct act_part noted_part_of(const char *text);
bool noted_parts_are_equal(struct act_part left, struct act_part right);
/* Each function has its own way to an object, so "s->stock" may be "shelf->stock". A struct counts
 * as each of its members. */
bool noted_places_may_be_same(struct act_part left, struct act_part right);
