/* Says why a run is not getting anywhere: who waits for what, where, and since when. */
#pragma once

#include "engine/base/text.h"
#include "engine/include/backtick.h"

/* "waits for second to end, until 5.000 ms", in scratch space. */
const char *diagnose_wait(const bt_task *task);
/* Appends why that step of an actor is not ready. */
void diagnose_absence(const char *name, uint64_t occurrence, struct text *out);

/* For the message of an ending: what the first few of these tasks, or of all, are doing. They add
 * details on more of them, and set run.site to where the first stands. */
const char *diagnose_these(bt_task *const *tasks, size_t count);
const char *diagnose_tasks(void);
