/* A run's stdout and stderr, which go into the trace at the tick that wrote them. */
#pragma once

#include "engine/include/backtick.h"

#include <stddef.h>

void output_write(int descriptor, const char *bytes, size_t size);

/* From now on an observer's output is recorded too: for what streams still hold as the run ends. */
void output_admit_observer(void);

/* The last line of stderr, without its newline. */
const char *output_last_complaint(void);

/* For a run that would pass: fails it if it was to repeat the standard output that was kept. */
void output_compare(bt_site site);

/* After a run: keeps or reports its standard output, if the job asks. */
void output_end_run(void);
