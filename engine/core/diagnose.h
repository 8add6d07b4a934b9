/* Says why a run is not getting anywhere: who waits for what, where, and since when. */
#pragma once

#include "engine/base/text.h"
#include "engine/include/backtick.h"

/* "waits for second to end, until 5.000 ms", in scratch space. */
const char *diagnose_wait(const bt_task *task);
/* Appends why that step of an actor is not ready. */
void diagnose_absence(const char *name, uint64_t occurrence, struct text *out);

struct diagnosis {
    const char *text; /* what the first few tasks are doing, for the message that ends the run */
    bt_site site;     /* where the first of them stands */
};

/* Of these tasks, or of all. In a recording they also emit a line of detail for each. */
struct diagnosis diagnose_these(bt_task *const *tasks, size_t count);
struct diagnosis diagnose_tasks(void);
