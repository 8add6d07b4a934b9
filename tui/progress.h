/* Long work at the command line: a line of progress, and Ctrl-C as a request to stop. */
#pragma once

#include "recorder/worker/worker.h"

/* From now on SIGINT and SIGTERM do not end the process, and only set the returned `cancel`. */
struct cancel progress_catch_interrupts(void);
/* Replaces the line if standard error is a terminal. NULL removes it. */
void progress_show(void *unused, const char *line);
