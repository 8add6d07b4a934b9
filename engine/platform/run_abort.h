/* How the layers below the core end a run that cannot go on. The worker links the definitions in
 * core/run.c, and a unit test links its own. Outside a run they end the process. */
#pragma once

#include "engine/base/text.h"
#include "engine/protocol/limits.h"

/* An `error` verdict at the call being served: the test is wrong, or cannot be run. */
PRINTF_LIKE(1, 2) _Noreturn void run_error(const char *format, ...);
/* These two name the actor, and end the run wherever the program is. */
PRINTF_LIKE(1, 2) _Noreturn void run_crash(const char *format, ...);
_Noreturn void run_exceed(enum limit limit);
