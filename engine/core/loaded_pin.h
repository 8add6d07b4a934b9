/* A pin as the worker holds it. pins.c loads them all, answers decisions and reports; the rest of
 * pins.h, which orders ticks and acts, is in pin_orderings.c. */
#pragma once

#include "engine/base/text.h"
#include "engine/core/acts.h"

enum pin_role {
    ROLE_VALUE,
    ROLE_SUBJECT,
    ROLE_RIVAL,
    ROLE_YIELD,
    ROLE_COUNT
};

enum pin_state {
    STATE_OPEN,
    STATE_LEFT_OUT,
    STATE_FOLLOWED, /* for an ordering, provided that its rival appears */
    STATE_PREVENTED,
};

struct loaded_pin {
    const char *name, *value; /* in an ordering, the value is the rival's name */
    uint64_t key;
    uint64_t rival_key; /* of the rival, or a node that the value acts on; otherwise 0 */
    uint64_t occurrence, part, pick, rival_occurrence;
    uint64_t flags; /* enum pin_flag */
    /* The keys of the names that must exist, which for an act are its thread's. */
    uint64_t owner_key, rival_owner_key;
    /* Pins on the same occurrence of a name, in the order given. */
    struct loaded_pin *next[ROLE_COUNT];
    struct text reason;
    struct pin_progress {
        enum pin_state state;
        bool rival_appeared, has_begun;
        struct actor *subject;
        uint64_t held_ticks, verbs_offered;
        uint64_t held_since; /* how many orderings had been followed then */
    } progress;
};

/* The first pin that has this role for an occurrence of a name, or NULL. */
struct loaded_pin *pin_chain_of(enum pin_role role, uint64_t key, uint64_t occurrence,
                                uint64_t part);

/* Returns the pin's reason, emptied, for the caller to write. */
struct text *pin_prevent(struct loaded_pin *pin);

void pin_orderings_load(const struct loaded_pin *all, size_t count);

/* For acts_load. */
void pin_orderings_note_act(const struct act_identity *act, bool is_done);
