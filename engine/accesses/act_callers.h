/* Finds the user's function for an access in code from a system's header (core/act_places.h). In
 * C++ that is most accesses, so it takes the quick walk. */
#pragma once

void act_callers_start(void);
