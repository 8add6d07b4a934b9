/* Says why a run is not getting anywhere: who waits for what, where, and since when. */
#pragma once

#include "engine/base/text.h"
#include "engine/include/backtick.h"

/* "waits for second to end, until 5.000 ms", in scratch space. */
const char *diagnose_wait(const bt_task *task);
/* Appends why that step of an actor is not ready. */
void diagnose_absence(const char *name, uint64_t occurrence, struct text *out);

_Noreturn void diagnose_deadlock(void);
/* At the end of the grace period. */
_Noreturn void diagnose_hang(void);
