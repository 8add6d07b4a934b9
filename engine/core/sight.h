/* Code whose accesses are not seen may do anything, and synchronise in any way. */
#pragma once

#include "engine/core/happens_before.h"
#include "engine/core/step.h"
#include "engine/protocol/gate.h"

/* Accounts for any such code that the running thread has run since the last call. */
static inline void sight_catch_up(void)
{
    if (GATE->sight.has_left) {
        GATE->sight.has_left = false;
        happens_before_fence_unseen();
        step_touch_everything();
    }
}
