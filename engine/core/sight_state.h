/* What sight.h keeps for each actor. */
#pragma once

#include "engine/base/array.h"
#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stdint.h>

enum sight_caller {
    CALLER_SEEN,
    CALLER_SEEN_BY_POINTER,
    CALLER_UNSEEN,
};

/* A call, still in progress, of a function that unseen code could call. */
struct sight_frame {
    uintptr_t depth; /* the stack pointer */
    uintptr_t return_address;
    enum sight_caller caller;
};

struct sight_state {
    bt_site origin;  /* where the actor was created */
    bt_site checked; /* the latest call to the shim whose place has been looked up */
    bool has_begun;
    bool began_in_sight; /* all that comes before and after its outermost function is private */
    bool is_in_sight;    /* where it last entered the engine */
    ARRAY(struct sight_frame) frames;
};
