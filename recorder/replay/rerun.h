/* An edit that runs in a process of its own, so that the caller stays responsive and can abandon it
 * at any moment. */
#pragma once

#include "recorder/replay/edit.h"

#include <sys/types.h>

/* A zeroed one is idle. */
struct rerun {
    pid_t child;
    int descriptor; /* readable once it has ended */
};

/* The arguments are those of edit_run, and need not outlast the call. */
bool rerun_start(struct rerun *rerun, struct trace *trace, const struct edit *edit,
                 const char *path, struct error *error);
bool rerun_has_ended(const struct rerun *rerun);
/* Waits for the end, gives what edit_run gave, and leaves it idle. */
bool rerun_finish(struct rerun *rerun, struct edit_outcome *outcome, struct error *error);
/* Accepts an idle one. */
void rerun_cancel(struct rerun *rerun);
