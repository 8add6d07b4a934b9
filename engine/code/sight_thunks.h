/* Sends each crossing (sight_survey.h) through a thunk, which sets a flag in GATE->sight and jumps
 * on. Only the displacement of a call changes, so no instruction moves, no register but the flags
 * is disturbed, and the callee returns and unwinds as it would have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct module;
struct space;

/* Called through the gate, just before __tsan_func_entry and __tsan_func_exit. `depth` is the stack
 * pointer, and `caller` where the function will return to. */
struct sight_notices {
    void (*enter)(uintptr_t depth, uintptr_t caller);
    void (*leave)(uintptr_t depth);
};

/* Whether a call through a pointer could lead out of sight. If not, none is watched. */
bool sight_thunks_watch_pointers(const struct space *space);

/* The space must be shown. Ends the run if there is no room for them. */
void sight_thunks_install(struct space *space, const struct module *module,
                          const struct sight_notices *notices);
