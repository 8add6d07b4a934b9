/* Code whose accesses are not seen may do anything, and synchronise in any way.
 *
 * Every stretch of such code is marked where it begins, or failing that before the next call into
 * the engine. engine/accesses/sight_calls.c has the model. */
#pragma once

#include "engine/core/step.h"
#include "engine/protocol/gate.h"

/* NULL until some of the program is known to be instrumented. */
extern void (*sight_accountant)(void);

/* Accounts for any such code that the running actor has run since the last call. It is at run.site.
 * Every tick ends with one. */
static inline void sight_catch_up(void)
{
    if (sight_accountant != NULL) {
        sight_accountant();
    }
}

/* The running actor has done what its hooks do not tell. */
static inline void sight_leave(void)
{
    GATE->sight.has_left = true;
}
