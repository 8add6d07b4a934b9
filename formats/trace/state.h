/* The state of a recorded run: entries by section and then by age. Names are the caller's ids and
 * values the caller's strings. A zeroed state is empty. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/protocol/words.h"

struct state_entry {
    enum section section;
    uint64_t name, number;
    const char *value;
    size_t older, newer; /* places in `entries` */
};

struct state {
    /* The first SECTION_COUNT are the ends of one circular list each. */
    ARRAY(struct state_entry) entries;
    ARRAY(size_t) spare;
    struct map places;
};

/* Sets an entry's value, or with NULL removes it. Returns the value that it had, or NULL. */
const char *state_set(struct state *state, enum section section, uint64_t name, uint64_t number,
                      const char *value);
/* The entry after `entry`, or the first after NULL; NULL at the end. */
const struct state_entry *state_next(const struct state *state, const struct state_entry *entry);
/* Empties the state and keeps its memory. */
void state_clear(struct state *state);
void state_free(struct state *state);
